"""Incremental runs: whatever happens to the source or to a run, the target is what a rebuild would give."""

import json
import random
from contextlib import suppress

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import lakelore
from lakelore.standardize.tables import positions
from lakelore.standardize.tables.delta_target import DeltaTarget
from standardize.configs import column, config, files_of, lookup, new, rows_of

from support.lakes import write

COLUMNS = column("id", "int"), column("day"), column("seen", "int"), column("qty", "int")
LATEST = {"key": "id", "latest_by": "seen"}
MODES = {
    "append": {"mode": "append"},
    "merge": {"mode": "merge", "key": "id"},
    "merge of the latest": {"mode": "merge", "deduplicate": LATEST},
    "partitions": {"mode": "replace_partitions", "partition_by": "day"},
    "partitions of the latest": {
        "mode": "replace_partitions",
        "partition_by": "day",
        "deduplicate": LATEST | {"key": ["id", "day"]},
    },
}
RAW = pa.schema({"serial": pa.int64(), "id": pa.int64(), "day": pa.string(), "seen": pa.int64(), "qty": pa.string()})


class Killed(KeyboardInterrupt):
    pass


class Source:
    """A Delta table that changes at random, and the same rows in a list."""

    def __init__(self, path, chance, repeats_ids):
        self.path, self.chance, self.repeats_ids, self.rows, self.serial = path, chance, repeats_ids, [], 0
        self.bad = []

    def append(self):
        pick, new_rows = self.chance.choice, []
        for self.serial in range(self.serial + 1, self.serial + 6):  # noqa: B020
            key = pick(range(6)) if self.repeats_ids else self.serial
            values = self.serial, key, pick(["a", "it's", None]), pick(range(3)), pick(["1", "2", "3", "0", "x"])
            new_rows.append(dict(zip(RAW.names, values, strict=True)))
        write_deltalake(self.path, pa.Table.from_pylist(new_rows, RAW), mode="append")
        self.rows += new_rows

    def update(self):
        row = self.chance.choice(self.rows)
        changes = self.chance.choice([{"qty": "0"}, {"qty": "7"}, {"day": "moved"}, {"seen": 9}])
        DeltaTable(self.path).update(new_values=changes, predicate=f"serial = {row['serial']}")
        row.update(changes)

    def delete(self):
        row = self.rows.pop(self.chance.randrange(len(self.rows)))
        DeltaTable(self.path).delete(f"serial = {row['serial']}")

    def compact(self):
        DeltaTable(self.path).optimize.compact()

    def expected(self, settings):
        key = settings.get("deduplicate", {}).get("key", "serial")
        latest = {}
        good = (row for row in self.rows if row["qty"] not in ("0", "x"))
        for row in sorted(good, key=lambda row: (row["seen"], row["day"] or "", row["qty"])):
            values = tuple(row[name] for name in ([key] if isinstance(key, str) else key))
            latest[row["serial"] if None in values else values] = row["id"], row["day"], row["seen"], int(row["qty"])
        return sorted(latest.values(), key=str)


def dying_at(monkeypatch, step):
    """Ends the run at one of the moments before and after each commit, to the target or to the quarantine."""
    moments = iter(range(100))

    def mortal(method):
        def call(*arguments):
            if next(moments) == step:
                raise Killed
            result = method(*arguments)
            if next(moments) == step:
                raise Killed
            return result

        return call

    for name in ("write", "delete"):
        monkeypatch.setattr(DeltaTarget, name, mortal(getattr(DeltaTarget, name)))


def follow_random_changes(run, lake, monkeypatch, session, mode, seed, nights):
    chance = random.Random(f"{mode} {seed}")
    source = Source(lake / "changing", chance, repeats_ids=mode != "merge")
    quarantine = {"location": "bad", "max_share": 1}
    settings = config(column("serial", "int"), *COLUMNS, kinds=None, drop_columns=["serial"], filter="qty > 0")
    settings |= MODES[mode] | {"incremental": True, "quarantine": quarantine}

    def load(**options):
        try:
            run(settings, session, raw_dp_path=source.path, **options)
        except lakelore.FullRunNeededError:
            assert mode == "append"
            load(full=True)

    for _ in range(nights):
        source.append()
        for change in chance.sample([source.append, source.update, source.delete, source.compact], chance.randrange(3)):
            change()
        with monkeypatch.context() as patch, suppress(Killed):
            dying_at(patch, chance.randrange(2, 8))
            load(full=chance.random() < 0.15)
        if chance.random() < 0.3:
            source.append()
        load()
        assert sorted(rows_of(lake / "clean"), key=str) == source.expected(settings)
        # A bad row that was since changed in the source stays, and is there again if it is still bad.
        bad = [row[1] for row in rows_of(lake / "bad")]
        assert len(bad) == len(set(bad))
        now_bad = ({name: str(value) for name, value in row.items() if value is not None} for row in source.rows)
        assert all(row in list(map(json.loads, bad)) for row in now_bad if row["qty"] == "x")
    followed = rows_of(lake / "clean")
    assert run(settings, session, raw_dp_path=source.path).write is None
    load(full=True)
    assert sorted(rows_of(lake / "clean"), key=str) == sorted(followed, key=str)
    assert len(rows_of(lake / "bad")) == sum(row["qty"] == "x" for row in source.rows)


@pytest.mark.parametrize("mode", MODES)
def test_random_changes_and_kills_leave_what_a_rebuild_gives(run, lake, monkeypatch, mode):
    follow_random_changes(run, lake, monkeypatch, None, mode, seed=0, nights=2)


def test_the_same_on_spark(spark, run, lake, monkeypatch):
    follow_random_changes(run, lake, monkeypatch, spark, "merge of the latest", seed=0, nights=1)


def appending(**more):
    return config(**{"new_columns": [lookup()], "mode": "append", "incremental": True} | more)


def add_row(lake, number=5):
    write(lake / "raw", {"id": [number], "code": ["c"], "qty": ["50"]})


@pytest.mark.parametrize("listed_files", [0, 10])
def test_only_new_rows_are_taken_and_a_repeated_run_changes_no_file(run, lake, save, monkeypatch, listed_files):
    monkeypatch.setattr(positions, "_MAX_LISTED_FILES", listed_files)
    run(appending())
    add_row(lake)
    result = run(appending(metadata={"column_descriptions": {"id": "Only described"}}))
    assert (result.write, result.row_count, len(rows_of(lake / "clean"))) == ("append", 1, 5)
    assert DeltaTable(lake / "clean").schema().fields[0].metadata == {"comment": "Only described"}
    DeltaTable(lake / "clean").optimize.compact()
    before = files_of(lake / "clean")
    assert "up to date" in run(appending()).summary()
    assert files_of(lake / "clean") == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lake: {"filter": "id > 1"}, "config has changed"),
        (lambda lake: DeltaTable(lake / "raw").delete("id = 1") and None, "an append cannot"),
        (lambda lake: DeltaTable(lake / "clean").delete("id = 1") and None, r"changed the target.*DELETE in version 1"),
        (
            lambda lake: (
                DeltaTable(lake / "raw").delete("id = 1")
                and DeltaTable(lake / "raw").vacuum(0, dry_run=False, enforce_retention_duration=False)
                and None
            ),
            "after a vacuum",
        ),
    ],
)
def test_what_cannot_be_followed_asks_for_a_full_run(run, lake, change, cause):
    run(appending())
    settings = appending(**change(lake) or {})
    with pytest.raises(lakelore.FullRunNeededError, match=f"{cause}.*--full"):
        run(settings)
    assert run(settings, full=True).write == "replace"


def test_a_target_without_a_position_is_not_loaded_again(run):
    run(appending(mode="replace", incremental=False))
    with pytest.raises(lakelore.FullRunNeededError, match="no record of how far"):
        run(appending())


def add_kind(lake, code):
    write(lake / "kinds", {"code": [code], "label": ["New"], "n": [1]})


def test_an_append_goes_on_until_a_changed_dependency_would_change_its_earlier_rows(run, lake):
    odd = [new("at", "now()", "timestamp"), new("list", "array(id / 3)", "array<double>"), new("blank", "''")]
    settings = appending(new_columns=[lookup(), *odd], partition_by="blank")
    run(settings)
    add_kind(lake, "unused")
    assert (run(settings).row_count, run(settings).write) == (0, None)
    add_row(lake)
    add_kind(lake, "unused too")
    assert (run(settings).write, len(rows_of(lake / "clean"))) == ("append", 5)
    add_kind(lake, "z")
    with pytest.raises(lakelore.FullRunNeededError, match=r"kinds changed.*An append changes no row.*--full"):
        run(settings)
    settings["dependency_data_products"][0]["keep_earlier_values"] = True
    add_row(lake, 6)
    assert (run(settings).row_count, rows_of(lake / "clean")[2][:4]) == (1, (3, "z", 30, None))


def test_a_merge_follows_a_changed_dependency_also_to_rows_that_it_left_out(session, run, lake):
    (lake / "days").mkdir()
    (lake / "days/1.csv").write_text("id,code,qty\n1,a,1\n2,z,2\n")
    more = {"checks": [{"not_null": "label"}], "quarantine": {"location": "bad", "max_share": 1}}
    settings = appending(mode="merge", key="id", **more)
    run(settings, session, raw_dp_path=lake / "days")
    (lake / "days/2.csv").write_text("id,code,qty\n3,b,3\n")
    add_kind(lake, "z")
    assert run(settings, session, raw_dp_path=lake / "days").warnings == (
        "kinds changed, so the whole target was rebuilt.",
    )
    assert ([row[-1] for row in rows_of(lake / "clean")], rows_of(lake / "bad")) == (["Apple", "New", "Berry"], [])


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"new_columns": [lookup(), new("token", "uuid()")]}, "every row a new token"),
        ({"filter": "id < year(current_date)"}, "the time of the run"),
    ],
)
def test_a_changed_dependency_rebuilds_nothing_that_cannot_be_made_again(run, lake, more, cause):
    settings = appending(mode="merge", key="id", **more)
    run(settings)
    add_kind(lake, "z")
    with pytest.raises(lakelore.FullRunNeededError, match=cause):
        run(settings)


def test_partitions_other_than_the_configs_are_not_replaced(run, lake):
    run(config(mode="replace_partitions", partition_by="code"))
    with pytest.raises(lakelore.ConfigError, match="partitioned by code, and not by code, id"):
        run(config(mode="replace_partitions", partition_by=["code", "id"]))


def test_unique_holds_across_runs(run, lake):
    settings = appending(checks=[{"unique": "id"}])
    run(settings)
    add_row(lake, 1)
    with pytest.raises(lakelore.CheckFailedError, match="id is unique: not so in 2 rows"):
        run(settings)


@pytest.mark.parametrize("sql", ["row_number() OVER (ORDER BY id)", "(SELECT max(id) FROM raw)"])
def test_sql_that_looks_at_other_rows_is_refused(run, sql):
    with pytest.raises(lakelore.ConfigError, match="sees only some"):
        run(appending(new_columns=[new("n", sql)]))


def test_a_rebuild_of_corrected_rows_names_what_it_needs(run, lake):
    (lake / "in").mkdir()
    columns, keys = (column("id", "int"), column("total", "int")), {"mode": "merge", "key": "id", "incremental": True}
    for name, rows in {"d1": "1,11\n2,20\n", "d2": "1,10\n3,30\n"}.items():
        (lake / f"in/{name}.csv").write_text(f"id,total\n{rows}")
        run(config(*columns, **keys), raw_dp_path=lake / "in")
    merged = rows_of(lake / "clean")
    with pytest.raises(lakelore.CheckFailedError, match=r"key \(id\) is repeated.*deduplicate.*latest_by") as failure:
        run(config(*columns, **keys, checks=[{"unique": "id"}]), raw_dp_path=lake / "in", full=True)
    assert "is unique" not in str(failure.value)
    latest = {"key": ["id"], "latest_by": "file"}
    advised = config(*columns, column("file", sql="_metadata.file_name"), **keys, deduplicate=latest)
    run(advised, raw_dp_path=lake / "in", full=True)
    assert [row[:2] for row in rows_of(lake / "clean")] == merged == [(1, 10), (2, 20), (3, 30)]


def test_a_typo_is_named_before_a_full_run_is_asked_for(run):
    run(config(column("code"), mode="append", incremental=True))
    with pytest.raises(lakelore.SourceColumnsAdditionError, match="coed"):
        run(config(column("code") | {"raw_name": "coed"}, mode="append", incremental=True))
