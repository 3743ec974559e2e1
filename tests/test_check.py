"""`lakelore check` on real tables."""

import json
import shutil
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from deltalake import DeltaTable

import lakelore
from lakelore.catalog.progress import Progress
from lakelore.cli.main import cli
from lakelore.output.catalog_files import read_trends
from lakelore.output.folder import OutputFolder

from support.lakes import add, commit, create, data_files, field, write
from support.output import run

DAY = 86400


@pytest.fixture
def check(lake, out, tmp_path):
    """Generates, checks, and returns the lines of findings, or the error."""

    def checked(*arguments, thresholds=None, generate=True, **options):
        if generate:
            lakelore.generate(lake, out, **options)
        if thresholds is not None:
            file = tmp_path / ("limits.json" if thresholds.startswith("{") else "limits.yaml")
            file.write_text(thresholds)
            arguments += ("--thresholds", file)
        result = CliRunner().invoke(cli, ["check", "-o", *map(str, (out, *arguments))], catch_exceptions=False)
        if result.exit_code == 2:
            return result.stderr
        assert result.exit_code == bool(result.stdout)
        return result.stdout.splitlines()

    return checked


class Orders:
    def __init__(self, path):
        self.path, self.last_id = path, 0

    def load(self, rows=1000, nulls=0, first_id=None, **options):
        first = self.last_id if first_id is None else first_id
        self.last_id = first + rows
        amounts = pa.array([None] * nulls + [1.5] * (rows - nulls), pa.float64())
        write(self.path, {"order_id": range(first, first + rows), "amount": amounts}, **options)


@pytest.fixture
def orders(lake, check):
    table = Orders(lake / "sales/orders")
    for rows in (1000, 1040, 970, 1010, 950, 1030, 990, 1010):
        table.load(rows)
    assert check() == []
    return table


def test_the_command_from_end_to_end(lake, out, orders):
    orders.load(60)
    assert run("generate", lake, "-o", out).returncode == 0
    text, as_json = run("check", out), run("check", "-o", out, "--json")
    assert (text.returncode, as_json.returncode) == (1, 1)
    assert text.stdout.startswith("sales.orders: [volume] A write added 60 rows; 6")
    assert text.stderr.startswith("1 finding in 1 table, as of 2")
    (finding,) = json.loads(as_json.stdout)["findings"]
    assert (finding["kind"], finding["table"]) == ("volume", "sales.orders")
    assert f"sales.orders  volume  {finding['message']}" in str(lakelore.check(out))
    orders.load()
    run("generate", lake, "-o", out)
    assert (result := run("check", out)).returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("fault", "line"),
    [
        (lambda t: t.load(2100), "[volume] A write added 2,100 rows"),
        (lambda t: t.load(1000, mode="overwrite"), "[volume] It has 1,000 rows; at least 7,200 would be usual."),
        (lambda t: DeltaTable(t.path).delete("order_id < 2000"), "[volume] It has 6,000 rows; at least 7,200"),
        (lambda t: DeltaTable(t.path).delete(), "[volume] It has 0 rows"),
        (lambda t: t.load(nulls=300), "[nulls] In version 8, amount is null in 30.0% of the new rows; 0% is"),
        (lambda t: shutil.rmtree(t.path), "[table] It is no longer found."),
    ],
)
def test_a_fault_outlasts_a_run_that_finds_nothing_new(lake, orders, check, fault, line):
    write(lake / "other", {"n": [1]})
    fault(orders)
    (found,) = check()
    assert found.startswith(f"sales.orders: {line}")
    assert check(full=True) == [found]


@pytest.mark.parametrize(
    "work",
    [
        lambda t: [t.load(980), t.load(1020), t.load(1000)],
        lambda t: [t.load(), DeltaTable(t.path).delete("order_id = 5")],
        lambda t: DeltaTable(t.path).optimize.compact(),
        lambda t: DeltaTable(t.path).update({"amount": "2.5"}, predicate="order_id < 50"),
        lambda t: t.load(nulls=1),
    ],
)
def test_ordinary_work_is_no_finding(orders, check, work):
    work(orders)
    assert check() == []


def test_a_schema_change_with_names_that_stay_text(lake, check):
    write(lake / "t", {"a": [1], "b": [True]})
    assert check() == []
    write(lake / "t", {"a": ["x"], "c\x1b[2J\n": [1]}, mode="overwrite", schema_mode="overwrite")
    assert check(thresholds="tables: {t: {columns: {b: {max_nulls: 0}}}}") == [
        "t: [schema] Column c\\x1b[2J\\n was added (bigint). Column b was dropped (boolean). "
        "Column a changed from bigint to string."
    ]


def test_files_without_a_history_are_judged_from_run_to_run(lake, check):
    (lake / "events").mkdir()
    for number, rows in enumerate([1000] * 9 + [10]):
        pq.write_table(pa.table({"n": [1] * rows}), lake / f"events/part-{number}.parquet")
        assert [line.partition(";")[0] for line in check()] == ["events: [volume] It gained 10 rows"] * (rows == 10)


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_the_first_run_judges_the_last_write_by_the_history(lake, check, mode):
    for rows in (1000, 1040, 970, 1010, 950, 1030, 990, 400):
        write(lake / "t", {"n": [1] * rows}, mode=mode)
    (line,) = check()
    assert line.startswith(f"t: [volume] {'A write added' if mode == 'append' else 'It has'} 400 rows;")


def test_a_catalog_in_a_bucket(lake, bucket, monkeypatch):
    for columns in ({"a": [1]}, {"a": [1], "b": [1]}):
        write(lake / "t", columns, schema_mode="merge")
        lakelore.generate(lake, f"{bucket.uri}/docs")
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    result = run("check", f"{bucket.uri}/docs", "--storage-option", f"aws_endpoint_url={bucket.endpoint}")
    assert (result.returncode, result.stdout) == (1, "t: [schema] Column b was added (bigint).\n")


def test_late_against_its_own_rhythm(lake, check):
    for name, pause, age in (("daily", DAY, 2 * DAY), ("weekly", 7 * DAY, 2 * DAY), ("prompt", DAY, 0.9 * DAY)):
        table = create(lake / name, [field("n", "long")])
        for before in range(15, -1, -1):
            commit(table, add(table, {"n": [1]}), seconds_ago=age + before * pause)
    (line,) = check()
    assert line.startswith("daily: [late] Not written for 2 days, since ")
    assert "It is usually written every day, and was due by" in line
    assert check() == [line]
    (line,) = check(thresholds="tables: {daily: {late_after: 3 days}, prompt: {late_after: 20h}}")
    assert (line[:14], line[-22:]) == ("prompt: [late]", "The limit is 20 hours.")


def test_the_record_remembers_hours_beyond_the_history_limit(lake, out, check):
    table, hour = create(lake / "t", [field("n", "long")]), int(time.time()) // 3600 - 50
    for later in (0, 1, 2, 24, 25, 26):
        commit(table, add(table, {"n": [1]}), timestamp=(hour + later) * 3_600_000)
        check(history_limit=2)
    hours = read_trends(OutputFolder(out))["t"].hours_written()
    assert [seconds / 3600 - hour for seconds in hours] == [0.5, 1.5, 2.5, 24.5, 25.5, 26.5]


def test_a_failed_table_and_a_declared_key_are_reported_while_they_last(lake, tmp_path, check):
    write(lake / "broken", {"n": [1]})
    write(lake / "parent", {"id": [1, 2, 2]})
    write(lake / "child", {"ref": [1] * 19 + [9]})
    data_files(lake / "broken")[0].write_bytes(b"")
    keys = tmp_path / "keys.yaml"
    keys.write_text("primary_keys: {parent: id}\nforeign_keys: [{table: child, columns: ref, parent: parent}]")
    check(keys=keys)
    broken, child, parent = check(keys=keys)
    assert broken.startswith("broken: [table] It could not be read: ")
    assert child == "child: [key] The foreign key ref to parent broke: 5.0% of the rows have no match there."
    assert parent == "parent: [key] The primary key id broke: 1 row with a repeat or a null."
    assert check(keys=keys, thresholds="defaults: {max_orphans: 5%}\ntables: {broken: {ignore: all}}") == [parent]


def test_a_failed_run_until_its_job_succeeds(orders, check):
    with pytest.raises(ValueError, match="no input"), lakelore.tracked_run("nightly"):
        raise ValueError("no input")
    (line,) = check()
    assert (line[:30], "failed: ValueError" in line) == ("job nightly: [run] The run of ", True)
    assert check(thresholds="ignore_jobs: night*", generate=False) == []
    for outcomes, findings in (([False], 1), ([False, True], 0)):
        with lakelore.tracked_run("nightly"):
            for success in outcomes:
                lakelore.log_dataset_op("s3://bucket/key", "write", success=success)
        assert len(check(generate=False)) == findings


def test_a_killed_generate_is_a_finding_and_hides_none(lake, out, orders, check):
    class Killed(Progress):
        def finished(self, outcome):
            raise KeyboardInterrupt

    orders.load(60)
    with pytest.raises(KeyboardInterrupt):
        lakelore.generate(lake, out, progress=Killed())
    assert [line[-17:] for line in check(generate=False)] == ["has not finished."]
    assert [line[:22] for line in check()] == ["sales.orders: [volume]"]


@pytest.mark.parametrize(
    ("thresholds", "lines"),
    [
        ("tables: {orders: {ignore: [volume, nulls]}}", []),
        ("defaults: {max_row_change: 5%, max_nulls: 0.5}", []),
        ("defaults: {max_row_change: 1%, ignore: nulls}", ["Rows rose from 8,000 to 8,100 (+100). The limit is 1%."]),
        (
            '{"tables": {"Sales/Orders": {"minRows": 9000}, "sales.*": {"min_rows": 1, "max_row_change": 1, '
            '"columns": {"AMOUNT": {"max_nulls": 0.01}}}}}',
            [
                "It has 8,100 rows; the minimum is 9,000.",
                "amount is null in 1.2% of the rows; the limit is 1%.",
            ],
        ),
    ],
)
def test_thresholds_take_the_place_of_what_is_learnt(orders, check, thresholds, lines):
    orders.load(100, nulls=100)
    assert len(check()) == 2
    assert [line.partition("] ")[2] for line in check(thresholds=thresholds, generate=False)] == lines


def test_mistakes_are_named(orders, out, check):
    aliases = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
    mistakes = {
        "tabels: {}": "at the top: tabels is not known. Did you mean tables?",
        "tables: {ordres: {}}": "at tables, ordres: No table is named ordres. Did you mean sales.orders?",
        "tables: {orders: {}, sales.orders: {}}": "sales.orders stands twice",
        "tables: {orders: {columns: {amont: {max_nulls: 0}}}}": "There is no column amont. Did you mean amount?",
        "defaults: {max_null: 1%}": "max_null is not known. Did you mean max_nulls?",
        "defaults: {max_nulls: 5}": "max_nulls: 5 is no share. Write it like 5% or 0.05.",
        "defaults: {late_after: 24}": "late_after: 24 is no length of time",
        "defaults: {late_after: 1 month}": "is no length of time",
        "defaults: {min_rows: 1.000}": "1.000 is no number of rows",
        "defaults: {min_rows: 5, max_rows: 4}": "min_rows is above max_rows",
        "defaults: {ignore: lat}": "ignore: lat is not known. Did you mean late?",
        "defaults:\n  max_nulls:\xa05%": "A colon needs a plain space",
        "# nothing": "the file is empty",
        "[" * 30 + "]" * 30: "nested more than 20 levels",
        aliases: "more than 200,000 values",
        " " * (5 << 20): "larger than 4 MiB",
    }
    for thresholds, message in mistakes.items():
        assert message in check(thresholds=thresholds, generate=False)
    assert "no store of runs" in check("--store", out / "nowhere", generate=False)
    shutil.rmtree(out)
    assert "holds no catalog" in check(generate=False)
