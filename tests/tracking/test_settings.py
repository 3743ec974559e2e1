"""What `lakelore.yaml` withholds reaches no store, and so no event."""

import os
from pathlib import Path

import pytest

from lakelore import ColumnStatsArgs, TrackingWarning, ValueMeta, dataset_op_logger, log_dataset_op, tracked_run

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
        ("columns: {desk: {values: none}}", "s3://lake/silver/orders", {}, []),
        ("values: none", "lake/silver/orders", {}, []),
    ],
)
def test_the_file_holds_for_logged_data(said, dataset, options, stored):
    assert stored_words(f"tables: {{silver.orders: {{{said}}}}}", dataset, **options) == stored


def test_with_a_file_that_cannot_be_read_no_value_is_logged(runs):
    with pytest.warns(TrackingWarning, match="logs no values"):
        assert stored_words("tables: [", "orders") == []
    assert [each.row_count for each in runs()[0].operations] == [20, 20]
