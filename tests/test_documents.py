"""The fields of the stored documents."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

import lakelore

from support.lakes import add, commit, create, field, write
from support.output import profiles, read_json


def test_the_catalog_lists_each_table(lake, out):
    write(lake / "mydb/bronze/events", {"id": [1, 2]}, description="Raw clicks")
    result = lakelore.generate(f"{lake}/", out)
    stored = read_json(out / "catalog.json")
    assert stored == result.to_dict()
    assert (stored["formatVersion"], stored["sources"], stored["failures"]) == (1, [str(lake)], [])
    (entry,) = stored["tables"]
    assert (
        entry.items()
        >= {
            "fullyQualifiedName": "mydb.bronze.events",
            "name": "events",
            "uri": str(lake / "mydb/bronze/events"),
            "docPath": "tables/mydb/bronze/events.json",
            "rowCount": 2,
            "columnCount": 1,
            "description": "Raw clicks",
        }.items()
    )
    doc = read_json(out / entry["docPath"])
    size = sum(file.stat().st_size for file in lake.rglob("*.parquet"))
    assert (doc["format"], doc["version"], doc["fileCount"], doc["sizeBytes"]) == ("delta", 0, 1, size)
    assert (doc["freshness"], doc["sampleData"], doc["commitCount"]) == (entry["freshness"], None, 1)


def test_types_descriptions_and_tags(lake, catalog):
    kinds = {
        "byte": "TINYINT",
        "short": "SMALLINT",
        "integer": "INT",
        "long": "BIGINT",
        "float": "FLOAT",
        "double": "DOUBLE",
        "boolean": "BOOLEAN",
        "string": "STRING",
        "date": "DATE",
        "binary": "BINARY",
        "timestamp": "TIMESTAMP",
        "decimal(9,2)": "DECIMAL",
    }
    notes = {"description": "Heart rate", "unit": "bpm", "rank": 2, "delta.x": 1, "__y": 2}
    described = [field("hr", "long", **notes) | {"nullable": False}, field("c", "long", comment="From Spark")]
    create(lake / "t", described + [field(f"x{at}", kind) for at, kind in enumerate(kinds)], partition_by=["c"])
    doc = catalog()["t"]
    hr, c, *others = doc["columns"]
    assert (hr["description"], hr["tags"], hr["nullable"]) == ("Heart rate", {"unit": "bpm", "rank": 2}, False)
    assert (c["description"], c["tags"], c["partitioned"], c["ordinalPosition"]) == ("From Spark", {}, True, 2)
    assert [column["dataType"] for column in others] == list(kinds.values())
    assert (doc["partitionColumns"], doc["description"], doc["freshness"]) == (["c"], None, None)


def test_text_and_boolean_statistics(document):
    found = profiles(document({"s": ["a"] * 6 + ["b"] * 5 + [None], "b": [True] * 7 + [False] * 5}))
    assert [(p["uniqueCount"], p["distinctCount"], p["top"], p["freq"], p["mean"]) for p in found.values()] == [
        (3, 2, "a", 6, None),
        (2, 2, "true", 7, None),
    ]


def test_sample_rows_are_the_first_ones_as_json_values(lake, catalog):
    first = {"n": [1], "x": [float("nan")], "d": [Decimal("1.50")], "day": [date(2024, 1, 2)], "ok": [True]}
    write(lake / "t", first)
    write(lake / "t", {name: values * 3 for name, values in (first | {"n": [2]}).items()})
    sample = catalog(sample_data_count=2)["t"]["sampleData"]
    assert sample["columns"] == list(first)
    assert sample["rows"] == [[n, "NaN", "1.50", "2024-01-02", True] for n in (1, 2)]


@pytest.mark.parametrize(
    ("moments", "grain"),
    [
        (["2024-01-01", "2024-04-01"], "monthly"),
        (["2024-01-01"], "daily"),
        (["2024-01-01", "2024-01-02"], "daily"),
        (["2024-01-01", "2024-02-01T00:00:00.000001"], "sub-daily"),
    ],
)
def test_grain(document, moments, grain):
    calendar = profiles(document({"x": list(map(datetime.fromisoformat, moments))}))["x"]["distribution"]
    assert (calendar["grain"], "hour" in calendar, "rowsPerDay" in calendar) == (
        grain,
        grain == "sub-daily",
        grain != "monthly",
    )
    if grain == "monthly":
        assert calendar["gaps"] == [{"start": "2024-02", "end": "2024-03", "count": 2}]


def test_gaps_and_rows_per_day(document):
    days = [date(2024, 1, day) for day in (1, 3, 3, 8, 8, 8)]
    calendar = profiles(document({"x": days}))["x"]["distribution"]
    assert (calendar["daysWithData"], calendar["missingDays"], calendar["bucketing"]) == (3, 5, "date")
    assert calendar["largestGap"] == {"start": "2024-01-04", "end": "2024-01-07", "days": 4}
    assert [gap["start"] for gap in calendar["gaps"]] == ["2024-01-04", "2024-01-02"]
    assert calendar["rowsPerDay"] == {"min": 1, "p5": 1.1, "median": 2, "p95": 2.9, "max": 3}
    assert calendar["weekday"] == {"Mon": 4, "Tue": 0, "Wed": 2, "Thu": 0, "Fri": 0, "Sat": 0, "Sun": 0}
    assert calendar["partialDay"] is calendar["partialMonth"] is None


def test_today_is_partial_and_not_a_typical_day(document):
    # A zone in which it is about noon, so that the day cannot end during the test.
    now = datetime.now(UTC)
    ahead = 12 - now.hour
    moments = [now] + [now - timedelta(days=1)] * 3
    calendar = profiles(document({"x": moments}, timezone=f"Etc/GMT{-ahead:+}"))["x"]["distribution"]
    today = (now + timedelta(hours=ahead)).date().isoformat()
    assert (calendar["partialDay"], calendar["partialMonth"], calendar["rowsPerDay"]["min"]) == (today, today[:7], 3)


def test_columns_with_the_same_days_point_at_a_timestamp(document):
    moments = [datetime(2024, 1, 1, 5), datetime(2024, 1, 3, 6)]
    rows = {"day": [m.date() for m in moments], "ts": moments, "copy": moments, "other": [moments[0]] * 2}
    assert {name: p["distribution"].get("sameAs") for name, p in profiles(document(rows)).items()} == {
        "day": {"column": "ts", "relation": "derived"},
        "ts": None,
        "copy": {"column": "ts", "relation": "identical"},
        "other": None,
    }


def test_history_entries(lake, catalog):
    create(lake / "t", [field("n", "long")])
    for number in range(3):
        details = {"operationParameters": {"mode": "Append"}, "userMetadata": f"load {number}", "engineInfo": "Spark"}
        commit(lake / "t", add(lake / "t", {"n": [1]}), timestamp=1_700_000_000_500, **details)
    doc = catalog(history_limit=2)["t"]
    assert (doc["commitCount"], len(doc["extension"]["deltaHistory"])) == (4, 2)
    assert (
        doc["extension"]["deltaHistory"][0].items()
        >= {
            "version": 3,
            "timestamp": "2023-11-14T22:13:20.500000+00:00",
            "operation": "WRITE",
            "parameters": {"mode": "Append"},
            "description": "load 2",
            "engine_info": "Spark",
        }.items()
    )
    assert len(catalog(history_limit=0)["t"]["extension"]["deltaHistory"]) == 4


def test_metadata_only_reads_no_data_file(lake, catalog):
    write(lake / "stated", {"n": [1, 2, 3]})
    create(lake / "unstated", [field("n", "long")], add(lake / "unstated", pa.table({"n": [1]})))
    for file in lake.rglob("*.parquet"):
        file.unlink()
    stated, unstated = (doc["tableProfile"] for doc in catalog(metadata_only=True).values())
    assert (stated["rowCount"], stated["rowCountSource"], unstated["rowCount"]) == (3, "metadata", None)
    assert "no recorded row count" in unstated["unavailable"]
    (column,) = stated["columnProfile"]
    assert column["nullCount"] is None
    assert "No data file was read" in column["unavailable"]
