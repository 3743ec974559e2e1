"""The store on a mount without hard links, and one that an earlier version began."""

import errno
import os

import polars as pl

import lakelore
from lakelore.model.events import COLUMNS
from lakelore.run_store import compaction
from lakelore.run_store import store as store_module
from lakelore.storage.locator import Locator
from lakelore.storage.mounts import MountedLocation, for_writing
from lakelore.tracking import delivery


def names(store):
    return sorted(pl.read_delta(str(store))["dataset"].drop_nulls())


def test_an_event_whose_commit_another_machine_replaced_is_not_lost(store, runs, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(os, "fsync", refuse)
    monkeypatch.setattr(delivery, "COMMITS_BETWEEN", 5)
    monkeypatch.setattr(compaction, "_GRACE_SECONDS", -1)
    with lakelore.tracked_run("job"):
        lakelore.log_dataset_op("a"), lakelore.log_dataset_op("b")
        os.replace(store / f"_delta_log/{2:020}.json", store / f"_delta_log/{1:020}.json")
        assert (names(store), len(runs()[0].operations)) == (["b"], 2)
        for name in "cdefghijk":
            lakelore.log_dataset_op(name)
    assert names(store) == [each.dataset for each in runs()[0].operations] == list("abcdefghijk")
    assert len(list(store.glob("*.parquet"))) < 6


def test_events_survive_when_the_commit_of_their_merge_is_replaced_too(store, runs, monkeypatch):
    monkeypatch.setattr(MountedLocation, "has_hard_links", lambda _: False)
    monkeypatch.setattr(compaction, "_GRACE_SECONDS", -1)
    lakelore.tracked_run("job")(lakelore.log_dataset_op)("a")
    root = for_writing(Locator().locate(store))
    compaction.compact(root)
    for file in [*store.glob("_delta_log/*3.*"), store / "_delta_log/_last_checkpoint"]:
        file.unlink()
    assert [(run.status, len(run.operations)) for run in runs()] == [("success", 1)]
    compaction.compact(root)
    assert names(store) == ["a"]


def test_a_store_with_the_first_columns_gains_the_others(store, runs, monkeypatch):
    monkeypatch.setattr(delivery, "COMMITS_BETWEEN", 3)
    with monkeypatch.context() as earlier:
        earlier.setattr(store_module, "COLUMNS", dict(list(COLUMNS.items())[:-2]))
        earlier.setattr(store_module, "_WIDENED", "other")
        lakelore.tracked_run("old")(lakelore.log_dataset_op)("a")
    assert len(runs()[0].operations) == 1
    delivery._store.cache_clear()
    lakelore.tracked_run("new")(lakelore.log_dataset_op)("b", "write", inputs=["a"])
    assert pl.read_delta(str(store))["inputs"].drop_nulls().to_list() == ['["a"]']
    assert names(store) == ["a", "b"]
