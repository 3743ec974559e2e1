"""A second run into the same folder."""

import os
import shutil
import sys
from copy import copy

import pytest

import lakelore
from lakelore.sources.delta.table import DeltaTable as DeltaSource
from lakelore.storage.locator import Locator

from support.lakes import data_files, write
from support.output import contents, profiles, read_docs, without_clock


@pytest.fixture
def first(lake, catalog):
    write(lake / "a", {"n": [1], "x": [0.1]})
    write(lake / "db/b", {"n": [2]})
    return catalog()


def test_unchanged_tables_are_not_read_but_age(lake, out, first):
    for file in data_files(lake):
        file.unlink()
    result = lakelore.generate(lake, out, base_url="https://docs.example/lake")
    assert (result.scanned, result.unchanged) == ([], ["a", "db.b"])
    second = read_docs(out)
    assert without_clock(second) == without_clock(first)
    assert second["a"]["freshness"]["secondsSinceLastWrite"] > first["a"]["freshness"]["secondsSinceLastWrite"]
    assert "(https://docs.example/lake/tables/db/b.md)" in (out / "llms.txt").read_text()


def test_only_a_changed_table_is_scanned(lake, out, first):
    write(lake / "db/b", {"n": [3]})
    assert lakelore.generate(lake, out).scanned == ["db.b"]


@pytest.mark.parametrize(
    "options",
    [
        {"full": True},
        {"timezone": "asia/tokyo"},
        {"values": "all"},
        {"sample_data_count": 1},
        {"history_limit": 1},
        {"metadata_only": True},
    ],
)
def test_other_options_rescan(lake, out, first, options):
    assert lakelore.generate(lake, out, **options).scanned == ["a", "db.b"]


def test_a_recreated_table_counts_as_changed(lake, catalog, first):
    (log,) = (lake / "db/b/_delta_log").iterdir()
    before = log.stat()
    shutil.rmtree(lake / "db/b")
    write(lake / "db/b", {"n": [7]})
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert profiles(catalog()["db.b"])["n"]["max"] == 7


def test_a_dropped_table_leaves_no_file_and_takes_none_of_the_user_s(lake, out, catalog, first):
    (out / "tables/notes.md").write_text("mine")
    shutil.rmtree(lake / "db")
    catalog()
    assert sorted(file.name for file in (out / "tables").iterdir()) == ["a.html", "a.json", "a.md", "notes.md"]


@pytest.mark.parametrize("name", ["catalog.json", "tables/a.json"])
def test_a_damaged_document_is_made_again(out, catalog, first, name):
    (out / name).write_text('{"half":')
    assert without_clock(catalog()) == without_clock(first)


def test_publish_rebuilds_the_pages_without_the_lake(lake, out, first):
    before = contents(out)
    shutil.rmtree(lake)
    for name in ("style.css", "index.html", "tables/a.html", "tables/db/b.md"):
        (out / name).write_text("")
    (out / "llms.txt").unlink()
    lakelore.publish(out)
    assert contents(out) == before


def test_publish_needs_a_catalog(out):
    with pytest.raises(lakelore.InputError, match="holds no catalog"):
        lakelore.publish(out)
    assert not out.exists()


def test_a_table_is_copied_while_other_threads_add_to_it_and_its_class(lake):
    class Shared(DeltaSource):
        pass

    def add_attributes(*_):
        """Runs at each call, where another thread could."""
        for holder in (Shared, table):
            setattr(holder, f"added_{len(vars(holder))}", None)

    table = Shared(Locator().locate(write(lake / "t", {"n": [1]})))
    table.read_snapshot()
    sys.setprofile(add_attributes)
    try:
        pinned = copy(table)
    finally:
        sys.setprofile(None)
    assert (pinned.version, "_snapshot" in vars(pinned)) == (0, False)
