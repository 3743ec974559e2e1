"""The record of loads, as `generate` keeps it for real tables."""

import os
import shutil
from collections import Counter
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from pyarrow import csv

import lakelore
from lakelore.monitoring.loads import recording
from lakelore.sources.file_table import FileTable

from support.changing import KINDS, Parquet
from support.lakes import add, commit, create, data_files, field, write
from support.output import all_text
from support.sales import every, history, latest_alerts, sales

DAYS = 8


@pytest.fixture(scope="module")
def _loaded(tmp_path_factory):
    path = tmp_path_factory.mktemp("loaded") / "t"
    for number in range(DAYS):
        write(path, sales(number, sale=None), partition_by=["day"])
    return path


@pytest.fixture
def table(_loaded, lake):
    """Eight days of sales, without a key."""
    return shutil.copytree(_loaded, lake / "t")


@pytest.fixture
def told(lake, out):
    """Runs `generate`, and returns the findings as text."""

    def run(**options):
        assert lakelore.generate(lake, out, **options).failures == []
        return [f"[{finding.kind}] {finding.message}" for finding in lakelore.check(out).findings]

    return run


def load(path, number, **change):
    write(path, sales(number, sale=None, **change), partition_by=["day"])


def in_cents(amounts):
    return amounts * 100


def test_a_first_run_reads_no_load_and_the_second_takes_them_from_the_history(table, out, told):
    assert told() == []
    assert history(out) is None
    load(table, DAYS, amount=in_cents)
    (finding,) = told()
    assert finding.startswith("[values] In version 8, the typical size of amount in the new rows is 1,921; 19.")
    loads = history(out).loads
    assert [(each.version, each.added, each.seen_millis is None) for each in loads] == [
        (version, 300, version < DAYS) for version in range(DAYS + 1)
    ]


def test_a_fault_that_began_before_the_first_run_is_not_taken_for_usual(table, told):
    load(table, DAYS, amount=in_cents)
    assert told() == []
    load(table, DAYS + 1, amount=in_cents)
    (finding,) = told()
    assert finding.startswith("[values] In version 9, the typical size of amount")


def test_loads_that_passed_for_want_of_history_are_judged_again_with_it(table, told, monkeypatch):
    monkeypatch.setattr(recording, "stand_out_from_table", lambda *_: False)
    for number in range(DAYS, DAYS + 3):
        load(table, number, amount=in_cents if number < DAYS + 2 else lambda amounts: amounts)
        assert told() == []
    load(table, DAYS + 3, amount=in_cents)
    assert len(told()) == 1


def test_a_load_like_the_last_one_needs_no_more_history_and_an_unchanged_table_no_file(lake, out, told, monkeypatch):
    for number in range(4):
        load(lake / "t", number, rows=3000)
    told()
    load(lake / "t", 4, rows=3000)
    assert told() == []
    assert [each.version for each in history(out).loads] == [3, 4]
    monkeypatch.setattr(FileTable, "scan", None)
    assert told() == []
    assert lakelore.generate(lake, out).failures == []
    assert history(out)


def test_a_large_table_reads_no_old_file_for_a_load_that_is_like_it(lake, out, told, monkeypatch):
    monkeypatch.setattr("lakelore.engines.cache.engine.MIN_ROWS", 0)
    for number in range(3):
        load(lake / "t", number, day_of_month=None)
    told()
    load(lake / "t", 3, day_of_month=None)
    assert (told(), len(history(out).loads)) == ([], 1)
    load(lake / "t", 4, day_of_month=None, amount=in_cents)
    assert (len(told()), len(history(out).loads)) == (1, 5)


def test_each_of_several_commits_is_judged_and_a_fault_stays_open_while_it_lasts(table, out, told):
    told()
    load(table, 8, channel=every(3, "app"))
    load(table, 9)
    (finding,) = told()
    assert finding.startswith('[values] In version 8, "app" appears in channel')
    load(table, 10, amount=in_cents)
    told()
    (first,) = lakelore.check(out).findings
    load(table, 11, amount=in_cents)
    DeltaTable(table).optimize.z_order(["amount"])
    told()
    DeltaTable(table).optimize.z_order(["sku"])
    told()
    assert [finding.id for finding in lakelore.check(out).findings] == [first.id]
    load(table, 12)
    assert told() == []


def test_mending_a_load_closes_its_finding_and_opens_none(table, told):
    told()
    load(table, DAYS, amount=in_cents)
    assert told()
    DeltaTable(table).update({"amount": "amount / 100"}, predicate="day = '2025-03-11'")
    assert told() == []


def test_repeated_rows_are_one_finding(table, told):
    told()
    write(table, pa.concat_tables([sales(8, sale=None), sales(3, sale=None)[:45]]), partition_by=["day"])
    (finding,) = told()
    assert finding.startswith("[repeats] In version 8, 45 of the 345 new rows repeat another row of the table; 0% is")


def test_rows_that_are_loaded_again_with_a_new_stamp_are_repeats(lake, out, told):
    def stamped(number, day):
        return sales(day, sale=None, loaded_at=lambda _: pa.array([number] * 300, pa.timestamp("us")))

    for number in range(3):
        write(lake / "t", stamped(number, number))
    told()
    write(lake / "t", stamped(3, 2))
    told()
    assert history(out).loads[-1].repeated == 300


def test_rows_that_are_loaded_again_with_new_ids_are_repeats_even_after_a_compaction(lake, out, told, monkeypatch):
    def job(number, rows):
        made = {"row_id": np.arange(len(rows)) + 1000 * number, "batch": [f"run-{number}"] * len(rows)}
        write(lake / "t", pa.table({name: rows[name] for name in rows.schema.names} | made))

    monkeypatch.setattr("lakelore.monitoring.loads.repeats._OLD_VALUES", 1)
    for number in range(DAYS):
        job(number, sales(number, sale=None))
    DeltaTable(lake / "t").optimize.compact()
    told()
    job(DAYS, pa.concat_tables([sales(DAYS, sale=None), sales(DAYS - 1, sale=None)[:60]]))
    assert "60 of the 360 new rows repeat another row of the table" in told()[0]


@pytest.mark.parametrize(
    ("values", "is_compacted", "with_new"), [(10**9, True, True), (900, True, False), (900, False, True)]
)
def test_an_old_delivery_that_is_sent_again_is_found_without_a_key_or_a_date(
    lake, told, monkeypatch, values, is_compacted, with_new
):
    def delivery(number):
        a, b = np.random.default_rng(number).integers(0, values, (2, 300 + number))
        a[1], b[2] = a[0], b[0]
        write(lake / "t", {"amount": a / 100, "weight": b / 10})

    monkeypatch.setattr("lakelore.monitoring.loads.repeats._OLD_VALUES", 1)
    for number in range(12):
        delivery(number)
        if is_compacted and number == 4:
            DeltaTable(lake / "t").optimize.compact()
    told()
    for number in (12, 0) if with_new else (0,):
        delivery(number)
    assert "300 of the 300 new rows repeat another row of the table" in told()[0]


def test_a_delete_and_a_restatement_name_their_partitions(table, out, told):
    told()
    DeltaTable(table).delete("day = '2025-03-05'")
    (finding,) = told()
    assert "In version 8, 300 old rows were deleted in 1 partition (day=2025-03-05); loads usually leave" in finding
    DeltaTable(table).update({"amount": "0.0"}, predicate="day <= '2025-03-04' AND channel = 'web'")
    (finding,) = told()
    web = sum(sales(number)["channel"].to_pylist().count("web") for number in (0, 1))
    assert finding.startswith(
        f"[rewrite] In version 9, {web} old rows were restated in 2 partitions (day=2025-03-03, day=2025-03-04), "
        "which changed amount;"
    )
    assert history(out).loads[-1].copied == 600 - web


def test_a_day_that_is_cleared_and_loaded_again_has_not_changed(table, out, told):
    told()
    DeltaTable(table).delete("day = '2025-03-05'")
    load(table, 2)
    told()
    assert history(out).loads == ()


def test_a_rebuild_that_only_adds_a_column_restates_nothing(table, told):
    told()
    rows = pa.concat_tables(sales(number, sale=None) for number in range(DAYS))
    write(table, rows.append_column("units", pa.repeat(1, len(rows))), mode="overwrite", schema_mode="overwrite")
    assert told() == ["[schema] Column units was added (bigint)."]


def test_a_restatement_that_comes_with_new_rows_names_what_it_changed(table, told):
    told()
    rows = pa.concat_tables(sales(number, sale=None, amount=in_cents) for number in (6, 7, 8))
    write(table, rows, mode="overwrite", predicate="day >= '2025-03-09'")
    assert "(day=2025-03-09, day=2025-03-10), which changed amount;" in told()[0]


@pytest.mark.parametrize(("pause", "alarms"), [(7, 0), (0, 1)])
def test_a_weekly_load_may_move_on_by_a_week(lake, told, pause, alarms):
    table, found = create(lake / "t", [field("day", "date")]), []
    for week in range(5):
        rows = {"day": sales(7 * week, rows=30)["day"]}
        commit(table, add(table, rows), seconds_ago=(4 - week) * pause * 86400 + 5 - week)
        found += [finding for finding in told() if finding.startswith("[dates]")]
    assert len(found) == alarms


def test_a_window_that_always_moves_on_is_no_unusual_delete(table, out, told):
    for number in range(5):
        DeltaTable(table).delete(f"day = '2025-03-0{3 + number}'")
        load(table, DAYS + number)
        findings = told() if number >= 3 else None
    assert findings == []
    assert (history(out).loads[-1].added, history(out).loads[-1].removed) == (300, 300)


def test_a_table_that_is_rebuilt_is_judged_by_the_rows_that_differ(lake, out, told):
    def rebuild(days, **change):
        write(lake / "t", pa.concat_tables([*map(sales, range(days)), sales(days, **change)]), mode="overwrite")

    for days in range(20, 24):
        rebuild(days)
    told()
    rebuild(24, amount=every(2, None))
    (finding,) = told()
    assert "In version 4, amount is null in 50.0% of the new rows" in finding
    assert (history(out).loads[-1].added, history(out).loads[-1].copied) == (300, 24 * 300)


def test_a_table_that_is_loaded_by_merges_learns_them(lake, out, told):
    def merge(number, **change):
        closed = sales(number - 1, state=lambda _: ["closed"] * 300)[:120]
        rows = pa.concat_tables([sales(number, state=lambda _: ["open"] * 300, **change), closed])
        merging = DeltaTable(lake / "t").merge(rows, "t.sale = s.sale", "s", "t")
        merging.when_matched_update_all().when_not_matched_insert_all().execute()

    write(lake / "t", sales(0, state=lambda _: ["open"] * 300))
    for number in range(1, DAYS):
        merge(number)
    told()
    merge(DAYS)
    assert told() == []
    assert (history(out).loads[-1].added, history(out).loads[-1].removed) == (420, 120)
    merge(DAYS + 1, amount=in_cents)
    assert "amount" in told()[0]


def test_a_file_that_is_replaced_is_compared_with_its_last_state(lake, told):
    (lake / "t").mkdir()
    pq.write_table(sales(0), lake / "t/all.parquet")
    told()
    pq.write_table(sales(1, amount=in_cents), lake / "t/all.parquet")
    (finding,) = told()
    assert finding.startswith("[values] In the load of ")
    assert "the median of amount in the rows is 1,9" in finding


def test_a_last_state_s_quartiles_are_not_taken_for_deciles(lake, told):
    (lake / "t").mkdir()
    for number in range(2):
        pq.write_table(sales(number, amount=every(6, 5000.0)), lake / "t/all.parquet")
        assert told() == []


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_plain_files_are_loads_too(lake, out, told, suffix):
    def deliver(number, **change):
        rows = sales(number, **change)
        path = lake / "t" / f"day={rows['day'][0]}" / f"part.{suffix}"
        path.parent.mkdir(parents=True)
        (pq.write_table if suffix == "parquet" else csv.write_csv)(rows.drop_columns("day"), path)
        return path

    files = [deliver(number) for number in range(DAYS)]
    told()
    deliver(DAYS, sku=lambda skus: [sku.lower() for sku in skus])
    (finding,) = told()
    assert "100% of the values of sku in the new rows have lower-case letters; 0% is usual" in finding
    assert len(history(out).loads) == DAYS + 1
    os.remove(files[2])
    assert "300 old rows were deleted in 1 partition (day=2025-03-05)" in " ".join(told())


def test_a_first_load_of_many_partitions_serves_as_history(lake, out, told):
    write(lake / "t", pa.concat_tables(map(sales, range(10))), partition_by=["day"])
    told()
    write(lake / "t", sales(10, channel=every(20, "app")), partition_by=["day"])
    assert '"app" appears in channel' in told()[0]
    assert [each.added for each in history(out).loads] == [300] * 11


def test_a_vacuumed_history_and_a_damaged_record_fail_no_table(table, out, told):
    told()
    DeltaTable(table).delete("day = '2025-03-05'")
    DeltaTable(table).vacuum(0, dry_run=False, enforce_retention_duration=False)
    told()
    (out / "loads/t.json").write_text("{")
    load(table, DAYS, amount=in_cents)
    assert "amount" in told()[0]


def test_a_failure_in_judging_is_a_finding_and_costs_no_document(table, told, monkeypatch):
    told()
    load(table, DAYS)
    monkeypatch.setattr(recording, "judged", None)
    (finding,) = told()
    assert finding.startswith("[table] Its loads could not be judged: This is a bug")


def test_the_record_is_bounded_and_goes_with_its_table(table, lake, out, told, monkeypatch):
    monkeypatch.setattr(recording, "MAX_RECENT_LOADS", 3)
    write(lake / "other", {"x": [1]})
    told()
    load(table, DAYS, amount=in_cents)
    told()
    assert [each.version for each in history(out).loads] == [0, 6, 7, 8], "March 3 is its month's first working day"
    told(exclude=["t"])
    assert not (out / "loads").exists()


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_stricter_policy_cleans_the_record(table, lake, out, told, is_readable):
    told()
    load(table, DAYS, channel=every(3, "kiosk"))
    assert "kiosk" in told()[0]
    if not is_readable:
        data_files(table)[0].write_bytes(b"PAR1")
    assert len(lakelore.generate(lake, out, values="none").failures) == (not is_readable)
    assert "kiosk" not in all_text(out)
    assert history(out).loads[-1].columns["amount"].deciles is None
    assert latest_alerts(out)[0].message == "In version 8, a new value is common in channel."


def test_a_personal_column_is_judged_but_gives_no_value_away(lake, out, told):
    def pay(number, factor=1, email="ann@example.org"):
        salary = np.random.default_rng(number).integers(61_000, 62_000, 300) * factor
        write(lake / "t", sales(number, salary=lambda _: salary, email=lambda _: [email] * 300))

    for number in range(3):
        pay(number)
    told(values="all")
    pay(3)
    assert told(values="all") == []
    pay(4, 100, "bob@example.org")
    (finding,) = told(values="all")
    assert "the values of salary in the new rows are about 100 times their usual size" in finding
    assert "example.org" not in (out / "loads/t.json").read_text()
    assert all(
        (salary.size, salary.deciles, salary.common, salary.deviation) == (None,) * 4
        for salary in (each.columns["salary"] for each in history(out).loads)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_in_every_format_the_loads_add_up_to_what_changed(kind, lake, out):
    random, table = Random(7), kind(lake / "t")
    table.append(table.make_rows(random, 60))
    lakelore.generate(lake, out, relations=False)
    ids = [row["id"] for row in table.rows]
    for change in (
        lambda: table.append(table.make_rows(random, 25)),
        lambda: table.update(ids[5:15], "n", 1000),
        lambda: table.delete(ids[20:27]),
        table.compact,
    ):
        before, known = Counter(map(repr, table.rows)), len(history(out).loads) if history(out) else 0
        change()
        assert lakelore.generate(lake, out, relations=False).failures == []
        now = Counter(map(repr, table.rows))
        new = [each for each in history(out).loads[known:] if each.seen_millis]
        assert sum(
            each.added - each.removed for each in new if each.mode != "whole"
        ) == now.total() - before.total() or (kind is Parquet and new[-1].mode == "whole")
        if kind is not Parquet:
            assert sum(each.added for each in new) == (now - before).total()
            assert sum(each.removed for each in new) == (before - now).total()
        assert bool(new) == (now != before)


def test_spark_gives_the_same_record(table, lake, tmp_path, spark):
    outs = {tmp_path / "here": None, tmp_path / "spark": spark}
    for out in outs:
        lakelore.generate(lake, out, relations=False)
    write(table, pa.concat_tables([sales(8, sale=None), sales(3, sale=None)[:45]]), partition_by=["day"])
    for out, session in outs.items():
        assert lakelore.generate(lake, out, spark=session, relations=False).failures == []
    here, there = (history(out).loads[-1] for out in outs)
    assert (there.repeated, there.signals, there.columns["amount"]) == (45, here.signals, here.columns["amount"])
