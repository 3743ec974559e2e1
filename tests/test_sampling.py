import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lakelore

from support.lakes import add, create, data_files, field, shared, write
from support.output import read_docs, run, without_clock


def test_a_sample_is_spread_repeatable_and_labelled(lake, out):
    for part in range(4):
        write(lake / "t", {"n": range(part * 1000, part * 1000 + 1000), "part": [part] * 1000})
    process = run("generate", lake, "-o", out, "--sample-rows", 200)
    measured = read_docs(out)["t"]["tableProfile"]
    n, part = measured["columnProfile"]
    assert (measured["rowCount"], measured["sampledRows"], n["distinctCount"]) == (4000, 200, 200)
    assert [item["count"] for item in part["topValues"]] == [50] * 4
    again = lakelore.Lake(lake, default_sample_rows=200).profile_table("t")
    assert without_clock(again.to_dict()["tableProfile"]) == without_clock(measured)
    pages = [
        (out / name).read_text() for name in ("catalog.json", "index.html", "llms.txt", "tables/t.html", "tables/t.md")
    ]
    assert all("sampled" in text.lower() for text in (*pages, process.stdout, str(again), again._repr_html_()))


def test_a_table_of_many_files_is_not_read_whole(lake, monkeypatch):
    monkeypatch.setattr("lakelore.sources.sampling._MAX_FILES", 4)
    write(lake / "t", {"n": range(4000), "p": [n // 100 for n in range(4000)]}, partition_by=["p"])
    drawn = {item.value for item in lakelore.profile(lake / "t", sample_rows=40)["p"].top_values}
    for file in data_files(lake):
        if int(file.parent.name[2:]) not in drawn:
            file.unlink()
    assert (len(drawn), lakelore.profile(lake / "t", sample_rows=40).row_count) == (4, 4000)


def test_the_true_count_without_recorded_counts_and_with_deleted_rows(lake):
    create(lake / "t", [field("n", "long")], add(lake / "t", {"n": range(30)}))
    assert lakelore.profile(lake / "t", sample_rows=5).row_count == 30
    for name, rows in (
        ("delta/spark_table-with-dv-small", 8),
        ("hudi/mor_v6_trips_8i3d", 5),
        ("iceberg/equality_deletes", 2),
    ):
        result = lakelore.profile(shared("corpus") / name, sample_rows=1)
        assert (result.row_count, result.sampled_rows) == (rows, 1)


@settings(max_examples=40)
@given(st.lists(st.integers(0, 30), min_size=1, max_size=6), st.integers(1, 100))
def test_a_sample_has_the_size_asked_for_and_no_row_twice(tmp_path_factory, sizes, wanted):
    path = tmp_path_factory.mktemp("t")
    files = [add(path, {"n": pa.array(range(at * 100, at * 100 + size), pa.int64())}) for at, size in enumerate(sizes)]
    result = lakelore.profile(create(path, [field("n", "long")], *files), sample_rows=wanted)
    assert (result.row_count, result["n"].distinct_count) == (sum(sizes), min(wanted, sum(sizes)))
    assert result.sampled_rows == (wanted if wanted < sum(sizes) else None)


def test_a_lake_from_python(lake):
    write(lake / "silver/orders", {"n": range(10)})
    (lake / "broken/_delta_log").mkdir(parents=True)
    tables = lakelore.Lake(lake)
    assert (tables.profile_table("ORDERS").sampled_rows, tables.profile_table("silver/orders", 3).sampled_rows) == (
        None,
        3,
    )
    with pytest.warns(UserWarning, match="broken was not profiled"):
        everything = tables.profile_all()
    assert (list(everything), list(everything.failures)) == (["silver.orders"], ["broken"])
    with pytest.raises(lakelore.TableNotFoundError, match=r"Did you mean silver\.orders"):
        tables.profile_table("silver.order")
