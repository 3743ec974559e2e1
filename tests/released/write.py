"""Writes the archive of what a release stores, which `test_released.py` has every later version open.

Run it once for each release, from that release's checkout: `python tests/released/write.py /srv/shop`.
The folder must be new, and its path ends up in the archive.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

import lakelore

DAYS = 5


def orders_of(day):
    """The last load is small and has a new column, other amounts and many nulls."""
    is_last = day == DAYS - 1
    ids = range(day * 200, day * 200 + (20 if is_last else 200))
    orders = {
        "order_id": list(ids),
        "customer_id": [n % 50 + 1 for n in ids],
        "amount": pa.array([Decimal(n % 90 + 900 * (day >= 2)) / 4 for n in ids], pa.decimal128(9, 2)),
        "status": [None if is_last else "open" if n % 4 < day else "paid" for n in ids],
        "placed_on": [date(2026, 3, 1) + timedelta(day)] * len(ids),
        "parcel": [{"weight": n % 7 / 2, "labels": ["fragile"] * (n % 2)} for n in ids],
    }
    table = pa.table(orders)
    table = table.set_column(3, "status", table["status"].cast(pa.string()))
    return table.append_column("channel", pa.array(["web"] * len(ids))) if is_last else table


def load(day):
    with lakelore.tracked_run("load_orders", store="runs"):
        rows = orders_of(day)
        source = f"s3://landing/orders/day={day}/orders.csv"
        lakelore.log_dataset_op(source, "read", rows, with_histograms=True, with_preview=True, with_partition=True)
        write_deltalake("lake/sales/orders", rows, mode="append", schema_mode="merge", partition_by=["placed_on"])
        lakelore.log_dataset_op("lake/sales/orders", "write", rows)


def write_everything():
    emails = [f"customer{n}@example.com" for n in range(1, 51)]
    write_deltalake("lake/sales/customers", pa.table({"customer_id": range(1, 51), "email": emails}))
    for name in ("regions", "retired"):
        os.makedirs(f"lake/reference/{name}")
        pq.write_table(pa.table({"code": ["north", "south"] * 15}), f"lake/reference/{name}/part-0.parquet")
    with lakelore.tracked_run("heartbeat", store="runs"):  # Enough commits for a compaction and a checkpoint.
        for rows in range(100):
            lakelore.log_dataset_op("postgresql://db.example.com/shop/pings", "read", row_count=rows)
    for day in range(DAYS):
        load(day)
        if day == DAYS - 1:
            shutil.rmtree("lake/reference/retired")
            with suppress(OSError), lakelore.tracked_run("export_orders", store="runs"):
                raise OSError("the receiver is down")
        lakelore.generate("lake", "catalog", store="runs", sample_data_count=2)
    lakelore.export_dbt("catalog", "dbt")
    with open("dbt/sales/stg_sales__customers.sql", "a") as model:
        model.write("where customer_id > 0\n")
    for name, command in (("check", "check catalog --store runs"), ("runs", "runs --store runs")):
        printed = subprocess.run([sys.executable, "-m", "lakelore", *command.split(), "--json"], capture_output=True)
        Path(f"{name}.json").write_bytes(printed.stdout)


if __name__ == "__main__":
    checkout, folder = Path.cwd(), Path(sys.argv[1])
    folder.mkdir(parents=True)
    os.chdir(folder)
    write_everything()
    (folder / "manual").mkdir()
    for page in (checkout / "README.md", *checkout.glob("docs/*.md")):
        shutil.copy(page, folder / "manual")
    with tarfile.open(checkout / f"tests/released/{lakelore.__version__}.tar.xz", "w:xz") as archive:
        archive.add(folder, ".")
