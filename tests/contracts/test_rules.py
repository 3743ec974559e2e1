"""What each kind of rule finds in known rows."""

import ipaddress
import math
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.contracts import column, examples, outcomes, results, sql, table, write_contract
from support.lakes import write

NAN = math.nan
WIDE = pa.decimal128(38, 2)
STAMPS = pa.array([datetime(2026, 1, 1, hour, tzinfo=UTC) for hour in (0, 5, 12)])
PAIRS = pa.array([[("a", 1)], [("b", 1), ("c", 2)], None, []], pa.map_(pa.string(), pa.int64()))


@pytest.mark.parametrize(
    ("values", "options", "rows"),
    [
        ([0, 1, 2, None], {"minimum": 1}, 1),
        ([0, 1, 2, None], {"exclusiveMinimum": 1}, 2),
        ([0, 1, 2], {"maximum": 1.5}, 1),
        ([0, 1, 2], {"exclusiveMaximum": 1.5}, 1),
        ([2**63 - 1, 2**63 - 2], {"maximum": 2**63 - 2}, 1),
        (pa.array([0, 255], pa.uint8()), {"minimum": -1000}, 0),
        (pa.array([0.1, 0.2], pa.float32()), {"maximum": 0.1}, 1),
        ([1.0, NAN, math.inf, -math.inf], {"minimum": 0}, 2),
        ([Decimal("0.10"), Decimal("0.11")], {"maximum": 0.1}, 1),
        (pa.array([Decimal(10**30), Decimal(-(10**30)), None, Decimal(1)], WIDE), {"minimum": 0}, 1),
        ([date(2026, 1, 1), date(2026, 1, 2)], {"exclusiveMinimum": "2026-01-01"}, 1),
        (STAMPS, {"minimum": "2026-01-01 06:00:00+01:00"}, 1),
        (STAMPS, {"minimum": "2026-01-01 06:00:00", "defaultTimezone": "America/New_York"}, 2),
        ([time(8), time(18)], {"maximum": "17:00:00"}, 1),
        ([0, 3, 4, -6], {"multipleOf": 3}, 1),
        ([1, 2, 3], {"multipleOf": 1.5}, 2),
        ([0.3, 0.35, 1234.7], {"multipleOf": 0.1}, 1),
        ([Decimal("0.05"), Decimal("0.07")], {"multipleOf": 0.05}, 1),
        (["", "é", "日本語", None], {"minLength": 1}, 1),
        (["", "é", "日本語"], {"maxLength": 2}, 1),
        (["xAB1y", "ab", None], {"pattern": "[A-Z]+[0-9]"}, 1),
        (["AB", "AB\n"], {"pattern": "^[A-Z]+$"}, 1),
        (["a1", "aa", "a1\n", None], {"pattern": r"^(?=.*\d)\w+$"}, 2),
        ([12345, 123], {"pattern": r"^\d{5}$"}, 1),
        (pa.array(["a", "bb", None, "bb"]).dictionary_encode(), {"maxLength": 1}, 2),
        (pa.array(["a", "bb", None], pa.string_view()), {"maxLength": 1}, 1),
        (["a@example.org", "a@example", "a b@example.org"], {"format": "email"}, 2),
        (["0e5a2f34-9b1c-4d7e-8a60-1f2e3d4c5b6A", "0e5a2f34"], {"format": "uuid"}, 1),
        ([127, 128, -129], {"format": "i8"}, 2),
        ([1e38, 1e39], {"format": "f32"}, 1),
        (["a", "b", None], {"enum": ["a"]}, 1),
        ([[1], [], None, [1, 2]], {"minItems": 1}, 1),
        ([[1], [], None, [1, 2]], {"maxItems": 1}, 1),
        ([[1, 2], [1, 1], [None, None], None, [2]], {"uniqueItems": True}, 1),
        ([[{"a": 1}, {"a": 1}], [{"a": 1}, {"a": 2}]], {"uniqueItems": True}, 1),
        ([{"a": 1, "b": None}, {"a": None, "b": None}, None], {"required": ["A"]}, 1),
        ([{"a": 1, "b": None}, {"a": 1, "b": 2}, None], {"maxProperties": 1}, 1),
        (PAIRS, {"required": ["a"]}, 2),
        (PAIRS, {"minProperties": 1}, 1),
        (pa.nulls(2), {"minimum": 1}, 0),
    ],
)
def test_an_option_counts_the_rows_that_break_it(contract, values, options, rows):
    found = outcomes(contract(table(column("v", logicalTypeOptions=options))), pa.table({"v": values}), values="all")
    assert found == {f"t.v.{next(iter(options))}": ("failed" if rows else "passed", rows)}


@pytest.mark.parametrize(
    ("values", "metric", "arguments", "value"),
    [
        (["a", None, ""], "nullValues", {}, 1),
        (["a", None, "", "N/A"], "missingValues", {"missingValues": [None, "", "N/A"]}, 3),
        ([1, None, -1], "missingValues", {"missingValues": ["N/A", -1]}, 2),
        ([1.0, NAN], "missingValues", {"missingValues": [NAN]}, 1),
        (["NO", "010", "x", None], "invalidValues", {"validValues": ["NO", "010"]}, 1),
        (["1", "2"], "invalidValues", {"validValues": [1]}, 1),
        (["ab", "b", "ac"], "invalidValues", {"validValues": ["ab", "b"], "pattern": "^a"}, 2),
        (["a"], "invalidValues", {"validValues": []}, 1),
        ([True, False, False], "invalidValues", {"validValues": [True]}, 2),
        ([Decimal("1.50"), Decimal("2.00")], "invalidValues", {"validValues": [1.5, 1e30]}, 1),
        ([date(2026, 1, 1), date(2026, 1, 2)], "invalidValues", {"validValues": ["2026-01-01"]}, 1),
        (["a", "a", "a", "b", "b", "c", None, None], "duplicateValues", {}, 2),
        ([NAN, NAN, 0.0, -0.0, 1.0], "duplicateValues", {}, 2),
        ([[1], [1], [2]], "duplicateValues", {}, 1),
    ],
)
def test_a_metric_is_measured(contract, values, metric, arguments, value):
    rule = {"id": "r", "metric": metric, "arguments": arguments}
    rules = rule | {"mustBe": 0}, rule | {"id": "share", "unit": "percent", "mustBeLessOrEqualTo": 100}
    found = outcomes(contract(table(column("v", *rules))), pa.table({"v": values}), values="all")
    assert found == {"r": ("failed", value), "share": ("passed", pytest.approx(100 * value / len(values)))}


@pytest.mark.parametrize(
    ("operator", "met", "broken"),
    [
        ("mustBe", [3], [2]),
        ("mustNotBe", [2], [3]),
        ("mustBeGreaterThan", [2.9], [3]),
        ("mustBeGreaterOrEqualTo", [3], [3.1]),
        ("mustBeLessThan", [4], [3]),
        ("mustBeLessOrEqualTo", [3], [2]),
        ("mustBeBetween", [[3, 4], [1, 3]], [[4, 5]]),
        ("mustNotBeBetween", [[4, 5]], [[3, 4], [2, 4]]),
    ],
)
def test_every_operator(contract, operator, met, broken):
    rules = [{"metric": "rowCount", operator: bound} for bound in (*met, *broken)]
    found = outcomes(contract(table(quality=rules)), pa.table({"v": [1, 2, 3]}))
    assert list(found.values()) == [("passed", 3)] * len(met) + [("failed", 3)] * len(broken)


def test_a_share_is_compared_exactly(contract):
    rule = {"id": "r", "metric": "nullValues", "unit": "percent", "mustBeLessOrEqualTo": 7}
    assert outcomes(contract(table(column("v", rule))), pa.table({"v": [None] * 7 + [1] * 93})) == {"r": ("passed", 7)}


@pytest.mark.parametrize(
    ("values", "declared", "status"),
    [
        ([1], {"logicalType": "number", "physicalType": "INT"}, "passed"),
        ([1.0, None], {"logicalType": "integer"}, "passed"),
        ([1.5], {"logicalType": "integer"}, "failed"),
        (["1"], {"logicalType": "integer"}, "failed"),
        ([1], {"logicalType": "string"}, "failed"),
        (["a"], {"logicalType": "string", "physicalType": "bigint"}, "failed"),
        (["a"], {"physicalType": "varchar(18)"}, "passed"),
        ([Decimal("1.50")], {"physicalType": "decimal(3, 2)"}, "passed"),
        ([Decimal("1.50")], {"physicalType": "decimal(10,2)"}, "failed"),
        (STAMPS, {"logicalType": "date"}, "failed"),
        (["{}"], {"logicalType": "object", "physicalType": "json"}, "passed"),
        ([1], {"physicalType": "ltree"}, "skipped"),
    ],
)
def test_types(contract, values, declared, status):
    assert results(contract(table(column("v", **declared))), pa.table({"v": values}))["t.v.type"].status == status


def test_the_types_of_a_csv_file_are_also_text(contract, lake):
    (lake / "t.csv").write_text("zip,n\n12345,x\n")
    path = contract(table(column("zip", logicalType="string"), column("n", logicalType="integer")))
    assert outcomes(path, lake / "t.csv") == {"t.zip.type": ("passed", None), "t.n.type": ("failed", None)}


def test_a_string_in_a_text_file_is_tested_as_it_is_written(contract, lake):
    (lake / "t/part=1").mkdir(parents=True)
    (lake / "t/part=1/a.csv").write_text("code,day,flag,n\n1.10,31/01/2027,TRUE,1\n1.1,28/02/2027,FALSE,2\n,,,\n")
    (lake / "t/part=1/b.csv").write_text("code,n\n7.50,3\n,4\n")
    rules = table(
        column("code", logicalType="string", unique=True, required=True, logicalTypeOptions={"minLength": 4}),
        column("day", physicalType="varchar(10)", logicalTypeOptions={"pattern": r"^\d\d/\d\d/\d{4}$"}),
        column("flag", logicalType="string", enum=["TRUE", "FALSE"]),
        quality=[sql("SELECT sum(n + part) FROM t WHERE code LIKE '%0' OR flag = 'x'", mustBe=6)],
    )
    found = outcomes(contract(rules), lake / "t")
    assert {id: value for id, (status, value) in found.items() if status != "passed"} == {
        "t.code.required": 1,
        "t.code.minLength": 1,
    }


def test_calling_a_hidden_number_a_string_does_not_show_it(contract, lake):
    (lake / "people.csv").write_text("id,bonus\n" + "".join(f"{n},{50_123 + 37 * n}\n" for n in range(99)))
    rules = table(column("bonus", sql("SELECT max(bonus::int) FROM t"), logicalType="string"))
    found = results(contract(rules), lake / "people.csv")["q"]
    assert (found.status, found.value) == ("failed", None)


def test_the_format_date_takes_only_days_of_the_calendar(contract):
    days = ["2024-02-29", "2000-02-29", "2027-12-31", "2027-02-29", "1900-02-29", "2027-04-31"]
    path = contract(table(column("v", logicalTypeOptions={"format": "date"})))
    assert [outcomes(path, pa.table({"v": each}))["t.v.format"][1] for each in (days[:3], days[3:])] == [0, 3]


def test_version_3_0(contract):
    old = table(
        column("at", logicalType="date"),
        column(
            "n", {"rule": "duplicateCount", "mustBe": 0}, logicalTypeOptions={"minimum": 1, "exclusiveMinimum": True}
        ),
        column("s", {"rule": "validValues", "validValues": ["a"]}, {"rule": "ownCheck"}),
    )
    assert outcomes(contract(old, apiVersion="v3.0.2"), pa.table({"at": STAMPS, "n": [1, 2, 2], "s": list("aab")})) == {
        "t.at.type": ("passed", None),
        "t.n.exclusiveMinimum": ("failed", 1),
        "t.n.duplicateValues": ("failed", 1),
        "t.s.invalidValues": ("failed", 1),
        "t.s.library": ("skipped", None),
    }


def test_what_cannot_be_evaluated_never_passes(contract):
    rules = table(
        column("amuont", required=True),
        column("name", {"type": "text"}, {"type": "custom", "engine": "soda"}, logicalTypeOptions={"minimum": 1}),
        quality=[{"metric": "rowCount", "unit": "percent", "mustBe": 100, "severity": "warning"}],
    )
    found = results(contract(rules), pa.table({"amount": [1], "NAME": ["a"]}))
    assert {name: result.status for name, result in found.items()} == {
        "t.amuont.exists": "failed",
        "t.amuont.required": "error",
        "t.name.exists": "passed",
        "t.name.minimum": "error",
        "t.name.text": "skipped",
        "t.name.custom": "skipped",
        "t.rowCount": "error",
    }
    assert "Did you mean amount?" in found["t.amuont.exists"].message


def test_a_rule_that_does_not_suit_its_column_spoils_no_other(contract):
    pattern = {"id": "pattern", "metric": "invalidValues", "arguments": {"pattern": "a"}, "mustBe": 0}
    path = contract(table(column("huge", required=True, logicalTypeOptions={"minimum": 0}), column("list", pattern)))
    rows = pa.table({"huge": pa.array([Decimal(-1)], pa.decimal256(50)), "list": [[1]]})
    assert outcomes(path, rows) == {
        "t.huge.required": ("passed", 0),
        "t.huge.minimum": ("error", None),
        "pattern": ("error", None),
    }


def test_keys(contract):
    parts = column("a", primaryKey=True), column("label", physicalName="b", primaryKey=True)
    rules = [
        {"id": "pair", "metric": "duplicateValues", "mustBe": 0, "arguments": {"properties": ["a", "label"]}},
        {"id": "whole", "metric": "duplicateValues", "mustBe": 0},
    ]
    rows = pa.table({"a": [1, 1, 1, None, None], "b": list("xxyzz"), "c": range(5)})
    found = results(contract(table(*parts, quality=rules)), rows, values="all")
    failed = {name: result.value for name, result in found.items() if result.status != "passed"}
    assert failed == {"t.a.required": 2, "t.primaryKey": 1, "pair": 1}
    assert (found["pair"].message, examples(found["pair"])) == ("2 rows share 1 value.", [("1, x", 2)])


def test_nested_properties_count_rows(contract):
    item = {"properties": [column("sku", required=True, unique=True), column("n", logicalTypeOptions={"minimum": 1})]}
    rules = table(
        column("address", properties=[column("zip", required=True, unique=True), column("town")]),
        column("items", items=item),
        column("tags", map={"key": {"logicalTypeOptions": {"pattern": "[ab]"}}, "value": {"enum": [{"value": 1}]}}),
    )
    one, bad = {"sku": "a", "n": 1}, {"sku": None, "n": 0}
    rows = {
        "address": [{"zip": "1"}, None, {"zip": None}, {"zip": "1"}],
        "items": [[one, one], None, [bad, bad], [one]],
    }
    assert outcomes(contract(rules), pa.table(rows | {"tags": PAIRS})) == {
        "t.address.zip.required": ("failed", 1),
        "t.address.zip.unique": ("failed", 1),
        "t.address.town.exists": ("failed", None),
        "t.items[].sku.required": ("failed", 1),
        "t.items[].sku.unique": ("failed", 1),
        "t.items[].n.minimum": ("failed", 1),
        "t.tags[key].pattern": ("failed", 1),
        "t.tags[value].enum": ("failed", 1),
    }


@pytest.mark.parametrize(
    ("ours", "theirs", "expected", "orphans"),
    [
        ([1, 2, 9, 9, None], [1, 2, 3], ("failed", 2), [(9, 2)]),
        (["a", None, "b"], ["a", "a"], ("failed", 1), [("b", 1)]),
        ([1.0, NAN, 1.5], [1, 2], ("failed", 1), [("1.5", 1)]),
        (["7"], [7], ("passed", 0), []),
        ([1], pa.array([], pa.int64()), ("failed", 1), []),
        ([1.5], [2.5], ("error", None), []),
        ([date(2026, 1, 1)], [20454], ("error", None), []),
    ],
)
def test_relationships(contract, ours, theirs, expected, orphans):
    path = contract(table(column("p", relationships=[{"id": "r", "to": "u.id"}])), table(column("id"), name="u"))
    found = results(path, {"t": pa.table({"p": ours}), "u": pa.table({"id": theirs})}, values="all")["r"]
    assert ((found.status, found.value), examples(found)) == (expected, orphans)


def test_relationships_reach_other_contracts_and_tables(contract, lake, tmp_path):
    write(lake / "t", {"a": [1, 1, 2], "b": list("xyx")})
    write(lake / "parents", {"a": [1, 2], "b": list("xx")})
    servers = [{"server": "lake", "type": "local", "path": f"{lake}/{{model}}"}]
    parent = table(column("first", id="a1", physicalName="a"), column("b"), name="p", id="p1", physicalName="parents")
    write_contract(tmp_path / "p.yaml", parent, servers=servers)
    keys = [
        {"id": "both", "from": ["t.a", "t.b"], "to": ["p.yaml#/schema/p1/properties/a1", "p.yaml#p.b"]},
        {"id": "undescribed", "from": "t.a", "to": "parents.a"},
        {"id": "itself", "from": "t.a", "to": "t.a"},
        {"id": "web", "from": "t.a", "to": "http://127.0.0.1:9/p.yaml#p.a"},
        {"id": "absent", "from": "t.a", "to": "nothing.a"},
    ]
    assert outcomes(contract(table(relationships=keys), servers=servers)) == {
        "both": ("failed", 1),
        "undescribed": ("passed", 0),
        "itself": ("passed", 0),
        "web": ("error", None),
        "absent": ("error", None),
    }


def test_service_levels(contract, lake):
    now = datetime.now(UTC)
    write(lake / "t", {"at": [now - timedelta(hours=3), now - timedelta(days=40)], "n": [1, 2]})
    levels = [
        {"id": "fresh", "property": "freshness", "value": 4, "unit": "h", "element": "t.at"},
        {"id": "stale", "property": "latency", "value": "PT2H30M", "element": "t.at"},
        {"id": "written", "property": "freshness", "value": 10, "unit": "m"},
        {"id": "kept", "property": "retention", "value": 1, "unit": "m", "element": "at"},
        {"id": "no_time", "property": "freshness", "value": 1, "element": "t.n"},
        {"id": "elsewhere", "property": "freshness", "value": 1, "element": "other.at"},
        {"id": "other", "property": "availability", "value": "99.9%"},
    ]
    assert outcomes(contract(table(), slaProperties=levels), lake / "t") == {
        "fresh": ("passed", pytest.approx(3 * 3600, abs=120)),
        "stale": ("failed", pytest.approx(3 * 3600, abs=120)),
        "written": ("passed", pytest.approx(0, abs=120)),
        "kept": ("failed", pytest.approx(40 * 86400, abs=120)),
        "no_time": ("error", None),
        "elsewhere": ("error", None),
        "other": ("skipped", None),
    }


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_dataframes(contract, make):
    path = contract(table(column("s", required=True, logicalType="string", logicalTypeOptions={"maxLength": 1})))
    found = outcomes(path, make({"s": ["a", None, "bb"]}))
    assert found == {"t.s.type": ("passed", None), "t.s.required": ("failed", 1), "t.s.maxLength": ("failed", 1)}


def test_an_empty_table(contract, lake):
    write(lake / "t", pa.table({"v": pa.array([], pa.int64())}))
    share = {"id": "share", "metric": "nullValues", "unit": "percent", "mustBe": 0}
    path = contract(table(column("v", share, unique=True), quality=[{"id": "n", "metric": "rowCount", "mustNotBe": 0}]))
    assert outcomes(path, lake / "t") == {"t.v.unique": ("passed", 0), "share": ("passed", 0), "n": ("failed", 0)}


def test_addresses_are_those_that_python_takes(contract):
    texts = ["::", "::1", "1::", "1:2:3:4:5:6:7:8", "1::8", "1:2:3:4:5:6:7::", "::ffff:1.2.3.4", "1:2::7:8"]
    wrong = [":", "1::2::3", "1:2:3:4:5:6:7", "1:2:3:4:5:6:7:8:9", "12345::", "::1.2.3.256", "1.2.3.4"]
    assert all(map(ipaddress.IPv6Address, texts))
    path = contract(table(column("v", logicalTypeOptions={"format": "ipv6"})))
    assert outcomes(path, pa.table({"v": texts})) == {"t.v.format": ("passed", 0)}
    assert outcomes(path, pa.table({"v": wrong})) == {"t.v.format": ("failed", len(wrong))}


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.none() | st.integers(-4, 4), st.none() | st.text("abé", max_size=3)), max_size=30), st.data()
)
def test_rules_agree_with_plain_python(tmp_path_factory, rows, data):
    low, length = data.draw(st.integers(-4, 4)), data.draw(st.integers(0, 3))
    rules = table(
        column("n", primaryKey=True, logicalTypeOptions={"exclusiveMinimum": low, "multipleOf": 2}),
        column("s", primaryKey=True, unique=True, logicalTypeOptions={"minLength": length, "pattern": "é$"}),
    )
    numbers, texts = ([row[at] for row in rows] for at in range(2))
    whole = pa.table({"n": pa.array(numbers, pa.int16()), "s": pa.array(texts, pa.string())})
    cut = data.draw(st.integers(0, len(rows)))
    path = write_contract(tmp_path_factory.mktemp("rules") / "c.yaml", rules)
    found = outcomes(path, pa.concat_tables([whole[:cut], whole[cut:]]), values="all")
    assert {name: value for name, (_, value) in found.items()} == {
        "t.n.required": numbers.count(None),
        "t.n.exclusiveMinimum": sum(n <= low for n in numbers if n is not None),
        "t.n.multipleOf": sum(n % 2 for n in numbers if n is not None),
        "t.s.required": texts.count(None),
        "t.s.unique": sum(count > 1 for text, count in Counter(texts).items() if text is not None),
        "t.s.minLength": sum(len(text) < length for text in texts if text is not None),
        "t.s.pattern": sum(not text.endswith("é") for text in texts if text is not None),
        "t.primaryKey": sum(count > 1 for row, count in Counter(rows).items() if None not in row),
    }
