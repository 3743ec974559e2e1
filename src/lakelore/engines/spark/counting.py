"""Counts values on a cluster. They stay there: the driver gets summaries, and answers to its questions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from lakelore.engines.spark.cluster import Cluster, Frame
from lakelore.engines.spark.shuffle_records import ShuffleRecord
from lakelore.engines.spark.tasks import NOTES, Measure, Run, RunStats, count_split, cut, merged, planned
from lakelore.model.keys import Overlap
from lakelore.sources.table import Table
from lakelore.stats.number_counts import NumberCounts
from lakelore.stats.overlap import match, overlap_from
from lakelore.stats.split_numbers import Outline, SplitNumbers
from lakelore.stats.split_text import SplitText, TextOutline
from lakelore.stats.value_counts import ValueCounts
from lakelore.stats.values import is_bytes, is_text

T = TypeVar("T")

# What one task merges at a time.
PART_ENTRIES = 1 << 21

_MOST_PLANNING_TASKS = 2
_COLUMNS_AT_ONCE = 4


def summaries(
    cluster: Cluster, table: Table, measures: Sequence[Measure], summarize: Callable[[int, ValueCounts], T]
) -> tuple[int, list[T]]:
    """The table's rows, and what `summarize` makes of each measure's position and counts.

    Counts that fit in one task are summarized there. Others are split by value, and summarized here.
    """
    kinds = [measure.type for measure in measures]
    with cluster.kept(_runs(cluster, table, measures)) as runs:
        plans = _plans(cluster, runs, len(measures))

        def summary(slot: int, values: Any) -> T:
            plan = plans[slot]
            return summarize(slot, ValueCounts(kinds[slot], plan.rows, plan.nulls, values, plan.nans, plan.infinities))

        def of_whole_measures() -> dict[int, T]:
            whole = [slot for slot, plan in enumerate(plans) if plan.entries and not plan.cuts]
            if not whole:
                return {}
            tasks = min(len(whole), 1 + 4 * sum(plans[slot].entries for slot in whole) // PART_ENTRIES)
            frame = cluster.grouped(_of(runs, whole), tasks, lambda slot, _, got: summary(slot, merged(got)[0]))
            return {record.slot: record.content for record in cluster.collect(frame)}

        def of_split_measure(slot: int) -> dict[int, T]:
            with cluster.kept(_parts(cluster, runs, slot, plans[slot], lambda got: merged(got)[0])) as parts:
                ask = partial(_ask, cluster, parts)
                outlines = ask(dict.fromkeys(range(len(plans[slot].cuts) + 1), _outline))
                split = SplitText if is_text(kinds[slot]) or is_bytes(kinds[slot]) else SplitNumbers
                return {slot: summary(slot, split(outlines, ask))}

        found = {slot: summary(slot, None) for slot, plan in enumerate(plans) if not plan.entries}
        with ThreadPoolExecutor(_COLUMNS_AT_ONCE) as pool:
            jobs = [pool.submit(of_split_measure, slot) for slot, plan in enumerate(plans) if plan.cuts]
            for job in [*jobs, pool.submit(of_whole_measures)]:
                found |= job.result()
    return plans[0].rows, [found[slot] for slot in range(len(measures))]


def overlap(cluster: Cluster, child: tuple[Table, Measure], parent: tuple[Table, Measure]) -> Overlap:
    """Both are cut at the same values, so that each task compares one range."""
    ours, theirs = (_runs(cluster, table, [measure], side) for side, (table, measure) in enumerate((child, parent)))
    with cluster.kept(ours.union(theirs)) as runs:
        (plan,) = _plans(cluster, runs, 1)
        matches = cluster.collect(_parts(cluster, runs, 0, plan, lambda got: match(*merged(got, 2))))  # type: ignore[arg-type]
    return overlap_from([record.content for record in sorted(matches, key=lambda record: record.part)])


def _runs(cluster: Cluster, table: Table, measures: Sequence[Measure], side: int = 0) -> Frame:
    columns = list(dict.fromkeys(name for measure in measures for name in measure.columns))
    return cluster.scanned(table, columns, partial(count_split, measures, side))


def _plans(cluster: Cluster, runs: Frame, slots: int) -> list[RunStats]:
    entries = PART_ENTRIES
    notes = runs.where(runs["part"] == NOTES)
    frame = cluster.grouped(notes, min(slots, _MOST_PLANNING_TASKS), lambda _, __, got: planned(got, entries))
    found = {record.slot: record.content for record in cluster.collect(frame)}
    return [found.get(slot, RunStats()) for slot in range(slots)]


def _of(runs: Frame, slots: list[int]) -> Frame:
    return runs.where(runs["slot"].isin(slots) & (runs["part"] != NOTES))


def _parts(cluster: Cluster, runs: Frame, slot: int, plan: RunStats, work: Callable[[Iterator[Any]], object]) -> Frame:
    pieces = cluster.mapped(_of(runs, [slot]), partial(cut, plan.cuts)) if plan.cuts else _of(runs, [slot])
    return cluster.grouped(pieces, len(plan.cuts) + 1, lambda _, __, got: work(got))


def _ask(cluster: Cluster, parts: Frame, questions: Mapping[int, Callable[[Any], Any]]) -> dict[int, Any]:
    def answered(record: ShuffleRecord) -> list[ShuffleRecord]:
        return [record._replace(content=questions[record.part](record.content))]

    if not questions:
        return {}
    asked = parts.where(parts["part"].isin(list(questions)))
    return {record.part: record.content for record in cluster.collect(cluster.mapped(asked, answered))}


def _outline(part: Run) -> Outline | TextOutline:
    return Outline.of(part) if isinstance(part, NumberCounts) else TextOutline.of(part)
