"""Inputs that break profilers."""

import math
import shutil
import statistics
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from support.lakes import add, commit, create, field, shared, struct, write
from support.output import profiles

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


@pytest.fixture
def column(document):
    return lambda rows, kind=None, **options: profiles(document({"x": pa.array(rows, kind)}, **options))["x"]


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()])
def test_nan_and_infinities_are_counted_apart(column, kind):
    x = column([1.0, 2.0, 6.0, math.nan, -math.nan, math.inf, -math.inf, -math.inf, None], kind)
    assert (x["valuesCount"], x["nullCount"], x["nanCount"], x["infiniteCount"]) == (8, 1, 2, 3)
    assert (x["min"], x["median"], x["mean"], x["max"], x["distinctCount"]) == (1, 2, 3, 6, 3)
    assert sum(x["histogram"]["frequencies"]) == 3


def test_a_column_of_nothing_but_nan(column):
    x = column([math.nan, math.inf])
    assert (x["nanCount"], x["infiniteCount"], x["mean"], x["min"], x["histogram"]) == (1, 1, None, None, None)


def test_the_two_zeros_are_one_value(column):
    assert column([-0.0, 0.0, -0.0], values="all")["topValues"] == [{"value": 0, "count": 3}]


def test_integer_limits_keep_every_digit_on_every_page(column, out):
    x = column([INT64_MIN, INT64_MAX])
    assert (x["min"], x["max"], x["mean"]) == (INT64_MIN, INT64_MAX, -0.5)
    for page in ("t.html", "t.md"):
        text = (out / "tables" / page).read_text()
        assert f"{INT64_MIN:,}" in text
        assert f"{INT64_MAX:,}" in text


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_the_limits_of_narrow_integers(column, bits):
    low, high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    x = column([low, high] * 200, pa.type_for_alias(f"int{bits}"))
    assert (x["min"], x["max"], x["mean"], x["distinctCount"]) == (low, high, -0.5, 2)


def test_the_mean_of_integers_whose_sum_overflows(column):
    x = column([INT64_MAX, INT64_MAX - 2, INT64_MAX - 4], exact=True)
    assert (x["mean"], x["median"], x["stddev"]) == (INT64_MAX - 2, INT64_MAX - 2, 2)


@pytest.mark.parametrize(
    "values",
    [
        [1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.3],
        [1e15 + 1, 1e15 + 2, 1e15 + 4],
        [1e300, 2e300, 4e300],
        [1.1e308, 1.7e308, 1.6e308],
        [1e-300, 2e-300, 4e-300],
        [1e16, 1.0, -1e16],
    ],
)
def test_extreme_offsets_and_magnitudes(column, values):
    x = column(values)
    assert x["stddev"] == pytest.approx(statistics.stdev(values), rel=1e-12, abs=0)
    assert x["mean"] == pytest.approx(statistics.mean(values), rel=1e-12, abs=0)
    assert (x["min"], x["max"]) == (min(values), max(values))


def test_small_figures_are_not_shown_as_zero(column, out):
    column([1e-12, 3e-12])
    assert "2e-12" in (out / "tables/t.html").read_text()


@pytest.mark.parametrize("scale", [0, 18, 37])
def test_decimals_of_38_digits(document, out, scale):
    high, near = (Decimal(f"{digits}e-{scale}") for digits in ("9" * 38, "9" * 37 + "7"))
    for _ in ("scanned", "reused"):
        doc = document({"x": pa.array([high.copy_negate(), near, high], pa.decimal128(38, scale))}, exact=True)
        x = profiles(doc)["x"]
        assert (x["min"], x["median"], x["max"], x["distinctCount"]) == (high.copy_negate(), near, high, 3)
        assert (doc["columns"][0]["precision"], doc["columns"][0]["scale"]) == (38, scale)
        assert f"{high:f}" in (out / "tables/t.html").read_text()


@pytest.mark.parametrize("int96", [False, True])
@pytest.mark.parametrize("timezone", ["UTC", "Asia/Tokyo", "America/Los_Angeles"])
def test_the_years_1_and_9999(lake, out, catalog, int96, timezone):
    moments = [datetime(1, 1, 1, tzinfo=UTC), datetime(2024, 5, 5, tzinfo=UTC), datetime.max.replace(tzinfo=UTC)]
    rows = {"ts": pa.array(moments, pa.timestamp("us", "UTC")), "day": [moment.date() for moment in moments]}
    file = add(lake / "t", rows, use_deprecated_int96_timestamps=int96)
    create(lake / "t", [field("ts", "timestamp"), field("day", "date")], file)
    found = profiles(catalog(timezone=timezone, sample_data_count=3)["t"])
    assert (found["ts"]["min"], found["ts"]["max"]) == ("0001-01-01T00:00:00+00:00", "9999-12-31T23:59:59.999999+00:00")
    assert (found["day"]["min"], found["day"]["max"]) == ("0001-01-01", "9999-12-31")
    assert found["day"]["distribution"]["missingDays"] == 0
    assert found["day"]["distribution"]["farDates"] == {"0001-01-01": 1, "9999-12-31": 1}
    assert sum(found["ts"]["distribution"]["day"].values()) == 3
    assert max(file.stat().st_size for file in (out / "tables").iterdir()) < 300_000


def test_each_row_is_bucketed_once_across_daylight_saving(column):
    spring, autumn = datetime(2024, 3, 30, 23, tzinfo=UTC), datetime(2024, 10, 26, 22, tzinfo=UTC)
    moments = [spring + timedelta(hours=n) for n in range(23)] + [autumn + timedelta(hours=n) for n in range(25)]
    calendar = column(moments, timezone="Europe/Berlin")["distribution"]
    assert calendar["day"] == {"2024-03-31": 23, "2024-10-27": 25}
    assert set(calendar["hour"].values()) == {2}
    assert calendar["bucketing"] == "Europe/Berlin"


def test_times_before_1970_round_down(column):
    x = column([datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(1900, 1, 1, 0, 30)], timezone="Asia/Tokyo")
    assert x["max"] == "1969-12-31T23:59:59.999999"
    assert x["distribution"]["day"] == {"1900-01-01": 1, "1969-12-31": 1}
    assert (x["distribution"]["hour"]["23"], x["distribution"]["bucketing"]) == (1, "naive")


def test_tables_without_rows_are_listed(lake, catalog):
    fields = [field("n", "long"), field("s", "string"), field("ts", "timestamp")]
    create(lake / "no_files", fields)
    create(lake / "no_rows", fields, add(lake / "no_rows", {"n": pa.array([], pa.int64())}))
    docs = catalog(sample_data_count=2)
    assert len(docs) == 2
    for doc in docs.values():
        assert (doc["tableProfile"]["rowCount"], len(doc["columns"]), doc["sampleData"]["rows"]) == (0, 3, [])
        assert {(p["valuesCount"], p["nullCount"], p["distinctCount"]) for p in profiles(doc).values()} == {(0, 0, 0)}


@pytest.mark.parametrize("kind", [pa.int64(), pa.float64(), pa.string(), pa.bool_(), pa.date32(), pa.decimal128(38, 2)])
def test_an_all_null_column(column, kind):
    x = column([None, None], kind)
    assert (x["valuesCount"], x["nullCount"], x["distinctCount"]) == (0, 2, 0)
    assert x["min"] is x["top"] is x["freq"] is x["withheld"] is None


@pytest.mark.parametrize("value", [7, 0.1])
def test_a_constant_has_one_bin(column, value):
    x = column([value] * 30)
    assert x["histogram"] == {"boundaries": [value, value], "frequencies": [30]}
    assert (x["mean"], x["stddev"]) == (value, 0)


@pytest.mark.parametrize("kind", [pa.int64(), pa.float64()])
def test_a_distant_value_gets_a_bin_of_its_own(column, kind):
    frequencies = column([*range(1000), 10**15], kind)["histogram"]["frequencies"]
    assert len(frequencies) <= 20
    assert (sum(frequencies), frequencies[-1]) == (1001, 1)
    assert max(frequencies) < 200


@pytest.mark.parametrize("values", [list(range(21)), [n / 20 for n in range(21)], [1, 2]])
def test_the_maximum_falls_in_the_last_bin(column, values):
    chart = column(values)["histogram"]
    assert (chart["boundaries"][-1], sum(chart["frequencies"])) == (values[-1], len(values))
    assert chart["frequencies"][-1] > 0


def test_empty_strings_are_not_null_and_lengths_are_characters(column):
    x = column(["", "", "日本語", None])
    assert (x["nullCount"], x["emptyCount"], x["minLength"], x["maxLength"]) == (1, 2, 0, 3)
    assert (x["distinctCount"], x["uniqueCount"]) == (2, 3)


def test_numbers_held_as_text_stay_text(column):
    x = column(["1", "01", "1", "007"], values="all")
    assert (x["distinctCount"], x["top"], x["mean"], x["pattern"]) == (3, "1", None, "integer")


def test_bytes_that_are_not_utf8(lake, catalog):
    raw = pa.array([b"\xff\xfe"] * 5 + [b"\xfd\xfe", b""])
    file = add(lake / "t", {"b": raw, "s": raw.view(pa.string())})
    create(lake / "t", [field("b", "binary"), field("s", "string")], file)
    doc = catalog(sample_data_count=1)["t"]
    b, s = profiles(doc).values()
    assert (b["distinctCount"], b["emptyCount"], b["maxLength"], b["top"]) == (3, 1, 2, "0xfffe")
    assert (s["distinctCount"], s["top"]) == (3, "\\xff\\xfe")
    assert doc["sampleData"]["rows"] == [["0xfffe", "\\xff\\xfe"]]


def test_unique_text_that_is_not_utf8(lake, catalog):
    raw = pa.array([b"\xff%d" % (number % 99_000) for number in range(100_000)])
    create(lake / "t", [field("s", "string")], add(lake / "t", {"s": raw.view(pa.string())}))
    s = profiles(catalog(values="all")["t"])["s"]
    assert (s["distinctCount"], s["top"], s["freq"], s["maxLength"]) == (99_000, "\\xff0", 2, 6)


def test_each_odd_name_is_that_one_column(document):
    names = ["a b", "a.b", 'say "x"', "it's", "*", "^a.*$", "`q`", "日本", "a", " a"]
    doc = document({name: [index] for index, name in enumerate(names)}, sample_data_count=1)
    assert {name: profile["max"] for name, profile in profiles(doc).items()} == dict(zip(names, range(10), strict=True))
    assert doc["sampleData"]["rows"] == [list(range(10))]


def test_names_that_differ_only_in_case(lake, catalog):
    create(lake / "t", [field("id", "long")], add(lake / "t", {"ID": [1], "id": [2]}))
    commit(lake / "t", add(lake / "t", {"Id": [3]}))
    x = profiles(catalog()["t"])["id"]
    assert (x["min"], x["max"], x["nullCount"]) == (2, 3, 0)


def test_struct_leaves_stand_under_their_full_path(document):
    rows = {"a": [{"v": 1, "in": {"v": 5}}, None], "b": [{"v": 2}, {"v": None}], "b.v": [8, 9]}
    doc = document(rows)
    found = {name: (profile["nullCount"], profile["max"]) for name, profile in profiles(doc).items()}
    assert found == {
        "a": (1, None),
        "a.v": (1, 1),
        "a.in": (1, None),
        "a.in.v": (1, 5),
        "b": (0, None),
        "`b`.`v`": (1, 2),
        "b.v": (0, 9),
    }
    assert doc["tableProfile"]["columnCount"] == 3
    assert [child["name"] for child in doc["columns"][0]["children"]] == ["v", "in"]


def test_a_struct_that_gained_a_field(lake, catalog):
    fields = [field("s", struct(field("old", "long"), field("new", "string")))]
    create(lake / "t", fields, add(lake / "t", {"s": [{"old": 1}]}), add(lake / "t", {"s": [{"new": "x", "old": 2}]}))
    found = profiles(catalog()["t"])
    assert (found["s.old"]["distinctCount"], found["s.new"]["nullCount"], found["s.new"]["valuesCount"]) == (2, 1, 1)


def test_lists_maps_and_variants_have_counts_and_what_is_inside(lake, catalog):
    maps = pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64()))
    write(lake / "t", {"l": [[1, 2], None], "m": maps})
    shutil.copytree(shared("corpus/delta/duckdb_unshredded-variant"), lake / "v")
    docs = catalog(values="all", sample_data_count=2)
    variant = next(column["name"] for column in docs["v"]["columns"] if column["dataType"] == "VARIANT")
    for profile in (*profiles(docs["t"]).values(), profiles(docs["v"])[variant]):
        measured = {key for key, value in profile.items() if value is not None}
        assert measured == {
            "name",
            "path",
            "timestamp",
            "valuesCount",
            "nullCount",
            "personal",
            "verdict",
            "reason",
            "coarsened",
            "inside",
        }
    assert docs["t"]["sampleData"]["rows"] == [["[1,2]", '{"k":1}'], [None, None]]


@pytest.mark.parametrize("name", ["a b", "100%", "a%20b", "a#b", "a?b", "данные", "a[1]", "back\\slash"])
def test_odd_table_paths_and_partition_values(lake, tmp_path, catalog, name):
    write(tmp_path / "t", {"p": [name, name, "x/y=z"], "n": [1, 2, 3]}, partition_by=["p"]).rename(lake / name)
    write(lake / "a b" / "decoy" if name == "a%20b" else lake / "other", {"n": [0]})
    doc = catalog(values="all")[name]
    assert doc["uri"] == str(lake / name)
    assert profiles(doc)["p"]["topValues"] == [{"value": name, "count": 2}, {"value": "x/y=z", "count": 1}]


def test_2000_columns(document):
    doc = document({f"c{index}": [index, index + 2] for index in range(2000)})
    assert [profile["mean"] for profile in profiles(doc).values()] == list(range(1, 2001))
