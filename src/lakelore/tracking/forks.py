"""In a forked process, object stores and Polars hang and delta-rs panics. A fresh interpreter does their work."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from threading import RLock
from typing import TYPE_CHECKING, TypeVar

from lakelore.errors import LakeloreError
from lakelore.tracking.errors import cause_of

if TYPE_CHECKING:
    from lakelore.engines.helper_processes import HelperProcesses

T = TypeVar("T")

_IMPORTED_IN = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40


def is_forked() -> bool:
    with suppress(OSError), open("/proc/self/stat", "rb") as status:  # Linux also knows of forks before the import.
        return bool(int(status.read().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)
    return os.getpid() != _IMPORTED_IN


@cache
def has_inherited_polars(_process: int) -> bool:
    """Returns whether Polars was inherited through a fork. Call it before measuring, which imports Polars."""
    return "polars" in sys.modules and is_forked()


def in_fresh_process(function: Callable[..., T], *arguments: object) -> T:
    """Calls the function in a helper process. Raises `LakeloreError` with the cause of any failure."""
    helpers, lock = _helpers(os.getpid())
    with lock:
        result: T = helpers.call(_call_with_environment, dict(os.environ), function, arguments)
    return result


@cache
def _helpers(_process: int) -> tuple["HelperProcesses", RLock]:
    """Returns this process's two helpers, and the lock that makes its threads take turns.

    The second helper serves a signal handler that logs while its thread is waiting for the first.
    """
    from lakelore.engines.helper_processes import HelperProcesses

    return HelperProcesses(2), RLock()


def _call_with_environment(environment: dict[str, str], function: Callable[..., T], arguments: tuple[object, ...]) -> T:
    os.environ.update(environment)
    try:
        return function(*arguments)
    except Exception as error:
        raise LakeloreError(cause_of(error)) from None
