"""A table's statistics, counted whole or merged from the counts of its files."""

import msgspec
import pytest

from lakelore.engines.measures import ColumnValues
from lakelore.model.statistics import ColumnProfile
from lakelore.stats.summary import summarize
from lakelore.stats.value_counts import ValueCounts


def measures_of(table):
    return [ColumnValues((field.name,), field.type) for field in table.read_snapshot().schema]


def figures_of(counts):
    figures = msgspec.structs.asdict(summarize(ColumnProfile("c", ("c",), ""), counts, "UTC", 1))
    return figures | {name: figures[name] and pytest.approx(figures[name]) for name in ("mean", "stddev")}


def figures(engine, table):
    measures = [measure.summarized_by(figures_of) for measure in measures_of(table)]
    counted = engine.count(table, measures)
    return [counted[measure] for measure in measures]


def figures_by_parts(engine, table, cut):
    """Counts the files before `cut` and the others apart."""
    measures, files = measures_of(table), table.read_snapshot().files
    parts = [engine.count(table, measures, part) for part in (files[:cut], files[cut:])]
    return [figures_of(ValueCounts.merge([part[measure] for part in parts])) for measure in measures]
