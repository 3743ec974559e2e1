"""Works out which reads went into a write that does not name its inputs.

A write takes the reads that no earlier write took, or else shares those of the write before it. It looks in its own
thread first and then in its run. If nothing was read there, it looks in the runs around, and so finds its siblings.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from lakelore.run_store.stored_names import own_name


class Operation(NamedTuple):
    """A read or a write."""

    run_id: str
    job: str
    worker: str | None
    dataset: str
    type: str
    status: str | None
    row_count: int | None
    inputs: list[str] | None
    started_at: datetime
    ended_at: datetime | None

    @property
    def at(self) -> datetime:
        """A read counts from its start and a write from its end, since blocks may be nested."""
        return (self.type == "write" and self.ended_at) or self.started_at


@dataclass(slots=True)
class _Read:
    run: "_Run"
    has_failed: bool
    is_empty: bool
    is_taken: bool = False


class Batch:
    """Some reads, and the writes that followed them."""

    def __init__(self, reads: dict[str, _Read], is_one_workers: bool) -> None:
        self.is_one_workers = is_one_workers
        self._sources = frozenset(name for name, read in reads.items() if not read.has_failed)
        self._by_name: defaultdict[str, set[str]] = defaultdict(set)
        for source in self._sources:
            self._by_name[_table_name(source)].add(source)
        # What a loop over tables read for another of them: it was empty and skipped, or went into its namesake.
        self._for_others = {name for name, read in reads.items() if read.is_empty}

    def add_target(self, target: str) -> None:
        if namesakes := self._namesakes(target):
            self._for_others |= namesakes | {target}

    def sources_of(self, target: str) -> frozenset[str]:
        """Call it once all the targets have been added."""
        namesakes = self._namesakes(target)
        return ((self._sources - self._for_others) | namesakes if namesakes else self._sources) - {target}

    def _namesakes(self, target: str) -> set[str]:
        return self._by_name.get(_table_name(target), set()) - {target}


@dataclass(slots=True, eq=False)
class _Run:
    parent: "_Run | None" = None
    worker: str | None = None
    """The thread or task that started it."""
    reads: defaultdict[str | None, dict[str, _Read]] = field(default_factory=lambda: defaultdict(dict))
    """By worker and dataset. Those of the runs inside it are included."""
    batches: dict[str | None, Batch] = field(default_factory=dict)
    """Each worker's latest."""
    latest: Batch | None = None
    has_written: bool = False

    def outwards(self) -> Iterator["_Run"]:
        run: _Run | None = self
        while run:
            yield run
            run = run.parent


class Inference:
    """Give it runs in the order of their starts, and then their operations."""

    def __init__(self) -> None:
        self._runs: defaultdict[str, _Run] = defaultdict(_Run)

    def start(self, run_id: str, parent_id: str | None, worker: str | None) -> None:
        self._runs[run_id] = _Run(self._runs[parent_id] if parent_id else None, worker)

    def forget(self, run_id: str) -> None:
        self._runs.pop(run_id, None)

    def replay(self, operations: Iterable[Operation]) -> Iterator[tuple[Operation, Batch | None]]:
        """Yields the writes that succeeded, oldest first. Those that name no inputs come with their reads."""
        for each in sorted(operations, key=lambda each: (each.at, each.type == "write")):
            batch = None
            if each.type == "read":
                self.read(each.run_id, each.worker, each.dataset, each.status == "failed", each.row_count == 0)
            elif each.inputs is None:
                batch = self.write(each.run_id, each.worker, each.dataset)
            else:
                self.write_from(each.run_id, each.worker, each.inputs)
            if each.type == "write" and each.status == "success":
                yield each, batch

    def read(self, run_id: str, worker: str | None, dataset: str, has_failed: bool, is_empty: bool) -> None:
        read = _Read(self._runs[run_id], has_failed, is_empty)
        for run in read.run.outwards():
            earlier = run.reads[worker].get(dataset)
            # One part of a dataset may be missing or empty, after others were read.
            if not (earlier and not earlier.is_taken and not earlier.has_failed and (has_failed or is_empty)):
                run.reads[worker][dataset] = read

    def write(self, run_id: str, worker: str | None, target: str) -> Batch | None:
        """A write that failed takes its reads too, or the next table of a loop would get them."""
        chain = list(self._runs[run_id].outwards())
        chain[0].has_written = True
        for run in chain:
            if batch := _batch_in(run, chain, worker, target):
                run.latest = run.batches[worker] = batch
                batch.add_target(target)
                return batch
        return None

    def write_from(self, run_id: str, worker: str | None, inputs: Collection[str]) -> None:
        """A write that names its inputs takes only those."""
        own = self._runs[run_id]
        own.has_written = True
        for run in own.outwards():
            found = {name: reads[name] for reads in run.reads.values() for name in inputs if name in reads}
            if taken := {name: read for name, read in found.items() if not read.is_taken}:
                for read in taken.values():
                    read.is_taken = True
                run.latest = run.batches[worker] = Batch(found, is_one_workers=True)


def _batch_in(run: _Run, chain: list[_Run], worker: str | None, target: str) -> Batch | None:
    def take(workers: Collection[str | None]) -> dict[str, _Read]:
        taken = {}
        for each in workers:
            for name, read in run.reads.pop(each, {}).items():
                # What a sibling read after its own writes was not meant for this one.
                if not read.is_taken and (read.run in chain or not read.run.has_written):
                    read.is_taken, taken[name] = True, read
        taken.pop(target, None)
        return taken

    earlier = run.batches.get(worker)
    # Workers side by side each have their own tables. The one that started the run gathers what they read.
    if worker != run.worker:
        if reads := take([worker]):
            return Batch(reads, is_one_workers=True)
        if earlier and earlier.is_one_workers:
            return earlier
        if reads := take([run.worker]):
            return Batch(reads, is_one_workers=False)
    if reads := take(list(run.reads)):
        return Batch(reads, is_one_workers=False)
    return earlier or (run.latest if run.latest and not run.latest.is_one_workers else None)


@lru_cache(maxsize=1 << 14)
def _table_name(dataset: str) -> str:
    return own_name(dataset).rpartition(".")[2].lower()
