"""Times a tracked operation, and statistics on a pandas frame beside pandas' own."""

import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
from timing import print_row

import lakelore
from lakelore.lineage.reading import read_lineage
from lakelore.model.events import Event
from lakelore.run_store.compaction import compact
from lakelore.run_store.store import Store
from lakelore.storage.locator import Locator

STORED, OPERATIONS, ROWS = 100_000, 500, 1_000_000


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def frame(rows: int) -> pd.DataFrame:
    """Twenty columns, from unique to nearly constant."""
    random = np.random.default_rng(1)

    def text(distinct: int) -> pd.Series:
        return "value " + pd.Series(random.integers(0, distinct, rows)).astype(str)

    columns = [
        np.arange(rows),
        *(random.integers(0, distinct, rows) for distinct in (10, 1000, 100_000, 10**9)),
        *(random.normal(size=rows) for _ in range(3)),
        *(random.lognormal(3, 1, rows).round(2) for _ in range(2)),
        np.where(random.random(rows) < 0.2, np.nan, random.random(rows)),
        *map(text, (5, 50, 1000, 50_000, 10**9)),
        *(random.random(rows) < share for share in (0.5, 0.01)),
        *(pd.to_datetime(1_700_000_000 + random.integers(0, 700, rows) * step, unit="s") for step in (86_400, 61)),
    ]
    return pd.DataFrame({f"c{at}": column for at, column in enumerate(columns)})


def fill(store: Store, count: int) -> None:
    """A thousand to a commit: one by one they would take minutes."""
    for _ in range(count // 1000):
        now, events = datetime.now(UTC), []
        for number in range(1000):
            if number % 10 == 0:
                run = {"run_id": str(uuid4()), "job": f"job {number}", "started_at": now, "ended_at": now}
            name, kind = f"s3://bucket/table{number}", ("read", "write")[number % 10 > 6]
            touched = {"dataset": name, "path": name, "type": kind, "row_count": number, "status": "success"}
            events.append(Event(id=str(uuid4()), event="operation", **run, **touched))
        store.append(events)
    compact(store.root)


def operations() -> None:
    small = frame(1000)
    print_row("Operations stored", "One without statistics: median", "Mean", "Slowest", "Lineage", header=True)
    for stored in (0, STORED):
        with tempfile.TemporaryDirectory() as folder:
            store = Store(Locator().locate(Path(folder)))
            if stored:
                fill(store, stored)

            def log() -> None:
                with lakelore.dataset_op_logger("s3://bucket/key", "read", with_stats=False) as logger:
                    logger.set(data=small)

            with lakelore.tracked_run("bench", store=folder):
                times = [seconds(log) * 1000 for _ in range(OPERATIONS)]
            reading = seconds(lambda store=store: read_lineage(store, [], "safe"))
        figures = (f"{figure(times):.1f} ms" for figure in (statistics.median, statistics.mean, max))
        print_row(f"{stored:,}", *figures, f"{reading:.2f} s")


def full_statistics(rounds: int) -> None:
    print_row("Text columns as", "lakelore, with histograms", "pandas", "Ratio", header=True)
    usual = frame(ROWS)
    for label, data in {
        "str": usual,
        "object": usual.astype(dict.fromkeys(usual.select_dtypes("str"), object)),
    }.items():

        def ours(data: pd.DataFrame = data) -> None:
            lakelore.log_dataset_op("s3://bucket/key", "read", data, with_histograms=True)

        def theirs(data: pd.DataFrame = data) -> object:
            return data.describe(include="all"), [(data[name].nunique(), data[name].value_counts()) for name in data]

        with tempfile.TemporaryDirectory() as folder, lakelore.tracked_run("bench", store=folder):
            pairs = [(seconds(ours), seconds(theirs)) for _ in range(rounds)]
        mine, peer = map(statistics.median, zip(*pairs, strict=True))
        print_row(label, f"{mine:.2f} s", f"{peer:.2f} s", f"{peer / mine:.1f}x")


def tracking(_lakes: Path | None, rounds: int) -> None:
    operations()
    print()
    full_statistics(rounds)


if __name__ == "__main__":
    tracking(None, 3)
