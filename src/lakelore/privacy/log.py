"""The debug log, which goes to Python's logger `lakelore`.

A log is pasted into bug reports, so it is masked as under the `safe` policy, whatever the run's own is.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import format_tb

from lakelore.errors import InternalError, LakeloreError
from lakelore.privacy import masking
from lakelore.sources.table import Table
from lakelore.storage.secrets import scrub

LOGGER = logging.getLogger("lakelore")

_MAX_CAUSES = 10


def is_enabled() -> bool:
    return LOGGER.isEnabledFor(logging.DEBUG)


def debug(message: str) -> None:
    if is_enabled():
        LOGGER.debug("%s", masking.table_error(message))


def opened(table: Table) -> None:
    version = "" if table.version is None else f", version {table.version}"
    debug(f"Opened {table.uri or 'a dataframe'} ({table.format}{version})")


def failure(error: BaseException) -> None:
    """Logs the traceback of an error and of its causes. `exc_info` would print their messages unmasked."""
    if not is_enabled():
        return
    parts, cause, is_quotable = list[str](), error, True
    while len(parts) < _MAX_CAUSES:
        frames = scrub("".join(format_tb(cause.__traceback__)))
        parts.append(f"Traceback (most recent call last):\n{frames}{_summary(cause, is_quotable)}")
        # Where a cause was suppressed, its message may hold a service's whole reply.
        is_quotable = is_quotable and not (cause.__suppress_context__ and cause.__cause__ is None)
        if (earlier := cause.__cause__ or cause.__context__) is None:
            break
        cause = earlier
    LOGGER.debug("%s", "\n\nThat led to:\n\n".join(reversed(parts)))


@contextmanager
def collected(enabled: bool) -> Iterator[list[str]]:
    """In another process, gathers the lines that the caller's process will pass to `replay`."""
    lines: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            lines.append(record.getMessage())

    LOGGER.setLevel(logging.DEBUG if enabled else logging.WARNING)
    LOGGER.addHandler(collector := Collector())
    try:
        yield lines
    finally:
        LOGGER.removeHandler(collector)


def replay(lines: list[str]) -> None:
    for line in lines:
        LOGGER.debug("%s", line)


def _summary(error: BaseException, is_quotable: bool) -> str:
    kind = type(error).__name__
    if not is_quotable:
        return kind
    is_foreseen = isinstance(error, LakeloreError) and not isinstance(error, InternalError)
    return (masking.table_error if is_foreseen else masking.job_error)(f"{kind}: {error}")
