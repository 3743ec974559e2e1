"""What a run leaves behind: one commit, or nothing."""

import hashlib
import json
import shutil
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable

import lakelore
from lakelore.standardize.tables.delta_target import DeltaTarget
from standardize.configs import column, config, fields_of, files_of, lookup, new, rows_of

from support.lakes import shared, write
from support.output import COMMAND

ROWS = [(1, "a", 10), (2, "b", 20), (3, "z", 30), (4, None, None)]


@pytest.mark.parametrize("partition_by", [[], ["code"]])
def test_one_commit_that_keeps_history_partitioning_properties_and_tags(run, lake, partition_by, scratch):
    fields = [
        pa.field("id", pa.string(), False, {"comment": "Old", "pii": "true"}),
        pa.field("code", pa.string(), metadata={"comment": "Kept"}),
        ("gone", pa.int64()),
    ]
    properties = {"delta.enableChangeDataFeed": "true", "delta.logRetentionDuration": "interval 90 days"}
    old = pa.table([["x"], ["y"], [0]], pa.schema(fields))
    write(lake / "clean", old, partition_by=partition_by, configuration=properties, description="About")
    write(lake / "raw", {"id": [5], "code": ["c"], "qty": ["50"]})

    result = run(config(metadata={"column_descriptions": {"id": "New"}}))
    table = DeltaTable(lake / "clean")
    assert (table.version(), result.version, rows_of(lake / "clean")) == (1, 1, [*ROWS, (5, "c", 50)])
    about = table.metadata()
    assert (about.partition_columns, about.configuration, about.description) == (partition_by, properties, "About")
    assert [(f["type"], f["nullable"], f["metadata"]) for f in fields_of(lake / "clean").values()] == [
        ("integer", False, {"comment": "New", "pii": "true"}),
        ("string", True, {"comment": "Kept"}),
        ("integer", True, {}),
    ]
    note = json.loads(next(iter(table.history(1)))["userMetadata"])
    assert note["configSha256"] == hashlib.sha256((lake / "config.json").read_bytes()).hexdigest()
    assert [(each["uri"], each["version"]) for each in note["sources"]] == [
        (str(lake / "raw"), 1),
        (str(lake / "kinds"), 0),
    ]
    assert pa.table(DeltaTable(lake / "clean", version=0).scan()).to_pylist() == old.to_pylist()
    assert list(scratch.iterdir()) == []

    run(config(metadata={"column_descriptions": {"id": "Newer", "code": ""}}))
    assert [f["metadata"].get("comment") for f in fields_of(lake / "clean").values()] == ["Newer", None, None]


def test_history_counts_the_rows_of_each_run(run, lake):
    for _ in range(2):
        run(config(column("id", "int")))
    inserted = [each for each in lakelore.history(lake / "clean").row_stats.value if each.kind == "inserted"]
    assert (sum(each.commits_with_metric for each in inserted), sum(each.sum for each in inserted)) == (2, 8)


def test_the_log_has_true_bounds(run, lake):
    columns = (
        column("s", "struct<a:int,b:int>", "struct(9, 9)"),
        column("id", "int"),
        column("code"),
        column("d", "decimal(5,2)", "id / 4"),
        column("at", "timestamp", "id + 0.5"),
    )
    run(config(*columns))
    (added,) = pa.table(DeltaTable(lake / "clean").get_add_actions(flatten=True)).to_pylist()
    assert (added["num_records"], added["null_count.code"], added["min.id"], added["max.code"]) == (4, 1, 1, "z")
    assert (added["min.d"], added["max.at"]) == (Decimal("0.25"), datetime(1970, 1, 1, 0, 0, 4, 500000, UTC))


def test_a_target_with_deletion_vectors_loses_all_its_old_rows(run, lake):
    shutil.copytree(
        shared("corpus/delta/golden_log-replay-dv-key-cases"), lake / "clean", copy_function=shutil.copyfile
    )
    run(config())
    assert rows_of(lake / "clean") == ROWS


def test_a_target_with_column_mapping_takes_rows_but_no_other_columns(run, lake):
    write(lake / "clean", {"id": [9]}, configuration={"delta.columnMapping.mode": "name"})
    run(config(column("id", "bigint")))
    assert rows_of(lake / "clean") == [(1,), (2,), (3,), (4,)]
    run(config(column("id", "bigint", "phone")), raw_dp_path=write(lake / "calls", {"phone": [5]}))
    assert (rows_of(lake / "clean"), fields_of(lake / "clean")["id"]["metadata"]["pii"]) == ([(5,)], "true")
    with pytest.raises(lakelore.CopyToStandardizedDataProductError, match="column mapping"):
        run(config())


@pytest.mark.parametrize(
    ("changed", "error"),
    [
        (config(column("id", "int"), column("code", "int")), lakelore.SourceColumnsAdditionError),
        (config(new_columns=[lookup(join_columns={"id": "n"})]), lakelore.NewColumnAdditionError),
        (config(metadata={"column_descriptions": {"nope": "x"}}), lakelore.ColumnDescriptionUpdateError),
        (config(checks=[{"not_null": "qty"}]), lakelore.CheckFailedError),
        (config(kinds="gone"), lakelore.DependencyError),
        (config(new_columns=[new("x", "(SELECT max(n) FROM kind)")]), lakelore.DependencyError),
        (config(column_sequence_order=["id"]), lakelore.ConfigError),
    ],
)
def test_a_failure_changes_no_file(run, lake, save, changed, error):
    run(config())
    save(changed)
    before = files_of(lake)
    with pytest.raises(error):
        run(changed, temp_std_dp_path=lake / "deep/staging")
    assert files_of(lake) == before
    assert not (lake / "deep").exists()


@pytest.mark.parametrize(
    ("options", "constraint", "cause"),
    [
        ({"partition_by": ["day"]}, None, "partitioned by day"),
        ({"configuration": {"delta.appendOnly": "true"}}, None, "append-only"),
        ({}, "id > 8", "failed validation"),
    ],
)
def test_a_target_whose_own_rules_forbid_the_rows(run, lake, options, constraint, cause):
    write(lake / "clean", {"id": [9], "day": [1]}, **options)
    if constraint:
        DeltaTable(lake / "clean").alter.add_constraint({"large": constraint})
    with pytest.raises(lakelore.CopyToStandardizedDataProductError, match=cause):
        run(config())
    assert rows_of(lake / "clean") == [(9, 1)]


@pytest.mark.parametrize("existing", [[], [(8,)]])
@pytest.mark.parametrize("kind", ["bigint", "timestamp_ntz"])
def test_a_commit_by_someone_else_during_the_run_wins(run, lake, monkeypatch, existing, kind):
    if existing:
        write(lake / "clean", {"id": [8]})
    commit = DeltaTarget.write
    monkeypatch.setattr(DeltaTarget, "write", lambda *args: write(lake / "clean", {"id": [9]}) and commit(*args))
    with pytest.raises(lakelore.CopyToStandardizedDataProductError, match="someone else changed it"):
        run(config(column("id", kind, "'2024'")))
    assert rows_of(lake / "clean") == [*existing, (9,)]


@pytest.mark.parametrize("place", ["raw", "raw/inside", "clean", "clean/_staging", "kinds", ".", "link"])
def test_staging_that_overlaps_a_table_is_refused(run, lake, place):
    (lake / "link").symlink_to(lake / "raw")
    with pytest.raises(lakelore.InputError, match=r"staging path .* overlaps"):
        run(config(), temp_std_dp_path=lake / place)
    assert len(rows_of(lake / "raw")) == len(rows_of(lake / "kinds")) == 4


@pytest.mark.parametrize("place", ["raw", "raw/inside", "kinds/inside", "."])
def test_a_target_that_overlaps_a_table_is_refused(run, lake, place):
    with pytest.raises(lakelore.LakeloreError, match=r"overlaps|is not a Delta table"):
        run(config(), std_dp_path=lake / place)
    assert DeltaTable(lake / "raw").version() == 0


def test_folders_with_other_files_are_refused_and_an_empty_one_is_kept(run, lake):
    (lake / "mine").mkdir()
    run(config(), temp_std_dp_path=lake / "mine")
    (lake / "mine/notes.txt").write_text("mine")
    for role in ("temp_std_dp_path", "std_dp_path"):
        with pytest.raises(lakelore.LakeloreError, match=r"holds notes\.txt"):
            run(config(), **{role: lake / "mine"})
    assert files_of(lake / "mine") == {lake / "mine/notes.txt": b"mine"}


def test_staging_that_cannot_be_removed_is_reported_after_the_commit(run, lake, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(shutil, "rmtree", refuse)
    with pytest.raises(lakelore.TemporaryStandardizedDataProductDropError, match="The run is complete"):
        run(config(), temp_std_dp_path=lake / "staging")
    assert rows_of(lake / "clean") == ROWS


def test_a_dry_run_shows_the_result_and_writes_nothing(run, lake, save, scratch):
    save(config())
    before = files_of(lake)
    result = run(config(), dry_run=True, temp_std_dp_path=lake / "staging")
    assert (result.version, result.row_count, sorted(map(tuple, result.sample_data.rows))) == (None, 4, ROWS)
    assert (files_of(lake), list(scratch.iterdir()), (lake / "clean").exists()) == (before, [], False)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 130)])
def test_a_stopped_run_leaves_the_target_and_staging_gets_cleaned_up(run, lake, save, stop, status):
    run(config())
    write(lake / "large", {"id": np.arange(10_000_000)})
    slow = save(config(column("id", sql="sha2(repeat(id, 100), 512)")), "slow.json")
    before = files_of(lake / "clean")
    places = ["--source", lake / "large", "--target", lake / "clean", "--staging", lake / "staging"]
    with subprocess.Popen([*COMMAND, "standardize", "run", slow, *places]) as process:
        try:
            while process.poll() is None and not list(lake.glob("staging/*/0")):
                time.sleep(0.02)
            with pytest.raises(lakelore.InputError, match="Another run is using"):
                run(config(), temp_std_dp_path=lake / "staging")
        finally:
            process.send_signal(stop)
    assert (process.returncode, files_of(lake / "clean")) == (status, before)
    assert (lake / "staging").exists() == (stop == signal.SIGKILL)
    assert run(config(), temp_std_dp_path=lake / "staging").version == 1
    assert not (lake / "staging").exists()


def test_a_first_write_that_was_killed_before_its_commit_can_be_repeated(run, lake, save):
    script = (
        "import os, sys, lakelore, lakelore.standardize.tables.delta_writes as writes;"
        "writes.write_deltalake = lambda *args, **options: (open('clean/part-0.parquet', 'w').close(), os._exit(9));"
        "lakelore.run_standardization(sys.argv[1], raw_dp_path='raw', std_dp_path='clean', temp_std_dp_path='staging')"
    )
    assert subprocess.run([sys.executable, "-c", script, save(config())], cwd=lake).returncode == 9
    assert list((lake / "clean").glob("*.parquet"))
    run(config())
    assert rows_of(lake / "clean") == ROWS


@pytest.mark.parametrize("name", ["a b é", "a#b", "100%", "a%20b", "a[1]", "a?b"])
def test_a_target_lands_under_exactly_its_name_or_nowhere(run, lake, name):
    try:
        versions = [run(config(), std_dp_path=lake / "to" / name).version for _ in range(2)]
    except lakelore.CopyToStandardizedDataProductError:
        assert name not in ("a b é", "a#b")
        assert not list(lake.glob("to/**/*.json"))
    else:
        assert (versions, [each.name for each in (lake / "to").iterdir()]) == ([0, 1], [name])
        assert lakelore.profile(lake / "to" / name).table_profile.row_count == 4


def test_a_generated_column_that_the_config_lacks_is_not_carried_along(run, lake):
    shutil.copytree(shared("corpus/delta/dat_generated_columns"), lake / "clean", copy_function=shutil.copyfile)
    with pytest.raises(lakelore.CopyToStandardizedDataProductError, match="generated column creation"):
        run(config(), full=True)
