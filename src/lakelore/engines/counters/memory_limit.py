"""What one counter is allowed."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

# At its peak, for each entry: to sort and summarize numbers, to merge them, and to find the repeats among digests.
SORTED_BYTES = 40
MERGED_BYTES = 64
DIGEST_BYTES = 100


@dataclass(frozen=True)
class MemoryLimit:
    """What does not fit in these bytes goes to disk. `check` raises when the work is to stop."""

    bytes: int = sys.maxsize
    check: Callable[[], None] = lambda: None

    def entries(self, bytes_each: int) -> int:
        return max(1, self.bytes // bytes_each)

    def shared_by(self, counters: int) -> "MemoryLimit":
        return replace(self, bytes=self.bytes // max(1, counters))


UNBOUNDED = MemoryLimit()
