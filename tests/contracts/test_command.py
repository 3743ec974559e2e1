"""`lakelore test` as a user runs it: where it finds tables, what it prints, and what it refuses."""

import json
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from click.testing import CliRunner

import lakelore
from lakelore.cli.test_command import test_command as command
from lakelore.contracts.loading import load_contracts
from lakelore.contracts.servers import addresses
from lakelore.storage.locator import Locator

from support.contracts import column, examples, results, table
from support.lakes import shared, write
from support.output import run

POSITIVE = column("n", logicalTypeOptions={"minimum": 0})


def test_the_json_the_report_and_the_exit_status(contract, lake, tmp_path):
    write(lake / "t", {"n": [1, -5, None]})
    soft = {"id": "few_nulls", "metric": "nullValues", "mustBe": 0, "severity": "warning"}
    path = contract(table({**POSITIVE, "quality": [soft, {"type": "text", "description": "Looks <right>"}]}))
    process = run("test", path, "--table", "lake/t", "--json", "--junit", "reports/junit.xml")
    found = json.loads(process.stdout)
    assert (process.returncode, found["passed"], found["tables"][0]["rows"]) == (1, False, 3)
    assert [tuple(each[key] for key in ("id", "table", "column", "status", "value")) for each in found["results"]] == [
        ("t.n.exists", "t", "n", "passed", None),
        ("t.n.minimum", "t", "n", "failed", 1),
        ("few_nulls", "t", "n", "warned", 1),
        ("t.n.text", "t", "n", "skipped", None),
    ]
    report = ElementTree.parse(tmp_path / "reports/junit.xml").getroot()
    assert [report.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["4", "1", "0", "1"]
    result = lakelore.test_contract(path, lake / "t")
    assert result.to_dict() == found
    assert "t.n.minimum  n must be at least 0. This fails in 1 row. For example: -5." in str(result)
    assert "Looks &lt;right&gt;" in result._repr_html_()
    assert lakelore.test_contract.__test__ is False


def test_a_warning_exits_0_and_an_error_1(contract, lake):
    write(lake / "t", {"n": [None, 1]})
    path = contract(table(column("n", {"metric": "nullValues", "mustBe": 0, "severity": "info"})))
    assert CliRunner().invoke(command, [str(path), "--table", "t=lake/t"]).exit_code == 0
    missing = CliRunner().invoke(command, [str(path)])
    assert missing.exit_code == 1
    assert "Give --table TABLE, or set roots in lakelore.yaml." in missing.output


@pytest.mark.parametrize("place", ["lake/t", "lake", "lake/{model}", "lake/t/*.parquet", "./lake/{model}/**/*.parquet"])
def test_a_server_names_the_table(contract, lake, place):
    write(write(lake / "t", {"n": [-1, -1]}), {"n": [-1]}, mode="overwrite")
    servers = [{"server": "db", "type": "postgres"}, {"server": "lake", "type": "local", "path": place}]
    assert results(contract(table(POSITIVE), servers=servers))["t.n.minimum"].value == 1


def test_a_relative_path_may_start_at_the_working_directory(contract, lake, monkeypatch):
    pq.write_table(pa.table({"n": [-1]}), lake / "t.parquet")
    path = contract(table(POSITIVE), servers=[{"server": "a", "type": "local", "path": "{model}.parquet"}])
    monkeypatch.chdir(lake)
    assert results(path)["t.n.minimum"].value == 1


def test_another_server_is_used_only_when_it_is_chosen(contract, lake):
    write(lake / "t", {"n": [1]})
    servers = [
        {"server": "prod", "type": "local", "path": "gone"},
        {"server": "dev", "type": "local", "path": "lake/t"},
    ]
    path = contract(table(POSITIVE), servers=servers)
    assert results(path)["t.n.minimum"].status == "error"
    assert results(path, server="dev")["t.n.minimum"].status == "passed"
    with pytest.raises(lakelore.InputError, match=r"has no server qa\. It has: prod, dev"):
        results(path, server="qa")


def test_a_contract_and_its_table_in_a_bucket(contract, lake, bucket, tmp_path):
    uri = bucket.upload(write(lake / "t", {"n": [-1]}).parent, "lake")
    path = contract(table(POSITIVE), servers=[{"server": "s3", "type": "s3", "location": f"{uri}/{{model}}"}])
    bucket.client.put_object(Bucket=bucket.name, Key="contracts/t.odcs.yaml", Body=path.read_bytes())
    assert results(f"{bucket.uri}/contracts/*.yaml")["t.n.minimum"].value == 1


def test_a_contract_does_not_choose_the_endpoint(contract, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setattr("lakelore.contracts.finding.open_table", lambda *_, **__: pytest.fail("It was opened"))
    server = {"server": "s3", "type": "s3", "location": "s3://lake/t", "endpointUrl": "http://127.0.0.1:9"}
    message = results(contract(table(POSITIVE), servers=[server]))["t.n.minimum"].message
    assert "--storage-option endpoint=http://127.0.0.1:9" in message


def test_the_projects_roots_and_contracts_are_the_default(contract, lake, tmp_path):
    write(lake / "bronze/t", {"n": [-1]})
    write(lake / "silver/t", {"n": [1]})
    (tmp_path / "lakelore.yaml").write_text("roots: [lake]\ncontracts: ['*.odcs.yaml']\n")
    contract(table(POSITIVE))
    assert "could be bronze.t or silver.t" in results(None)["t.n.minimum"].message
    contract(table(POSITIVE, physicalName="bronze.t"))
    assert results(None)["t.n.minimum"].value == 1
    contract(table(POSITIVE), servers=[{"server": "db", "type": "snowflake", "schema": "SILVER"}])
    assert results(None)["t.n.minimum"].value == 0


def test_one_table_serves_only_the_object_of_its_name(contract, lake):
    path = contract(table(POSITIVE), table(POSITIVE, name="u"))
    found = results(path, write(lake / "u", {"n": [1]}))
    assert (found["t.n.minimum"].status, found["u.n.minimum"].status) == ("error", "passed")
    with pytest.raises(lakelore.InputError, match="--table NAME=TABLE"):
        results(path, write(lake / "other", {"n": [1]}))
    with pytest.raises(lakelore.InputError, match=r"No contract has an object named v\. They have: t, u"):
        results(path, {"v": lake / "u"})


def test_examples_follow_the_values_policy(contract, lake, tmp_path):
    rows = {
        "amount": [-17] + [1] * 99,
        "status": ["lost"] * 20 + ["zq rare"] + ["ok"] * 79,
        "c1": ["same@example.org"] * 100,
        "band": [-3] * 100,
        "tier": [-4] * 100,
    }
    write(lake / "silver/t", rows)
    low, short = {"minimum": 0}, {"maxLength": 2}
    columns = [column(name, logicalTypeOptions=short if name in ("status", "c1") else low) for name in rows]
    path = contract(table(*columns[:4], columns[4] | {"classification": "restricted"}))
    (tmp_path / "lakelore.yaml").write_text("tables: {silver.t: {columns: {band: {personal: true}}}}\n")

    def shown(values):
        found = results(path, lake / "silver/t", values=values).values()
        return {each.column: [value for value, _ in examples(each)] for each in found if each.examples}

    assert shown("none") == {}
    assert shown("safe") == {"amount": [-17], "status": ["lost"]}
    assert shown("all") == {name: [values[0]] for name, values in rows.items()} | {"status": ["lost", "zq rare"]}


def test_the_age_of_a_personal_date_is_withheld(contract):
    levels = [{"id": "age", "property": "retention", "value": 1, "element": "birth_date"}]
    found = results(contract(table(), slaProperties=levels), pa.table({"birth_date": pa.array([5], pa.date32())}))[
        "age"
    ]
    assert (found.status, found.value, "year" in found.message) == ("failed", None, False)


def test_the_standards_examples_load():
    contracts = load_contracts([shared("standards/odcs")], Locator())
    assert len(contracts) >= 18
    assert all(contract.rules for contract in contracts)


def on_column(*quality, **more):
    return {"schema": [table(column("n", *quality, **more))]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"apiVersion": "v2.2.2"}, "at apiVersion: lakelore reads version 3"),
        ({"kind": None}, "at kind: it is missing"),
        ({"dataContractSpecification": "1.1.0"}, "datacontract export odcs"),
        ({"schema": {"name": "t"}}, "at schema: write a list here"),
        ({"schema": [{"properties": []}]}, "at schema[0].name: it is missing"),
        (on_column(requierd=True), "for t.n, at schema[0].properties[0].requierd: unknown key. Did you mean required?"),
        (on_column(logicalType="intger"), "logicalType: intger is not known. Did you mean integer?"),
        (on_column(logicalTypeOptions={"pattern": "(a"}), "logicalTypeOptions.pattern: (a is no regular expression"),
        (on_column(logicalType="number", logicalTypeOptions={"minimum": "1,5"}), "minimum: 1,5 is no number"),
        (on_column({"metric": "nulValues", "mustBe": 0}), "quality[0]: the metric nulValues is not known"),
        (on_column({"metric": "nullValues"}), "quality[0]: it has no threshold"),
        (on_column({"metric": "nullValues", "mustBe": "few"}), "mustBe: few is no number"),
        (on_column({"metric": "nullValues", "mustBeBetween": [5, 1]}), "the smaller first"),
        (on_column({"metric": "nullValues", "mustBe": 0, "unit": "kg"}), "the unit kg is not known"),
        (on_column({"metric": "invalidValues", "mustBe": 0}), "needs validValues or a pattern"),
        (on_column({"type": "sql", "mustBe": 0}), "query is missing"),
        (on_column({"mustBe": 0}), "nothing to measure"),
        (on_column(relationships=[{"to": ["u.a", "u.b"]}]), "relationships[0]: from names 1 and to names 2"),
        ({"schema": [table(quality=[{"metric": "nullValues", "mustBe": 0}])]}, "Move the rule"),
        ({"slaProperties": [{"property": "latency", "value": 1, "unit": "moon"}]}, "slaProperties[0]: moon is no unit"),
    ],
)
def test_a_malformed_contract_is_refused_with_the_place_and_the_cause(contract, change, message):
    path = contract()
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | change))
    with pytest.raises(lakelore.InputError) as refusal:
        results(path)
    assert str(path) in str(refusal.value)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("server", "address"),
    [
        ({"type": "databricks", "catalog": "main", "schema": "my shop"}, "main.`my shop`.t"),
        ({"type": "glue", "database": "shop"}, "glue://shop.t"),
        ({"type": "azure", "location": "abfss://lake/{model}/"}, "abfss://lake/t/"),
    ],
)
def test_the_address_that_a_server_gives(contract, server, address):
    (loaded,) = load_contracts([contract(table(), servers=[server])], Locator())
    assert list(addresses(loaded, loaded.document.servers[0], loaded.document.schema[0])) == [address]


def test_a_table_in_an_iceberg_catalog_since_a_snapshot(contract, tmp_path, monkeypatch):
    from pyiceberg.catalog.sql import SqlCatalog

    monkeypatch.setenv("PYICEBERG_CATALOG__OWN__URI", uri := f"sqlite:///{tmp_path}/catalog.db")
    catalog, rows = SqlCatalog("own", uri=uri, warehouse=tmp_path.as_uri()), pa.table({"n": [-1, 1]})
    catalog.create_namespace("shop")
    (stored := catalog.create_table("shop.t", rows.schema)).append(rows)
    first = stored.current_snapshot().snapshot_id
    stored.append(rows)
    path = contract(table(POSITIVE), servers=[{"type": "iceberg", "catalog": "own", "namespace": "shop"}])
    assert [results(path, since=since)["t.n.minimum"].value for since in (None, first)] == [2, 1]
