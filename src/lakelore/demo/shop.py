"""Eight weeks in the life of a shop that sells outdoor gear, as tables and the commits that wrote them."""

from dataclasses import dataclass, field
from datetime import datetime, time, timedelta

import numpy as np
import polars as pl

DAYS = 56
_CUSTOMERS = 2400
_OUTAGE = (DAYS - 19, DAYS - 18, DAYS - 17)
_STALE_DAYS = 12

_CATEGORIES = {"Tents": 240, "Backpacks": 110, "Footwear": 130, "Jackets": 170, "Cooking": 35, "Lighting": 28}
_RANGES = ("Summit", "Trail", "Fjord", "Canyon", "Tundra", "Ridge", "Alpine", "Coast", "Forest", "Desert")
_COUNTRIES = {"DE": 30, "FR": 18, "GB": 16, "NL": 11, "SE": 9, "NO": 7, "ES": 6, "AT": 3}
_BY_HOUR = (2, 1, 1, 1, 1, 2, 4, 7, 9, 10, 11, 12, 14, 13, 11, 11, 12, 14, 17, 20, 21, 16, 9, 4)
_BY_WEEKDAY = (1.0, 0.95, 0.95, 1.0, 0.85, 1.15, 1.4)


@dataclass(frozen=True)
class Write:
    at: datetime
    rows: pl.DataFrame
    replaces: bool = False


@dataclass(frozen=True)
class DemoTable:
    path: str
    description: str
    writes: list[Write]
    field_metadata: dict[str, dict[str, str]] = field(default_factory=dict)
    partition_by: list[str] | None = None


def shop_tables(now: datetime) -> list[DemoTable]:
    shop = _Shop(now)
    customers, products = shop.customers(), shop.products()
    orders, items = shop.orders(products)
    order_time = orders.select("order_id", "ordered_at")
    sales = items.join(order_time, on="order_id").join(products.select("product_id", "category"), on="product_id")
    daily = (
        sales.group_by(pl.col("ordered_at").dt.date().alias("day"), "category")
        .agg(
            orders=pl.col("order_id").n_unique().cast(pl.Int64),
            revenue=(pl.col("unit_price") * pl.col("quantity")).sum(),
        )
        .with_columns(pl.col("revenue").cast(pl.Decimal(12, 2)))
        .sort("day", "category")
    )
    value = (
        orders.group_by("customer_id")
        .agg(orders=pl.len().cast(pl.Int64), spend=pl.col("total").sum(), last_order_at=pl.col("ordered_at").max())
        .sort("customer_id")
    )
    euros = {"unit": "EUR"}
    return [
        DemoTable(
            "bronze/web_events",
            "Page views and clicks as the tracker sends them. Three days were lost to a tracker outage.",
            shop.nightly(shop.web_events(), "occurred_at", 0),
            {"load_ms": {"comment": "Time until the page was usable", "unit": "ms"}},
            ["event_date"],
        ),
        DemoTable(
            "bronze/stock_counts",
            "The warehouse's nightly count of each product.",
            shop.nightly(shop.stock_counts(products), "counted_on", 1),
        ),
        DemoTable(
            "silver/customers",
            "One row for each registered customer.",
            shop.weekly(customers),
            {"loyalty_code": {"comment": "Printed on the loyalty card", "pii": "true"}},
        ),
        DemoTable("silver/products", "The current range.", shop.weekly(products), {"list_price": euros}),
        DemoTable(
            "silver/orders",
            "Orders after checkout, cancelled ones included.",
            shop.nightly(orders, "ordered_at", 2),
            {"total": {"comment": "Including tax", **euros}, "coupon": {"comment": "Null without a coupon"}},
        ),
        DemoTable(
            "silver/order_items",
            "One row for each product in an order.",
            [
                Write(write.at, write.rows.drop("ordered_at"))
                for write in shop.nightly(items.join(order_time, on="order_id"), "ordered_at", 2)
            ],
            {"unit_price": {"comment": "The price on the day of the order", **euros}},
        ),
        DemoTable(
            "gold/daily_sales", "Revenue by day and category.", shop.nightly(daily, "day", 3), {"revenue": euros}
        ),
        DemoTable(
            "gold/customer_value",
            "What each customer has spent so far.",
            shop.weekly(value.with_columns(pl.col("spend").cast(pl.Decimal(12, 2)))),
            {"spend": euros},
        ),
    ]


class _Shop:
    def __init__(self, now: datetime) -> None:
        self._random = np.random.default_rng(7)
        # The night's loads take four hours, and all of them lie in the past.
        self._start = datetime.combine((now - timedelta(days=DAYS, hours=4)).date(), time(), now.tzinfo)

    def nightly(self, rows: pl.DataFrame, column: str, hour: int) -> list[Write]:
        """Returns one append for each day's rows, made during the following night."""
        days = rows.sort(column).with_columns(_day=pl.col(column).cast(pl.Date))
        return [
            Write(
                datetime.combine(day, time(hour), self._start.tzinfo) + timedelta(days=1, seconds=self._delay()), part
            )
            for (day,), part in days.partition_by("_day", as_dict=True, include_key=False).items()
        ]

    def weekly(self, rows: pl.DataFrame) -> list[Write]:
        """Returns one overwrite for each week, each with more of the rows."""
        return [
            Write(
                self._start + timedelta(days=day - 1, seconds=self._delay()), rows.head(len(rows) * day // DAYS), True
            )
            for day in range(7, DAYS + 1, 7)
        ]

    def customers(self) -> pl.DataFrame:
        ids = pl.Series(np.arange(1, _CUSTOMERS + 1))
        number = ids.cast(pl.String).str.zfill(4)
        age = np.sort(self._random.beta(1, 1.6, _CUSTOMERS))[::-1] * 700
        return pl.DataFrame(
            {
                "customer_id": ids,
                "full_name": "Customer " + number,
                "email": "customer" + number + "@example.com",
                "loyalty_code": "L-"
                + pl.Series(self._random.permutation(90_000)[:_CUSTOMERS] + 10_000).cast(pl.String),
                "country": self._pick(_COUNTRIES, _CUSTOMERS),
                "segment": self._pick({"casual": 62, "enthusiast": 30, "professional": 8}, _CUSTOMERS),
                "newsletter": self._random.random(_CUSTOMERS) < 0.4,
                "signed_up_on": [(self._start - timedelta(days=days)).date() for days in age.tolist()],
            }
        )

    def products(self) -> pl.DataFrame:
        kinds = [(name, category) for name in _RANGES for category in _CATEGORIES]
        prices = np.array([_CATEGORIES[category] for _, category in kinds]) * self._random.lognormal(0, 0.3, len(kinds))
        return pl.DataFrame(
            {
                "product_id": np.arange(101, 101 + len(kinds)),
                "product_name": [f"{name} {category}" for name, category in kinds],
                "category": [category for _, category in kinds],
                "list_price": pl.Series(prices.round() - 0.05).cast(pl.Decimal(8, 2)),
            }
        )

    def orders(self, products: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        timestamps = self._timestamps(140)
        count = len(timestamps)
        lines = self._random.geometric(0.55, count).clip(1, 6)
        chosen = products[self._random.zipf(1.25, lines.sum()) * 7 % len(products)]
        items = pl.DataFrame(
            {
                "order_id": np.repeat(np.arange(count) + 50_001, lines),
                "line_number": np.concatenate([np.arange(1, size + 1, dtype=np.int32) for size in lines]),
                "product_id": chosen["product_id"],
                "quantity": self._random.geometric(0.7, lines.sum()).astype(np.int32),
                "unit_price": chosen["list_price"],
            }
        )
        total = (pl.col("unit_price") * pl.col("quantity")).sum().cast(pl.Decimal(10, 2))
        orders = items.group_by("order_id", maintain_order=True).agg(total=total)
        return orders.select(
            "order_id",
            customer_id=pl.Series((self._random.beta(1, 1.4, count) * _CUSTOMERS).astype(np.int64) + 1),
            ordered_at=timestamps,
            status=self._pick({"delivered": 81, "shipped": 9, "returned": 6, "cancelled": 4}, count),
            payment_method=self._pick({"card": 58, "wallet": 27, "invoice": 15}, count),
            coupon=self._pick({"": 84, "WELCOME10": 10, "TRAIL20": 6}, count).replace("", None),
            total="total",
        ), items

    def web_events(self) -> pl.DataFrame:
        timestamps = self._timestamps(900, skip=_OUTAGE)
        count = len(timestamps)
        visitor = pl.Series(self._random.integers(1, _CUSTOMERS + 1, count))
        return pl.DataFrame(
            {
                "event_id": [self._random.bytes(12).hex() for _ in range(count)],
                "occurred_at": timestamps,
                "customer_id": visitor.set(pl.Series(self._random.random(count) < 0.55), None),
                "action": self._pick({"view": 70, "search": 16, "add_to_cart": 10, "checkout": 4}, count),
                "platform": self._pick({"android": 38, "ios": 33, "desktop": 29}, count),
                "client_ip": "203.0.113." + pl.Series(self._random.integers(1, 255, count)).cast(pl.String),
                "load_ms": self._random.lognormal(6, 0.6, count).round(1),
                "event_date": timestamps.dt.date(),
            }
        ).select(
            "event_id",
            "occurred_at",
            "customer_id",
            "action",
            pl.struct("platform", "client_ip").alias("device"),
            "load_ms",
            "event_date",
        )

    def stock_counts(self, products: pl.DataFrame) -> pl.DataFrame:
        days = pl.DataFrame(
            {"counted_on": [(self._start + timedelta(day)).date() for day in range(DAYS - _STALE_DAYS)]}
        )
        counts = days.join(products.select("product_id"), how="cross")
        return counts.with_columns(on_hand=self._random.negative_binomial(4, 0.08, len(counts)))

    def _timestamps(self, per_day: int, skip: tuple[int, ...] = ()) -> pl.Series:
        """Returns random timestamps, which are denser in the evening, at the weekend, and as the shop grows."""
        days = np.setdiff1d(np.arange(DAYS), skip)
        weights = np.array(_BY_WEEKDAY)[(days + self._start.weekday()) % 7] * (0.8 + 0.4 * days / DAYS)
        day = np.repeat(days, self._random.poisson(per_day * weights))
        hour = self._random.choice(24, len(day), p=np.array(_BY_HOUR) / sum(_BY_HOUR))
        seconds = np.sort(day * 86_400 + hour * 3600 + self._random.integers(0, 3600, len(day)))
        return pl.Series((seconds + int(self._start.timestamp())) * 10**6).cast(pl.Datetime("us", "UTC"))

    def _pick(self, weights: dict[str, int], count: int) -> pl.Series:
        shares = np.array(list(weights.values())) / sum(weights.values())
        return pl.Series(self._random.choice(list(weights), count, p=shares))

    def _delay(self) -> int:
        return int(self._random.integers(300, 1500))
