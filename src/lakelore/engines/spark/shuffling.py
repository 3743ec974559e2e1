"""Counts values on a cluster. The counts stay there: the driver gets only summaries and the results of lookups."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from lakelore.engines.counting import columns_read_by
from lakelore.engines.engine import Counted, Measures
from lakelore.engines.measures import EncodedKey
from lakelore.engines.spark.cluster import Cluster, Frame
from lakelore.engines.spark.shuffle_records import ShuffleRecord
from lakelore.engines.spark.tasks import STATS, RunStats, count_split, cut, merged, planned
from lakelore.model.keys import Overlap
from lakelore.sources.table import DataFile, Table
from lakelore.stats.number_counts import NumberCounts
from lakelore.stats.overlap import match, overlap_from
from lakelore.stats.split_numbers import PartStats, SplitNumbers
from lakelore.stats.split_text import SplitText, TextPartStats
from lakelore.stats.text_counts import ListedText
from lakelore.stats.value_counts import Mergeable, ValueCounts, Values
from lakelore.stats.values import is_bytes, is_text

# The number of entries that one task merges at a time.
PART_ENTRIES = 1 << 21

_MAX_PLANNING_TASKS = 2
_COLUMNS_AT_ONCE = 4


def count(cluster: Cluster, table: Table, measures: Measures, files: Sequence[DataFile] | None) -> Counted:
    """Summarizes counts that fit in one task on an executor.

    Larger ones are split by value, and summarized on the driver.
    """
    with cluster.kept(_runs(cluster, table, measures, files)) as runs:
        plans = _plans(cluster, runs, measures)

        def summary(slot: int, values: Values | None) -> object:
            return measures[slot].summarize(replace(plans[slot].totals, values=values))

        def of_whole_measures() -> dict[int, object]:
            whole = [slot for slot, plan in enumerate(plans) if plan.entries and not plan.cuts]
            if not whole:
                return {}
            tasks = min(len(whole), 1 + 4 * sum(plans[slot].entries for slot in whole) // PART_ENTRIES)
            frame = cluster.grouped(
                _runs_in_slots(runs, whole), tasks, lambda slot, _, contents: summary(slot, merged(contents)[0])
            )
            return {record.slot: record.content for record in cluster.collect(frame)}

        def of_split_measure(slot: int) -> dict[int, object]:
            with cluster.kept(_parts(cluster, runs, slot, plans[slot], lambda contents: merged(contents)[0])) as parts:
                ask = partial(_ask, cluster, parts)
                part_stats = ask(dict.fromkeys(range(len(plans[slot].cuts) + 1), _part_stats))
                split = SplitText if is_text(kind := measures[slot].type) or is_bytes(kind) else SplitNumbers
                return {slot: summary(slot, split(part_stats, ask))}

        found = {slot: summary(slot, None) for slot, plan in enumerate(plans) if not plan.entries}
        with ThreadPoolExecutor(_COLUMNS_AT_ONCE) as pool:
            jobs = [pool.submit(of_split_measure, slot) for slot, plan in enumerate(plans) if plan.cuts]
            for job in [*jobs, pool.submit(of_whole_measures)]:
                found |= job.result()
    return Counted(plans[0].totals.rows, {measure: found[slot] for slot, measure in enumerate(measures)})


def overlap(cluster: Cluster, child: tuple[Table, EncodedKey], parent: tuple[Table, EncodedKey]) -> Overlap:
    """Both sides are cut at the same values, so that each task compares one range."""
    ours, theirs = (_runs(cluster, table, [key], None, side) for side, (table, key) in enumerate((child, parent)))
    with cluster.kept(ours.union(theirs)) as runs:
        (plan,) = _plans(cluster, runs, [child[1]])
        matches = cluster.collect(_parts(cluster, runs, 0, plan, lambda contents: match(*merged(contents, 2))))  # type: ignore[arg-type]
    return overlap_from([record.content for record in sorted(matches, key=lambda record: record.part)])


def _runs(cluster: Cluster, table: Table, measures: Measures, files: Sequence[DataFile] | None, side: int = 0) -> Frame:
    return cluster.scanned(table, columns_read_by(measures), files, partial(count_split, measures, side))


def _plans(cluster: Cluster, runs: Frame, measures: Measures) -> list[RunStats]:
    entries, tasks = PART_ENTRIES, min(len(measures), _MAX_PLANNING_TASKS)
    frame = cluster.grouped(
        runs.where(runs["part"] == STATS), tasks, lambda _, __, contents: planned(contents, entries)
    )
    found = {record.slot: record.content for record in cluster.collect(frame)}
    return [found.get(slot) or RunStats(ValueCounts(measure.type, 0, 0)) for slot, measure in enumerate(measures)]


def _runs_in_slots(runs: Frame, slots: list[int]) -> Frame:
    return runs.where(runs["slot"].isin(slots) & (runs["part"] != STATS))


def _parts(
    cluster: Cluster, runs: Frame, slot: int, plan: RunStats, work: Callable[[Iterator[tuple[int, Mergeable]]], object]
) -> Frame:
    pieces = (
        cluster.mapped(_runs_in_slots(runs, [slot]), partial(cut, plan.cuts))
        if plan.cuts
        else _runs_in_slots(runs, [slot])
    )
    return cluster.grouped(pieces, len(plan.cuts) + 1, lambda _, __, contents: work(contents))


def _ask(cluster: Cluster, parts: Frame, questions: Mapping[int, Callable[[Any], object]]) -> dict[int, Any]:
    def answered(record: ShuffleRecord) -> list[ShuffleRecord]:
        return [record._replace(content=questions[record.part](record.content))]

    if not questions:
        return {}
    asked = parts.where(parts["part"].isin(list(questions)))
    return {record.part: record.content for record in cluster.collect(cluster.mapped(asked, answered))}


def _part_stats(part: NumberCounts | ListedText) -> PartStats | TextPartStats:
    return PartStats.of(part) if isinstance(part, NumberCounts) else TextPartStats.of(part)
