"""Contracts in `generate` and `check`, and the contracts that `export odcs` drafts."""

import shutil
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from importlib.resources import files

import jsonschema
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import lakelore
from lakelore.catalog import contract_runs
from lakelore.contracts.testing import ContractTester

from support.contracts import column, sql, table
from support.lakes import write
from support.output import all_text, profiles, read_docs, read_json


@pytest.fixture
def project(contract, lake, tmp_path):
    (tmp_path / "lakelore.yaml").write_text("roots: [lake]\noutput: out\ncontracts: ['*.odcs.yaml']\n")
    write(lake / "silver/t", {"n": [1, -1], "at": [datetime.now(UTC) - timedelta(hours=1)] * 2})


def stored(out):
    return {each["id"]: each for run in read_json(out / "contracts.json")["contracts"] for each in run["results"]}


def findings():
    return [(each.table, each.columns, each.severity) for each in lakelore.check().findings if each.kind == "contract"]


@pytest.mark.usefixtures("project")
def test_a_broken_rule_is_a_finding_until_it_holds(contract, lake, out):
    soft = {"metric": "rowCount", "mustBe": 1, "severity": "warning"}
    contract(table(column("n", logicalTypeOptions={"minimum": 0}), quality=[soft]))
    for _ in range(2):
        lakelore.generate()
        assert sorted(findings()) == [("silver.t", (), "warning"), ("silver.t", ("n",), "error")]
    assert stored(out)["t.n.minimum"]["examples"] == [{"value": -1, "count": 1}]
    lakelore.publish()
    assert "n must be at least 0" in (out / "tables/silver/t.md").read_text()
    assert (out / "contracts.json").exists()
    write(lake / "silver/t", {"n": [1], "at": [datetime.now(UTC)]}, mode="overwrite")
    lakelore.generate()
    assert findings() == []
    lakelore.generate(contracts=[])
    assert not (out / "contracts.json").exists()


@pytest.mark.usefixtures("project")
def test_only_freshness_is_judged_again_while_nothing_changes(contract, out, monkeypatch):
    levels = [{"id": "fresh", "property": "freshness", "value": 2, "unit": "h", "element": "t.at"}]
    contract(table(column("n", required=True), column("absent", required=True)), slaProperties=levels)
    lakelore.generate()
    first = stored(out)

    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(hours=3)

    with monkeypatch.context() as patch:
        patch.setattr(ContractTester, "results", lambda _: pytest.fail("It was tested again"))
        patch.setattr(contract_runs, "datetime", Later)
        lakelore.generate()
    later = stored(out)
    assert (first.pop("fresh")["status"], later.pop("fresh")["message"]) == ("passed", "It is 4 hours old.")
    assert later == first
    contract(table(column("n", sql("SELECT count(*) FROM t WHERE t.at > now()"))))
    assert lakelore.generate().scanned == []
    assert stored(out)["q"]["status"] == "passed"
    assert read_json(out / "contracts.json")["contracts"][0]["inputs"] == ""


@pytest.mark.usefixtures("project")
def test_a_contract_describes_and_classifies(contract, lake, out):
    items = [[{"sku": "a", "holder": "zq-holder"}]] * 20
    write(lake / "u", {"id": range(20), "band": ["zq-band"] * 20, "kind": ["open"] * 20, "items": items})
    described = table(
        column("id", primaryKey=True, description="The **key**"),
        column("band", classification="confidential", logicalTypeOptions={"maxLength": 1}),
        column("kind", classification="public"),
        column("items", items={"properties": [column("holder", tags=["pii"])]}),
        name="u",
        description="Made up",
        quality=[sql("SELECT max(band) FROM u", mustBe="x")],
    )
    contract(described, team={"name": "sales"})
    lakelore.generate(sample_data_count=3)
    doc = read_docs(out)["u"]
    assert (doc["description"], doc["owner"], doc["columns"][0]["description"]) == ("Made up", "sales", "The **key**")
    assert [profiles(doc)[name]["personal"] for name in ("band", "kind")] == [True, False]
    assert "zq-" not in all_text(out)
    assert "shop" in str(lakelore.open_catalog(out).impact("u.band"))


@pytest.mark.usefixtures("project")
def test_a_contract_without_its_table_is_a_finding(contract, out):
    contract(table(column("n", required=True), name="silver.tt"))
    with pytest.warns(UserWarning, match="has no effect on silver.tt"):
        lakelore.generate()
    assert "Did you mean silver.t?" in stored(out)["silver.tt.n.required"]["message"]
    assert findings() == [("silver.tt", (), "error")]


@pytest.mark.usefixtures("project")
def test_metadata_only_skips_and_a_malformed_contract_changes_nothing(contract, out):
    contract(table(column("n", requierd=True)))
    with pytest.raises(lakelore.InputError, match="requierd"):
        lakelore.generate()
    assert not out.exists()
    contract(table(column("n", required=True)))
    lakelore.generate(metadata_only=True)
    assert stored(out)["t.n.required"]["status"] == "skipped"


@pytest.mark.usefixtures("project")
def test_a_run_that_skips_a_rule_does_not_close_its_finding(contract):
    contract(table(column("n", logicalTypeOptions={"minimum": 0})))
    for metadata_only in (False, True):
        lakelore.generate(metadata_only=metadata_only, full=True)
        assert findings() == [("silver.t", ("n",), "error")]


@pytest.fixture
def drafts(lake, out, tmp_path):
    write(lake / "crm/customers", {"customer_id": range(1, 41), "email": [f"zq{n}@example.org" for n in range(40)]})
    orders = {
        "order_id": range(200),
        "customer_id": [n % 40 + 1 for n in range(200)],
        "status": ["NO", "010"] * 100,
        "channel": ["web"] * 100 + ["shop"] * 99 + ["zq-rare"],
        "Net price €": [Decimal("1.50"), None] * 100,
        "address": [{"zone": 1, "lines": ["a"]}, None] * 100,
        "extra": pa.array([[("a", b"1")]] * 200, pa.map_(pa.string(), pa.binary())),
    }
    write(lake / "crm/orders", orders, partition_by=["status"])
    pq.write_table(pa.table({"d": pa.array([1], pa.duration("s")), "none": [None]}), lake / "odd name.parquet")
    (lake / "rates.csv").write_text("day,rate\n2026-01-01,1.5\n")
    lakelore.generate(lake, out)
    assert len(lakelore.export_odcs(out, tmp_path / "contracts").written) == 4
    return tmp_path / "contracts"


def test_a_draft_is_valid_passes_and_holds_no_withheld_value(drafts, lake, tmp_path):
    validator = jsonschema.Draft201909Validator(read_json(files("open_data_contract_standard") / "schema.json"))
    for file in drafts.glob("*.yaml"):
        validator.validate(yaml.safe_load(file.read_text()))
    assert "zq" not in all_text(drafts)
    moved = tmp_path / "moved"
    for folder in (drafts, lake):
        shutil.move(folder, moved / folder.name)
    assert {each.status for each in lakelore.test_contract(moved / "contracts").results} == {"passed"}
    bad = {"order_id": [0], "customer_id": [99], "status": ["new"], "channel": pa.nulls(1, pa.string())}
    write(moved / "lake/crm/orders", bad, schema_mode="merge")
    assert {each.id for each in lakelore.test_contract(moved / "contracts").results if each.is_failure} == {
        "orders.order_id.unique",
        "orders.customer_id.relationship",
        "orders.status.invalidValues",
        "orders.channel.required",
        "orders.extra.required",
    }


def test_an_edited_draft_is_kept(drafts, lake, out):
    edited = drafts / "crm.orders.odcs.yaml"
    edited.write_text(text := edited.read_text().replace("draft", "active"))
    (lake / "rates.csv").unlink()
    lakelore.generate(lake, out)
    result = lakelore.export_odcs(out, drafts)
    assert (result.kept, result.removed, edited.read_text()) == ([edited.name], ["rates.odcs.yaml"], text)
