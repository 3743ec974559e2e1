"""The shop's tables, and the loads that wrote them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from random import Random

import polars as pl

from lakelore.demo.rows import DAYS, ShopRows

LAST_SOUND_PAYMENTS = DAYS - 2
"""The version of the payments before the incident."""

_EUROS = {"unit": "EUR"}
_RESENT_DAYS = 3


@dataclass(frozen=True)
class Write:
    at: datetime
    rows: pl.DataFrame
    replaces: bool = False
    """Whether it overwrites the table, or of a partitioned table the partitions that it has rows for."""


@dataclass(frozen=True)
class DemoTable:
    path: str
    description: str
    writes: list[Write]
    field_metadata: dict[str, dict[str, str]] = field(default_factory=dict)
    partition_by: str | None = None

    def rows_as_of(self, moment: datetime) -> pl.DataFrame:
        rows = pl.DataFrame()
        for write in self.writes:
            if write.at > moment:
                break
            if write.replaces and self.partition_by:
                rows = rows.join(write.rows, on=self.partition_by, how="anti")
            rows = write.rows if write.replaces and not self.partition_by else rows.vstack(write.rows)
        return rows


class Shop:
    """Each night's loads run between 01:00 and 02:00 UTC. The last night is the latest one that is over at `now`."""

    def __init__(self, now: datetime) -> None:
        self._start = datetime.combine((now - timedelta(days=DAYS, hours=2)).date(), time(), now.tzinfo)
        self._random = Random(7)
        self.tables = {table.path: table for table in self._tables(ShopRows(self._start))}

    def morning(self, days: int) -> datetime:
        """Returns a time after the night in which the first `days` days had all been loaded."""
        return self._start + timedelta(days=days, hours=6)

    def _tables(self, rows: ShopRows) -> Iterator[DemoTable]:
        customers, products = rows.customers(), rows.products()
        orders, items = rows.orders(products)
        counts = rows.stock_counts(products)
        dated_items = items.join(orders.select("order_id", "ordered_at"), on="order_id")
        yield DemoTable(
            "bronze/web_events",
            "Page views and clicks as the tracker sends them. Three days were lost to a tracker outage.",
            self._nightly(rows.web_events(), "occurred_at", 0),
            {"load_ms": {"comment": "Time until the page was usable", "unit": "ms"}},
            "event_date",
        )
        yield DemoTable(
            "bronze/stock_counts",
            "The warehouse's nightly count of each product.",
            self._nightly(counts, "counted_on", 0),
        )
        yield DemoTable(
            "bronze/payments",
            "The payment provider's nightly export.",
            _with_last_load_in_cents(self._nightly(rows.payments(orders), "paid_on", 0)),
            {"amount": _EUROS},
            "paid_on",
        )
        yield DemoTable(
            "silver/customers",
            "One row for each registered customer.",
            self._weekly(lambda day: customers.filter(pl.col("signed_up_on") < day), 0),
            {"loyalty_code": {"comment": "Printed on the loyalty card", "pii": "true"}},
        )
        weighed_from = self.morning(DAYS - 7).date()
        yield DemoTable(
            "silver/products",
            "The current range.",
            self._weekly(lambda day: products if day >= weighed_from else products.drop("weight_g"), 0),
            {"list_price": _EUROS},
        )
        yield DemoTable(
            "silver/orders",
            "Orders after checkout, cancelled ones included.",
            self._nightly(orders, "ordered_at", 20),
            {"total": {"comment": "Including tax", **_EUROS}, "coupon": {"comment": "Null without a coupon"}},
        )
        yield DemoTable(
            "silver/order_items",
            "One row for each product in an order.",
            [replace(each, rows=each.rows.drop("ordered_at")) for each in self._nightly(dated_items, "ordered_at", 20)],
            {"unit_price": {"comment": "The price on the day of the order", **_EUROS}},
        )
        yield DemoTable(
            "gold/daily_sales",
            "Revenue by day and category.",
            self._nightly(_daily_sales(dated_items, products), "day", 40),
            {"revenue": _EUROS},
        )
        yield DemoTable(
            "gold/customer_value",
            "What each customer has spent so far.",
            self._weekly(lambda day: _customer_value(orders, day), 40),
            {"spend": _EUROS},
        )
        yield DemoTable(
            "gold/stock_value",
            "What the stock of each product is worth, by the latest count.",
            self._weekly(lambda day: _stock_value(counts, products, day), 40),
            {"value": _EUROS},
        )

    def _nightly(self, rows: pl.DataFrame, column: str, minute: int) -> list[Write]:
        """Returns one append for each day's rows, made during the following night."""
        days = rows.with_columns(_day=pl.col(column).cast(pl.Date)).sort("_day", maintain_order=True)
        parts = days.partition_by("_day", as_dict=True, include_key=False)
        return [Write(self._night_before(day + timedelta(days=1), minute), part) for (day,), part in parts.items()]

    def _weekly(self, rows_before: Callable[[date], pl.DataFrame], minute: int) -> list[Write]:
        """Returns one overwrite for each week."""
        days = (self.morning(day).date() for day in range(7, DAYS + 1, 7))
        return [Write(self._night_before(day, minute), rows_before(day), replaces=True) for day in days]

    def _night_before(self, day: date, minute: int) -> datetime:
        delay = timedelta(seconds=self._random.randrange(600, 900))
        return datetime.combine(day, time(1, minute), self._start.tzinfo) + delay


def _with_last_load_in_cents(writes: list[Write]) -> list[Write]:
    """The incident: the provider's new export has its amounts in cents, and sends the days before again."""
    *earlier, last = writes
    cents = (pl.col("amount") * 100).cast(last.rows.schema["amount"])
    resent = pl.concat(write.rows for write in earlier[-_RESENT_DAYS:])
    return [
        *earlier,
        Write(last.at - timedelta(minutes=1), resent.with_columns(cents), replaces=True),
        Write(last.at, last.rows.with_columns(cents)),
    ]


def _daily_sales(items: pl.DataFrame, products: pl.DataFrame) -> pl.DataFrame:
    return (
        items.join(products, on="product_id")
        .group_by(pl.col("ordered_at").dt.date().alias("day"), "category")
        .agg(
            orders=pl.col("order_id").n_unique().cast(pl.Int64),
            revenue=(pl.col("unit_price") * pl.col("quantity")).sum().cast(pl.Decimal(12, 2)),
        )
        .sort("day", "category")
    )


def _customer_value(orders: pl.DataFrame, day: date) -> pl.DataFrame:
    return (
        orders.filter(pl.col("ordered_at").dt.date() < day)
        .group_by("customer_id")
        .agg(
            orders=pl.len().cast(pl.Int64),
            spend=pl.col("total").sum().cast(pl.Decimal(12, 2)),
            last_order_at=pl.col("ordered_at").max(),
        )
        .sort("customer_id")
    )


def _stock_value(counts: pl.DataFrame, products: pl.DataFrame, day: date) -> pl.DataFrame:
    latest = counts.filter(pl.col("counted_on") < day).filter(pl.col("counted_on") == pl.col("counted_on").max())
    value = (pl.col("on_hand") * pl.col("list_price")).cast(pl.Decimal(12, 2))
    return latest.join(products, on="product_id").select("product_id", "on_hand", value=value).sort("product_id")
