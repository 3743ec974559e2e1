"""Further Python processes, for work that threads cannot share.

`multiprocessing` does not fit: forking breaks the Rust libraries' threads, and spawning runs the caller's script again.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import LifoQueue
from typing import TypeVar

from lakelore.engines.process import tune_process
from lakelore.engines.remote_calls import Call, Reply
from lakelore.errors import TableError
from lakelore.privacy import log

T = TypeVar("T")
_Process = subprocess.Popen[bytes]
_START = "import sys; sys.path[:] = sys.argv[1:]; from lakelore.engines.helper_processes import serve; serve()"


class HelperProcesses:
    """Each starts when it is first needed, and ends when its pipe closes, as when we are killed."""

    def __init__(self, count: int) -> None:
        self.count = count if sys.executable else 0
        self._started: list[_Process] = []
        self._closed = False
        self._idle: LifoQueue[_Process | None] = LifoQueue()
        for _ in range(self.count):
            self._idle.put(None)

    def close(self) -> None:
        self._closed = True
        for process in self._started:
            process.kill()
            process.wait()

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Blocks until a helper has run the function. Arguments and result must survive pickling."""
        request = pickle.dumps(Call(function, arguments, log.is_enabled()))
        process = self._idle.get()
        try:
            process = process or self._start()
            assert process.stdin
            assert process.stdout
            process.stdin.write(request)
            process.stdin.flush()
            reply: Reply[T] = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status, process = process and process.wait(), None
            raise TableError(f"A helper process ended with status {status}.") from None
        except BaseException:
            process = None  # After an interrupt, the next call must not get this one's answer.
            raise
        finally:
            self._idle.put(process)
        return reply.unwrap()

    def _start(self) -> _Process:
        if self._closed:
            raise EOFError
        command = [sys.executable, "-c", _START, *map(str, sys.path)]
        # In a session of its own, since Ctrl-C is for this process to handle.
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self._started.append(process)
        return process


def serve() -> None:
    tune_process()
    # Whatever a library prints must not end up among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            pickle.dump(pickle.load(sys.stdin.buffer).run(), replies)
            replies.flush()
