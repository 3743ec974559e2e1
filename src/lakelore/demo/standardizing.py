"""The demo's standardization: a supplier's untidy price list, cleaned and matched with the shop's products."""

from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

import polars as pl
from deltalake import DeltaTable, write_deltalake

CONFIG = """\
# lakelore standardize run supplier_prices.yaml --source bronze/supplier_prices --target silver/supplier_prices
data_product_name: supplier_prices
raw_data_product_name: raw_supplier_prices
dependency_data_products:
  - {data_product_name: products, location: silver/products, column_names: [product_id, category]}
schema:
  source_columns:
    - {standardized_name: product_id, data_type: bigint, sql_transformation: "substr(Article, 3)"}
    - {standardized_name: valid_from, data_type: date, sql_transformation: "to_date(ValidFrom, 'dd.MM.yyyy')"}
    - standardized_name: cost
      data_type: decimal(8,2)
      sql_transformation: replace(replace(Cost, ' EUR'), ',', '.')
    - {standardized_name: in_stock, data_type: boolean, raw_name: Stocked}
  new_columns:
    - {name: category, data_type: string, lookup: {dependency: products, join_columns: [product_id], value: category}}
checks:
  - not_null: [product_id, category]
  - unique: product_id
  - condition: cost > 0
metadata:
  column_descriptions:
    cost: What the shop pays for one, in euros
"""


def add_standardized_table(lake: Path, store: Path, now: datetime) -> None:
    """Does nothing where the `standardize` extra is not installed."""
    if not find_spec("pysail"):
        return
    from lakelore.standardize.api import run_standardization

    products = pl.DataFrame(DeltaTable(lake / "silver/products").scan())
    cents = (pl.col("list_price").cast(pl.Float64) * 60).cast(pl.Int64)
    raw = products.select(
        Article=pl.format("A-{}", pl.col("product_id").cast(pl.String).str.zfill(5)),
        ValidFrom=(pl.lit(now.date()) - pl.duration(days=pl.col("product_id") % 90)).dt.strftime("%d.%m.%Y"),
        Cost=pl.format("{},{} EUR", cents // 100, (cents % 100).cast(pl.String).str.zfill(2)),
        Stocked=pl.when(pl.col("product_id") % 7 == 0).then(pl.lit("N")).otherwise(pl.lit("y")),
    )
    source, config = lake / "bronze/supplier_prices", lake / "supplier_prices.yaml"
    write_deltalake(source, raw.to_arrow(), description="The supplier's price list, as it arrives.")
    config.write_text(CONFIG, encoding="utf-8")
    target = lake / "silver/supplier_prices"
    run_standardization(config, raw_dp_path=source, std_dp_path=target, verbose=False, store=store)
