"""The memory limit of one counter."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

# Peak bytes per entry when sorting and summarizing numbers, merging them, and finding repeated digests.
SORTED_BYTES = 40
MERGED_BYTES = 64
DIGEST_BYTES = 100


@dataclass(frozen=True)
class MemoryLimit:
    """A counter spills to disk whatever does not fit in `bytes`. `check` raises if the work must stop."""

    bytes: int = sys.maxsize
    check: Callable[[], None] = lambda: None

    def entries(self, bytes_each: int) -> int:
        return max(1, self.bytes // bytes_each)

    def shared_by(self, counters: int) -> "MemoryLimit":
        return replace(self, bytes=self.bytes // max(1, counters))


UNBOUNDED = MemoryLimit()
