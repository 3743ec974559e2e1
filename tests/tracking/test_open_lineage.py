import contextlib
import json
import os
import shutil
import subprocess
import sys
import uuid
from decimal import Decimal
from importlib import import_module

import msgspec
import pytest
from openlineage.client import event_v2

import lakelore
from lakelore import log_dataset_op as log
from lakelore.model.tracking import ColumnSource
from lakelore.tracking.open_lineage_sender import sender

from support.lakes import write
from support.output import read_json
from support.servers import answering

# The client's classes are generated from the schemas, and carry their types and required fields.
FACETS = {
    "errorMessage": "error_message_run.ErrorMessageRunFacet",
    "parent": "parent_run.ParentRunFacet",
    "schema": "schema_dataset.SchemaDatasetFacet",
    "columnLineage": "column_lineage_dataset.ColumnLineageDatasetFacet",
    "inputStatistics": "input_statistics_input_dataset.InputStatisticsInputDatasetFacet",
    "outputStatistics": "output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet",
    "dataQualityMetrics": "data_quality_metrics_dataset.DataQualityMetricsDatasetFacet",
    "lifecycleStateChange": "lifecycle_state_change_dataset.LifecycleStateChangeDatasetFacet",
    "tags": "tags_run.TagsRunFacet",
}


def validated(event):
    msgspec.convert(event, event_v2.RunEvent)
    uuid.UUID(event["run"]["runId"])
    for holder in (event["run"], *event["inputs"], *event["outputs"]):
        for key in ("facets", "inputFacets", "outputFacets"):
            for name, facet in holder.get(key, {}).items():
                module, kind = FACETS[name].split(".")
                msgspec.convert(facet, getattr(import_module(f"openlineage.client.generated.{module}"), kind))
                assert facet["_producer"]
    return event


@pytest.fixture
def receiver(monkeypatch):
    """Answers with `status`, and collects `events`."""
    monkeypatch.setattr("os.environ", dict(os.environ))  # The client adds variables of its own.

    def respond(request):
        respond.events.append(json.loads(request.body))
        return respond.status, {}

    respond.events, respond.status = [], 200
    with answering(respond) as url:
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        yield respond


def test_the_same_events_go_out_and_fit_the_schemas(receiver, runs):
    rows = [{"price": Decimal("1.50"), "email": "ann@example.com", "tags": ["a"]}]
    with contextlib.suppress(OSError), lakelore.tracked_run("outer"), lakelore.tracked_run("inner"):
        log("s3a://b/k/", "read", [{"price": Decimal("1.50")}])
        log("postgres://me:hunter22@host:5432/db/public/t", "write", rows)
        with lakelore.dataset_op_logger("/data/t", "write") as logger:
            logger.set_metadata(lakelore.ValueMeta([], 1, [ColumnSource("cost", "s3://b/k", "price", "computed")]))
        log("/data/old", "delete")
        raise OSError("full")
    events = list(map(validated, receiver.events))
    assert [event["eventType"] for event in events] == ["START"] * 2 + ["RUNNING"] * 4 + ["FAIL"] * 2
    assert {event["run"]["runId"] for event in events} == {run.id for run in runs()}
    touched = [each for event in events for each in event["inputs"] + event["outputs"]]
    assert [(each["namespace"], each["name"]) for each in touched] == [
        ("s3://b", "k"),
        ("postgres://host:5432", "db.public.t"),
        ("file", "/data/t"),
        ("file", "/data/old"),
    ]
    assert touched[0]["inputFacets"]["dataQualityMetrics"]["columnMetrics"]["price"]["max"] == 1.5
    assert touched[2]["facets"]["columnLineage"]["fields"]["cost"]["inputFields"][0]["field"] == "price"
    assert events[1]["run"]["facets"]["parent"]["job"]["name"] == "outer"
    assert not any(word in json.dumps(events) for word in ("ann@", "hunter22"))


def test_links_go_out_marked_and_come_back_the_same(receiver, lake, out, tmp_path):
    with lakelore.tracked_run("etl"):
        lakelore.tracked_run("extract")(log)("db://h/api")
        lakelore.tracked_run("load")(log)("db://h/raw", "write")
        for name in "ab":
            log(f"db://h/in/{name}"), log(f"db://h/out/{name}", "write")
        log("db://h/report", "write", inputs=["db://h/rates"])
        log("db://h/never", "write", success=False)
    events = list(map(validated, receiver.events))
    assert events[-1]["eventType"] == "FAIL"
    facet = events[-1]["job"]["facets"]["lineage"]
    assert {each["name"]: [source["name"] for source in each["inputs"]] for each in facet["entries"]} == {
        "/out/a": ["/in/a"],
        "/out/b": ["/in/b"],
        "/report": ["/rates"],
    }
    events[-1]["eventType"] = "COMPLETE"
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    write(lake / "t", {"n": [1]})

    def edges(**options):
        lakelore.generate(lake, out, **options)
        return {
            (each["source"], each["target"], each["isInferred"]) for each in read_json(out / "lineage.json")["edges"]
        }

    tracked = edges()
    assert {is_inferred for _, _, is_inferred in tracked} == {True, False}
    shutil.rmtree(os.environ["LAKELORE_STORE"])
    assert edges(openlineage=tmp_path / "events.jsonl") == tracked


def test_an_unknown_ending_is_neither_complete_nor_failed(receiver):
    script = "import lakelore; lakelore.log_dataset_op('d'); raise SystemExit(1)"
    subprocess.run([sys.executable, "-c", script], env=dict(os.environ), check=False)
    assert [event["eventType"] for event in receiver.events] == ["START", "RUNNING", "OTHER"]


def test_a_receiver_that_refuses_is_left_alone_and_the_store_is_still_written(receiver, runs):
    receiver.status = 403
    with pytest.warns(lakelore.TrackingWarning, match="403"), lakelore.tracked_run("job"):
        log("d")
    assert (len(receiver.events), len(runs()[0].operations)) == (1, 1)
    receiver.status = 200
    sender(os.environ["OPENLINEAGE_URL"], os.getpid())._try_once_more()
    assert [event["eventType"] for event in receiver.events] == ["START", "RUNNING", "COMPLETE"]


def test_events_wait_for_a_receiver_that_is_busy(receiver):
    receiver.status = 408
    with pytest.warns(lakelore.TrackingWarning, match="408"), lakelore.tracked_run("job"):
        log("d")
    receiver.status, receiver.events[:] = 200, []
    sender(os.environ["OPENLINEAGE_URL"], os.getpid())._try_once_more()  # As at the process's exit.
    assert [event["eventType"] for event in receiver.events] == ["START", "RUNNING", "COMPLETE"]


def test_without_the_extra_the_warning_says_how_to_install_it(receiver, monkeypatch):
    monkeypatch.delitem(sys.modules, "lakelore.tracking.open_lineage", raising=False)
    monkeypatch.setitem(sys.modules, "openlineage.client", None)
    with pytest.warns(lakelore.TrackingWarning, match=r"lakelore\[openlineage\]"), lakelore.tracked_run("job"):
        pass
