"""`diff` as users meet it: keys, schemas, options, the values policy and the file of rows."""

import json
import math
from datetime import date
from decimal import Decimal
from random import Random

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

import lakelore
from lakelore import InputError, TableError
from lakelore.model.diff import Figures, PartitionDiff, SchemaChange

from support.changing import Delta, Hudi, Iceberg, MappedDelta, MergeOnReadIceberg
from support.lakes import data_files, write
from support.output import run
from support.scans import opened


def counts(result):
    return result.added, result.removed, result.changed, result.unchanged


def orders(ids, day=1, **columns):
    rows = {"order_id": list(ids), "day": [date(2027, 1, day)] * len(ids), "amount": [float(n % 7) for n in ids]}
    return pa.table(rows | columns)


@pytest.fixture
def corrected(lake):
    """Two days of orders. Version 2 corrects two amounts of the second."""
    write(lake / "orders", orders(range(10)), partition_by="day")
    write(lake / "orders", orders(range(10, 20), 2))
    DeltaTable(lake / "orders").update({"amount": "amount * 100"}, predicate="order_id IN (11, 12)")
    return lake / "orders"


def test_the_command_line(corrected):
    process = run("diff", f"{corrected}@1", corrected, "--json")
    found = json.loads(process.stdout)
    assert process.returncode == 1
    assert [found[name] for name in ("key", "added", "removed", "changed", "unchanged", "schema")] == [
        ["order_id"], 0, 0, 2, 18, [],
    ]  # fmt: skip
    assert {column["name"]: column["changed"] for column in found["columns"]} == {"order_id": 0, "day": 0, "amount": 2}
    process = run(
        "diff", f"{corrected}@1", corrected, "--ignore", "day", "--tolerance", "amount=99%", "--key", "ORDER_ID"
    )
    assert (process.returncode, process.stdout.splitlines()[0]) == (0, "The tables are equal.")
    process = run("diff", f"{corrected}@7", corrected, "--json")
    assert (process.returncode, json.loads(process.stdout)["error"]["type"]) == (2, "InputError")


def test_what_moved_and_where(corrected):
    result = lakelore.diff(f"{corrected}@1", corrected)
    assert (result["amount"].before, result["amount"].after) == (
        Figures(2, 0, 4.0, 5.0, 4.5, 9.0),
        Figures(2, 0, 400.0, 500.0, 450.0, 900.0),
    )
    assert result.partitions == [PartitionDiff({"day": "2027-01-02"}, 0, 0, 2)]
    assert (result.old.version, result.new.version, result.key_source) == (1, 2, "found")
    for text in (
        "order_id=11  amount: 4.0 → 400.0",
        "sum +891; mean 4.5 → 450",
        "day=2027-01-02",
        "Both versions share 1 file with 10 rows",
    ):
        assert text in str(result)
    assert "<td" in result._repr_html_()
    assert callable(lakelore.diff)


def test_a_change_that_is_hard_to_see_is_shown():
    old, new = (pa.table({"id": [1], "a": [f"x{end}"], "b": [f"{'y' * 60}{len(end)}"]}) for end in ("", " "))
    assert 'a: x → "x␣", b: …yyyyyyyyyy0 → …yyyyyyyyyy1' in str(lakelore.diff(old, new, key="id", values="all"))


def test_a_row_that_moves_counts_in_both_partitions(corrected):
    DeltaTable(corrected).update({"day": "DATE '2027-01-03'"}, predicate="order_id = 0")
    result = lakelore.diff(f"{corrected}@2", corrected)
    assert [(each.values["day"], each.changed) for each in result.partitions] == [("2027-01-01", 1), ("2027-01-03", 1)]


@pytest.mark.parametrize("kind", [Delta, MappedDelta, Iceberg, MergeOnReadIceberg, Hudi])
def test_shared_files_are_not_read(lake, kind):
    table, random = kind(lake / "t", partition_by=None), Random(0)
    table.append(table.make_rows(random, 10))
    table.delete([1])
    shared = [file.location.uri for file in opened(table.path).read_snapshot().files]
    table.append(table.make_rows(random, 10))
    version = opened(table.path).read_history(1)[0].version
    table.delete([12])
    if kind in (MappedDelta, Iceberg):
        table.rename_column(old_name := table.schema.names[-1], "renamed")
        table.append(table.make_rows(random, 1))
    for path in shared:
        with open(path, "r+b") as file:
            file.write(bytes(file.seek(0, 2) + file.seek(0)))
    result = lakelore.diff(f"{table.path}@{version}", table.path)
    assert (result.removed, result.changed, result.unchanged, result.shared_rows) == (1, 0, 18, 9)
    if kind in (MappedDelta, Iceberg):
        assert result.schema == [SchemaChange("renamed", "renamed", old_name, "renamed")]


def test_a_column_that_was_dropped_and_added_again_changes_shared_files_too(lake):
    table = MappedDelta(lake / "t", partition_by=None)
    table.append(table.make_rows(Random(0), 10))
    column, version = table.schema[-1], opened(table.path).version
    filled = sum(row[column.name] is not None for row in table.rows)
    table.drop_column(column.name)
    table.add_column(column.name, column.type)
    assert lakelore.diff(f"{table.path}@{version}", table.path, key="id").changed == filled > 0


def test_a_key_that_is_repeated_from_a_shared_file(corrected):
    write(corrected, orders([3], 3))
    quick, whole = (lakelore.diff(f"{corrected}@2", corrected, key="order_id", read_all=each) for each in (False, True))
    assert counts(quick) == counts(whole) == (1, 0, 0, 20)
    assert (quick.new.repeated_keys, whole.new.repeated_keys) == (None, 1)
    assert "Repeated keys: 1 extra row in the new table" in str(whole)


@pytest.mark.parametrize("partition", ["day", None])
def test_a_key_found_in_one_day_does_not_pair_rows_of_another(lake, partition):
    for day in (1, 2):
        write(lake / "stock", orders(range(10), day), partition_by=partition)
    write(lake / "stock", orders(range(10), 3))
    DeltaTable(lake / "stock").delete("day = '2027-01-01'")
    result = lakelore.diff(f"{lake / 'stock'}@1", lake / "stock")
    assert (result.key, counts(result)) == (["order_id", "day"], (10, 10, 0, 10))


def test_a_column_that_changes_in_a_whole_file_does_not_join_the_key(lake):
    for day in (1, 2):
        write(lake / "stock", orders(range(10), day, state=["open"] * 10))
    DeltaTable(lake / "stock").update({"state": "'closed'"}, predicate="day = '2027-01-02'")
    assert counts(lakelore.diff(f"{lake / 'stock'}@1", lake / "stock")) == (0, 0, 10, 10)


def entries(*maps):
    return pa.array(maps, pa.map_(pa.float64(), pa.float64()))


def test_the_key_is_given_else_declared_else_found(lake, tmp_path, monkeypatch):
    rows = orders(range(10), code=[f"c{n}" for n in range(10)])
    paths = write(lake / "dev/orders", rows), write(lake / "prod/orders", pa.concat_tables([rows, rows[:1]]))

    def chosen(**options):
        result = lakelore.diff(*paths, **options)
        return result.key, result.key_source

    assert chosen() == (["order_id"], "found")
    (tmp_path / "lakelore.yaml").write_text("primary_keys: {orders: [CODE]}")
    monkeypatch.chdir(tmp_path)
    assert chosen() == (["code"], "declared")
    assert chosen(key="amount") == (["amount"], "given")
    assert chosen(ignore="code") == (["order_id"], "found")
    assert chosen(key=[]) == ([], None)
    hudi = Hudi(lake / "hudi")
    hudi.append(hudi.make_rows(Random(0), 5))
    assert lakelore.diff(hudi.path, hudi.path).key_source == "declared"


def test_any_formats_and_dataframes(lake):
    rows = orders(range(50), note=[None, "a"] * 25)
    pq.write_table(rows, lake / "t.parquet")
    pl.from_arrow(rows).rename(str.upper).write_csv(lake / "t.csv")
    others = [lake / "t.parquet", lake / "t.csv", pl.from_arrow(rows).reverse().lazy(), rows.to_pandas()]
    path = write(lake / "delta", rows, partition_by="day")
    for other in others:
        result = lakelore.diff(path, other)
        assert (counts(result), result.schema) == ((0, 0, 0, 50), [])
    assert counts(lakelore.diff(pd.DataFrame({"a": []}), rows[:0])) == (0, 0, 0, 0)
    assert counts(lakelore.diff(pa.table({"a": [1]}), pa.table({"b": [1, 2]}))) == (2, 1, 0, 0)


def test_a_bucket_against_a_disk(corrected, bucket):
    result = lakelore.diff(f"{bucket.upload(corrected, 'orders')}@1", corrected)
    assert (counts(result), result.shared_files) == ((0, 0, 2, 18), 0)


def test_schema_changes():
    point = {"x": pa.array([1], pa.int32()), "y": [2]}
    old = pa.table({"id": ["7"], "gone": [1], "p": pa.table(point).to_struct_array()})
    new = pa.table({"P": [{"z": None, "y": 2, "X": 1}], "ID": [7], "came": ["a"]})
    result = lakelore.diff(old, new, key="id")
    assert result.schema == [
        SchemaChange("retyped", "P.X", "int", "bigint"),
        SchemaChange("added", "P.z", None, "null"),
        SchemaChange("retyped", "ID", "string", "bigint"),
        SchemaChange("added", "came", None, "string"),
        SchemaChange("removed", "gone", "bigint", None),
    ]
    assert (counts(result), result.differs) == ((0, 0, 0, 1), True)
    assert not lakelore.diff(old, new, ignore=["*e", "id"], columns="[pi]*").schema[2:]


@pytest.mark.parametrize(
    ("tolerance", "old", "new", "changed"),
    [
        (0.01, [1.0, 1.0, None, math.nan, math.inf], [1.01, 1.02, 0.0, 1.0, 1e308], 4),
        ("0.01", [Decimal("1.00"), Decimal("1.00")], [Decimal("1.010"), Decimal("1.011")], 1),
        (0.5, [2**60, 5], [2**60 + 1, 5], 1),
        ("1%", [100, 100, 0], [101.0, 102.0, 1e-9], 2),
        ({"*": 5, "v": 0}, [1], [2], 1),
        (0.1, [[1.0, 2.0], [1.0], [None], None, [], [3.0]], [[1.05, 2.0], [1.0, 1.0], [0.0], [], [], [3.2]], 4),
        (0.1, [{"x": [1.0], "s": "a"}] * 3, [{"X": [1.05], "s": "a", "n": None}, {"X": [1.0], "s": "b"}, None], 2),
        (0.1, entries([(1, 1), (2, 2)], [(1, 1)]), entries([(2, 2.05), (1, 1)], [(1.05, 1)]), 1),
    ],
)
def test_tolerance(tolerance, old, new, changed):
    tables = (pa.table({"id": range(len(values)), "v": values}) for values in (old, new))
    assert counts(lakelore.diff(*tables, key="id", tolerance=tolerance)) == (0, 0, changed, len(old) - changed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "order"}, "Did you mean order_id"),
        ({"key": "extra"}, "The old table has no column extra"),
        ({"key": "day", "ignore": "d*"}, "part of the key"),
        ({"ignore": "amuont"}, "Did you mean amount"),
        ({"ignore": "*"}, "Every column is left out"),
        ({"tolerance": -1}, "-1 is no tolerance"),
        ({"tolerance": {"day": 1}}, "day names none"),
        ({"tolerance": 1, "key": []}, "A tolerance needs a key"),
        ({"examples": -1}, "whole number"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(InputError, match=message):
        lakelore.diff(orders(range(3)), orders(range(3), extra=[1, 2, 3]), **options)


def test_the_values_policy(lake, tmp_path, monkeypatch):
    def table(name, tail):
        ids = range(40)
        columns = {
            "email": [f"user{n}@{tail}.org" for n in ids],
            "x1": [f"{tail}{n}@example.com" for n in ids],
            "status": [f"{tail}@example.net" if tail == "new" and n == 39 else "open" for n in ids],
            "salary": [31_337 + n + len(name) for n in ids],
            "shelf": [f"{tail}-shelf"] * 40,
        }
        return write(lake / name, orders(ids, **columns), partition_by=["day", "email"])

    paths = table("a/orders", "old"), table("bb/orders", "new")

    def shown(**options):
        result = lakelore.diff(*paths, key="order_id", examples=40, **options)
        assert result.changed == result["email"].changed == 40
        return json.dumps(result.to_dict()) + str(result) + result._repr_html_()

    secrets = ["user3", "new3@", "new@example", "3134"]
    assert [text for text in [*secrets, "new-shelf"] if text in shown()] == ["new-shelf"]
    assert all(text in shown(values="all") for text in secrets)
    assert not any(text in shown(values="none") for text in [*secrets, "-shelf"])
    (tmp_path / "lakelore.yaml").write_text("tables: {bb.orders: {columns: {shelf: {personal: true}}}}")
    monkeypatch.chdir(tmp_path)
    assert "-shelf" not in shown()


def test_a_small_change_hides_what_the_catalog_hides(lake):
    for ids in (range(500), range(500, 503)):
        write(lake / "scores", {"customer_id": ids, "x7": [50_123 + 37 * n for n in ids]})
    assert lakelore.diff(f"{lake / 'scores'}@0", lake / "scores").withheld_columns == ["x7"]


def test_a_personal_partition_is_hidden_although_it_did_not_change(lake):
    write(lake / "t", orders(range(4), x1=[f"zq{n % 2}@example.org" for n in range(4)]), partition_by="x1")
    DeltaTable(lake / "t").update({"amount": "9"}, predicate="order_id = 1")
    assert "zq" not in json.dumps(lakelore.diff(f"{lake / 't'}@0", lake / "t").to_dict())


def test_the_file_of_rows(tmp_path):
    old = pa.table({"id": pa.array([1, 2], pa.int8()), "v": ["1", "x"], "_change": [0, 0], "gone": [7, 8]})
    new = pa.table({"id": [2, 300], "v": [5, 6], "_change": [0, 0]})
    for _ in range(2):
        lakelore.diff(old, new, key="id", rows_to=tmp_path / "rows.parquet")
    assert sorted(map(tuple, (row.values() for row in pq.read_table(tmp_path / "rows.parquet").to_pylist()))) == [
        ("added", 300, 6, None, 0, None),
        ("changed_from", 2, None, "x", 0, 8),
        ("changed_to", 2, 5, None, 0, None),
        ("removed", 1, None, "1", 0, 7),
    ]
    lakelore.diff(new, new, rows_to=tmp_path / "rows.parquet")
    assert pq.read_table(tmp_path / "rows.parquet").shape == (0, 4)


def test_the_file_of_rows_harms_no_data(corrected, lake, tmp_path):
    other, plain, earlier = write(lake / "other", orders([1])), lake / "plain.parquet", tmp_path / "rows.parquet"
    pq.write_table(orders([1]), plain)
    (tmp_path / "link").symlink_to(corrected)
    lakelore.diff(plain, corrected, rows_to=earlier)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    targets = [
        earlier,
        plain,
        data_files(corrected)[0],
        tmp_path / "link/x",
        other / "x",
        lake,
        lake / "no/x",
        "s3://b/x",
    ]
    for target in targets:
        with pytest.raises(InputError):
            lakelore.diff(earlier, corrected, rows_to=target)
    with pytest.raises(InputError, match="would be part of"):
        lakelore.diff(lake / "pl*.parquet", corrected, rows_to=lake / "plus.parquet")
    damaged = sorted(file.location.uri for file in opened(corrected).read_snapshot().files)[-1]
    with open(damaged, "r+b") as file:
        file.write(bytes(200))
    with pytest.raises(TableError):
        lakelore.diff(plain, corrected, key="order_id", rows_to=earlier)
    after = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    assert [str(file) for file in after if after[file] != before.get(file)] == [damaged]


def test_a_contract_declares_the_key_and_personal_columns(lake, tmp_path, monkeypatch):
    paths = [write(lake / side / "orders", orders(range(9), note=[side] * 9, code=list("abcdefghi"))) for side in "xy"]
    columns = [{"name": "code", "primaryKey": True}, {"name": "note", "classification": "pii"}]
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "orders", "version": "1", "status": "active"}
    (tmp_path / "c.odcs.yaml").write_text(
        json.dumps(contract | {"schema": [{"name": "orders", "properties": columns}]})
    )
    (tmp_path / "lakelore.yaml").write_text("contracts: [c.odcs.yaml]")
    monkeypatch.chdir(tmp_path)
    result = lakelore.diff(*paths)
    assert (result.key, result.key_source, result.withheld_columns) == (["code"], "declared", ["note"])
