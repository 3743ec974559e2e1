"""How much memory a run may use, and how it is shared out."""

import re
import time
from contextlib import suppress
from pathlib import Path

from lakelore.errors import InputError

LEAST_BYTES = 256_000_000
# Python and the libraries, before any row is read.
PROCESS_BYTES = 200_000_000
# The pages and batches that one thread is decoding.
SCAN_BYTES = 50_000_000
LEAST_COUNTER_BYTES = 32_000_000

_DEFAULT_SHARE = 0.6
_TIDY_SHARE = 0.6
_TIDY_SECONDS = 0.03
_TIDY_BYTES = 16_000_000
_SIZE = re.compile(r"(\d+(?:\.\d*)?|\.\d+) *(?:([kmgt])(i?))?b?", re.IGNORECASE)
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")
# For versions 2 and 1: the folder, the files of the limit and of the use, and the statistic for idle file cache.
_GROUP_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def parse_memory(size: str | int) -> int:
    if isinstance(size, bool) or not (found := _SIZE.fullmatch(str(size).strip())):
        raise InputError(f"memory must be a size such as 512MB, 2GB or 1.5GiB, not {size!r}.")
    number, prefix, binary = found.groups()
    total = int(float(number) * (1024 if binary else 1000) ** (" kmgt".index((prefix or " ").lower())))
    if total < LEAST_BYTES:
        unit = "" if prefix else " A number without a unit counts bytes."
        raise InputError(f"memory must be at least 256MB, most of which the libraries take, not {size}.{unit}")
    return total


def default_memory() -> int:
    import psutil  # type: ignore[import-untyped]

    return max(LEAST_BYTES, int(_DEFAULT_SHARE * min([psutil.virtual_memory().available, *_left_in_containers()])))


class AllocatorTrimmer:
    """Allocators keep what was freed for later use. Near the budget they are made to give it back."""

    def __init__(self, memory: int) -> None:
        self._looked_at = time.monotonic()
        self._due = self._first_due = _TIDY_SHARE * memory

    def tidy(self) -> None:
        if time.monotonic() - self._looked_at < _TIDY_SECONDS:
            return
        import psutil

        self._looked_at, process = time.monotonic(), psutil.Process()
        if process.memory_info().rss > self._due:
            import pyarrow as pa

            for pool in (pa.default_memory_pool(), pa.system_memory_pool()):  # The second is NumPy's too.
                pool.release_unused()
            self._due = max(self._first_due, process.memory_info().rss + _TIDY_BYTES)


def _left_in_containers() -> list[int]:
    """A limit may stand on the process's own control group, or on any above it."""
    try:
        paths = {Path(line.split(":", 2)[2].lstrip("/")) for line in _OWN_GROUPS.read_text().splitlines()}
    except OSError:
        return []
    left = []
    for group in {group for path in paths for group in (path, *path.parents)}:
        for controller, limit_file, use_file, cache in _GROUP_FILES:
            folder = _CONTROL_GROUPS / controller / group
            with suppress(OSError, ValueError):  # No limit is spelt "max".
                limit, used = (int((folder / name).read_text()) for name in (limit_file, use_file))
                statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                left.append(limit - used + int(statistics.get(cache, 0)))
    return left
