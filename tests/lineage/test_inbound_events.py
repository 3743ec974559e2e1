"""OpenLineage events that other tools wrote."""

import gzip
import json
import random

import pytest

import lakelore
from lakelore.privacy.sql_text import masked_sql
from lakelore.run_store.open_lineage_names import Identity, dataset_of, identity_of, logged_name

from support.knowledge import Warnings, affected, dataset, event, node, write_events, write_manifest
from support.lakes import shared, write
from support.output import all_text, read_json


@pytest.fixture
def generate(lake, out):
    for name in ("silver/orders", "gold/totals"):
        write(lake / name, {"id": [1], "amount": [2]})

    def run(path, **options):
        progress = Warnings()
        lakelore.generate(lake, out, openlineage=path, progress=progress, metadata_only=True, **options)
        return read_json(out / "lineage.json"), progress.messages

    return run


def edges(lineage):
    return {(edge["source"], edge["target"], edge["job"], edge["origin"]) for edge in lineage["edges"]}


def test_the_events_of_real_airflow_and_spark(generate, lake, out):
    write(lake / "default/tbl1", {"ident": [1], "trans": ["a"], "agg": [1]})
    lineage, warnings = generate(shared("standards/openlineage"))
    assert (len(lineage["jobs"]), len(lineage["edges"]), warnings) == (20, 14, [])
    catalog, upload = lakelore.open_catalog(out), "bigquery://mock-project.test.upload"
    found = catalog.impact("gs://mock-bucket/test.csv.a")
    assert affected(found, "column") == {f"{upload}.a", f"{upload}_cp.a", "gs://mock-bucket/result.csv.a"}
    assert affected(found, "job") == {"BQ.upload", "BQ.copy", "BQ.download"}
    assert affected(catalog.impact("uploaded_data.txt"), "dataset") == {
        f"gs://mock-bucket/{name}.txt" for name in ("copy_of_uploaded_data", "compose_result")
    }
    # The symlink names the lake's table, and Spark says that the column is a join's key.
    assert [(e.name, e.how) for e in catalog.impact("cll_source2.a").affected if e.kind == "table"] == [
        ("default.tbl1", "joins on it")
    ]


def test_they_join_tracked_runs_in_one_graph_with_each_edges_origin(generate, lake, out, tmp_path):
    with lakelore.tracked_run("load"):
        lakelore.log_dataset_op("postgres://me:hunter22@db/shop/public/orders", "read")
        lakelore.log_dataset_op(lake / "silver/orders", "write")
    database = dataset("postgres://db:5432", "shop.public.orders")
    events = [
        event("fill", inputs=[dataset("postgres://other:5432", "x.silver.orders")], outputs=[database]),
        event(
            "sum",
            "START",
            inputs=[dataset("file", lake / "silver/orders/day=1")],
            ownership={"owners": [{"name": "bi"}]},
        ),
        event("sum", minute=5, outputs=[dataset("unitycatalog://host", "main.gold.totals")]),
        event(
            "load",
            inputs=[dataset("arn:aws:glue:eu:1", "table/gold/totals")],
            outputs=[dataset("s3a://b", "/k/d=2026-03-01")],
        ),
    ]
    lineage, _ = generate(write_events(tmp_path / "events", *reversed(events), *events))
    assert edges(lineage) == {
        ("postgresql://other:5432/x.silver.orders", "postgresql://db/shop/public/orders", "fill", "openlineage"),
        ("postgresql://db/shop/public/orders", "silver.orders", "load", "tracked"),
        ("silver.orders", "gold.totals", "sum", "openlineage"),
        ("gold.totals", "s3://b/k", "scheduler/load", "openlineage"),
    }
    found = lakelore.open_catalog(out).impact("silver.orders.amount")
    assert affected(found) == {"gold.totals?", "s3://b/k?", "sum?", "scheduler/load?"}
    assert [each.owner for each in found.affected if each.name == "sum"] == ["bi"]


def test_a_failure_makes_no_edge_and_neither_its_error_nor_its_sql_tells_a_value(generate, lake, out, tmp_path):
    error = {"errorMessage": {"message": "ValueError: invalid literal for int() with base 10: 'Zorblat Quux'"}}
    query = "select amount from silver.orders o -- for Zorblat\nwhere id in (31337, 'Zorblat', \"Zorblat\")"
    touched = [dataset("file", lake / "silver/orders")], [dataset("mysql://me:hunter22@db:3306", "a.b")]
    failed = event("sum", "FAIL", *touched, run_facets=error, sql={"query": query})
    lineage, _ = generate(write_events(tmp_path / "events", failed, event("sum", minute=1)))
    (job,) = lineage["jobs"]
    assert (job["failedCount"], lineage["edges"], job["runs"][0]["error"][:27]) == (
        1,
        [],
        "ValueError: invalid literal",
    )
    assert job["sql"] == "select amount from silver.orders o \nwhere id in (?, ?, ?)"
    assert not any(word in all_text(out) for word in ("Zorblat", "31337", "hunter22"))
    assert [finding.job for finding in lakelore.check(out).findings] == ["sum"]


@pytest.mark.parametrize(
    ("query", "how", "expected"),
    [
        ("select id from t", None, set()),
        ("select id from t where amount > 0", None, {"gold.totals?"}),
        (None, None, {"gold.totals?"}),
        (None, [{"type": "DIRECT", "subtype": "IDENTITY"}], set()),
    ],
)
def test_column_lineage_that_leaves_out_a_filter_is_not_taken_as_complete(
    generate, lake, out, tmp_path, query, how, expected
):
    source = dataset("file", lake / "silver/orders")
    fields = {"id": {"inputFields": [source | {"field": "ID", "transformations": how}]}}
    target = dataset("file", lake / "gold/totals", columnLineage={"fields": fields})
    generate(write_events(tmp_path / "events", event("copy", inputs=[source], outputs=[target], sql={"query": query})))
    catalog = lakelore.open_catalog(out)
    assert affected(catalog.impact("orders.amount"), "table") == expected
    assert affected(catalog.impact("orders.id")) == {"gold.totals", "gold.totals.id", "copy"}


def test_dbts_own_events_take_the_manifests_names_and_column_lineage(generate, out, tmp_path):
    source = node("source.p.s.orders", "silver.orders")
    view = node("model.p.v", "main.v", 'select id from "db"."silver"."orders"', [source["unique_id"]])
    touched = ([dataset("duckdb://db.duckdb", name)] for name in ("db.silver.orders", "db.main.v"))
    events = write_events(tmp_path / "events", event("build", "COMPLETE", *touched))
    generate(events, dbt=write_manifest(tmp_path / "manifest.json", source, view))
    catalog = lakelore.open_catalog(out)
    assert affected(catalog.impact("orders.id")) == {"db.main.v", "db.main.v.id", "build"}
    assert catalog.impact("orders.amount").affected == []


def test_a_run_that_has_not_ended_has_links_and_no_operations(generate, lake, tmp_path):
    started = event("stream", "START", [dataset("kafka://k:9092", "in")], [dataset("file", lake / "silver/orders")])
    lineage, _ = generate(write_events(tmp_path / "events", started))
    ((run,),) = (job["runs"] for job in lineage["jobs"])
    assert (run["status"], run["operations"], len(lineage["edges"])) == ("unfinished", [], 1)
    assert [each["operations"] for each in lineage["datasets"]] == [[], []]


@pytest.mark.parametrize("sql", [r"select 'a\', 'Zorblat'", "select $x$ Zorblat", "/* ' */ 'Zorblat", "# Zorblat\n"])
def test_sql_whose_literals_end_elsewhere_in_another_dialect(sql):
    assert "Zorblat" not in masked_sql(sql, ())


def test_each_way_in_which_files_hold_events(generate, tmp_path):
    def of(name):
        return event(name, inputs=[dataset("kafka://k:9092", "in")], outputs=[dataset("kafka://k:9092", name)])

    (folder := tmp_path / "events/day=1").mkdir(parents=True)
    (folder / "a-20260301-100000.000000.json").write_text(json.dumps(of("a")))
    (folder / "b.json").write_text(json.dumps([of("b"), of("c")], indent=2), "utf-16")
    (folder / "d.json").write_text(json.dumps(of("d"), indent=2) + json.dumps(of("e"), indent=2), "utf-8-sig")
    (folder / "f.gz").write_bytes(gzip.compress(f"\r\n{json.dumps(of('f'))}\r\n".encode()))
    (folder / "g").write_text(json.dumps({key: value for key, value in of("g").items() if key != "run"}))
    (folder / "h").write_text(f"{json.dumps(of('h') | {'padding': 'x' * 5_000_000})}\n{json.dumps(of('i'))}")
    (folder / ".g.crc").write_bytes(random.Random(0).randbytes(20))
    lineage, warnings = generate(tmp_path / "events")
    assert (sorted(edge["job"] for edge in lineage["edges"]), warnings) == (list("abcdefghi"), [])
    assert [job["name"] for job in lineage["jobs"] if not job["runCount"]] == ["g"]


def test_events_in_a_bucket(generate, bucket, tmp_path):
    (tmp_path / "events").mkdir()
    write_events(tmp_path / "events/a.json", event("a"))
    bucket.upload(tmp_path / "events", "events")
    for path in ("events", "events/a.json"):
        assert [job["name"] for job in generate(f"s3://{bucket.name}/{path}")[0]["jobs"]] == ["a"]


def test_a_malformed_event_is_passed_over_with_its_place_and_cause(generate, tmp_path):
    bad = [event("b") | {"eventTime": "noon"}, event("c", inputs=[{"name": "x"}]), {"eventTime": "2026-03-01"}]
    path = write_events(tmp_path / "events", event("a"), *bad)
    path.write_text(path.read_text() + '{"eventTime": "20')
    lineage, warnings = generate(path)
    assert [job["name"] for job in lineage["jobs"]] == ["a"]
    causes = ["is no time", "missing required field namespace, at inputs[0]", "neither a job nor", "not JSON"]
    for line, (warning, cause) in enumerate(zip(warnings, causes, strict=True), 2):
        assert (f"In {path}, line {line}: " in warning, cause in warning) == (True, True)
    path.write_text("a,b\n")
    with pytest.raises(lakelore.InputError, match="line 1: it is not JSON"):
        generate(path)
    with pytest.raises(lakelore.InputError, match="cannot be read"):
        generate(tmp_path / "missing")


@pytest.mark.parametrize(
    ("logged", "namespace", "name"),
    [
        ("uc://main.sales.orders", "unitycatalog://example.cloud.databricks.com", "main.sales.orders"),
        ("glue://sales.refunds", "arn:aws:glue:eu-west-1:123456789012", "table/sales/refunds"),
        ("s3a://b/k/", "s3://b", "k"),
        ("abfs://c@a.dfs.core.windows.net/k", "abfss://c@a.dfs.core.windows.net", "k"),
        ("hdfs://node:8020/k/t", "hdfs://node:8020", "/k/t"),
        ("dbfs:/mnt/t", "dbfs", "/mnt/t"),
        ("/data/t", "file", "/data/t"),
        ("kafka://broker:9092/clicks", "kafka://broker:9092", "clicks"),
        ("postgresql://host/db/public/t", "postgres://host:5432", "db.public.t"),
        ("jdbc:sqlserver://host:1444/db/dbo/t", "mssql://host:1444", "db.dbo.t"),
        ("hive://host:9083/db/t", "hive://host:9083", "db.t"),
        ("bigquery://project/data/t", "bigquery", "project.data.t"),
        ("azurecosmos://host/dbs/db/colls/t", "azurecosmos://host/dbs/db", "colls/t"),
        ("customers_data", "default", "customers_data"),
    ],
)
def test_names_follow_the_specification_in_both_directions(monkeypatch, logged, namespace, name):
    monkeypatch.setenv("DATABRICKS_HOST", "https://example.cloud.databricks.com/?o=1")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("AWS_ACCOUNT_ID", "123456789012")
    assert identity_of(logged_name(logged)) == (namespace, name)
    assert identity_of(dataset_of(Identity(namespace, name))) == (namespace, name)
