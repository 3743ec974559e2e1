"""What a release has stored opens whole."""

import json
from pathlib import Path

import pytest

import lakelore

from support.lakes import write
from support.output import contents, read_docs, read_json, run
from support.releases import ARCHIVES, release_of, unpack


@pytest.fixture(params=ARCHIVES, ids=release_of, autouse=True)
def _in_the_folder_of_a_release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(request.param, tmp_path))


def stored_json():
    files = contents(Path("catalog")).items()
    return {path: data for path, data in files if path.endswith(".json") and "lakelore-files" not in path}


def with_fields_of(old, new):
    """Leaves out the fields that records have gained since."""
    if isinstance(old, dict):
        return {key: with_fields_of(value, new[key]) for key, value in old.items()}
    return [with_fields_of(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def under_todays_rules(old):
    """The words of a tracked error, and values that few rows hold, are no longer shown."""
    if isinstance(old, dict):
        return {key: under_todays_rules(value) for key, value in old.items() if key != "topValues"}
    if isinstance(old, list):
        return list(map(under_todays_rules, old))
    return "OSError: [hidden]" if old == "OSError: the receiver is down" else old


def test_every_page_is_rebuilt_from_the_stored_json():
    before, pages = stored_json(), [*Path("catalog").rglob("*.html"), *Path("catalog").rglob("*.md")]
    for page in pages:
        page.unlink()
    assert lakelore.publish("catalog").to_dict().items() >= read_json("catalog/catalog.json").items()
    assert ([page for page in pages if not page.exists()], stored_json()) == ([], before)
    orders = Path("catalog/tables/sales/orders.md").read_text()
    for fact in ("820", "Column channel was added", "load_orders", "= sales.customers.customer_id"):
        assert fact in orders


def test_check_finds_what_the_release_found():
    def of_tables(report):  # A failed run is reported for a week only.
        return [finding for finding in report["findings"] if finding["table"]]

    found, expected = lakelore.check("catalog", store="runs").to_dict(), read_json("check.json")
    assert (with_fields_of(of_tables(expected), of_tables(found)), found["tables"], found["jobs"]) == (
        of_tables(expected),
        3,
        3,
    )
    assert [finding["kind"] for finding in of_tables(found)] == ["table", "schema", "volume", "nulls"]


def test_the_trends_go_on():
    before = read_json("catalog/trends.json")["tables"]["sales.orders"]
    write(Path("lake/sales/orders"), {"order_id": [5000], "customer_id": [1]}, schema_mode="merge")
    assert lakelore.generate("lake", "catalog", store="runs").failures == []
    after = read_json("catalog/trends.json")["tables"]["sales.orders"]
    assert (after["points"][:-1], after["points"][-1][1]) == (before["points"], 821)
    assert after["columns"]["amount"]["medians"][:-1] == before["columns"]["amount"]["medians"]
    assert after["changes"][-3:] == before["changes"][-3:]
    assert set(read_docs(Path("catalog"))) == {"sales.orders", "sales.customers", "reference.regions"}


def test_an_upgrade_is_no_change_of_a_table():
    def states():
        trends = read_json("catalog/trends.json")["tables"]
        return {name: (trend["points"], trend.get("changes")) for name, trend in trends.items()}

    before = states()
    assert len(lakelore.generate("lake", "catalog", store="runs").scanned) == 3
    assert states() == before


def test_the_store_keeps_its_runs_and_takes_more():
    with lakelore.tracked_run("later", store="runs"):
        lakelore.log_dataset_op("s3://landing/more.csv", "read", row_count=1)
    newest, *earlier = json.loads(run("runs", "--store", "runs", "--json").stdout)
    released = under_todays_rules(read_json("runs.json"))
    assert (newest["name"], with_fields_of(released, earlier)) == ("later", released)
    assert sum(len(each["operations"]) for each in earlier) == 110


def test_a_dbt_export_knows_its_files_and_the_edited_one():
    edited, before = "sales/stg_sales__customers.sql", contents(Path("dbt"))
    export = lakelore.export_dbt("catalog", "dbt")
    assert (export.kept, export.removed, "sources.yml" in export.written) == ([edited], [], True)
    assert contents(Path("dbt"))[edited] == before[edited]
    assert contents(Path("dbt")).keys() == before.keys()
