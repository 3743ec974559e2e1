"""A function call that runs in another process, and brings back its result, its error and its log."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from lakelore.errors import LakeloreError, as_lakelore_error
from lakelore.privacy import log

T = TypeVar("T")


@dataclass(frozen=True)
class Reply(Generic[T]):
    result: T | None
    error: LakeloreError | None
    log_lines: list[str]

    def unwrap(self) -> T:
        log.replay(self.log_lines)
        if self.error:
            raise self.error
        return cast("T", self.result)


@dataclass(frozen=True)
class Call(Generic[T]):
    function: Callable[..., T]
    arguments: tuple[object, ...]
    wants_log: bool

    def run(self) -> Reply[T]:
        with log.collected(self.wants_log) as lines:
            try:
                return Reply(self.function(*self.arguments), None, lines)
            except BaseException as error:
                log.failure(error)  # A traceback does not survive pickling.
                return Reply(None, as_lakelore_error(error), lines)
