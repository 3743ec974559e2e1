"""Matching dbt's nodes to tables, reruns, and manifests that are malformed."""

import json

import pytest

import lakelore
from lakelore.lineage import sql_tracing

from support.knowledge import Warnings, affected, node, write_manifest
from support.lakes import write
from support.output import all_text, contents, profiles, read_docs, read_json

ORDERS = "source.p.shop.orders"
SELECT = 'select id, desk from "db"."silver"."orders"'


@pytest.fixture
def generate(lake, out, tmp_path):
    for name in ("silver/orders", "gold/orders", "gold/totals"):
        write(lake / name, {"id": range(40), "desk": ["zorblat", "quuxly"] * 20})

    def run(*nodes, settings="", **options):
        (tmp_path / "lakelore.yaml").write_text(settings)
        manifest, progress = write_manifest(tmp_path / "project/target/manifest.json", *nodes), Warnings()
        config = tmp_path / "lakelore.yaml"
        return lakelore.generate(
            lake, out, config=config, dbt=manifest, progress=progress, **options
        ), progress.messages

    return run


@pytest.mark.parametrize(
    ("relation", "more", "table"),
    [
        ("silver.orders", {"config": {"location": "../lake/gold/totals/part.parquet"}}, "gold.totals"),
        ("x.totals", {"config": {"location_root": "../lake/gold/"}}, "gold.totals"),
        ("x.y", {"external": {"location": "s3://on-another-day/silver/orders/"}}, "silver.orders"),
        ("x.y", {"relation_name": "delta_scan('../lake/gold/orders')"}, "gold.orders"),
        ("SILVER.ORDERS", {}, "silver.orders"),
        ("dev_gold.orders", {"config": {"schema": "gold"}}, "gold.orders"),
        ("main.totals", {}, "gold.totals"),
        ("main.orders", {}, None),
        ("silver.totals", {}, None),
        ("main.totals", {"config": {"location": "s3://elsewhere/totals"}}, None),
        ("gold.totals", {"config": {"materialized": "ephemeral"}}, None),
    ],
)
def test_a_node_is_matched_by_location_and_then_by_name(generate, out, relation, more, table):
    generate(node("model.p.m", relation, description="Mine", **more), metadata_only=True)
    assert [name for name, doc in read_docs(out).items() if doc["description"]] == ([table] if table else [])


def test_a_mark_holds_for_each_table_that_a_node_could_be(generate, out):
    _, warnings = generate(node("source.p.s.orders", "main.orders", columns={"DESK": {"meta": {"pii": "yes"}}}))
    assert [name for name, doc in read_docs(out).items() if not profiles(doc)["desk"]["personal"]] == ["gold.totals"]
    assert "No table was matched to 1 of dbt's 1 relation: orders" in warnings[0]
    assert "could be gold.orders or silver.orders" in read_json(out / "annotations.json")["unmatched"][0]["reason"]


@pytest.mark.parametrize(
    ("more", "settings", "personal"),
    [
        ({"columns": {"desk": {"tags": ["pii"]}}}, "", ["desk"]),
        ({"columns": {"desk": {"meta": {"pii": False}}}}, "", []),
        ({"columns": {"desk": {"meta": {"pii": False}}}}, "columns: {desk: {personal: true}}", ["desk"]),
        ({"columns": {"desk": {"tags": ["pii"]}}}, "columns: {desk: {personal: false}}", []),
        ({"columns": {"desk": {"tags": ["pii"]}}}, "values: all", ["desk"]),
        ({"meta": {"pii_columns": ["desk"]}}, "", ["desk"]),
        ({"meta": {"contains_pii": True}}, "", ["id", "desk"]),
        ({"meta": {"contains_pii": True}, "columns": {"desk": {"tags": ["pii"]}}}, "", ["desk"]),
    ],
)
def test_only_the_settings_undo_a_personal_mark(generate, out, more, settings, personal):
    generate(node(ORDERS, "silver.orders", **more), settings=f"tables: {{silver.orders: {{{settings}}}}}")
    found = profiles(read_docs(out)["silver.orders"])
    assert [name for name, each in found.items() if each["personal"]] == personal
    assert ("zorblat" in json.dumps(found)) == (not personal)


def test_a_mark_outlasts_runs_without_the_manifest_until_dbt_drops_it(generate, lake, out):
    def is_personal():
        return profiles(read_docs(out)["silver.orders"])["desk"]["personal"]

    generate(node(ORDERS, "silver.orders", columns={"desk": {"tags": ["pii"]}}))
    for full in (False, True, False):
        result = lakelore.generate(lake, out, config=False, full=full)
        assert (is_personal(), bool(result.scanned)) == (True, full)
    generate(node(ORDERS, "silver.orders"))
    assert not is_personal()


def test_the_settings_win_and_a_column_that_is_gone_is_reported(generate, out):
    columns = {"id": {"description": "dbt's"}, "desk": {"description": "dbt's"}, "dsek": {}}
    _, warnings = generate(
        node(ORDERS, "silver.orders", description="dbt's", meta={"owner": "dbt's"}, columns=columns),
        settings="tables: {silver.orders: {owner: ours, columns: {id: {description: ours}}}}",
    )
    doc = read_docs(out)["silver.orders"]
    assert [doc["description"], doc["owner"], *(c["description"] for c in doc["columns"])] == [
        "dbt's",
        "ours",
        "ours",
        "dbt's",
    ]
    assert warnings == [
        "dbt's source orders names the column dsek, which silver.orders does not have. Did you mean desk?"
    ]


@pytest.mark.parametrize(
    "constraint",
    [
        {"to": "source('shop', 'orders')", "to_columns": ["ID"]},
        {"to": '"db"."silver"."orders"', "to_columns": ["id"]},
        {"expression": "silver.orders (id)"},
    ],
)
def test_constraints_declare_keys_without_a_scan(generate, lake, out, constraint):
    generate()
    columns = {"id": {"constraints": [{"type": "foreign_key", **constraint}]}}
    result, _ = generate(
        node(ORDERS, "silver.orders", source_name="shop"),
        node(
            "model.p.t",
            "gold.totals",
            columns=columns,
            constraints=[{"type": "primary_key", "columns": ["ID", "desk"]}],
        ),
    )
    relations = read_json(out / "relations.json")
    assert (result.scanned, relations["primaryKeys"]["gold.totals"]) == ([], ["id", "desk"])
    declared = [(k["table"], k["parentTable"], k["parentColumns"]) for k in relations["foreignKeys"] if k["declared"]]
    assert declared == [("gold.totals", "silver.orders", ["id"])]

    (lake.parent / "lakelore.yaml").write_text("dbt: project")
    alone = lakelore.Lake(lake, config=lake.parent / "lakelore.yaml").find_relations().to_dict()
    assert (alone["primaryKeys"], alone["foreignKeys"]) == (relations["primaryKeys"], relations["foreignKeys"])


def test_a_key_to_a_column_that_is_gone_stops_nothing(generate):
    columns = {"id": {"constraints": [{"type": "foreign_key", "expression": "silver.orders (gone)"}]}}
    assert generate(node(ORDERS, "silver.orders"), node("model.p.t", "gold.totals", columns=columns))[0].failures == []


def test_a_rerun_traces_only_what_changed_and_keeps_every_page(generate, lake, out, monkeypatch):
    view = node("model.p.v", "main.v", 'select * from "db"."silver"."orders"', [ORDERS])
    nodes = [
        node(ORDERS, "silver.orders"),
        view,
        node("model.p.w", "main.w", 'select * from "db"."main"."v"', ["model.p.v"]),
    ]
    generate(*nodes)
    pages, traced, trace = contents(out / "datasets"), [], sql_tracing.trace
    monkeypatch.setattr(sql_tracing, "trace", lambda sql, *rest: traced.append(sql) or trace(sql, *rest))
    generate(*nodes)
    assert (traced, contents(out / "datasets"), len(pages)) == ([], pages, 4)
    write(lake / "silver/orders", {"id": [40], "desk": ["a"], "New": [1]}, schema_mode="merge")
    generate(*nodes)
    assert affected(lakelore.open_catalog(out).impact("silver.orders.new"), "column") == {
        "db.main.v.new",
        "db.main.w.new",
    }
    lakelore.generate(lake, out, config=False)
    assert "db.main" not in all_text(out)


def test_a_model_without_compiled_sql_may_depend_on_any_column(generate, out):
    _, warnings = generate(node(ORDERS, "silver.orders"), node("model.p.t", "gold.totals", None, [ORDERS]))
    assert "Run dbt compile" in warnings[0]
    assert "has no compiled SQL" in (out / "tables/gold/totals.html").read_text()
    assert affected(lakelore.open_catalog(out).impact("silver.orders.desk")) == {"gold.totals?"}


def test_a_table_that_is_left_out_shows_no_description_and_no_column(generate, out):
    orders = node(ORDERS, "silver.orders", description="Hush", columns={"id": {"description": "Hush"}})
    generate(orders, node("model.p.t", "gold.totals", SELECT, [ORDERS]), exclude="silver.*")
    assert "Hush" not in all_text(out)
    assert [each["columnLineage"] for each in read_json(out / "lineage.json")["datasets"]] == [[], []]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it(generate, lake, out, tmp_path, encoding):
    path = write_manifest(tmp_path / "m.json", node(ORDERS, "silver.orders", description="é", meta={"x": float("nan")}))
    path.write_text(path.read_text(), encoding)
    assert lakelore.generate(lake, out, dbt=path, metadata_only=True).tables[-1].description == "é"


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (None, "manifest cannot be read: .*m.json"),
        ("", "The file is empty"),
        ('{"nodes": {\n"a": ', "Line 2, column 6 is not JSON"),
        ("[]", "at the top: Expected object, got array"),
        ('{"metadata": {"dbt_schema_version": "https://x/dbt/catalog/v1.json"}, "nodes": {}}', "dbt's catalog file"),
        ("{}", "it has no nodes"),
        ('{"nodes": {"model.p.a": {}}}', "at nodes, model.p.a: name is missing"),
        (
            '{"nodes": {"model.p.a": {"name": "a", "depends_on": {"nodes": 1}}}}',
            "at nodes, model.p.a, depends_on, nodes: Expected array",
        ),
        (
            json.dumps(
                {"nodes": {f"model.{a}": node(f"model.{a}", "s.t", None, [f"model.{b}"]) for a, b in ("ab", "ba")}}
            ),
            "depend on each other: model.a, model.b",
        ),
    ],
)
def test_a_malformed_manifest_stops_the_run_with_the_place_and_the_cause(lake, out, tmp_path, written, message):
    write(lake / "t", {"n": [1]})
    if written is not None:
        (tmp_path / "m.json").write_text(written)
    with pytest.raises(lakelore.InputError, match=message):
        lakelore.generate(lake, out, dbt=tmp_path / "m.json")
    assert not out.exists()
