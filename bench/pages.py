"""Times the site in Chromium, on a catalog of 5,000 tables with 100,000 columns and one table of 2,000."""

import argparse
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake
from msgspec.structs import replace
from timing import print_row

import lakelore
from lakelore.catalog.writer import CatalogWriter, entry_for, files_for
from lakelore.monitoring.judging import LakeState
from lakelore.output.folder import OutputFolder

TABLES, COLUMNS, WIDE = 5000, 20, 2000
WORDS = "order customer account event price stock item region payment session device invoice ledger route claim".split()  # noqa: SIM905
QUERIES = ("e", "or", "order", "price_stock", "customer ledger", "area7 item", "claim_19.route", "of the region", "zzz")
QUERIES += ("invoices", "paymnt", "custmer ledgr")

# Each gives the milliseconds until the frame after the work, so layout and paint are included.
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
USABLE = f"""async (selector) => {{
  while (!document.querySelector(selector)) await new Promise((done) => setTimeout(done, 5));
  {PAINTED} return performance.now();
}}"""
# The browser reports only tasks of 50 ms or more.
WATCH_PAUSES = """() => {
  window.pauses = [50];
  new PerformanceObserver((tasks) => pauses.push(...tasks.getEntries().map((task) => task.duration)))
    .observe({ type: "longtask" });
}"""
TYPED = f"""async ([selector, text]) => {{
  const [input, start] = [document.querySelector(selector), performance.now()];
  input.value = text;
  input.dispatchEvent(new Event("input"));
  {PAINTED} return performance.now() - start;
}}"""


def write_table(path: Path, columns: int) -> None:
    """Integers, floats with nulls and categories, and a timestamp in every 20 columns."""
    chance, rows = np.random.default_rng(0), 2000
    kinds = (
        lambda: chance.integers(0, 10_000, rows),
        lambda: pa.array(chance.lognormal(3, 1, rows), mask=chance.random(rows) < 0.1),
        lambda: chance.choice(WORDS, rows),
    )

    def times():
        return np.datetime64("2024-01-01", "us") + chance.integers(0, 700 * 86_400 * 10**6, rows)

    write_deltalake(path, pa.table({f"c{at}": kinds[at % 3]() if at % 20 else times() for at in range(columns)}))


def write_site(folder: Path) -> Path:
    """Two tables are measured. The narrow one's document is copied, each time with other names and descriptions."""
    write_table(folder / "lake/narrow", COLUMNS)
    write_table(folder / "lake/wide", WIDE)
    lakelore.generate(folder / "lake", folder / "seed", relations=False)
    catalog, seeds = CatalogWriter(OutputFolder(folder / "seed")).read_whole()
    narrow, chance = seeds["tables/narrow.json"], random.Random(0)
    docs = {"tables/wide.json": seeds["tables/wide.json"]}

    def described() -> str:
        return "The {} of the {}, for each {}.".format(*chance.sample(WORDS, 3))

    for number in range(TABLES):
        parts = (f"area{number % 10}", ("bronze", "silver", "gold")[number % 3], f"{chance.choice(WORDS)}_{number}")
        # Nearly every name is different, which is the harder case.
        names = ["{}_{}_{}".format(*chance.sample(WORDS, 2), number * COLUMNS + at) for at in range(COLUMNS)]
        columns = [replace(c, name=n, description=described()) for c, n in zip(narrow.columns, names, strict=True)]
        measured = zip(narrow.table_profile.column_profile, names, strict=True)
        profiles = [replace(profile, name=name, path=(name,)) for profile, name in measured]
        docs[f"tables/{'/'.join(parts)}.json"] = replace(
            narrow,
            name=parts[-1],
            fully_qualified_name=".".join(parts),
            description=described(),
            columns=columns,
            table_profile=replace(narrow.table_profile, column_profile=profiles),
        )
    store = CatalogWriter(OutputFolder(folder / "site"))
    with store.folder.locked():
        store.folder.claim(files_for(docs))
        store.prepare_site()
        catalog = replace(catalog, tables=[entry_for(doc, path) for path, doc in docs.items()])
        store.write_pages(LakeState(catalog, {doc.fully_qualified_name: doc for doc in docs.values()}, {}, None))
    return folder / "site"


def time_once(browser, site: Path) -> dict[str, float]:
    """In a new context, so nothing is cached."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto((site / "index.html").as_uri())
    times = {"index": page.evaluate(USABLE, ".tree a")}
    page.evaluate(WATCH_PAUSES)
    started = time.perf_counter()
    page.keyboard.press("/")
    page.keyboard.press("a")
    page.evaluate(USABLE, "[role=option]")
    times["first"] = 1000 * (time.perf_counter() - started)
    times["pause"] = page.evaluate("Math.max(...pauses)")
    times |= {query: page.evaluate(TYPED, [".search input", query]) for query in QUERIES}
    times["filter"] = page.evaluate(TYPED, ["#tables input", "order"])
    page.goto((site / "tables/wide.html").as_uri())
    times["wide"] = page.evaluate(USABLE, ".tree a")
    page.close()
    return times


def pages(lakes: Path, rounds: int) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from support.browser import chromium

    with tempfile.TemporaryDirectory(dir=lakes) as scratch:
        site = write_site(Path(scratch))
        with chromium() as browser:
            runs = [time_once(browser, site) for _ in range(rounds)]
    median = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    print_row("In Chromium, from disk", "Time", "Target", header=True)
    for title, millis, target in (
        ("The overview is usable", median["index"], "1,000 ms"),
        (f"A search answers, the slowest of {len(QUERIES)}", max(median[query] for query in QUERIES), "50 ms"),
        ("A page of 2,000 columns opens", median["wide"], "1,000 ms"),
        ("A page's first search, if typed before its index has loaded", median["first"], ""),
        ("The page's longest pause meanwhile, at most", median["pause"], ""),
        ("The table list is filtered", median["filter"], ""),
    ):
        print_row(title, f"{millis:,.0f} ms", target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    pages(Path(tempfile.gettempdir()), parser.parse_args().rounds)
