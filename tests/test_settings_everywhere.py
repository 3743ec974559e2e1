"""What `lakelore.yaml` withholds is withheld by every command, however the table is named."""

from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import lakelore
from lakelore.cli.main import cli

from support.lakes import write
from support.output import all_text

SETTINGS = """\
roots: [lake]
tables:
  silver.orders:
    columns:
      desk: {personal: true}
      seen_on: {personal: true}
  exports.sales: {values: none}
  "gold.*": {values: all}
"""
ROWS = {"id": range(20), "desk": ["zebra"] * 20, "seen_on": [date(1987, 6, 5)] * 20, "kind": ["plain"] * 20}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """It lies in a folder called gold, which the glob must not take for the layer."""
    (tmp_path / "gold").mkdir()
    monkeypatch.chdir(tmp_path / "gold")
    write(Path("lake/silver/orders"), ROWS, partition_by=["desk"])
    Path("lakelore.yaml").write_text(SETTINGS)


def printed(*arguments):
    result = CliRunner().invoke(cli, [*arguments, "--json"])
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize(
    ("command", "secret"),
    [(["profile"], "zebra"), (["inspect"], "zebra"), (["analyze", "--timestamp", "seen_on"], "1987")],
)
def test_a_command_on_one_table_withholds_what_the_file_calls_personal(command, secret):
    assert secret not in printed(*command, "lake/silver/orders")
    assert secret in printed(*command, "lake/silver/orders", "--no-config")
    assert secret in printed(*command, "lake/silver/orders", "--values", "all")


@pytest.mark.parametrize("root", ["lake", "lake/silver", "lake/silver/orders"])
def test_a_table_is_protected_under_any_root(root, out):
    profile = str(lakelore.Lake(root).profile_table("orders").to_dict())
    lakelore.generate(root, out)
    for text in (profile, all_text(out)):
        assert ("zebra" in text, "plain" in text) == (False, True)


@pytest.mark.parametrize(
    ("file", "opened"),
    [
        ("sales/day=1/part-0.parquet", "sales/day=1"),
        ("sales/2024/05/part-0.parquet", "sales/2024/05/part-0.parquet"),
        ("sales/north.parquet", "sales/north.parquet"),
        ("sales/north.parquet", "sales/*.parquet"),
        ("sales_2024.parquet", "sales_2024.parquet"),
    ],
)
def test_a_part_of_a_table_is_protected_as_the_whole_is(file, opened):
    path = Path("lake/exports", file)
    path.parent.mkdir(parents=True)
    pq.write_table(pa.table(ROWS), path)
    assert "plain" not in printed("profile", f"lake/exports/{opened}")


def test_only_a_tables_name_below_the_root_opens_it_up():
    for layer in ("gold", "bronze"):
        write(Path("lake", layer, "notes"), {"note": ["once", "only"]})
    assert "once" in printed("profile", "lake/gold/notes")
    assert "once" not in printed("profile", "lake/bronze/notes")
    assert "once" not in str(lakelore.Lake("lake/bronze").profile_table("notes").to_dict())


def test_the_files_time_zone_holds_unless_one_is_typed():
    Path("lakelore.yaml").write_text("timezone: Asia/Tokyo")
    assert "Asia/Tokyo" in printed("history", "lake/silver/orders")
    assert "Asia/Tokyo" not in printed("history", "lake/silver/orders", "--timezone", "UTC")
