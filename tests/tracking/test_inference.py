"""Which reads went into which write."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import lakelore
from lakelore import dataset_op_logger, tracked_run
from lakelore import log_dataset_op as log
from lakelore.lineage.reading import read_lineage
from lakelore.run_store.store import find_store
from lakelore.storage.locator import Locator

from support.lakes import write
from support.output import all_text, read_json


def edges():
    """`a>b` is inferred, and `a=b` is stated."""
    found = read_lineage(find_store(None, Locator()), [], "safe").edges
    return {f"{edge.source}{'>' if edge.is_inferred else '='}{edge.target}" for edge in found}


# `a` reads, `>b` writes and `>b=a` names the input. After a name, `!` fails and `0` has no rows. Brackets are a run.
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("a >x b >y c >z", "a>x b>y c>z"),
        ("a b >x >y", "a>x b>x a>y b>y"),
        ("a >x x >y", "a>x x>y"),
        (">x a", ""),
        ("a >x! b >y", "b>y"),
        ("a >x! >x", "a>x"),
        ("a >x b! >y", "a>x"),
        ("a x >x b y >y", "a>x b>y"),
        ("in.a in.b rates >out.a >out.b", "in.a>out.a in.b>out.b rates>out.a rates>out.b"),
        ("in.a in.b >out.a", "in.a>out.a in.b>out.a"),
        ("in.a0 in.b >out.b", "in.b>out.b"),
        ("( a ) ( >x ) ( b ) ( >y )", "a>x b>y"),
        ("( a ) ( b ) ( >x ) ( >y )", "a>x b>x a>y b>y"),
        ("( ( a ) ) ( x >x )", "a>x"),
        ("a ( >x ) ( b ) >y", "a>x b>y"),
        ("( a >x x ) ( >y )", "a>x"),
        ("( a ) ( b >y )", "b>y"),
        ("a b >x=a >y", "a=x b>y"),
        ("a >log= >x", "a>x"),
        ("a >x=unread >y=a!", "unread=x"),
        ("a b >x >x=a", "a=x"),
    ],
)
def test_edges(steps, expected):
    with ExitStack() as stack:
        opened = [stack.enter_context(tracked_run("job"))]
        for step in steps.split():
            name, is_naming, source = step.strip(">!0").partition("=")
            if step == "(":
                opened.append(tracked_run("task").__enter__())
            elif step == ")":
                opened.pop().__exit__(None, None, None)
            else:
                options = {"inputs": source.split() if is_naming else None, "row_count": int("0" not in step)}
                log(name, "write" if ">" in step else "read", success="!" not in step, **options)
    assert edges() == set(expected.split())


def test_nested_blocks_and_unrelated_runs():
    with tracked_run("job"):
        with dataset_op_logger("a", "read"):
            log("x", "write")
        with dataset_op_logger("y", "write"):
            log("b")
    tracked_run("one")(log)("c"), tracked_run("other")(log)("z", "write")
    assert edges() == {"a>x", "b>y"}


def test_threads_and_tasks_side_by_side_keep_to_their_own_tables():
    together = threading.Barrier(2)

    def copy(source, target):
        log(source), together.wait(), log(target, "write"), log(f"{target}2", "write")

    async def copy_later(source, target):
        async with dataset_op_logger(source, "read"):
            await asyncio.sleep(0)
        async with dataset_op_logger(target, "write"):
            await asyncio.sleep(0)

    async def both():
        await asyncio.gather(copy_later("e", "v"), copy_later("f", "w"))

    with tracked_run("job"), ThreadPoolExecutor(2) as pool:
        list(pool.map(copy, "ab", "xy"))
        list(pool.map(log, "cd"))
        log("z", "write")
        asyncio.run(both())
    assert edges() == {"a>x", "a>x2", "b>y", "b>y2", "c>z", "d>z", "e>v", "f>w"}


def test_inputs_are_named_and_masked_like_datasets(store):
    with tracked_run("job"):
        log("s3://b/k/day=1/f.csv", with_partition=True)
        with dataset_op_logger("t", "write", inputs="s3a://b/k/day=1/f.csv") as logger:
            logger.set(inputs=["mysql://me:hunter22@h/db", "s3://b/to=ann@example.com"])
        with pytest.warns(lakelore.TrackingWarning, match="Only a write"):
            log("u", inputs=["t"])
    assert edges() == {"s3://b/k=t", "mysql://h/db=t", "s3://b/to=[hidden]=t"}
    assert not any(word in all_text(store) for word in ("hunter22", "ann@"))


def test_every_output_marks_what_is_inferred(lake, out):
    for name in ("a", "b", "c"):
        write(lake / name, {"n": [1]})
    with tracked_run("job"):
        log(lake / "b", "write", inputs=[lake / "a"])
        log(lake / "b"), log(lake / "c", "write")
    lakelore.generate(lake, out)
    assert [edge["isInferred"] for edge in read_json(out / "lineage.json")["edges"]] == [False, True]
    for ending in ("md", "html"):
        pages = [next(out.rglob(f"{name}.{ending}")).read_text() for name in "ac"]
        assert ["inferred from a tracked run" in page for page in pages] == [False, True]
    assert next(out.rglob("graph.js")).read_text().count(r"\"job\",true") == 1
    catalog = lakelore.open_catalog(out)
    for name, is_upstream, expected in (("a", False, ["depends", "may depend"]), ("c", True, ["may depend"] * 2)):
        affected = catalog.impact(name, upstream=is_upstream).affected
        assert [each.certainty for each in affected if each.kind == "table"] == expected
