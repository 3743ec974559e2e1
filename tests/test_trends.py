"""The record of each table's figures, and what it says has changed."""

import shutil
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

import lakelore
from lakelore.catalog.progress import Progress
from lakelore.output.catalog_files import TRENDS, read_trends
from lakelore.output.folder import OutputFolder
from lakelore.render.wording.changes import change_text

from support.lakes import data_files, write


@pytest.fixture
def generate(lake, out):
    """Returns the trends, and the sentences on what this run found changed, by table."""

    def run(**options):
        result = lakelore.generate(lake, out, **options)
        trends = read_trends(OutputFolder(out))
        return trends, {
            name: [change_text(change) for change in trend.changes[0].changes]
            for name, trend in trends.items()
            if trend.changes and trend.changes[0].at == result.catalog.generated_at
        }

    return run


@pytest.fixture
def record(out):
    return out / TRENDS


def orders(rows=100, **columns):
    usual = {
        "order_id": range(rows),
        "amount": [4321.5 + at % 10 for at in range(rows)],
        "status": ["shipped" if at % 10 else "open" for at in range(rows)],
    }
    return {name: values for name, values in (usual | columns).items() if values is not None}


def rewrite(path, data):
    write(path, data, mode="overwrite", schema_mode="overwrite")


def test_only_a_new_state_adds_a_point(lake, generate):
    write(lake / "orders", orders())
    assert generate()[1] == {}
    write(lake / "orders", orders(order_id=range(100, 200)))
    assert generate()[1] == {"orders": ["Rows rose from 100 to 200 (+100)."]}
    for options in ({}, {"full": True}, {"metadata_only": True}, {"sample_rows": 30}, {"relations": False}, {}):
        trends, changes = generate(**options)
        assert changes == {}
        assert [(point.rows, point.writes) for point in trends["orders"].points] == [(100, None), (200, 1)]


@pytest.mark.parametrize(
    ("columns", "sentence"),
    [
        ({"note": [True] * 100}, "Column note was added (boolean)."),
        ({"amount": None}, "Column amount was dropped (double)."),
        ({"amount": ["a"] * 100}, "Column amount changed from double to string."),
        ({"amount": [None] * 30 + [4326.0] * 70}, "Nulls in amount rose from 0% to 30.0%."),
        ({"amount": [7.5] * 100}, "The median of amount fell from 4,326 to 7.5."),
        ({"status": ["open"] * 100}, 'The share of "open" in status rose from 10.0% to 100%.'),
        ({"order_id": [0, *range(99)]}, "The primary key order_id broke: 1 row with a repeat or a null."),
    ],
)
def test_each_kind_of_change(lake, generate, columns, sentence):
    write(lake / "orders", orders())
    generate()
    rewrite(lake / "orders", orders(**columns))
    assert generate()[1] == {"orders": [sentence]}


@pytest.mark.parametrize(("kept", "found"), [(48, "4.0% of the rows"), (20, "too many rows")])
def test_a_foreign_key_breaks_when_its_parent_loses_rows(lake, generate, kept, found):
    write(lake / "customers", {"customer_id": range(50)})
    write(lake / "orders", orders(customer_id=[at % 50 for at in range(100)]))
    generate()
    rewrite(lake / "customers", {"customer_id": range(kept)})
    assert generate()[1]["orders"] == [
        f"The foreign key customer_id to customers broke: {found} have no match there (0% before)."
    ]
    assert generate()[1] == {}


def test_columns_of_every_type(lake, generate):
    for number in (1, 2):
        columns = {
            "day": [date(2020, number, 1)] * 30,
            "at": [datetime(2020, number, 1, tzinfo=UTC)] * 30,
            "price": [Decimal(f"{number}" * 30 + ".5")] * 30,
            "huge": [1.7e308 * (-1) ** at for at in range(29)] + [float("nan")],
            "blob": [b"\xff"] * 30,
            "tags": [["a"]] * 30,
            "box": [{"side": 1} | ({"lid": "x"} if number == 2 else {})] * 30,
            "none": pa.nulls(30, pa.int64()),
        }
        rewrite(lake / "t", columns)
        changes = generate()[1]
    assert [text.split(" from")[0] for text in changes["t"]] == [
        "Column box.lid was added (string).",
        "The median of price rose",
    ]


def test_a_run_in_which_the_table_failed_loses_nothing(lake, generate):
    write(lake / "orders", orders())
    before = generate()[0]
    rewrite(lake / "orders", orders(50))
    files = {file: file.read_bytes() for file in data_files(lake)}
    for file in files:
        file.write_bytes(b"broken")
    assert generate()[0] == before
    for file, data in files.items():
        file.write_bytes(data)
    assert generate()[1] == {"orders": ["Rows fell from 100 to 50 (-50)."]}


@pytest.mark.parametrize("fails", [False, True])
def test_a_stricter_run_removes_values_and_keeps_counts(lake, generate, record, fails):
    write(lake / "orders", orders())
    generate(values="all")
    rewrite(lake / "orders", orders(amount=[8765.0] * 100, status=["returned"] * 100))
    generate(values="all")
    assert all(value in record.read_text() for value in ("4326.0", "8765.0", "returned"))
    for file in data_files(lake) if fails else ():
        file.unlink()
    assert len(generate(values="none")[0]["orders"].null_shares("amount")) == 2
    assert not any(value in record.read_text() for value in ("4326.0", "8765.0", "returned"))


def test_rare_and_personal_values_are_never_kept(lake, generate, record):
    write(lake / "orders", orders(status=["rarity", *["usual"] * 99], email=["a@example.com"] * 100))
    generate(values="all")
    assert [value in record.read_text() for value in ("usual", "rarity", "example")] == [True, False, False]


def test_a_table_that_is_left_out_keeps_its_counts_and_no_name(lake, generate, record):
    write(lake / "orders", orders())
    write(lake / "other", {"n": [1]})
    generate()
    for _ in range(2):
        generate(exclude="orders")
        assert not any(word in record.read_text() for word in ("orders", "amount", "shipped", "goneAt"))
    write(lake / "orders", orders(order_id=range(100, 200)))
    trends, changes = generate()
    assert (sorted(trends), changes) == (["orders", "other"], {"orders": ["Rows rose from 100 to 200 (+100)."]})


def test_a_dropped_table_is_remembered_for_a_month_without_its_text(lake, generate, record):
    write(lake / "orders", orders())
    write(lake / "other", {"n": [1]})
    generate()
    shutil.rmtree(lake / "orders")
    gone_at = generate()[0]["orders"].gone_at
    assert "shipped" not in record.read_text()
    record.write_text(record.read_text().replace(gone_at, (datetime.now(UTC) - timedelta(days=31)).isoformat()))
    assert list(generate()[0]) == ["other"]


def test_a_stricter_run_that_is_killed_has_already_removed_values(lake, out, generate, record):
    class Killed(Progress):
        def found(self, count):
            raise KeyboardInterrupt

    write(lake / "orders", orders())
    points = generate()[0]["orders"].points
    with pytest.raises(KeyboardInterrupt):
        lakelore.generate(lake, out, sample_data_exclude_tables="orders", progress=Killed())
    assert "shipped" not in record.read_text()
    assert read_trends(OutputFolder(out))["orders"].points == points
