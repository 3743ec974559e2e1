"""Where one table of plain files ends and the next begins."""

import gzip
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lakelore
from lakelore.errors import StorageError
from lakelore.storage.local import LocalLocation

from support.lakes import write
from support.plain_files import ROW, file_counts, put, row_counts, search, skipped

ATHENA = "20240102_101500_00012_abcde_6b5bd78a-b7db-4818-ad73-db2f5e275167"
NAMED = {"id": [1], "name": ["a"]}
ORDER = {"order_id": [1], "total": [2.5]}
PRODUCT = {"sku": ["a"], "weight": [1]}
DAYS = ("2024-01-01", "2024-01-02")


@pytest.mark.parametrize(
    "name",
    [ATHENA, "000000_0", "000000_0_copy_1", "run-1700000000000-part-r-00000", "part-0.c000", "0.gz", "a1b2_data.0."],
)
def test_parquet_is_known_by_its_content(lake, catalog, name):
    put(lake, ["t/day=1/part-0.parquet", f"t/day=2/{name}", f"u/{name}", "u/part-1.parquet"])
    assert row_counts(catalog()) == {"t": 2, "u": 2}
    assert lakelore.profile(lake / "u" / name).row_count == 1


def test_content_wins_over_a_misleading_name(lake):
    put(lake, ["p.parquet", "o.orc"])
    parquet, orc = ((lake / name).read_bytes() for name in ("p.parquet", "o.orc"))
    put(lake, {"x/a/0.csv": parquet, "x/b/000000_0": orc, "x/c/0.csv": "PAR1,b\n1,2\n", "x/d/0.csv": "ORCID\n1\n"})
    assert [table.format for table in search(lake / "x").tables] == ["parquet", "orc", "csv", "csv"]


def test_a_few_of_many_files_without_an_extension_are_read(lake, monkeypatch):
    put(lake, [f"t/day={day}/{at:06}_0" for day in range(10) for at in range(10)])
    reads, read = [], LocalLocation.read
    monkeypatch.setattr(LocalLocation, "read", lambda file, *span: reads.append(file) or read(file, *span))
    assert (file_counts(lake), len(reads)) == ({"t": 100}, 8)


def test_parquet_among_many_other_files_is_not_lost(lake):
    put(lake, {f"t/{at:06}_0": "text" for at in range(100)} | {"t/000003_0": ROW, "t/part-0.parquet": ROW})
    assert (file_counts(lake), skipped(lake)["t"][1]) == ({"t": 2}, 99)


def test_a_file_that_cannot_be_opened_stays_in_its_table(lake, monkeypatch):
    put(lake, ["t/000000_0", "t/000001_0", "archive/000001_0"])
    read = LocalLocation.read

    def failing(file, *span):
        if file.name == "000001_0":
            raise StorageError("Slow down.")
        return read(file, *span)

    monkeypatch.setattr(LocalLocation, "read", failing)
    assert [(table.file_count, table.is_optional) for table in search(lake).tables] == [(1, True), (2, False)]


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl", "orc"])
@pytest.mark.parametrize(
    ("files", "tables"),
    [
        (["t/part-0", "t/part-1"], {"t": 2}),
        (["t/t_2026-01-01", "t/t_2026-01-02"], {"t": 2}),
        (["t/north", "t/south"], {"t": 2}),
        (dict.fromkeys(["t/january", "t/february"], NAMED), {"t": 2}),
        (dict.fromkeys(["users/users_east", "users/users_west"], NAMED), {"users": 2}),
        (dict.fromkeys(["t/xK9fQ2LmZp0aBcD7_0", "t/Tr5HsW1nVe8YuI3o_0"], NAMED), {"t": 2}),
        (dict.fromkeys(["color", "country"], NAMED), {"color": 1, "country": 1}),
        ({"dim_color": NAMED, "dim_product": NAMED | {"price": [1]}}, {"dim_color": 1, "dim_product": 1}),
        (
            {"client": NAMED | {"email": ["e"]}, "vendor": NAMED | {"email": ["e"], "vat": ["v"]}},
            {"client": 1, "vendor": 1},
        ),
        (["orders", "returns"], {"orders": 1, "returns": 1}),
        ({"t/part-0": ROW, "t/part-1": ROW, "t/lookup": PRODUCT}, {"t": 2, "t.lookup": 1}),
        (["t/day=1/part-0", "t/day=2/HIVE_UNION_SUBDIR_1/part-0", "t/day=2/HIVE_UNION_SUBDIR_2/part-0"], {"t": 3}),
        (["t/HIVE_UNION_SUBDIR_1/part-0", "t/HIVE_UNION_SUBDIR_2/part-0"], {"t": 2}),
        (dict.fromkeys(["t/day=1/part-0", "t/day=2/early/part-0", "t/day=2/late/part-0"], NAMED), {"t": 3}),
        (dict.fromkeys(["t/c=US/texas", "t/c=US/ohio", "t/c=CA/quebec"], NAMED), {"t": 3}),
        (["t/host=a.tmp/part-0", "t/host=b.inprogress/part-0", "t/_key=c/part-0"], {"t": 3}),
        (
            {f"x/{day}/{name}": rows for day in DAYS for name, rows in (("orders", ORDER), ("stock", PRODUCT))},
            {"x.orders": 2, "x.stock": 2},
        ),
        (
            {f"x/d={day}/{name}_{day}": rows for day in DAYS for name, rows in (("sale", ORDER), ("stock", PRODUCT))},
            {"x.sale": 2, "x.stock": 2},
        ),
        (
            {f"x/d={day}/{name}/part-0": rows for day in DAYS for name, rows in (("t1", ORDER), ("t2", PRODUCT))},
            {"x.t1": 2, "x.t2": 2},
        ),
        ({f"x/{day}/{name}": NAMED for day in DAYS for name in ("color", "size")}, {"x.color": 2, "x.size": 2}),
        ({"x/2024/01/sale": ORDER, "x/2024/02/stock": PRODUCT}, {"x.sale": 1, "x.stock": 1}),
        (["env=dev/t/part-0", "env=prod/t/part-0"], {"env=dev.t": 1, "env=prod.t": 1}),
    ],
)
def test_boundaries_are_the_same_in_every_format(lake, files, tables, suffix):
    files = files if isinstance(files, dict) else dict.fromkeys(files, ROW)
    put(lake, {f"{name}.{suffix}": rows for name, rows in files.items()})
    assert file_counts(lake) == tables


def test_the_address_of_a_table_that_shares_its_folders_opens_it(lake, catalog):
    put(lake, {f"y/d={day}/{name}.parquet": rows for day in DAYS for name, rows in (("ab", ORDER), ("cd", PRODUCT))})
    doc = catalog()["y.ab"]
    assert (doc["partitionColumns"], lakelore.profile(doc["uri"]).row_count) == (["d"], 2)


def test_text_beside_parquet_renames_nothing(lake):
    put(lake, ["t/north.parquet", "t/south.parquet", "orders.parquet", "u/2024/0.parquet", "v/part-0.parquet"])
    before = {table.segments: table.uri for table in search(lake).tables}
    put(lake, ["t/notes.csv", "t/raw/part-0.csv", "orders.csv", "u/2024/logs/0.csv", "v/part-0.csv", "v/part-1.csv"])
    tables = search(lake).tables
    assert {table.segments: table.uri for table in tables if not table.is_optional} == before
    assert {".".join(table.segments) for table in tables if table.is_optional} == {
        *("t.notes", "t.raw", "orders.csv", "u.csv", "v.csv")
    }
    assert len({table.uri for table in tables}) == len(tables)
    assert lakelore.profile(lake / "v").row_count == 1


def test_text_is_optional_unless_it_is_named(lake):
    put(lake, ["pos/pos_2026-01-01.csv", "shops.csv"])
    assert {table.segments: table.is_optional for table in search(lake).tables} == {("pos",): True, ("shops",): True}
    for root in ("pos", "shops.csv", "pos/*.csv"):
        assert [table.is_optional for table in search(lake / root).tables] == [False]
    for roots in ((lake, lake / "shops.csv"), (lake / "shops.csv", lake)):
        assert sorted(table.is_optional for table in search(*roots).tables) == [False, True]


def test_a_broken_text_file_does_not_take_its_neighbours_along(lake, out):
    put(lake, {"good.csv": ROW, "broken.csv.gz": b"cut off"})
    result = lakelore.generate(lake, out)
    assert ([entry.name for entry in result.tables], result.failures) == (["good"], [])


def test_csv_files_without_a_header_or_with_a_title_stay_together(lake):
    put(lake, {"a/a_1.csv": "x,1\ny,2\n", "a/a_2.csv": "z,3\nw,4\n"})
    put(lake, {"b/b_1.csv": "Sales, May\n\nid;n;v\n1;2;3\n", "b/b_2.csv": '"id";"n";"v"\n1;2;3\n'})
    assert file_counts(lake) == {"a": 2, "b": 2}


@pytest.mark.parametrize(
    ("name", "content", "is_table"),
    [
        ("events.json", '{"a": 1}\n{"a": 2}\n', True),
        ("events.json.gz", gzip.compress(b'{"a": 1}\n{"a": 2}\n'), True),
        ("events.json", json.dumps([{"a": 1}], indent=2), True),
        ("events.jsonl", '{"a": 1}', True),
        ("part-0.json", '{"a": 1}\n', True),
        ("job.json", '{"a": 1}', False),
        ("job_1.json", json.dumps({"a": 1}, indent=2), False),
        ("schema.json", '[{"name": "a", "type": "INT"}]', False),
        ("v1.metadata.json", '{"format-version": 2}', False),
        ("ids.json", "[1, 2]", False),
    ],
)
def test_json_is_a_table_only_if_it_holds_rows(lake, name, content, is_table):
    put(lake, {f"t/{name}": content})
    assert (len(file_counts(lake)), len(skipped(lake))) == ((1, 0) if is_table else (0, 1))


def test_one_line_of_json_is_a_row_only_among_rows(lake, catalog):
    line = '{"a": 1}\n'
    put(lake, {"t/d=1/clicks.json": line * 2, "t/d=2/clicks.json": line, "t/d=2/stats.json": line})
    put(lake, {"u/d=1/0.parquet": ROW, "u/d=1/stats.json": line, "u/run_1.json": line})
    put(
        lake,
        {
            "v/2026/01/stream-1-2026-01-01": line * 2,
            "v/2026/02/stream-1-2026-02-01.gz": gzip.compress(line.encode() * 3),
        },
    )
    assert row_counts(catalog()) == {"t": 3, "u": 1, "v": 5}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "orc"])
def test_a_folder_in_another_format_is_a_table(lake, catalog, suffix):
    put(lake, [f"t/zip=0213{at}/part-0.{suffix}" for at in range(3)])
    doc = catalog()["t"]
    assert (doc["format"], doc["partitionColumns"], doc["tableProfile"]["rowCount"]) == (suffix, ["zip"], 3)
    assert lakelore.profile(lake / "t").row_count == lakelore.profile(lake / f"t/*/*.{suffix}").row_count == 3


def test_what_is_left_out_is_named(lake):
    put(lake, ["t/d=1/0.parquet", "t/d=1/1.parquet.tmp", "t/d=2/1.parquet._COPYING_", "u/_old/a/0.parquet"])
    put(lake, dict.fromkeys(["t/_SUCCESS", "t/.0.parquet.crc", "t/d=1/000000_0", "t_$folder$", "lakelore.yaml"], ""))
    put(lake, {"README.md": "Hello", "avro/0": b"Obj\x01", "avro/1": b"Obj\x01", ".git/HEAD": "x"})
    put(lake, ["t/d=1/_temporary/0.parquet", "t/d=2/_temporary/0.parquet"])
    put(lake, {f"photos/{at}x/a.jpg": "x" for at in range(30)})
    found = skipped(lake)
    assert {path: files for path, (_, files) in found.items()} == {
        "t": 2,
        "t/d=*": None,
        "u/_old": 1,
        "README.md": 1,
        "avro": 2,
        ".git": None,
        "photos": 30,
    }
    assert ("temporary" in found["t"][0], found["avro"][0]) == (True, "Avro files are not read.")


NAMES = st.sampled_from(["a", "orders", "2024", "d=1", "d=2", "env=x", "_x", "x.tmp", "HIVE_UNION_SUBDIR_1"])
FILES = st.sampled_from(["part-0.parquet", "000000_0", "shops.parquet", "s_1.csv", "s_2.csv", "0.orc", "_a.csv"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sets(st.tuples(st.lists(NAMES, max_size=3).map(tuple), FILES), min_size=1, max_size=8))
def test_each_file_is_in_one_table_or_is_skipped(tmp_path_factory, paths):
    lake, choice = tmp_path_factory.mktemp("lake"), random.Random(0).choice
    put(lake, {"/".join((*folders, name)): choice([ROW, ORDER]) for folders, name in sorted(paths)})
    found = search(lake)
    assert sum(table.file_count for table in found.tables) + sum(entry.files for entry in found.skipped) == len(paths)
    assert len({table.uri for table in found.tables}) == len(found.tables)


def test_lakelores_own_files_are_no_tables(lake):
    put(lake, ["t/0.parquet"])
    with lakelore.tracked_run("job", store=lake / "runs"):
        pass
    for output in (lake / "site", lake):
        lakelore.generate(lake, output)
    assert (file_counts(lake), list(skipped(lake))) == ({"t": 1}, ["runs"])


@pytest.mark.parametrize("output", ["t", "t/site"])
def test_an_output_within_a_table_is_refused(lake, output):
    put(lake, ["t/0.parquet"])
    with pytest.raises(lakelore.InputError, match="within the table t"):
        lakelore.generate(lake, lake / output)
    assert [file.name for file in (lake / "t").iterdir()] == ["0.parquet"]


@pytest.mark.parametrize(
    ("folders", "tables"),
    [
        ({"x": "tables"}, {"x.north": 1, "x.south": 1, "x.d=1": 1, "y.a": 1, "y.b": 1, "delta": None}),
        ({"y/": "table", "delta": "skip"}, {"x": 3, "y": 2}),
        ({"*": "skip", "./y": "table"}, {"y": 2}),
        ({"**/a": "skip", "x/d=*": "skip"}, {"x": 2, "y.b": 1, "delta": None}),
        ({"*": "skip", "_raw": "table"}, {"_raw": 1}),
        ({".": "table"}, {"lake": 5, "delta": None}),
    ],
)
def test_the_settings_overrule_a_guess(lake, folders, tables):
    put(lake, ["x/north.parquet", "x/south.parquet", "x/d=1/0.parquet", "y/a/0.parquet", "y/b/0.parquet"])
    put(lake, ["_raw/0.parquet"])
    write(lake / "delta", ROW)
    assert file_counts(lake, folders=folders) == tables
    assert file_counts(lake, folders={f"{lake}/{glob}": layout for glob, layout in folders.items()}) == tables


def test_a_setting_that_matches_no_folder_is_reported(lake):
    put(lake, ["x/0.parquet"])
    (warning,) = search(lake, folders={"x": "table", "z/*": "skip"}).warnings()
    assert "z/*" in warning


def test_partition_values_stay_out_of_names(lake, out):
    put(lake, ["a/email=alice@example.com/batch/0.parquet", "b/name=Alice.parquet", "b/x/0.parquet"])
    write(lake / "c/name=Alice/orders", ROW)
    before = set(lakelore.Lake(lake).list_tables())
    write(lake / "c/name=Aaron/orders", ROW)
    put(lake, {"d/name=Alice/t/_delta_log/00000000000000000000.json": "damaged"})
    result = lakelore.generate(lake, out)
    names = {entry.fully_qualified_name for entry in (*result.tables, *result.failures)}
    assert (len(names), len(result.failures), "a" in names, before < names) == (6, 1, True, True)
    assert "alice" not in f"{names}{list(out.rglob('*'))}".lower()
    put(lake, ["e/name=Alice/0.parquet"])
    assert list(file_counts(lake / "e/name=Alice")) == ["e"]
