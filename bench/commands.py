"""The commands and functions that no other suite times, each on a small and a large input."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from copies import as_parquet, related_tables
from shapes import flights, long_log, samples, tpcds, written
from timing import LAKELORE, Command, compare, generate, print_row

BASELINE = "from deltalake import DeltaTable; import pyarrow.parquet"


def shell(*arguments: object) -> Command:
    return lambda _: [LAKELORE, *arguments]


def python(statement: str, argument: object = "") -> Command:
    return lambda out: [
        sys.executable,
        "-c",
        f"import sys, lakelore; _, it, out = sys.argv; {statement}",
        argument,
        out,
    ]


def _drafted_contract(table: Path, folder: str) -> Path:
    catalog, contracts = (Path(folder, f"{table.name}-{kind}") for kind in ("catalog", "contracts"))
    for command in (generate(table), shell("export", "odcs", catalog, "-o", contracts)):
        subprocess.run(command(catalog), check=True, capture_output=True)
    return contracts


def _first_table(catalog: Path) -> str:
    return json.loads((catalog / "catalog.json").read_bytes())["tables"][0]["fullyQualifiedName"]


def commands(lakes: Path, rounds: int) -> None:
    few, many = written(lakes, samples), related_tables(lakes, 3000)
    tables = (written(lakes, flights) / "flights", written(lakes, tpcds) / "store_sales")
    logs = (tables[0], written(lakes, long_log) / "state")
    with tempfile.TemporaryDirectory() as folder:
        catalogs = [Path(folder, lake.name) for lake in (few, many)]
        for lake, catalog in zip((few, many), catalogs, strict=True):
            subprocess.run(generate(lake)(catalog), check=True, capture_output=True)
        cases = {
            "Loading deltalake and PyArrow": [python(BASELINE)],
            "`--help`": [shell("--help")],
            "`inspect`": [shell("inspect", table) for table in logs],
            "`history`": [shell("history", table) for table in logs],
            "`profile`": [shell("profile", table) for table in tables],
            "`lakelore.profile`": [python("lakelore.profile(it)", table) for table in tables],
            "`standardize template`": [shell("standardize", "template", "--from", table) for table in tables],
            "`relations`": [shell("relations", lake) for lake in (few, many)],
            "`Lake.detect_foreign_keys`": [python("lakelore.Lake(it).detect_foreign_keys()", it) for it in (few, many)],
            "`generate`": [generate(lake) for lake in (few, many)],
            "`lakelore.generate`": [python("lakelore.generate(it, out)", lake) for lake in (few, many)],
            "`generate`, nothing changed": [
                shell("generate", lake, "-o", catalog) for lake, catalog in zip((few, many), catalogs, strict=True)
            ],
            "`publish`": [shell("publish", "-o", catalog) for catalog in catalogs],
            "`check`": [python("lakelore.check(it)", catalog) for catalog in catalogs],
            "`export dbt`": [shell("export", "dbt", it, "-o", f"{it}-dbt") for it in catalogs],
            "`export odcs`": [shell("export", "odcs", it, "-o", f"{it}-odcs") for it in catalogs],
            "`test`, with a drafted contract": [shell("test", _drafted_contract(table, folder)) for table in tables],
            "`diff`, with a copy in plain Parquet": [
                shell("diff", table, as_parquet(table.parent) / table.name) for table in tables
            ],
            "`lakelore.read_table`": [python("lakelore.read_table(it)", table) for table in tables],
            "`search`": [shell("search", "custmer", "-o", catalog) for catalog in catalogs],
            "`impact`": [shell("impact", _first_table(catalog), "-o", catalog) for catalog in catalogs],
            "`open_catalog`, and one table's page": [
                python(f"lakelore.open_catalog(it).table({_first_table(it)!r})", it) for it in catalogs
            ],
            "`demo`": [lambda out: [LAKELORE, "demo", "-o", out]],
        }
        print_row("Command", "Small", "Large", header=True)
        for name, sizes in cases.items():
            timings = compare(dict(enumerate(sizes)), rounds).values()
            print_row(name, *timings, *[""] * (2 - len(sizes)))
