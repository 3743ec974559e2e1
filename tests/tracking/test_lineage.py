import contextlib
import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

import lakelore
from lakelore import ValueMeta, dataset_op_logger, tracked_run
from lakelore import log_dataset_op as log
from lakelore.cli.runs_command import runs_command
from lakelore.lineage import graph as bounds
from lakelore.lineage.reading import read_lineage
from lakelore.model.events import Event
from lakelore.model.tracking import ColumnSource
from lakelore.run_store.reading import latest_runs
from lakelore.run_store.store import find_store
from lakelore.storage.locator import Locator

from support.lakes import write
from support.output import all_text, read_json, run


def lineage_for(*tables, values="safe"):
    return read_lineage(find_store(None, Locator()), tables, values)


@pytest.fixture
def pipeline(lake):
    for day in (1, 2):
        with tracked_run("load"):
            log(f"s3a://in/orders/day={day}/f.csv", "read", [{"n": day}], with_partition=True)
            log(lake / f"silver/orders/day={day}/part-0.parquet", "write", [{"n": day}])
            log("s3://in/afterwards")
    with contextlib.suppress(OSError), tracked_run("report"):
        log("silver.orders")
        log("s3://out/report", "write")
        with dataset_op_logger("s3://out/never", "write"):
            raise OSError("full")
    return "silver.orders", str(lake / "silver/orders"), "safe"


def test_lineage_joins_the_lake_to_what_lies_outside(pipeline):
    lineage = lineage_for(pipeline, ("untouched", "s3://lake/untouched", "safe"))
    assert [(edge.source, edge.job, edge.target) for edge in lineage.edges] == [
        ("s3://in/orders", "load", "silver.orders"),
        ("silver.orders", "report", "s3://out/report"),
    ]
    datasets = {dataset.name: dataset for dataset in lineage.datasets}
    table = datasets["silver.orders"]
    assert (table.in_lake, table.operation_count, table.writers, table.readers) == (True, 3, ["load"], ["report"])
    assert [operation.type for operation in table.operations] == ["read", "write", "write"]
    assert (table.contents, datasets["s3://in/orders"].contents.column_profile[0].max) == (None, 2)
    assert [(job.name, job.run_count, job.failed_count) for job in lineage.jobs] == [("load", 2, 0), ("report", 1, 1)]
    assert [
        (run.name, run.error and run.error.partition(" (at ")[0]) for run in latest_runs(find_store(None, Locator()))
    ] == [
        ("report", "OSError: full"),
        ("load", None),
    ]


def test_past_its_bounds_the_oldest_are_left_out_and_counted(pipeline, monkeypatch):
    monkeypatch.setattr(bounds, "MAX_JOBS", 1)
    monkeypatch.setattr(bounds, "MAX_OUTSIDE_DATASETS", 1)
    lineage = lineage_for(pipeline)
    (job,) = lineage.jobs
    assert (job.name, lineage.omitted_jobs, lineage.omitted_datasets, lineage.edges) == ("report", 1, 3, [])
    assert {each.name for each in lineage.datasets} == {"silver.orders", "s3://out/never"}


def test_a_run_without_operations_is_a_job():
    tracked_run("idle")(lambda: None)()
    assert ([job.name for job in lineage_for().jobs], lineage_for().datasets) == (["idle"], [])


def test_a_stricter_catalog_shows_nothing_that_was_logged_loosely():
    with contextlib.suppress(KeyError), tracked_run("job", values="all"):
        log("s3://b/k/to=ann@example.com/f.csv", "read", [{"word": "Rare"}], with_preview=True)
        with dataset_op_logger("s3://lake/t/town=Oslo", "write"):
            raise KeyError("Mortimer")
    words = ("ann@", "Rare", "Mortimer", "Oslo")
    assert all(word in repr(lineage_for(values="all")) for word in words)
    assert not any(word in repr(lineage_for(("t", "s3://lake/t", "none"))) for word in words)


def test_a_table_that_is_left_out_shows_only_its_name(lake, out):
    write(lake / "kept", {"n": [1]}), write(lake / "private", {"n": [1]})
    with tracked_run("job"):
        log(lake / "private/part-0.parquet", "read", [{"salary_band": "Uppermost"}] * 9, with_preview=True)
        with dataset_op_logger(lake / "kept", "write") as logger:
            logger.set_metadata(ValueMeta([], 1, [ColumnSource("n", str(lake / "private"), "salary_band", "copied")]))
    lakelore.generate(lake, out, exclude="private")
    (edge,) = read_json(out / "lineage.json")["edges"]
    assert (edge["source"], edge["target"]) == (str(lake / "private"), "kept")
    assert not any(word in all_text(out) for word in ("salary_band", "Uppermost"))


@pytest.mark.parametrize("damaged", ["_lakelore.json", "event-*.parquet", "_delta_log/*1.json"])
def test_a_damaged_store_does_not_cost_the_catalog(lake, out, store, damaged):
    write(lake / "t", {"n": [1]})
    tracked_run("job")(lambda: None)()
    next(store.glob(damaged)).write_text("{ damaged")
    process = run("generate", lake, "-o", out)
    assert (process.returncode, "no runs or lineage" in process.stderr) == (0, True)
    assert not (out / "lineage.json").exists()


def command(*arguments):
    return CliRunner().invoke(runs_command, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("options", "jobs"),
    [
        ([], ["report", "load", "load"]),
        (["--job", "lo*", "--limit", "1"], ["load"]),
        (["--status", "failed"], ["report"]),
        (["--dataset", "s3n://in/orders/"], ["load", "load"]),
        (["--dataset", "s3://out"], ["report"]),
        (["--dataset", "silver.orders"], ["report", "load", "load"]),
        (["--dataset", "*/day=2/*"], ["load"]),
        (["--since", "1h"], ["report", "load", "load"]),
        (["--since", "2999-01-01"], []),
    ],
)
def test_runs_are_filtered(pipeline, options, jobs):
    assert [run["name"] for run in json.loads(command("--json", *options).stdout)] == jobs


def test_runs_are_listed_and_shown(pipeline, tmp_path):
    run = json.loads(command("--json").stdout)[1]
    expected = {"dataset": "s3://in/orders", "type": "read", "status": "success", "rowCount": 1}
    assert run["operations"][0].items() >= expected.items()
    tracked_run("evil\x1b[2J")(lambda: None)()
    listing = command().stdout
    assert all(text in listing for text in ("4 runs", "OSError: full", "evil\\x1b[2J", run["id"][:8]))
    assert "s3://in/orders/day=2/f.csv" in command(run["id"][:8]).stdout
    assert command("--json", "--store", str(tmp_path / "none")).stdout == "[]\n"
    assert command("--since", "yesterday").exit_code == 2


def test_a_run_whose_start_was_lost_is_still_shown():
    with tracked_run("whole"):
        log("s3://b/t")
    times = dict.fromkeys(("started_at", "ended_at"), datetime.now(UTC))
    written = {"dataset": "s3://b/t", "path": "s3://b/t", "type": "write", "status": "success"}
    find_store(None, Locator()).append([Event(id="1", event="operation", run_id="2", job="cut", **times, **written)])
    assert {job.name: job.runs[0].status for job in lineage_for().jobs} == {"whole": "success", "cut": "unfinished"}
