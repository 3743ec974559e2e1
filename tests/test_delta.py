"""Delta features that the corpus does not cover."""

import base64
import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable
from pyroaring import BitMap64

import lakelore
from lakelore.sources.delta.table import DeltaTable as Table
from lakelore.storage.locator import Locator

from support.lakes import add, commit, create, field, shared, struct, write
from support.output import profiles

BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def test_an_empty_partition_value_is_null(lake, catalog):
    files = [add(lake / "t", {"n": [1]}, {"p": value}) for value in ("", None, "x")]
    create(lake / "t", [field("n", "long"), field("p", "string")], *files, partition_by=["p"])
    p = profiles(catalog()["t"])["p"]
    assert (p["nullCount"], p["emptyCount"], p["distinctCount"]) == (2, 0, 1)


def test_file_columns_in_another_letter_case(lake, catalog):
    fields = [field("userId", "long"), field("Geo", struct(field("city", "string")))]
    create(lake / "t", fields, add(lake / "t", {"geo": [{"CITY": "Oslo"}], "USERID": [7]}))
    found = profiles(catalog(values="all")["t"])
    assert (found["userId"]["max"], found["Geo.city"]["top"]) == (7, "Oslo")


def test_a_shallow_clone_reads_the_source_s_files(lake, tmp_path, catalog):
    source = tmp_path / "my source 100%"
    file = add(source, {"n": [1, 2, 3]})
    file["add"]["path"] = (source / file["add"]["path"]).as_uri()
    create(lake / "clone", [field("n", "long")], file)
    assert profiles(catalog()["clone"])["n"]["max"] == 3


def test_an_inline_deletion_vector_across_row_groups(lake, catalog):
    deleted = [0, 9, 10, 54, 99]
    bitmap = (1681511377).to_bytes(4, "little") + BitMap64(deleted).serialize()
    encoded = base64.b85encode(bitmap, pad=True).decode().translate(str.maketrans(BASE85, Z85))
    file = add(
        lake / "t", {"n": range(100), "s": pa.array(["x"] * 100, pa.string_view())}, {"p": "a"}, row_group_size=10
    )
    file["add"]["deletionVector"] = {
        "storageType": "i",
        "pathOrInlineDv": encoded,
        "sizeInBytes": len(bitmap),
        "cardinality": 5,
    }
    fields = [field("n", "long"), field("s", "string"), field("p", "string")]
    create(lake / "t", fields, file, features=["deletionVectors"], partition_by=["p"])
    n, s, p = profiles(catalog()["t"]).values()
    assert (n["mean"], s["freq"], p["freq"]) == ((sum(range(100)) - sum(deleted)) / 95, 95, 95)


def test_a_damaged_deletion_vector_is_refused(lake, out):
    shutil.copytree(shared("corpus/delta/spark_table-with-dv-small"), lake / "t", copy_function=shutil.copyfile)
    (vector,) = (lake / "t").glob("*.bin")
    vector.write_bytes(vector.read_bytes()[:-6] + b"\x07" * 6)
    (failure,) = lakelore.generate(lake, out).failures
    assert "checksum" in failure.error


def test_an_unknown_reader_feature_is_refused_by_name(lake, out):
    create(lake / "t", [field("n", "long")], features=["quantumRows"])
    (failure,) = lakelore.generate(lake, out).failures
    assert "quantumRows" in failure.error


def test_a_value_that_does_not_fit_the_schema_is_refused(lake, out):
    create(lake / "t", [field("n", "integer")])
    commit(lake / "t", add(lake / "t", {"n": [2**40]}))
    (failure,) = lakelore.generate(lake, out).failures
    assert "Cannot read the data file" in failure.error


def test_a_table_stays_at_the_version_it_was_opened_at(lake):
    table = Table(Locator().locate(write(lake / "t", {"n": [1]})))
    write(lake / "t", {"n": [2, 3]}, mode="overwrite")
    DeltaTable(lake / "t").create_checkpoint()
    assert [batch.to_pydict() for batch in table.scan(["n"])] == [{"n": [1]}]
    assert [entry.version for entry in table.read_history()] == [0]


@pytest.mark.parametrize("columns", [["a"], ["p"], ["p", "b", "a"]])
def test_scans_of_some_files_add_up_to_the_table(lake, columns):
    write(lake / "t", {"a": [1, 2, 3], "b": list("xyz"), "p": [1, 1, 2]}, partition_by=["p"])
    table = Table(Locator().locate(lake / "t"))
    parts = [batch for file in table.read_snapshot().files for batch in table.scan(columns, [file])]
    rows = sorted(tuple(row[name] for name in columns) for batch in parts for row in batch.to_pylist())
    assert rows == sorted(tuple(row.values()) for row in pa.table(DeltaTable(lake / "t").scan(columns)).to_pylist())
