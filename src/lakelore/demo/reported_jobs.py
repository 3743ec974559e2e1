"""The shop's jobs that are not tracked by lakelore, but report OpenLineage events with the lineage of their columns."""

import json
import uuid
from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from lakelore.demo.shop import DemoTable
from lakelore.model.record import Json, iso_time

_RUNS = 3
_EXPORT, _LEDGER = "s3://example-payments/exports", "bigquery://eu/example-shop/finance/takings"


class _Job(NamedTuple):
    name: str
    target: str
    columns: dict[str, list[tuple[str, str]]]
    """For each column of the target, the datasets and columns that it is made from."""
    after: str
    """The table whose loads date the runs."""
    minutes_later: int = 0


_JOBS = (
    _Job(
        "ingest_payments",
        "bronze/payments",
        {name: [(_EXPORT, name)] for name in ("payment_id", "order_id", "amount", "currency", "paid_on")},
        "bronze/payments",
    ),
    _Job(
        "book_takings",
        _LEDGER,
        {"day": [("bronze/payments", "paid_on")], "takings": [("bronze/payments", "amount")]},
        "bronze/payments",
        20,
    ),
    _Job(
        "value_stock",
        "gold/stock_value",
        {
            "product_id": [("bronze/stock_counts", "product_id")],
            "on_hand": [("bronze/stock_counts", "on_hand")],
            "value": [("bronze/stock_counts", "on_hand"), ("silver/products", "list_price")],
        },
        "gold/stock_value",
    ),
)


def open_lineage_events(tables: Mapping[str, DemoTable], lake: Path) -> bytes:
    """Returns the events as OpenLineage's file transport writes them."""
    events = (event for job in _JOBS for event in _events_of(job, tables[job.after], lake))
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def _events_of(job: _Job, after: DemoTable, lake: Path) -> Iterator[Json]:
    def named(dataset: str) -> Json:
        if "://" not in dataset:
            return {"namespace": "file", "name": (lake / dataset).as_posix()}
        *namespace, name = dataset.split("/", 3)
        return {"namespace": "/".join(namespace), "name": name}

    def field(column: str, dataset: str, source: str) -> Json:
        how = {"type": "DIRECT", "subtype": "IDENTITY" if source == column else "TRANSFORMATION"}
        return named(dataset) | {"field": source, "transformations": [how]}

    fields = {name: {"inputFields": [field(name, *each) for each in sources]} for name, sources in job.columns.items()}
    inputs = sorted({dataset for sources in job.columns.values() for dataset, _ in sources})
    for write in after.writes[-_RUNS:]:
        end = write.at + timedelta(minutes=job.minutes_later)
        run = {
            "run": {"runId": str(uuid.uuid4())},
            "job": {"namespace": "shop", "name": job.name},
            "inputs": list(map(named, inputs)),
            "outputs": [named(job.target) | {"facets": {"columnLineage": {"fields": fields}}}],
        }
        yield run | {"eventType": "START", "eventTime": iso_time(end - timedelta(minutes=3))}
        yield run | {"eventType": "COMPLETE", "eventTime": iso_time(end)}
