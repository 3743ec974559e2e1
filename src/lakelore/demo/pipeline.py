"""The jobs that fill the demo's lake, tracked as a real pipeline would be, and dated like their commits."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable

from lakelore.demo.shop import DemoTable
from lakelore.model.events import Event
from lakelore.run_store.store import Store
from lakelore.storage.locator import Locator
from lakelore.tracking.operations import dataset_op_logger, log_dataset_op
from lakelore.tracking.runs import tracked_run

_RUNS = 3
_SHOP = "postgresql://shop-db.example.com/shop"
_EVENTS = "s3://example-tracker/events/date={day}/events.json.gz"
_COUNTS = "sftp://warehouse.example.com/counts/day={day}/stock.csv"
# The last read of each of these is logged with statistics.
_PROFILED = {_EVENTS, _COUNTS, f"{_SHOP}/orders", f"{_SHOP}/products"}
# For each job, the datasets that it reads and the tables that it writes.
_JOBS = {
    "ingest_web_events": ([_EVENTS], ["bronze/web_events"]),
    "count_stock": ([_COUNTS], ["bronze/stock_counts"]),
    "load_master_data": ([f"{_SHOP}/customers", f"{_SHOP}/products"], ["silver/customers", "silver/products"]),
    "load_orders": ([f"{_SHOP}/orders", f"{_SHOP}/order_items"], ["silver/orders", "silver/order_items"]),
    "summarize_sales": (["silver/orders", "silver/order_items", "silver/products"], ["gold/daily_sales"]),
    "value_customers": (["silver/orders"], ["gold/customer_value"]),
}


def track_jobs(tables: Mapping[str, DemoTable], lake: Path, store: Path) -> dict[str | None, datetime]:
    """Tracks the jobs, and returns the end time that each run should be backdated to."""
    ends = {}
    for job, (sources, targets) in _JOBS.items():
        for back in range(-_RUNS, 0):
            written = {target: tables[target].writes[back] for target in targets}
            at = max(write.at for write in written.values())
            with tracked_run(job, store=store, values="safe") as run:
                for source, write in zip(sources, cycle(written.values())):
                    rows = tables[source].rows_as_of(at) if source in tables else write.rows
                    path = lake / source if source in tables else source.format(day=at.date() - timedelta(days=1))
                    profiled = back == -1 and source in _PROFILED
                    log_dataset_op(
                        path, "read", rows, with_stats=profiled, with_histograms=profiled, with_partition="=" in source
                    )
                for target, write in written.items():
                    log_dataset_op(lake / target, "write", write.rows, with_stats=False)
            ends[run.id] = at
    for night in range(1, 4):  # These failed runs explain why the stock counts are stale.
        at = tables["bronze/stock_counts"].writes[-1].at + timedelta(days=night)
        path = _COUNTS.format(day=at.date() - timedelta(days=1))
        run = tracked_run("count_stock", store=store, values="safe")
        with suppress(PermissionError), run, dataset_op_logger(path, "read", with_partition=True):
            raise PermissionError("The server refused the login: the account has expired")
        ends[run.id] = at
    with tracked_run("export_sales", store=store, values="safe") as run:
        at = tables["gold/daily_sales"].writes[-1].at
        sales = tables["gold/daily_sales"].rows_as_of(at)
        log_dataset_op(lake / "gold/daily_sales", "read", sales, with_stats=False)
        log_dataset_op("bigquery://eu/example-shop/reports/daily_sales", "write", sales, with_histograms=True)
    return ends | {run.id: at + timedelta(minutes=5)}


def copy_backdated(store: Path, copy: Path, ends: Mapping[str | None, datetime], draft: Path, lake: Path) -> None:
    """Copies the events, as if each run had taken minutes, ended at its time in `ends`, and used `lake` for `draft`."""
    old, new = (os.path.realpath(folder).replace(os.sep, "/") for folder in (draft, lake))
    rows = pa.table(DeltaTable(store).scan()).to_pylist()
    last = {row["run_id"]: row["ended_at"] for row in rows if row["event"] == "run_ended"}
    for row in rows:
        for name in ("dataset", "path"):
            row[name] = row[name] and row[name].replace(old, new)
        for name in ("contents", "inputs"):
            row[name] = row[name] and row[name].replace(_in_json(old), _in_json(new))
        for name in ("started_at", "ended_at"):
            if row[name] and row["run_id"] in ends:
                early = (last[row["run_id"]] - row[name]).total_seconds()
                row[name] = ends[row["run_id"]] - timedelta(seconds=240 * early / (early + 0.1))
    Store(Locator().locate(copy)).append([Event(**row) for row in rows])


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
