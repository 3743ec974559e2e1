import os
import random
import subprocess
import sys
import time
from collections import Counter

import duckdb
import pyarrow as pa
import pytest
from deltalake import DeltaTable

import lakelore
from lakelore.run_store import compaction
from lakelore.run_store.reading import latest_runs
from lakelore.run_store.store import find_store
from lakelore.storage.locator import Locator
from lakelore.tracking import delivery

from support.output import contents

# Compacts far more often than usual, and tells of each operation whose block has ended.
PIPELINE = """
import os, sys, lakelore
from lakelore.run_store import compaction
from lakelore.tracking import delivery
delivery.COMMITS_BETWEEN, compaction._GRACE_SECONDS = 7, int(sys.argv[3])
with lakelore.tracked_run(sys.argv[1]):
    for number in range(int(sys.argv[2])):
        with lakelore.dataset_op_logger(f"{sys.argv[1]}-{number}", "write"):
            pass
        os.write(1, f"{sys.argv[1]}-{number} ".encode())
"""


def start(*arguments, script=PIPELINE):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def finish(process):
    output, errors = process.communicate(timeout=200)
    assert (process.returncode, errors.decode()) == (0, "")
    return output.decode().split()


def stored(place):
    """As delta-rs reads them, repeats included."""
    url, options = Locator().locate(place).native()
    rows = pa.table(DeltaTable(url, storage_options=options).scan())
    return Counter(filter(None, rows["dataset"].to_pylist()))


@pytest.fixture(params=["disk", "s3"])
def place(request, store, monkeypatch):
    place = f"{request.getfixturevalue('bucket').uri}/runs" if request.param == "s3" else str(store)
    monkeypatch.setenv("LAKELORE_STORE", place)
    return place


def test_eight_processes_at_once_lose_nothing(place, runs):
    each = 5 if "://" in place else 25
    told = [name for process in [start(f"p{n}", each, 60) for n in range(8)] for name in finish(process)]
    assert len(told) == 8 * each
    assert stored(place) == Counter(told)
    assert [(run.status, len(run.operations)) for run in runs()] == [("success", each)] * 8


def test_a_kill_at_any_moment_loses_no_operation_that_had_ended(store, runs):
    chance, told = random.Random(7), []
    for number in range(int(os.environ.get("LAKELORE_TEST_KILLS", "8"))):
        process = start(f"p{number}", 10**6, -1)
        first = process.stdout.read1()
        time.sleep(chance.random() * 0.4)
        process.kill()
        told += (first + process.stdout.read()).decode().split()
        assert process.communicate()[1] == b""
    found = stored(store)
    assert set(told) <= set(found)
    assert set(found.values()) == {1}
    assert {run.status for run in runs()} == {"unfinished"}


def test_forked_workers_log_into_their_parents_run(place, runs):
    script = """
import multiprocessing, lakelore, polars as pl
from lakelore.tracking import delivery
delivery.COMMITS_BETWEEN = 3
rows = pl.DataFrame({"n": range(200_000)}).with_columns(text=pl.col("n").cast(str))
rows = rows.with_columns(wide=pl.col("n").cast(pl.Decimal(38, 2)) * 10**18).sort("text").to_arrow()
def work(number):
    lakelore.log_dataset_op(f"d{number}", "read", rows)
with lakelore.tracked_run("job"):
    work(0), work(1)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map_async(work, range(2, 7)).get(30)
"""
    finish(start(script=f"import warnings; warnings.simplefilter('ignore', DeprecationWarning){script}"))
    (run,) = runs()
    assert sorted(operation.dataset for operation in run.operations) == [f"d{n}" for n in range(7)]
    assert {operation.contents.column_profile[1].distinct_count for operation in run.operations} == {200_000}


def test_the_store_stays_small_and_any_engine_can_query_it(store, monkeypatch):
    monkeypatch.setattr(compaction, "_GRACE_SECONDS", -1)
    with lakelore.tracked_run("job"):
        for number in range(205):
            lakelore.log_dataset_op(f"d{number}", row_count=number)
    assert len(list(store.glob("*.parquet"))) == len(DeltaTable(store).file_uris()) < 15
    events = DeltaTable(store).to_pyarrow_dataset()
    assert duckdb.from_arrow(events).sum("row_count").fetchall() == [(sum(range(205)),)]


def test_a_writer_that_slept_through_a_cleanup_finds_the_end_of_the_log(store):
    with lakelore.tracked_run("sleeper"):
        finish(start("early", 15, 60))
        for file in (store / "_delta_log").iterdir():
            os.utime(file, (time.time() - 7200,) * 2)
        finish(start("later", 8, 60))
        assert not (store / f"_delta_log/{1:020}.json").exists()
        lakelore.log_dataset_op("woken")
    (store / "_delta_log/_last_checkpoint").unlink()
    finish(start("last", 1, 60))
    assert (stored(store)["woken"], stored(store).total()) == (1, 25)


def test_a_store_in_azure(azure, monkeypatch):
    monkeypatch.setattr(delivery, "COMMITS_BETWEEN", 3)
    # Azurite cannot list from an offset, which delta-rs allows for only in its emulator mode.
    monkeypatch.setenv("AZURITE_BLOB_STORAGE_URL", azure.endpoint.rpartition("/")[0])
    place, options = f"{azure.uri}/runs", azure.options | {"azure_storage_use_emulator": "true"}
    with lakelore.tracked_run("job", store=place, storage_options=options):
        for number in range(5):
            lakelore.log_dataset_op(f"d{number}")
    (run,) = latest_runs(find_store(place, Locator(options)))
    assert (run.status, len(run.operations)) == ("success", 5)


def test_a_newer_store_and_a_foreign_folder_are_left_untouched(store, tmp_path):
    lakelore.tracked_run(lambda: None)()
    (store / "_lakelore.json").write_text('{"formatVersion": 2}')
    (tmp_path / "thesis.txt").touch()
    for folder, message in ((store, "format version 2"), (tmp_path, "is no lakelore store")):
        before = contents(folder)
        with pytest.warns(lakelore.TrackingWarning, match=message), lakelore.tracked_run("job", store=folder):
            lakelore.log_dataset_op("d")
        assert contents(folder) == before
    with pytest.raises(lakelore.StorageError, match="Upgrade lakelore"):
        find_store(store, Locator())


def test_looking_for_a_store_imports_no_engine_and_makes_none(store):
    script = """
import sys
from lakelore.lineage.reading import read_lineage
from lakelore.storage.locator import Locator
from lakelore.run_store.store import find_store
print(read_lineage(find_store(None, Locator()), [], "safe"))
print(*{"pyarrow", "polars", "numpy", "deltalake"} & set(sys.modules))
"""
    assert (finish(start(script=script)), contents(store)) == (["None"], {})
