"""Rules on every engine: one scan, the cache, a small budget, Spark, and only the rows that were added."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable

import lakelore
from lakelore.engines.cache import engine as cache_engine
from lakelore.sources.file_table import FileTable

from support.contracts import column, examples, outcomes, results, sql, table
from support.lakes import write
from support.output import contents

NOW = datetime.now(UTC)


def orders(start, stop):
    n = np.arange(start, stop)
    return {
        "id": n,
        "shop_id": n % 12,
        "amount": pa.array([Decimal(int(each) % 100 - 2) / 4 for each in n], pa.decimal128(9, 2)),
        "weight": pa.array(n / 8, pa.float32(), mask=n % 50 == 0),
        "status": np.array(["open", "paid", "paid", "lost"])[n % 4],
        "code": [f"c{each % 990}" for each in n],
        "is_gift": n % 5 == 0,
        "placed_at": [NOW - timedelta(hours=1, minutes=int(each)) for each in n],
    }


def listed(*values):
    return {"id": f"is_{values[0]}", "metric": "invalidValues", "arguments": {"validValues": [*values]}, "mustBe": 0}


PAIR = {"id": "pair", "metric": "duplicateValues", "arguments": {"properties": ["code", "status"]}, "mustBe": 0}
ORDERS = table(
    column("id", primaryKey=True),
    column("shop_id", relationships=[{"to": "shops.id"}]),
    column("amount", logicalTypeOptions={"minimum": 0, "multipleOf": 0.25}),
    column("weight", required=True, logicalTypeOptions={"exclusiveMaximum": 100}),
    column("status", listed("open", "paid")),
    column("code", unique=True, logicalTypeOptions={"pattern": r"^c\d\d+$"}),
    column("is_gift", listed(False)),
    name="orders",
    quality=[{"id": "rows", "metric": "rowCount", "mustBeGreaterThan": 0}, PAIR],
)
FRESH = [{"id": "fresh", "property": "freshness", "value": 1, "element": "orders.placed_at"}]
EXPECTED = {
    "orders.id.required": 0,
    "orders.id.unique": 0,
    "orders.shop_id.relationship": 166,
    "orders.amount.minimum": 20,
    "orders.amount.multipleOf": 0,
    "orders.weight.required": 20,
    "orders.weight.exclusiveMaximum": 196,
    "is_open": 250,
    "orders.code.pattern": 20,
    "orders.code.unique": 10,
    "is_False": 200,
    "rows": 1000,
    "pair": 0,
    "fresh": pytest.approx(3600, abs=1800),
}


@pytest.fixture
def shop(contract, lake):
    write(lake / "orders", orders(0, 400))
    write(lake / "orders", orders(400, 1000))
    write(lake / "shops", {"id": range(10)})
    servers = [{"server": "lake", "type": "local", "path": "lake/{model}"}]
    return contract(ORDERS, table(name="shops"), servers=servers, slaProperties=FRESH)


@pytest.fixture
def reads(monkeypatch):
    """Each file and column of the orders that is read. Even a small table is cached."""
    monkeypatch.setattr(cache_engine, "MIN_ROWS", 1)
    found, scan = [], FileTable.scan

    def noted(self, columns, files=None):
        chosen = self.read_snapshot().files if files is None else files
        found.extend((file.rows, name) for file in chosen for name in columns if self.uri.endswith("orders"))
        return scan(self, columns, files)

    monkeypatch.setattr(FileTable, "scan", noted)
    return found


def measured(contract, **options):
    return {name: value for name, (_, value) in outcomes(contract, **options).items()}


def test_all_rules_share_one_scan(shop, reads):
    assert measured(shop, values="none", cache=False) == EXPECTED
    assert Counter(reads) == Counter((rows, name) for rows in (400, 600) for name in orders(0, 1))


def test_the_counts_of_a_catalog_answer_rules_and_stay_as_they_are(shop, lake, out, reads):
    fresh = results(shop, cache=False)
    lakelore.generate(lake, out)
    reads.clear()
    cached = results(shop)
    assert {name: each.value for name, each in cached.items() if each.value is not None} == EXPECTED
    assert [examples(each) for each in cached.values()] == [examples(each) for each in fresh.values()]
    # Rare text is not kept, nor is this pair. The examples of orphans are looked up in their column.
    assert {name for _, name in reads} == {"code", "status", "shop_id"}
    reads.clear()
    lakelore.profile(lake / "orders", columns=["amount", "weight", "status"])
    assert reads == []


def test_a_second_test_reads_only_the_change(contract, shop, lake, reads):
    path = contract({**ORDERS, "properties": [each for each in ORDERS["properties"] if each["name"] != "shop_id"]})
    options = {"rows": lake / "orders", "values": "none"}
    first = measured(path, **options)
    reads.clear()
    assert (measured(path, **options), reads) == (first, [])
    write(lake / "orders", orders(990, 1100))
    appended = measured(path, **options)
    assert {rows for rows, _ in reads} == {110}
    assert appended == measured(path, cache=False, **options) != first
    DeltaTable(lake / "orders").delete("id >= 995 AND id < 1050")
    assert measured(path, **options) == measured(path, cache=False, **options) != appended


def test_the_cache_holds_no_value_that_breaks_a_rule(contract, lake, reads, tmp_path):
    write(lake / "t", {"email": ["zq-hidden@example.org"] * 9})
    path = contract(table(column("email", unique=True, logicalTypeOptions={"pattern": "^a"})))
    assert measured(path, rows=lake / "t", cache=tmp_path / "cache") == {"t.email.unique": 1, "t.email.pattern": 9}
    assert not any(b"zq-hidden" in data for data in contents(tmp_path / "cache").values())


def test_keys_that_are_not_held_are_joined_by_the_engine(shop, monkeypatch):
    monkeypatch.setattr("lakelore.engines.budget._MAX_SPARE_BYTES", 16)
    assert measured(shop, memory="256MB") == EXPECTED


def test_on_spark(contract, shop, spark):
    assert measured(shop, spark=spark, values="none") == EXPECTED
    path = contract(table(column("n", sql("SELECT count(*) FROM t WHERE n < 0"), logicalTypeOptions={"minimum": 0})))
    found = results(path, spark.createDataFrame([(1,), (-2,), (-2,)], "n int"), values="all")
    assert (found["q"].value, found["t.n.minimum"].value, examples(found["t.n.minimum"])) == (2, 2, [(-2, 2)])


def test_since_judges_the_rows_that_were_added(contract, lake):
    write(lake / "t", {"id": [1, 1, 2, 3], "n": [-1, -1, 5, 5]})
    write(lake / "t", {"id": [3, 4], "n": [5, -4]})
    DeltaTable(lake / "t").update({"n": "-7"}, predicate="id = 2")
    DeltaTable(lake / "t").optimize.compact()
    rules = table(
        column("id", unique=True),
        column("n", sql("SELECT count(*) FROM {object} WHERE n < 0"), logicalTypeOptions={"minimum": 0}),
        quality=[{"id": "rows", "metric": "rowCount", "mustBeGreaterThan": 0}],
    )
    path, names = contract(rules), ("t.id.unique", "t.n.minimum", "q", "rows")

    def since(version, at=""):
        found = results(path, f"{lake}/t{at}", since=version)
        return [found[name].value for name in names], examples(found["t.id.unique"])

    assert since(None) == ([2, 4, 4, 6], [(1, 2), (3, 2)])
    assert since(0) == ([1, 2, 2, 3], [(3, 2)])
    assert since(1) == ([0, 1, 1, 1], [])
    assert since(0, at="@1") == ([1, 1, 1, 2], [(3, 2)])
    assert since(2) == since(datetime.now(UTC)) == ([0, 0, 0, 0], [])


def test_since_reads_no_older_file_for_rules_on_values(contract, shop, lake, reads):
    path = contract(table(column("amount", logicalTypeOptions={"minimum": 0})))
    assert measured(path, rows=lake / "orders", since=0, values="none") == {"t.amount.minimum": 12}
    assert reads == [(600, "amount")]


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("SELECT count(*) FROM {object} WHERE boss NOT IN (SELECT t.id FROM t)", 1),
        ("SELECT count(*) FROM t a LEFT JOIN t b ON a.boss = b.id WHERE b.id IS NULL", 1),
        ("SELECT (SELECT count(*) FROM t) + (SELECT count(*) FROM t)", 4),
        ("SELECT count(*) FROM range(9) r JOIN t ON t.id = r.range", 2),
    ],
)
def test_a_query_looks_added_rows_up_among_all_rows(contract, lake, query, value):
    write(lake / "t", {"id": [1, 2], "boss": [1, 8]})
    write(lake / "t", {"id": [3, 4], "boss": [1, 9]})
    assert results(contract(table(quality=[sql(query)])), lake / "t", since=0)["q"].value == value


def test_added_rows_find_older_parents(contract, lake):
    write(lake / "t", {"id": [1, 2], "boss": [1, 8]})
    write(lake / "t", {"id": [3, 4], "boss": [1, 9]})
    found = results(contract(table(column("boss", relationships=[{"id": "r", "to": "t.id"}]))), lake / "t", since=0)
    assert (found["r"].value, examples(found["r"])) == (1, [(9, 1)])


@pytest.mark.parametrize(
    ("rows", "since", "message"),
    [("t", "last week", "no version and no time"), ("t", 7, "7"), ("t@0", 1, "comes after"), (None, 0, "a dataframe")],
)
def test_a_since_that_cannot_be_used_is_refused(contract, lake, rows, since, message):
    write(write(lake / "t", {"n": [1]}), {"n": [2]})
    with pytest.raises(lakelore.LakeloreError, match=re.escape(message)):
        results(contract(table()), f"{lake}/{rows}" if rows else pa.table({"n": [1]}), since=since)
