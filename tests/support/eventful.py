"""A lake in which one night brought every kind of news, catalogued before it and after."""

import shutil
import time
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

import lakelore

from support.contracts import column, table, write_contract
from support.lakes import data_files, write
from support.sales import sales

DAYS = 12
LONG_LAYER = "a_layer_whose_name_goes_on_" * 4
SETTINGS = """\
contracts: [sales.odcs.yaml]
tables:
  "silver.*": {owner: sales team, tags: [core]}
  "gold.*": {owner: [sales, "Finance, EU"], tags: [a, b, c, d, finance]}
  files.stock: {late_after: 1s}
  gold.totals:
    columns: {handler: {personal: true}, total: {tags: [money]}}
"""


def eventful_site(folder):
    lake, store, config = folder / "lake", folder / "runs", folder / "lakelore.yaml"
    for day in range(DAYS):
        for name in ("short", "holes", "cents", "steady"):
            write(lake / "silver" / name, sales(day))
    people = {"email": [f"user{n}@example.com" for n in range(30)], "extra": [{"phone": "+44 20 7946 0000"}] * 30}
    write(lake / "silver/eu/customers", people)
    write(lake / "gold/totals", {"total": [1, 2], "handler": ["a", "b"]})
    for name in ("ref/v1.2", "raw.v2/orders", "raw/orders", "ref/dropped", "ref/updated", "ref/breaks", "ref/broken"):
        write(lake / name, {"n": [1, 2]})
    write(lake / LONG_LAYER / "t", {"n": [1]}, description="Much has been said of this table. " * 80)
    data_files(lake / "ref/broken")[0].unlink()
    (lake / "files/stock").mkdir(parents=True)
    pq.write_table(pa.table({"n": [1]}), lake / "files/stock/part-0.parquet")
    config.write_text(SETTINGS)
    rules = column("sale", required=True), column("amount", logicalTypeOptions={"maximum": 500})
    write_contract(folder / "sales.odcs.yaml", table(*rules, name="cents"))

    def job(name, source, target, error=None):
        with suppress(OSError), lakelore.tracked_run(name, store=store):
            lakelore.log_dataset_op(source, "read")
            if error:
                raise error
            lakelore.log_dataset_op(target, "write")

    def generate():
        lakelore.generate(lake, folder / "out", config=config, store=store, relations=False)

    job("load", "s3://feeds/sales", lake / "silver/steady")
    job("add_up", lake / "silver/steady", lake / "gold/totals")
    generate()
    time.sleep(1)
    write(lake / "silver/short", sales(DAYS, rows=5))
    write(lake / "silver/holes", sales(DAYS, channel=lambda old: [None] * 276 + list(old[276:])))
    write(lake / "silver/cents", sales(DAYS, amount=lambda old: old * 100))
    write(lake / "silver/steady", sales(DAYS))
    job("load", "s3://feeds/sales", lake / "silver/steady", OSError("Connection refused"))
    for name in ("first", "second"):
        write(lake / "ref" / name, {"n": [1]})
    shutil.rmtree(lake / "ref/dropped")
    DeltaTable(lake / "ref/updated").update({"n": "3"}, predicate="n = 1")
    before = set(data_files(lake / "ref/breaks"))
    (set(data_files(write(lake / "ref/breaks", {"n": [3]}))) - before).pop().unlink()
    generate()
    return folder / "out"
