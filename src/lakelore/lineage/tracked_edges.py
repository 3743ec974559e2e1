"""The edges that tracked writes named, and those that are inferred for the other writes."""

from collections import defaultdict
from collections.abc import Iterator, Set
from datetime import datetime
from typing import NamedTuple

import polars as pl

from lakelore.model.record import iso_time
from lakelore.model.tracking import Edge
from lakelore.run_store.inference import Batch, Inference, Operation


class _Write(NamedTuple):
    job: str
    target: str
    at: datetime
    inputs: list[str] | Batch


def tracked_edges(
    runs: pl.DataFrame, operations: pl.DataFrame, jobs: Set[str], datasets: Set[str], limit: int
) -> tuple[list[Edge], int]:
    """Returns the newest edges among these jobs and datasets, and how many there are in all."""
    edges: list[Edge] = []
    found: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    stating = set()
    for job, target, at, inputs in reversed(list(_writes(runs, operations))):
        if job not in jobs or target not in datasets:
            continue
        if not isinstance(inputs, Batch):
            stating.add((job, target))
        elif (job, target) in stating:  # The job has since named its inputs.
            continue
        sources = inputs.sources_of(target) if isinstance(inputs, Batch) else set(inputs) - {target}
        if new := (sources - found[job, target]) & datasets:
            found[job, target] |= new
            if room := limit - len(edges):
                is_inferred = isinstance(inputs, Batch)
                edges += [Edge(each, target, job, iso_time(at), is_inferred=is_inferred) for each in sorted(new)[:room]]
    return edges, sum(map(len, found.values()))


def _writes(runs: pl.DataFrame, operations: pl.DataFrame) -> Iterator[_Write]:
    """Yields the writes that succeeded and have inputs, oldest first."""
    inference = Inference()
    for run_id, parent_id, worker in runs.reverse().select("run_id", "parent_id", "worker").iter_rows():
        inference.start(run_id, parent_id, worker)
    rows = operations.filter(pl.col("type") != "delete").select(Operation._fields).iter_rows()
    for write, batch in inference.replay(map(Operation._make, rows)):
        if (inputs := batch or write.inputs) is not None:
            yield _Write(write.job, write.dataset, write.at, inputs)
