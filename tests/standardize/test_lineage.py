import pytest

import lakelore
from lakelore.run_store.reading import read_runs
from lakelore.run_store.store import find_store
from lakelore.storage.locator import Locator

from .configs import column, config, lookup, new

STAGING = "{temp_std_dp_path}"


def recorded():
    return read_runs(find_store(None, Locator()), with_contents=True)[0]


def test_a_run_records_itself_and_a_dry_run_does_not(run, lake):
    run(config(), dry_run=True)
    run(config())
    with pytest.raises(lakelore.CheckFailedError):
        run(config(checks=[{"not_null": "code"}]))
    failed, done = recorded()
    assert (done.name, failed.status, failed.operations[-1].status) == ("standardize clean", "failed", "failed")
    assert [(each.type, each.dataset, each.row_count) for each in done.operations] == [
        ("read", str(lake / "raw"), 4),
        ("read", str(lake / "kinds"), 4),
        ("write", str(lake / "clean"), 4),
    ]


def test_each_column_is_traced_to_its_sources(run, lake):
    merge = f"""MERGE INTO {STAGING} t USING (SELECT code, sum(n) AS total FROM delta.`kinds` GROUP BY code) k
        ON t.code = k.code WHEN MATCHED THEN UPDATE SET merged = total + t.Qty"""
    sourced = [column("id", "int"), column("code"), column("Qty", "int"), column("it's.odd", sql="upper(raw.CODE)")]
    added = [
        lookup(),
        new("constant", "'x'"),
        new("chained", "label || `it's.odd`"),
        new("flag", "CASE WHEN id > 1 THEN 'y' ELSE 'n' END"),
        new("chosen", "CASE WHEN id > 1 THEN code END"),
        new("ranked", "sum(Qty) OVER (PARTITION BY code)"),
        new("mapped", "transform(array(id), code -> code + 1)[0]"),
        new("nested", f"UPDATE {STAGING} t SET nested = (SELECT max(label) FROM kinds k WHERE k.n = t.id)"),
        new("merged", merge),
    ]
    run(config(*sourced, new_columns=added))
    found = {}
    for each in recorded()[0].operations[-1].contents.column_lineage:
        table = each.source_dataset.removeprefix(f"{lake}/")
        found.setdefault(each.column, {})[f"{table}.{each.source_column}"] = each.kind
    joined = {"raw.code": "indirect", "kinds.code": "indirect"}
    assert found == {
        "id": {"raw.id": "copied"},
        "code": {"raw.code": "copied"},
        "Qty": {"raw.qty": "copied"},
        "it's.odd": {"raw.code": "computed"},
        "label": joined | {"kinds.label": "copied"},
        "chained": joined | {"kinds.label": "computed", "raw.code": "computed"},
        "flag": {"raw.id": "computed"},
        "chosen": {"raw.code": "copied", "raw.id": "indirect"},
        "ranked": {"raw.qty": "computed", "raw.code": "indirect"},
        "mapped": {"raw.id": "computed"},
        "nested": {"kinds.label": "computed", "kinds.n": "indirect", "raw.id": "indirect"},
        "merged": joined | {"kinds.n": "computed", "raw.qty": "computed"},
    }
