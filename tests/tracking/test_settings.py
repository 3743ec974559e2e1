"""What `lakelore.yaml` withholds reaches no store, and so no event."""

import os
from pathlib import Path

import pytest

from lakelore import ColumnStatsArgs, TrackingWarning, ValueMeta, dataset_op_logger, log_dataset_op, tracked_run

from support.knowledge import node, write_manifest

ROWS = [{"desk": "zebra", "kind": "plain"}] * 20


def stored_words(settings, dataset, **options):
    Path("lakelore.yaml").write_text(settings)
    with tracked_run("job"):
        log_dataset_op(dataset, "write", ROWS, with_histograms=True, with_preview=True, **options)
        with dataset_op_logger(dataset, "read", **options) as logger:
            stated = ColumnStatsArgs("desk", "string", most_freq_value="zebra", most_freq_value_count=20)
            logger.set_metadata(ValueMeta.basic([stated], 20))
    stored = b"".join(file.read_bytes() for file in Path(os.environ["LAKELORE_STORE"]).glob("*.parquet"))
    return [word for word in ("zebra", "plain") if word.encode() in stored]


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("said", "dataset", "options", "stored"),
    [
        ("columns: {desk: {personal: true}}", "lake/silver/orders/day=1/part-0.parquet", {}, ["plain"]),
        ("columns: {desk: {personal: true}}", "main.silver.orders", {}, ["plain"]),
        ("columns: {desk: {personal: true}}", "lake/gold/orders", {}, ["zebra", "plain"]),
        ("columns: {desk: {personal: true}}", "lake/silver/orders", {"values": "all"}, ["zebra", "plain"]),
        ("columns: {desk: {tags: [pii]}}", "lake/silver/orders", {}, ["plain"]),
        ("columns: {desk: {tags: [core]}}", "lake/silver/orders", {}, ["zebra", "plain"]),
        ("columns: {desk: {values: none}}", "s3://lake/silver/orders", {}, []),
        ("values: none", "lake/silver/orders", {}, []),
    ],
)
def test_the_file_holds_for_logged_data(said, dataset, options, stored):
    assert stored_words(f"tables: {{silver.orders: {{{said}}}}}", dataset, **options) == stored


CONTRACT = """
{apiVersion: v3.1.0, kind: DataContract, id: sales, version: 1.0.0, status: active,
 servers: [{server: lake, type: local, format: delta, path: lake/raw_sales}],
 schema: [{name: sales, physicalName: shop.Orders, properties: [{name: DESK, classification: restricted}]}]}
"""


@pytest.mark.parametrize("dataset", ["lake/raw_sales/day=1/part-0.parquet", "main.silver.orders", "s3://b/sales.csv"])
def test_a_contract_holds_under_each_of_its_names(dataset):
    Path("sales.odcs.yaml").write_text(CONTRACT)
    assert stored_words("contracts: sales.odcs.yaml", dataset) == ["plain"]


@pytest.mark.parametrize(
    ("dataset", "stored"),
    [("lake/orders", ["plain"]), ("landing/feed.csv", ["plain"]), ("lake/staff", []), ("shops", ["zebra", "plain"])],
)
def test_what_dbt_marks_holds_for_the_source_of_the_marked_model_too(dataset, stored):
    source = node("source.p.raw.orders", "raw.orders", meta={"external_location": "landing/feed.csv"})
    marked = node("model.p.stg", "main.stg", "select 1", [source["unique_id"]], columns={"desk": {"tags": ["pii"]}})
    others = node("model.p.staff", "main.staff", meta={"contains_pii": True}), node("model.p.shops", "main.shops")
    write_manifest(Path("manifest.json"), source, marked, *others)
    assert stored_words("dbt: manifest.json", dataset) == stored


@pytest.mark.parametrize("settings", ["tables: [", "contracts: absent.odcs.yaml"])
def test_with_a_file_that_cannot_be_read_no_value_is_logged(runs, settings):
    with pytest.warns(TrackingWarning, match="logs no values"):
        assert stored_words(settings, "orders") == []
    assert [each.row_count for each in runs()[0].operations] == [20, 20]
