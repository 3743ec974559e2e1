"""The rows that a change truly added and removed."""

import pickle
from collections import Counter
from decimal import Decimal
from random import Random

import pyarrow as pa
import pytest

from lakelore.engines import net_rows as netting
from lakelore.engines.net_rows import net_rows
from lakelore.engines.router import Router
from lakelore.sources.changes import change_between, change_since, state_of
from lakelore.sources.sampling import sampled
from lakelore.sources.table import count_rows

from support.changing import Delta, Hudi, MappedDelta, MergeOnReadIceberg
from support.lakes import data_files, write
from support.scans import opened


def rows_of(table, names):
    return Counter(repr(row) for batch in table.scan(names) for row in batch.select(names).to_pylist())


@pytest.fixture
def engine():
    with Router(2) as router:
        yield router


@pytest.mark.parametrize("spills", [False, True])
@pytest.mark.parametrize("kind", [Delta, MappedDelta, MergeOnReadIceberg, Hudi])
def test_only_rows_that_differ_are_added_or_removed(lake, engine, kind, spills, monkeypatch):
    if spills:
        monkeypatch.setattr(netting, "_WORK_BYTES", 1 << 50)
    random, table = Random(0), kind(lake / "t")
    table.append(table.make_rows(random, 40))
    before = opened(table.path)
    state, names = state_of(before), before.read_snapshot().schema.names
    old = rows_of(before, names)
    table.delete([3])
    table.merge(table.make_rows(random, 4, [5, 6]))
    now = opened(table.path)
    new, net = rows_of(now, names), net_rows(engine, now, change_since(now, state))
    assert (rows_of(net.added, names), rows_of(net.removed, names)) == (new - old, old - new)
    assert net.copied > 0
    assert net.added.read_snapshot().stated_rows().value == engine.count(net.added, []).rows == (new - old).total()
    assert count_rows(sampled(net.removed, 2)[0]) == 2
    scan, files = pickle.loads(pickle.dumps((net.removed.portable_scan(), net.removed.read_snapshot().files)))
    assert sum(map(len, scan(["id"], files))) == (old - new).total()


def test_a_repeated_row_counts_each_time(lake, engine):
    before = opened(write(lake / "t", {"a": [1, 1, 1, 2, None]}))
    now = opened(write(lake / "t", {"a": [1, 2, 2, 2, None]}, mode="overwrite"))
    net = net_rows(engine, now, change_between(before, now))
    assert (rows_of(net.added, ["a"]), rows_of(net.removed, ["a"]), net.copied) == ({"{'a': 2}": 2}, {"{'a': 1}": 2}, 3)


def test_rows_in_other_partitions_are_not_read(lake):
    before = opened(write(lake / "t", {"a": [1, 2], "day": [1, 1]}, partition_by="day"))
    now = opened(write(lake / "t", {"a": [1, 2, 3], "day": [2, 2, 2]}, mode="overwrite"))
    for file in data_files(lake / "t"):
        file.unlink()
    net = net_rows(None, now, change_between(before, now))
    assert [each.read_snapshot().stated_rows().value for each in net[:2]] == [3, 2]


def test_a_decimal_that_gains_digits_is_the_same_row(lake, engine):
    for scale in (2, 4):
        amounts = pa.array([Decimal("1.25"), Decimal("12345678901234567.89")], pa.decimal128(30, scale))
        write(lake / "t", {"amount": amounts}, mode="overwrite", schema_mode="overwrite")
    now = opened(lake / "t")
    assert net_rows(engine, now, change_between(opened(f"{lake / 't'}@0"), now)).copied == 2
