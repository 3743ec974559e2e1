"""A finding's life, from the run that opens it to the table's history."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pyarrow as pa
import pytest
import time_machine
from click.testing import CliRunner
from deltalake import DeltaTable
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import lakelore
from lakelore.catalog.progress import Progress
from lakelore.cli.main import cli
from lakelore.model.checks import Alert
from lakelore.monitoring.findings import read_findings
from lakelore.monitoring.incidents import MAX_CLOSED, advanced, identity
from lakelore.output.folder import OutputFolder

from support.lakes import add, commit, create, data_files, field, write
from support.output import contents
from support.releases import ARCHIVES, unpack

HOUR, DAY = 3600, 86400


@pytest.fixture
def found(lake, out, tmp_path):
    """Generates, and returns the open findings, which every output must agree on."""

    def findings(settings=None, **options):
        config = tmp_path / "settings.yaml" if settings else None
        if config:
            config.write_text(settings)
        lakelore.generate(lake, out, config=config, **options)
        result = lakelore.check(out, config=config).findings
        assert result == lakelore.check(out).findings == read_findings(OutputFolder(out)).open
        return result

    return findings


def past(out):
    return read_findings(OutputFolder(out)).past


def orders(lake, first, rows=100, **options):
    write(lake / "orders", {"order_id": range(first, first + rows), "n": [1] * rows}, **options)


def of_kind(kind, findings):
    return [finding for finding in findings if finding.kind == kind]


@pytest.mark.parametrize("settings", [None, "primary_keys: {orders: order_id}"])
def test_a_broken_key_is_open_until_it_is_mended(lake, out, found, settings):
    for first in range(0, 400, 100):
        orders(lake, first)
    assert found(settings) == []
    orders(lake, 300)
    (broken,) = found(settings)
    assert (broken.kind, broken.severity, broken.version, broken.columns[0]) == ("key", "error", 4, "order_id")
    assert broken.message.startswith("The primary key order_id broke: 100 rows")
    orders(lake, 400)
    for options in ({}, {"metadata_only": True}, {"relations": False}, {"sample_rows": 50}, {}):
        (lasting,) = found(settings, **options)
        assert (lasting.id, lasting.first_seen, lasting.version) == (broken.id, broken.first_seen, 4)
    orders(lake, 400)
    lasting, again = found(settings)
    assert (lasting.id, "200 rows" in lasting.message) == (broken.id, True)
    assert (again.kind, again.version, "100 more rows" in again.message) == ("repeats", 6, True)
    assert found((settings or "") + "\ndefaults: {ignore: [key, repeats]}") == []
    orders(lake, 0, 700, mode="overwrite")
    assert of_kind("key", found(settings)) == []
    (closed,) = of_kind("key", past(out))
    assert (closed.id, closed.closed_at > closed.first_seen) == (broken.id, True)
    orders(lake, 0)
    assert of_kind("key", found(settings))[0].id != broken.id


def usual_loads(lake):
    for rows in (1000, 1040, 970, 1010, 950, 1030, 990, 1010):
        write(lake / "t", {"n": [1] * rows})


@pytest.mark.parametrize("settings", [None, "tables: {t: {max_row_change: 20%}}"])
def test_an_odd_load_is_open_until_the_table_is_written_again(lake, out, found, settings):
    usual_loads(lake)
    found(settings)
    write(lake / "t", {"n": [1] * 9000})
    (odd,) = found(settings)
    assert found(settings) == found(settings, metadata_only=True) == [odd]
    DeltaTable(lake / "t").optimize.compact()
    assert found(settings) == [odd]
    write(lake / "t", {"n": [1] * 1000})
    assert found(settings) == []
    assert lakelore.check(out).notes == ["1 finding opened and closed in the last 24 hours, in t. See --since 24h."]
    report = lakelore.check(out, since="24h")
    assert ([each.id for each in report.findings], report.notes) == ([odd.id], [])


def test_events_expire_if_no_write_comes(lake, found):
    write(lake / "t", {"n": [1]})
    write(lake / "dropped", {"n": [1]})
    found()
    write(lake / "t", {"n": [1], "m": [1]}, schema_mode="merge")
    shutil.rmtree(lake / "dropped")
    for days, kinds in {0: ["table", "schema"], 0.9: ["table", "schema"], 6.9: ["schema"], 7.1: []}.items():
        with time_machine.travel(datetime.now(UTC) + timedelta(days)):
            assert [finding.kind for finding in found()] == kinds


def test_a_load_that_a_sampled_run_saw_first_is_still_judged(lake, found):
    usual_loads(lake)
    found()
    write(lake / "t", {"n": [1] * 80 + [None] * 920})
    assert found(sample_rows=10) == []
    (nulls,) = found()
    assert "null in 92.0% of the new rows" in nulls.message
    assert found(full=True) == [nulls]


def test_a_key_that_held_by_chance_is_reported_once(lake, found):
    for day in (1, 2):
        write(lake / "stock", {"product_id": range(100), "day_number": [day] * 100})
        assert len(of_kind("key", found())) == day - 1
    write(lake / "stock", {"product_id": range(100), "day_number": [3] * 100})
    assert of_kind("key", found()) == []


def test_saying_that_there_is_no_key_closes_its_finding(lake, found):
    for _ in range(2):
        orders(lake, 0)
        findings = found()
    assert len(of_kind("key", findings)) == 1
    assert of_kind("key", found("primary_keys: {orders: []}")) == []


@pytest.mark.parametrize("kept", [48, 20])
def test_an_inferred_join_is_broken_until_its_parents_are_back(lake, found, kept):
    def customers(rows):
        write(lake / "customers", {"customer_id": range(rows)}, mode="overwrite")
        return of_kind("key", found())

    write(lake / "orders", {"order_id": range(100), "customer_id": [at % 50 for at in range(100)]})
    assert customers(50) == []
    (broken,) = customers(kept)
    assert (broken.table, of_kind("key", found())) == ("orders", [broken])
    assert [finding.id for finding in customers(kept - 1)] == [broken.id]
    assert customers(50) == []


def test_a_rename_by_merging_schemas_is_open_while_the_old_column_is_empty(lake, found):
    def load(*columns):
        write(lake / "t", {"k": [1] * 200} | {name: [1.0] * 200 for name in columns}, schema_mode="merge")
        return found()

    for _ in range(3):
        assert load("total") == []
    (renamed,) = load("amount")
    assert (renamed.kind, renamed.columns) == ("schema", ("total", "amount"))
    assert renamed.message.startswith("Column total seems to have been renamed to amount (double). The old one")
    assert load("amount") == load("amount") == found() == [renamed]
    assert of_kind("schema", load("amount", "total")) == []


@pytest.mark.parametrize(
    ("after", "message"),
    [
        ({"total": "price", "units": "qty"}, "price seems to have been renamed to total (bigint). Column qty seems"),
        ({"qty": "qty", "PRICE_EUR": "price"}, "Column price seems to have been renamed to PRICE_EUR (bigint)."),
        ({"year": "year", "qty": "qty"}, "Column year was added (bigint). Column price was dropped (bigint)."),
    ],
)
def test_a_rename_is_told_from_a_drop_and_an_addition(lake, found, after, message):
    values = {"price": [100 + at % 20 for at in range(60)], "qty": [at % 3 for at in range(60)], "year": [2024] * 60}
    write(lake / "t", {"price": values["price"], "qty": values["qty"]})
    found()
    write(lake / "t", {new: values[old] for new, old in after.items()}, mode="overwrite", schema_mode="overwrite")
    (finding,) = found()
    assert sorted(message.split(". Column "))[0].removeprefix("Column ") in finding.message
    assert finding.message.count("renamed") == message.count("seems")
    assert found() == [finding]


def test_a_column_that_is_added_raises_no_alarm_about_its_nulls(lake, found):
    for load in range(8):
        write(lake / "t", {"k": [1] * 200} | ({"note": ["a"] * 200} if load > 4 else {}), schema_mode="merge")
        assert [finding.message for finding in found()] == ["Column note was added (string)."] * (load == 5)


def test_many_columns_of_one_load_are_one_finding(lake, found):
    for value in (1.0, 1.0, 1.0, None):
        write(lake / "t", {name: pa.array([value] * 200, pa.float64()) for name in "abcdefg"})
        findings = found()
    assert [(finding.kind, finding.columns) for finding in findings] == [("nulls", tuple("abcdefg"))]


def test_a_skipped_load_is_one_finding_before_and_after_the_next(lake, out, found):
    table = create(lake / "t", [field("n", "long")])
    for days in range(20, 1, -1):
        commit(table, add(table, {"n": [1]}), seconds_ago=days * DAY + HOUR)
    (late,) = found()
    commit(table, add(table, {"n": [1]}), seconds_ago=HOUR)
    (skipped,) = found()
    assert (skipped.id, skipped.kind) == (late.id, "late")
    assert skipped.message.startswith("A load was skipped: nothing was written for 2 days")
    assert found() == [skipped]
    shutil.rmtree(out)
    assert [finding.message for finding in found()] == [skipped.message]


def test_accepting_a_finding(lake, out, tmp_path, found):
    write(lake / "t", {"id": [1, 1]})
    write(lake / "sound", {"id": [1, 2]})
    settings = "primary_keys: {t: id}\ntables: {t: {min_rows: 5}}\n"
    key, rows = found(settings)
    settings += f"accept:\n  {key.id}: Known <b>& harmless\n  f-0123456789: Long ago\n"
    (tmp_path / "settings.yaml").write_text(settings)
    arguments = ["check", out, "--config", tmp_path / "settings.yaml", "--junit", tmp_path / "ci/report.xml", "--json"]
    result = CliRunner().invoke(cli, list(map(str, arguments)))
    report = json.loads(result.stdout)
    assert ([each["id"] for each in report["findings"]], report["accepted"][0]["id"]) == ([rows.id], key.id)
    assert "No open finding has the id f-0123456789" in result.stderr
    cases = ElementTree.parse(tmp_path / "ci/report.xml").iter("testcase")
    assert [(case.get("classname"), [child.tag for child in case]) for case in cases] == [
        ("t", ["failure"]),
        ("t", ["skipped"]),
        ("sound", []),
    ]
    assert found(settings) == [rows]
    assert "Accepted: Known &lt;b&gt;&amp; harmless" in (out / "tables/t.html").read_text()
    shutil.rmtree(out)
    assert [finding.id for finding in found(settings)] == [rows.id]


def test_a_thresholds_file_replaces_the_limits_of_generate_but_not_what_is_accepted(lake, out, tmp_path, found):
    write(lake / "t", {"id": [1, 1]})
    key, _ = found("primary_keys: {t: id}\ntables: {t: {min_rows: 5}}")
    (tmp_path / "limits.yaml").write_text("tables: {t: {max_rows: 1}}")
    (tmp_path / "settings.yaml").write_text(f"accept: {{{key.id.upper()}: known}}")
    report = lakelore.check(out, thresholds=tmp_path / "limits.yaml", config=tmp_path / "settings.yaml")
    assert [finding.message for finding in report.findings] == ["It has 2 rows; the maximum is 1."]


def test_a_released_catalog_gets_its_history_of_findings(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(ARCHIVES[0], tmp_path))
    before = [finding for finding in lakelore.check("catalog", since="2020-01-01").findings if finding.table]
    lakelore.generate("lake", "catalog")
    stored = read_findings(OutputFolder("catalog"))
    after = sorted((each for each in (*stored.open, *stored.past) if each.table), key=lambda each: each.table)
    assert [replace(finding, closed_at=None) for finding in after] == [replace(each, closed_at=None) for each in before]
    assert {finding.kind for finding in after} == {"table", "schema", "volume", "nulls"}


def test_a_threshold_that_names_no_table_does_not_stop_generate(lake, out, tmp_path):
    write(lake / "t", {"n": [1]})
    (tmp_path / "settings.yaml").write_text("tables: {tt: {min_rows: 1}, t: {min_rows: 2}}")
    warnings, progress = [], Progress()
    progress.warn = warnings.append
    lakelore.generate(lake, out, config=tmp_path / "settings.yaml", progress=progress)
    assert any("Did you mean t?" in warning for warning in warnings)
    assert [finding.kind for finding in read_findings(OutputFolder(out)).open] == ["volume"]


def test_a_table_that_was_never_read_and_a_job_have_a_life_too(lake, out, found):
    write(lake / "t", {"n": [1]})
    data = (file := data_files(lake)[0]).read_bytes()
    file.write_bytes(b"")
    with pytest.raises(ValueError, match="no input"), lakelore.tracked_run("nightly"):
        raise ValueError("no input")
    table, job = found()
    assert found() == [table, job]
    file.write_bytes(data)
    with lakelore.tracked_run("nightly"):
        pass
    assert found() == found() == []
    assert [(each.id, each.first_seen) for each in past(out)] == [(each.id, each.first_seen) for each in (table, job)]
    assert (past(out)[0].message, past(out)[1].message[-11:]) == ("It could not be read.", "UTC failed.")


def test_a_failed_job_is_reported_for_as_long_as_its_table_is_late(lake, found):
    write(lake / "t", {"n": [1]})
    with lakelore.tracked_run("ingest"):
        lakelore.log_dataset_op(lake / "t", "write", success=False)
    with time_machine.travel(datetime.now(UTC) + timedelta(9)):
        assert [finding.kind for finding in found("tables: {t: {late_after: 1d}}")] == ["late", "run"]
        assert found() == []


def test_lost_files_are_made_again_from_the_trends(lake, out, found):
    for rows in (100, 104, 97, 101, 95, 103, 99, 101, 2):
        write(lake / "t", {"n": [1] * rows})
        findings = found()
    for name in ("findings.json", "incidents.json"):
        (out / name).write_bytes(b'{"tables": {"t": [{"id"')
    assert lakelore.check(out).findings == findings != []
    with pytest.warns(UserWarning, match="incidents.json is damaged"):
        assert [finding.id for finding in found()] == [findings[0].id]


@pytest.mark.parametrize(
    "options",
    [{"values": "none"}, {"settings": "tables: {t: {columns: {state: {personal: true}}}}"}, {"exclude": ["t"]}],
)
def test_a_stricter_run_takes_values_out_of_past_findings(lake, out, found, monkeypatch, options):
    alert = Alert("values", "category", '"quux" appeared.', ("state",), without_values="A value appeared.")
    write(lake / "t", {"state": ["open"] * 50})
    write(lake / "other", {"n": [1]})
    with monkeypatch.context() as patched:
        patched.setattr("lakelore.monitoring.judging.table_alerts", lambda doc, *_: [alert] * (doc.name == "t"))
        assert [finding.message for finding in found()] == [alert.message]
    write(lake / "t", {"state": ["open"] * 50})
    found(**options)
    assert [path for path, data in contents(out).items() if b"quux" in data] == []
    assert [finding.message for finding in past(out)] == ["A value appeared."] * ("exclude" not in options)


def test_the_pages_show_what_check_reports(lake, out, found):
    def page(path):
        return (out / path).read_text()

    usual_loads(lake)
    write(lake / "made", {"n": [1]})
    write(lake / "old", {"n": [1]})
    found()
    write(lake / "t", {"n": [1] * 5})
    with lakelore.tracked_run("build"):
        lakelore.log_dataset_op(lake / "t", "read")
        lakelore.log_dataset_op(lake / "made", "write")
    with lakelore.tracked_run("ingest"):
        lakelore.log_dataset_op(lake / "t", "write", success=False)
    volume, job = found()
    for path, findings in {
        "index.html": (volume, job),
        "tables/t.html": (volume, job),
        "tables/made.html": (job,),
    }.items():
        assert [each for each in (volume, job) if each.id in page(path)] == list(findings)
    DeltaTable(lake / "made").update({"n": "2"})
    write(lake / "t", {"n": [1] * 1000})
    write(lake / "added", {"n": [1]})
    shutil.rmtree(lake / "old")
    found()
    assert [volume.id in part for part in page("index.html").split('id="closed"')] == [False, True]
    assert volume.id in page("tables/t.html").partition('id="past-findings"')[2]
    for text in ('aria-label="4 changed"', "It was added to the catalog.", "It was written, and", "no longer found"):
        assert text in page("index.html")
    before = contents(out)
    lakelore.publish(out)
    assert contents(out) == before


ALERTS = st.builds(
    Alert,
    kind=st.sampled_from(["key", "volume", "nulls", "values", "dates"]),
    rule=st.sampled_from(["a", "b"]),
    message=st.just(""),
    columns=st.sampled_from([("x",), ("y",)]),
    lasts=st.booleans(),
)


@given(st.lists(st.lists(ALERTS, max_size=4), max_size=40))
def test_each_raised_alert_is_in_one_open_incident_and_a_lasting_one_keeps_its_id(runs):
    incidents, ids = (), {}
    for number, alerts in enumerate(runs):
        incidents = advanced("t", incidents, alerts, f"{number:02}", None)
        held = [(alert, each.id) for each in incidents if not each.closed_at for alert in each.alerts]
        assert sorted(identity(alert) for alert, _ in held) == sorted(set(map(identity, alerts)))
        assert all(ids.get(identity(alert), id) == id for alert, id in held)
        assert len({each.id for each in incidents}) == len(incidents) <= MAX_CLOSED + len(held)
        assert advanced("t", incidents, alerts, f"{number:02}", None) == incidents or not all(a.lasts for a in alerts)
        ids = {identity(alert): id for alert, id in held if alert.lasts}
