"""The rows of four weeks in the life of a shop that sells outdoor gear."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

DAYS = 28
_CUSTOMERS = 2400
_NEW_CUSTOMERS_A_DAY = 5
_OUTAGE = (DAYS - 12, DAYS - 11, DAYS - 10)
_STALE_DAYS = 12

_CATEGORIES = {"Tents": 240, "Backpacks": 110, "Footwear": 130, "Jackets": 170, "Cooking": 35, "Lighting": 28}
_RANGES = ("Summit", "Trail", "Fjord", "Canyon", "Tundra", "Ridge", "Alpine", "Coast", "Forest", "Desert")
_COUNTRIES = {"DE": 30, "FR": 18, "GB": 16, "NL": 11, "SE": 9, "NO": 7, "ES": 6, "AT": 3}
_EXPERIMENTS = ("new_checkout", "size_guide", "free_returns")
_BY_HOUR = (2, 1, 1, 1, 1, 2, 4, 7, 9, 10, 11, 12, 14, 13, 11, 11, 12, 14, 17, 20, 21, 16, 9, 4)
_BY_WEEKDAY = (1.0, 0.95, 0.95, 1.0, 0.85, 1.15, 1.3)


class ShopRows:
    """`start` is the midnight at which the first day begins."""

    def __init__(self, start: datetime) -> None:
        self._start, self._random = start, np.random.default_rng(7)

    def customers(self) -> pl.DataFrame:
        ids = pl.Series(np.arange(1, _CUSTOMERS + 1))
        recent = np.repeat(np.arange(DAYS), _NEW_CUSTOMERS_A_DAY)
        earlier = np.sort(-1 - self._random.beta(1, 1.6, _CUSTOMERS - len(recent)) * 700).astype(np.int64)
        inviters = pl.Series(self._random.integers(1, len(earlier), _CUSTOMERS))
        cards = pl.Series(self._random.permutation(90_000)[:_CUSTOMERS] + 10_000)
        return pl.DataFrame(
            {
                "customer_id": ids,
                "full_name": "Customer " + ids.cast(pl.String).str.zfill(4),
                "email": _email_addresses(ids),
                "loyalty_code": "L-" + cards.cast(pl.String),
                "country": self._pick(_COUNTRIES, _CUSTOMERS),
                "segment": self._pick({"casual": 62, "enthusiast": 30, "professional": 8}, _CUSTOMERS),
                "boot_size": self._random.normal(41, 2.5, _CUSTOMERS).round().astype(np.int32),
                "origin": _email_addresses(inviters).set(pl.Series(self._random.random(_CUSTOMERS) < 0.7), None),
                "newsletter": self._random.random(_CUSTOMERS) < 0.4,
                "signed_up_on": self._dates(np.concatenate([earlier, recent])),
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
                "weight_g": (prices * self._random.uniform(4, 12, len(kinds))).round(-1).astype(np.int32),
            }
        )

    def orders(self, products: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Returns the orders and their items."""
        days, timestamps = self._moments(140)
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
            customer_id=self._customer_ids(days),
            ordered_at=timestamps,
            status=self._pick({"delivered": 81, "shipped": 9, "returned": 6, "cancelled": 4}, count),
            payment_method=self._pick({"card": 58, "wallet": 27, "invoice": 15}, count),
            coupon=self._pick({"": 84, "WELCOME10": 10, "TRAIL20": 6}, count).replace("", None),
            total="total",
        ), items

    def payments(self, orders: pl.DataFrame) -> pl.DataFrame:
        return orders.filter(pl.col("status") != "cancelled").select(
            payment_id=pl.int_range(pl.len(), dtype=pl.Int64) + 900_001,
            order_id="order_id",
            amount="total",
            currency=pl.lit("EUR"),
            paid_on=pl.col("ordered_at").dt.date(),
        )

    def web_events(self) -> pl.DataFrame:
        days, timestamps = self._moments(450, skip=_OUTAGE)
        count = len(timestamps)
        results = pl.Series(self._random.poisson(9, count))
        term = self._pick({name.lower(): 1 for name in _CATEGORIES}, count)
        experiments = pl.Series(self._random.random((count, len(_EXPERIMENTS))) < 0.3)
        digits = self._random.bytes(12 * count).hex()
        return pl.select(
            event_id=pl.Series([digits[at : at + 24] for at in range(0, len(digits), 24)]),
            occurred_at=timestamps,
            customer_id=self._customer_ids(days).set(pl.Series(self._random.random(count) < 0.55), None),
            action=(action := self._pick({"view": 70, "search": 16, "add_to_cart": 10, "checkout": 4}, count)),
            device=pl.struct(
                platform=self._pick({"android": 38, "ios": 33, "desktop": 29}, count),
                client_ip="203.0.113." + pl.Series(self._random.integers(1, 255, count)).cast(pl.String),
            ),
            experiments=pl.concat_list(
                pl.when(experiments.arr.get(at)).then(pl.lit(name)) for at, name in enumerate(_EXPERIMENTS)
            ).list.drop_nulls(),
            properties=pl.when(action == "search").then(pl.struct(term=term, results=results).struct.json_encode()),
            load_ms=pl.Series(self._random.lognormal(6, 0.6, count).round(1)),
            event_date=timestamps.dt.date(),
        )

    def stock_counts(self, products: pl.DataFrame) -> pl.DataFrame:
        days = pl.DataFrame({"counted_on": self._dates(np.arange(DAYS - _STALE_DAYS))})
        counts = days.join(products.select("product_id"), how="cross")
        return counts.with_columns(on_hand=self._random.negative_binomial(8, 0.15, len(counts)))

    def _moments(self, per_day: int, skip: tuple[int, ...] = ()) -> tuple[np.ndarray, pl.Series]:
        """Returns random days and timestamps, denser in the evening, at the weekend, and as the shop grows."""
        days = np.setdiff1d(np.arange(DAYS), skip)
        weights = np.array(_BY_WEEKDAY)[(days + self._start.weekday()) % 7] * (0.95 + 0.1 * days / DAYS)
        day = np.repeat(days, self._random.poisson(per_day * weights))
        hour = self._random.choice(24, len(day), p=np.array(_BY_HOUR) / sum(_BY_HOUR))
        seconds = np.sort(day * 86_400 + hour * 3600 + self._random.integers(0, 3600, len(day)))
        return day, pl.Series((seconds + int(self._start.timestamp())) * 10**6).cast(pl.Datetime("us", "UTC"))

    def _customer_ids(self, days: np.ndarray) -> pl.Series:
        """Picks among the customers who had signed up before each day."""
        known = _CUSTOMERS - (DAYS - days) * _NEW_CUSTOMERS_A_DAY
        return pl.Series((self._random.beta(1, 1.4, len(days)) * known).astype(np.int64) + 1)

    def _dates(self, days: np.ndarray) -> pl.Series:
        return pl.Series([(self._start + timedelta(day)).date() for day in days.tolist()])

    def _pick(self, weights: dict[str, int], count: int) -> pl.Series:
        shares = np.array(list(weights.values())) / sum(weights.values())
        return pl.Series(list(weights)).gather(self._random.choice(len(weights), count, p=shares))


def _email_addresses(customer_ids: pl.Series) -> pl.Series:
    return "customer" + customer_ids.cast(pl.String).str.zfill(4) + "@example.com"
