"""In a forked process, object stores and Polars hang and delta-rs panics. A fresh interpreter does their work."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from threading import RLock
from typing import TYPE_CHECKING, Any, TypeVar

from lakelore.errors import LakeloreError
from lakelore.tracking.faults import cause_of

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
    """Asked before this process measures anything, which would import it."""
    return "polars" in sys.modules and is_forked()


def in_fresh_process(function: Callable[..., T], *arguments: Any) -> T:
    """Raises `LakeloreError` with the cause of any fault."""
    helpers, turn = _helpers(os.getpid())
    with turn:
        result: T = helpers.call(_as_if_here, dict(os.environ), function, arguments)
    return result


@cache
def _helpers(_process: int) -> tuple["HelperProcesses", RLock]:
    """Threads take turns at one. The second is for a signal handler that tracks while its thread is waiting."""
    from lakelore.engines.helper_processes import HelperProcesses

    return HelperProcesses(2), RLock()


def _as_if_here(environment: dict[str, str], function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    os.environ.update(environment)
    try:
        return function(*arguments)
    except Exception as error:
        raise LakeloreError(cause_of(error)) from None
