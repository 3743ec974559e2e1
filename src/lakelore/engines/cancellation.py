"""How one thread tells all the work of a run to stop."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager


class Cancellation:
    def __init__(self) -> None:
        self._is_cancelled = False
        self._callbacks: list[Callable[[], None]] = []

    def on_cancel(self, callback: Callable[[], None]) -> None:
        """Registers how to stop work that cannot call `check`, as in another process."""
        self._callbacks.append(callback)

    def cancel(self) -> None:
        self._is_cancelled = True
        for callback in self._callbacks:
            callback()

    def check(self) -> None:
        """Long work calls this between its steps."""
        if self._is_cancelled:
            raise CancelledError

    @contextmanager
    def threads(self, count: int, name: str) -> Iterator[ThreadPoolExecutor]:
        """Opens a pool that cancels the run if its block fails, so that leaving it need not wait for long."""
        with ThreadPoolExecutor(count, thread_name_prefix=f"lakelore-{name}") as pool:
            try:
                yield pool
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self.cancel()
                raise
