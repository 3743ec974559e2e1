"""Every statistic against a naive reference, on each path that the counters can take."""

import math
import statistics
from bisect import bisect_right
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from unittest import mock
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lakelore.engines import chunks
from lakelore.engines.budget import MemoryBudget
from lakelore.engines.counters import digests, numbers, text, unique_text
from lakelore.engines.measures import ColumnValues
from lakelore.engines.router import Router
from lakelore.model.statistics import ColumnProfile
from lakelore.sources.table import DataFile, Snapshot
from lakelore.stats import moments, sorting
from lakelore.stats.summary import summarize

from support.output import profiles

# Limits so low that a few rows take the paths meant for millions.
TINY_LIMITS = [
    (chunks, "_CHUNK_ROWS", 1),
    (numbers, "_PENDING_ROWS", 6),
    (numbers, "_LONG_RUN", 2),
    (moments, "_BLOCK", 3),
    (text, "_LISTED_VALUES", 2),
    (text, "_MANY_VALUES", 2),
    (digests, "_PENDING_ROWS", 6),
    (digests, "_BLOCK", 3),
    (digests, "_PROBE_ROWS", 1),
    (sorting, "_HAS_NARROW_VECTORS", True),
    (sorting, "_FEW_VALUES", 0),
    (sorting, "_WORTH_AN_IMPORT", 0),
    (unique_text, "_SAMPLES_HELD", 2),
]
LIMITS = {
    "usual": [],
    "tiny": TINY_LIMITS,
    "spilling": [(chunks, "_CHUNK_ROWS", 1), (MemoryBudget, "counter_bytes", 260)],
}


@pytest.fixture(params=LIMITS)
def limits(request, monkeypatch):
    for patch in LIMITS[request.param]:
        monkeypatch.setattr(*patch)


class InMemory:
    uri = ""

    def __init__(self, arrays, kind):
        self.batches = [pa.record_batch({"x": array}) for array in arrays]
        self.snapshot = Snapshot(pa.schema({"x": kind}), [DataFile(None, 0, sum(map(len, arrays)))])

    def read_snapshot(self):
        return self.snapshot

    def read_weights(self):
        return {}

    def scan(self, _columns, _files):
        return iter(self.batches)


def profile_of(arrays, kind, timezone="UTC", least_count=1):
    measure = ColumnValues(("x",), kind)
    with Router(1) as engine:
        counts = engine.count(InMemory(arrays, kind), [measure])[measure]
        return summarize(ColumnProfile("x", ("x",), ""), counts, timezone, least_count)


def in_pieces(values):
    """Batches of values with nulls and repeats."""
    pools = st.lists(values, min_size=1, max_size=25)
    return pools.flatmap(lambda pool: st.lists(st.lists(st.sampled_from([*pool, None]), max_size=15), max_size=6))


def check_counts(profile, pieces, written=lambda value: value, counted=lambda value: True):
    rows = [value for piece in pieces for value in piece]
    values = [value for value in rows if value is not None and counted(value)]
    assert (profile.null_count, profile.values_count) == (rows.count(None), len(rows) - rows.count(None))
    assert profile.distinct_count == len(set(values))
    top = sorted(Counter(values).items(), key=lambda item: (-item[1], item[0]))[:10]
    assert [(item.value, item.count) for item in profile.top_values] == [(written(value), n) for value, n in top]
    return values


def check_numbers(profile, values):
    if not values:
        assert profile.min is profile.mean is profile.histogram is None
        return
    exact = sorted(map(Fraction, values))
    assert (profile.min, profile.max) == (exact[0], exact[-1])
    quartiles = statistics.quantiles(exact * (2 if len(exact) == 1 else 1), method="inclusive")
    found = (profile.mean, profile.first_quartile, profile.median, profile.third_quartile)
    for figure, expected in zip(found, (statistics.mean(exact), *quartiles), strict=True):
        assert float(figure) == pytest.approx(float(expected), rel=1e-9, abs=1e-320)
    try:
        assert profile.stddev == (pytest.approx(statistics.stdev(exact), rel=1e-9, abs=1e-320) if exact[1:] else None)
    except OverflowError:
        assert profile.stddev is None
    edges, frequencies = list(map(Fraction, profile.histogram.boundaries)), profile.histogram.frequencies
    assert (edges[0], edges[-1]) == (exact[0], exact[-1])
    assert len(frequencies) == len(edges) - 1 <= 20
    assert exact[0] == exact[-1] or all(low < high for low, high in pairwise(edges))
    bins = Counter(min(bisect_right(edges, value), len(frequencies)) - 1 for value in exact)
    assert frequencies == [bins[index] for index in range(len(frequencies))]


@pytest.mark.parametrize("kind", [pa.int8(), pa.int32(), pa.int64(), pa.uint8(), pa.uint32(), pa.uint64()], ids=str)
@given(data=st.data())
def test_integers(limits, kind, data):
    bounds = np.iinfo(str(kind))
    pieces = data.draw(in_pieces(st.integers(bounds.min, bounds.max) | st.integers(0, 9)))
    profile = profile_of([pa.array(piece, kind) for piece in pieces], kind)
    check_numbers(profile, check_counts(profile, pieces))


@pytest.mark.parametrize("width", [32, 64])
@given(data=st.data())
def test_floats(limits, width, data):
    kind, pieces = pa.type_for_alias(f"float{width}"), data.draw(in_pieces(st.floats(width=width)))
    profile = profile_of([pa.array(piece, kind) for piece in pieces], kind)
    present = [value for piece in pieces for value in piece if value is not None]
    assert (profile.nan_count, profile.infinite_count) == (sum(map(math.isnan, present)), sum(map(math.isinf, present)))
    check_numbers(profile, check_counts(profile, pieces, counted=math.isfinite))


@pytest.mark.parametrize(("precision", "scale"), [(5, 2), (18, 0), (20, 4), (38, 18)])
@given(data=st.data())
def test_decimals(limits, precision, scale, data):
    most, kind = 10**precision - 1, pa.decimal128(precision, scale)
    digits = st.integers(-most, most) | st.integers(most - 9, most) | st.integers(-9, 9)
    pieces = data.draw(in_pieces(digits.map(lambda number: Decimal(f"{number}e-{scale}"))))
    profile = profile_of([pa.array(piece, kind) for piece in pieces], kind)
    check_numbers(profile, check_counts(profile, pieces))


@given(in_pieces(st.booleans()))
def test_booleans(pieces):
    check_counts(profile_of([pa.array(piece, pa.bool_()) for piece in pieces], pa.bool_()), pieces)


@pytest.mark.parametrize("is_text", [True, False])
@given(data=st.data())
def test_text_and_bytes_in_every_layout(limits, is_text, data):
    layouts = [pa.string(), pa.large_string(), pa.string_view()] if is_text else [pa.binary(), pa.binary_view()]
    layouts.append(pa.dictionary(pa.int32(), layouts[0]))
    pieces = data.draw(in_pieces(st.text(max_size=20) if is_text else st.binary(max_size=20)))
    profile = profile_of([pa.array(piece, data.draw(st.sampled_from(layouts))) for piece in pieces], layouts[0])
    values = check_counts(profile, pieces, written=lambda value: value if is_text else f"0x{value.hex()}")
    lengths = list(map(len, values))
    assert (profile.min_length, profile.max_length) == (min(lengths, default=None), max(lengths, default=None))
    assert (profile.empty_count, profile.freq) == (lengths.count(0), max(Counter(values).values(), default=None))


@given(st.lists(st.integers(0, 30), min_size=1, max_size=60))
def test_digests_that_share_a_half_are_told_apart(numbers):
    def colliding(series, _seeds):
        values = np.array([int(value) for value in series], np.uint64)
        return values % np.uint64(3), values // np.uint64(3)

    pieces = [list(map(str, numbers[start : start + 7])) for start in range(0, len(numbers), 7)]
    with mock.patch.object(digests, "digest", colliding), mock.patch.object(text, "_LISTED_VALUES", 0):
        check_counts(profile_of([pa.array(piece) for piece in pieces], pa.string()), pieces)


ZONES = ["UTC", "Europe/Amsterdam", "America/St_Johns", "Asia/Kathmandu", "Australia/Lord_Howe", "Pacific/Apia"]
CHANGES = [
    datetime(2024, 3, 31, 1),
    datetime(2024, 10, 5, 15, 30),
    datetime(2011, 12, 30, 10),
    datetime(2010, 11, 7, 2, 31),
]
NEAR_CHANGES = st.builds(lambda at, s: at + timedelta(seconds=s), st.sampled_from(CHANGES), st.integers(-7200, 7200))


@given(in_pieces(st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1)) | NEAR_CHANGES), st.sampled_from(ZONES))
def test_timestamps(limits, pieces, zone):
    kind = pa.timestamp("us", "UTC")
    profile = profile_of([pa.array(piece, kind) for piece in pieces], kind, zone)
    values = check_counts(profile, pieces, written=lambda value: value.isoformat() + "+00:00")
    if not values:
        return
    local = [value.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)) for value in values]
    calendar = profile.distribution
    for found, width in ((calendar.year, 4), (calendar.month, 7), (calendar.day, 10)):
        assert found == Counter(moment.isoformat()[:width] for moment in local)
    real = [moment for moment in local if moment.date().isoformat() not in calendar.far_dates]
    assert calendar.far_dates.items() <= calendar.day.items()
    local, days = real or local, sorted({moment.date() for moment in real})
    assert +Counter(calendar.weekday) == Counter(moment.strftime("%a") for moment in local)
    if any(moment.time() != datetime.min.time() for moment in local):
        assert +Counter(calendar.hour) == Counter(f"{moment.hour:02}" for moment in local)
    else:
        assert calendar.hour is None
    gaps = sorted(((b - a).days - 1 for a, b in pairwise(days) if (b - a).days > 1), reverse=True)
    assert ([gap.count for gap in calendar.gaps], calendar.missing_days) == (gaps, sum(gaps))


@pytest.mark.parametrize("rows", [100, 5000, 200_000])
@pytest.mark.parametrize(("percent", "pattern"), [(100, "uuid"), (90, "uuid"), (89, None), (20, None)])
def test_a_pattern_needs_nine_rows_in_ten(rows, percent, pattern):
    values = [f"{n:08}-0000-4000-8000-00000000000a" if n % 100 < percent else f"other {n}" for n in range(rows)]
    assert profile_of([pa.array(values)], pa.string()).pattern == pattern


def test_a_large_table_agrees_with_duckdb(document):
    import duckdb

    random, rows = np.random.default_rng(3), 700_000
    ids = random.integers(0, 600_000, rows)
    source = pa.table(
        {
            "sorted": np.arange(rows) * 7,
            "wide_range": random.integers(-(10**12), 10**12, rows),
            "repeating": pa.array(ids, mask=ids % 9 == 0),
            "real": random.lognormal(2, 1, rows),
            "nearly_unique": ["n/a" if number % 20 == 0 else f"row-{number}" for number in ids],
            "label": [f"label {number}" for number in random.zipf(1.5, rows) % 5000],
        }
    )
    for name, found in profiles(document(source, values="all")).items():
        counts = duckdb.sql(f"select count(distinct {name}), count({name}) from source").fetchall()[0]
        assert (found["distinctCount"], found["valuesCount"]) == counts
        top = f"select {name}, count(*) from source where {name} is not null group by 1 order by 2 desc, 1 limit 1"
        assert tuple(found["topValues"][0].values()) == duckdb.sql(top).fetchall()[0]
        if found["mean"] is not None:
            query = f"select avg({name}), stddev({name}), quantile_cont({name}, 0.25), max({name}) from source"
            figures = (found["mean"], found["stddev"], found["firstQuartile"], found["max"])
            assert figures == pytest.approx(duckdb.sql(query).fetchall()[0], rel=1e-9)


@pytest.mark.parametrize("repeats", [0, 255, 256, 70_000])
@pytest.mark.parametrize("is_late", [False, True])
def test_many_integers_of_a_wide_range_with_one_that_repeats(repeats, is_late):
    spread = np.random.default_rng(repeats).integers(-300_000, 300_000, 400_000) | 1
    values = np.concatenate([spread, np.full(repeats, 8)][:: 1 if is_late else -1])
    profile = profile_of([pa.array(values)], pa.int64())
    distinct, counts = np.unique(values, return_counts=True)
    assert (profile.distinct_count, profile.median) == (len(distinct), np.median(values))
    assert (profile.top_values[0].value, profile.top_values[0].count) == (distinct[counts.argmax()], counts.max())


def test_a_few_late_repeats_among_much_unique_text():
    numbers = np.concatenate([np.arange(600_000), [5, 5, 599_999]])
    profile = profile_of([pa.array(part).cast(pa.string()) for part in np.array_split(numbers, 5)], pa.string())
    assert profile.distinct_count == 600_000
    assert [(top.value, top.count) for top in profile.top_values[:3]] == [("5", 3), ("599999", 2), ("0", 1)]
