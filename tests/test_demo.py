"""The demo shows every feature, raises no false alarm, and replaces nothing but an earlier demo."""

import re
import shutil
import subprocess
from datetime import UTC, datetime

import duckdb
import polars as pl
import pytest
import time_machine
from deltalake import DeltaTable, write_deltalake

import lakelore
from lakelore.catalog.progress import Progress
from lakelore.demo.build import build_demo
from lakelore.errors import OutputError

from support.lakes import write
from support.output import all_text, contents, profiles, read_docs, read_json, run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("manual")]

OPEN = ["bronze.payments contract", "bronze.payments rewrite", "bronze.stock_counts late", "count_stock run"]
PAST = ["bronze.web_events late", "silver.products schema"]


def findings(folder):
    found = read_json(folder / "catalog/findings.json")
    return [
        sorted(f"{each['table'] or each['job']} {each['kind']}" for each in found[part]) for part in ("open", "past")
    ]


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "my demo"
    process = run("demo", "-o", folder)
    assert (process.returncode, "Warning" in process.stderr) == (0, False)
    return folder, process.stdout


@pytest.fixture
def demo(printed):
    return printed[0]


def test_the_commands_that_it_prints_find_and_explain_the_incident(printed):
    folder, text = printed
    assert f"Open {folder}/catalog/index.html\n" in text
    cd, *commands = (line for line in text.splitlines() if line.startswith("  "))
    check, diff, test, impact = (
        subprocess.run(f"{cd} && {command}", shell=True, capture_output=True, text=True) for command in commands
    )
    assert [each.returncode for each in (check, diff, test, impact)] == [1, 1, 1, 0]
    assert "the typical size of amount" in check.stdout
    changes = [line.split()[-3::2] for line in diff.stdout.splitlines() if "payment_id=" in line and "→" in line]
    assert [round(float(new) / float(old)) for old, new in changes] == [100] * 3
    assert "1 failed" in test.stdout
    assert "gold.stock_value" in impact.stdout


def test_the_catalog_has_something_of_everything(demo):
    out = demo / "catalog"
    docs = read_docs(out)
    assert findings(demo) == [OPEN, PAST]
    for name in ("bronze/payments", "bronze/web_events", "silver/orders", "silver/order_items", "gold/daily_sales"):
        assert len(read_json(out / f"loads/{name}.json")["loads"]) >= 14
    assert len(read_json(out / "trends.json")["tables"]["silver.orders"]["points"]) == 3
    events, customers = profiles(docs["bronze.web_events"]), profiles(docs["silver.customers"])
    assert events["occurred_at"]["distribution"]["largestGap"]["days"] == 3
    assert lakelore.profile(demo / "lake/bronze/web_events")["properties.term"].distinct_count == 6
    assert len({customers[name]["reason"] for name in ("email", "loyalty_code", "origin", "boot_size")}) == 4
    assert "e-mail addresses" in customers["origin"]["reason"]
    assert (docs["silver.orders"]["owner"], len(read_json(out / "annotations.json")["glossary"])) == ("sales", 3)
    assert any(each["uri"].endswith("delivery_note.xml") for each in read_json(out / "catalog.json")["skipped"])
    affected = lakelore.open_catalog(out).impact("silver.products.list_price").affected
    assert "gold.stock_value.value" in {each.name for each in affected}
    assert not re.search(r"@example\.com|L-\d{5}", all_text(out))
    assert not [each for each in read_json(out / "lineage.json")["datasets"] if "/lakelore-" in str(each)]


def test_other_readers_agree_on_the_tables(demo):
    for doc in read_docs(demo / "catalog").values():
        table = DeltaTable(doc["uri"])
        in_files = duckdb.execute("SELECT count(*) FROM read_parquet(?)", [table.file_uris()]).fetchall()[0]
        assert (len(pl.read_delta(table)), *in_files) == (doc["tableProfile"]["rowCount"],) * 2


def test_a_second_demo_replaces_the_first_and_keeps_what_the_user_wrote(demo):
    settings = demo / "config/lakelore.yaml"
    settings.write_text(settings.read_text().replace("owner: sales", "owner: web-shop"))
    (demo / "lake/notes.txt").write_text("mine")
    # Just before a night's loads are over, on the first of a month: no table may look late, and no load odd.
    with time_machine.travel(datetime(2031, 3, 1, 1, 58, tzinfo=UTC)):
        build_demo(str(demo), Progress())
    assert findings(demo) == [OPEN, PAST]
    assert read_docs(demo / "catalog")["silver.orders"]["owner"] == "web-shop"
    assert (demo / "lake/notes.txt").read_text() == "mine"


def test_a_table_that_was_written_since_is_not_replaced(demo, tmp_path):
    copy = shutil.copytree(demo, tmp_path / "copy", ignore=shutil.ignore_patterns("catalog"))
    write_deltalake(table := copy / "lake/gold/stock_value", pl.read_delta(str(table)).to_arrow(), mode="append")
    before = contents(copy)
    with pytest.raises(OutputError, match="stock_value has been written since the last demo"):
        build_demo(str(copy), Progress())
    assert contents(copy) == before


@pytest.mark.parametrize(("root", "cause"), [("lake", "is not a demo's"), ("data", "is the catalog of another lake")])
def test_a_real_lake_and_its_catalog_are_left_alone(tmp_path, root, cause):
    write(tmp_path / root / "t", {"id": [1]})
    lakelore.generate(tmp_path / root, tmp_path / "catalog")
    before = contents(tmp_path)
    with pytest.raises(OutputError, match=cause):
        build_demo(str(tmp_path), Progress())
    assert contents(tmp_path) == before
