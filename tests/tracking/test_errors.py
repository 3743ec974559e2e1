"""Under `safe`, a tracked error keeps its type, its place, known names and constant wording, and nothing else."""

import contextlib
import io
import json
import re
import sqlite3
from datetime import UTC, datetime
from importlib.resources import files

import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lakelore
from lakelore.model.events import Event
from lakelore.privacy import job_errors, masking
from lakelore.run_store.store import Store
from lakelore.storage.locator import Locator

from support.lakes import write
from support.output import all_text, contents

# Each is a plain word too, which must not help it through.
CELL = "account closed"
PEOPLE = pl.DataFrame({"id": [1], "state": [CELL]})


class BadRow(Exception):  # noqa: N818
    pass


def formatted():
    raise BadRow(f"could not load {CELL} into column {PEOPLE.columns[1]} after 3 retries")


def with_a_name():
    raise ValueError("no order for margaret okonkwo, born 1984-03-02")


def beside_a_literal():
    cell = "account closed"
    raise ValueError(cell)


def required():
    for name in ("amount",):
        raise ValueError(f"missing column {name!r}")


def wrapped():
    try:
        int(CELL)
    except ValueError as error:
        raise RuntimeError(f"load failed: {error}") from error


FAILURES = [
    (
        lambda: pyarrow.csv.read_csv(io.BytesIO(f"a\n{CELL},1984-03-02\n".encode())),
        "ArrowInvalid: CSV parse error: Expected 1 columns, got 2: [hidden]",
    ),
    (
        lambda: PEOPLE.select("amount"),
        'ColumnNotFoundError: unable to find column "amount"; valid columns: ["id", "state"]',
    ),
    (
        lambda: PEOPLE.select(CELL),
        'ColumnNotFoundError: unable to find column [hidden]; valid columns: ["id", "state"]',
    ),
    (
        lambda: PEOPLE.cast(pl.Int64),
        "InvalidOperationError: conversion from `str` to `i64` failed in column 'state' "
        "for 1 out of 1 values: [hidden]",
    ),
    (lambda: PEOPLE.to_pandas()["amount"], "KeyError: 'amount'"),
    (lambda: PEOPLE.to_pandas().loc["okonkwo"], "KeyError: [hidden]"),
    (lambda: PEOPLE.to_pandas().apply(lambda row: {}["okonkwo"], axis=1), "KeyError: [hidden]"),
    (lambda: pd.to_datetime([CELL]), "DateParseError: Unknown datetime string format, unable to parse: [hidden]"),
    (lambda: datetime.strptime(CELL, "%Y"), "ValueError: time data [hidden] does not match format [hidden]"),
    (lambda: sqlite3.connect(":memory:").execute("SELECT amount"), "OperationalError: no such column: amount"),
    (lambda: int("okonkwo"), "ValueError: invalid literal for int() with base 10: [hidden]"),
    (lambda: {}["state"], "KeyError: 'state'"),
    (lambda: PEOPLE.amount, "AttributeError: 'DataFrame' object has no attribute 'amount'"),
    (
        lambda: io.FileIO("/no/people/day=1"),
        "FileNotFoundError: [Errno 2] No such file or directory: '/no/people/[hidden]'",
    ),
    (lambda: io.FileIO(f"/no/{CELL}.pdf"), "FileNotFoundError: [Errno 2] No such file or directory: [hidden]"),
    (formatted, "BadRow: could not load [hidden] into column state after 3 retries"),
    (with_a_name, "ValueError: no order for [hidden]"),
    (beside_a_literal, "ValueError: [hidden]"),
    (required, "ValueError: missing column 'amount'"),
    (wrapped, "RuntimeError: load failed: [hidden]"),
]


def failing(work, **options):
    with contextlib.suppress(Exception), lakelore.tracked_run("job", **options):
        lakelore.log_dataset_op("/no/people", "read", PEOPLE, with_stats=False)
        work()


@pytest.mark.parametrize(("work", "shown"), FAILURES, ids=range(len(FAILURES)))
def test_what_an_error_keeps(runs, work, shown):
    failing(work)
    assert runs()[0].error.rpartition(" (at ")[0] == shown


def test_the_place_is_the_jobs_last_line(runs):
    failing(wrapped)
    failing(wrapped, values="none")
    failing(wrapped, values="all")
    safe, none, everything = (run.error for run in runs())
    line = wrapped.__code__.co_firstlineno + 4
    assert safe.endswith(f" (at test_errors.py:{line} in wrapped, caused by ValueError)")
    assert (none, CELL in everything) == ("RuntimeError", True)


def test_a_stated_error(runs):
    with lakelore.tracked_run("job"):
        lakelore.log_dataset_op("api", error=f"the vendor sent no file for {CELL}")
        lakelore.log_dataset_op("api", error=f"Okonkwo: {CELL}", values="none")
    first, second = (operation.error for operation in runs()[0].operations)
    assert re.fullmatch(r"the vendor sent no file for \[hidden\] \(at test_errors.py:\d+ in \w+\)", first)
    assert second == "The message is not shown."


WORDS = st.sampled_from(["okonkwo", "Okonkwo", "hiv", "positive", "closed", "1984-03-02", "73737", "Åse", "田中"])
GLUE = st.sampled_from([" ", ", ", ": ", "'", '"', "`", "\n", "/", "=", "(", ")", "[", "_", " column ", " not found"])
KNOWN = files("lakelore.privacy").joinpath("known_messages.txt").read_text().splitlines()
FORMS = [line for line in KNOWN if "{}" in line]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(WORDS, GLUE), min_size=1, max_size=5), st.sampled_from(["{}"] * 30 + FORMS))
def test_no_word_of_a_value_passes(parts, form):
    message = re.sub(r"\{\w+\}", "1", form).replace("{}", "".join(word + glue for word, glue in parts))
    shown = [
        job_errors.harmless_text(ValueError(message)),
        job_errors.from_text(message),
        job_errors.sql_error(message),
    ]
    assert [word for word, _ in parts if word in " ".join(shown)] == []


def test_tables_under_masked_folders_keep_their_lineage(store, lake, out):
    for shard in ("north", "south"):
        write(lake / f"shard={shard}/orders", {"id": [1]})
        with lakelore.tracked_run(f"load {shard[0]}"):
            lakelore.log_dataset_op(lake / f"shard={shard}/orders/p=1", "write")
    lakelore.generate(lake / "shard=north", out)
    datasets = json.loads((out / "lineage.json").read_text())["datasets"]
    assert {(each["inLake"], *each["writers"]) for each in datasets} == {(True, "load n"), (False, "load s")}
    (run,) = lakelore.runs(dataset=lake / "shard=south/orders")
    assert (run.name, run.operations[0].dataset) == ("load s", f"{lake}/shard=[hidden]/orders/p=1")
    assert "south" not in all_text(store) + all_text(out)


def test_errors_and_paths_that_an_earlier_version_stored(store, lake, out):
    write(lake / "patients", {"id": [1]})
    now = datetime.now(UTC)
    common = {"run_id": "r", "job": "ingest", "started_at": now, "ended_at": now, "status": "failed"}
    error = "ArrowInvalid: CSV parse error: Expected 3 columns, got 4: margaret okonkwo,1984-03-02,hiv"
    path = "s3://in/customer=Jane Okonkwo/f.csv"
    quoted = 'ColumnNotFoundError: unable to find column [hidden]; valid columns: ["id"]'
    events = [
        Event(id="1", event="operation", type="read", dataset=path, path=path, error=quoted, **common),
        Event(id="2", event="run_ended", error=error, **common),
    ]
    Store(Locator().locate(store)).append(events)
    before = contents(store)
    lakelore.generate(lake, out)
    (run,) = lakelore.runs()
    assert run.error == "ArrowInvalid: CSV parse error: Expected 3 columns, got 4: [hidden]"
    assert (run.operations[0].error, run.operations[0].dataset) == (quoted, "s3://in/customer=[hidden]/f.csv")
    shown = all_text(out) + json.dumps([lakelore.check(out).to_dict(), run.to_dict()])
    assert ("okonkwo" in shown.lower(), "Expected 3 columns" in shown, contents(store)) == (False, True, before)


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/t/email=alice@example.com/batch", "/t/email=[hidden]/batch"),
        ("/t/customer=Jane Doe", "/t/customer=[hidden]"),
        ("s3://b/t/who=Jane%20Doe.snappy.parquet", "s3://b/t/who=[hidden].snappy.parquet"),
        ("https://h/t/who%3DJane/f", "https://h/t/who%3D[hidden]/f"),
        ("/t/p=2015550123/q=73737/birth_date=1984-03-02", "/t/p=[hidden]/q=[hidden]/birth_date=[hidden]"),
        ("/in/alice%40example.com/f", "/in/[hidden]/f"),
        ("https://hooks.slack.com/services/T0/B0/x", "https://hooks.slack.com/services/***"),
        ("/env=prod/t/day=2024-03-01/at=2024-03-01 10%3A00%3A00/month=202403/shard=12", None),
        ("/t/p=__HIVE_DEFAULT_PARTITION__", None),
        ("Server=db;Database=shop", None),
    ],
)
def test_a_path_keeps_only_dates_and_small_numbers(path, shown):
    assert masking.path(path) == masking.path(masking.path(path)) == (shown or path)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Cannot list /t/customer=Jane Doe: denied", "Cannot list /t/customer=?: denied"),
        ("/t/customer=Dr. Jane Doe does not exist.", "/t/customer=? does not exist."),
        ("The file who=Jane Doe/a=1/f.parquet is cut", "The file who=?/a=?/f.parquet is cut"),
        ("s3://b/full name%3DJane/f", "s3://b/full name%3D?/f"),
        ("CSV parse error: Expected 1 columns, got 2: jane,doe", "CSV parse error: Expected 1 columns, got 2: ?"),
        ("/t is odd. Set format=csv or see docs/sources.md", None),
    ],
)
def test_an_error_about_a_table_shows_no_partition(message, shown):
    assert masking.table_error(message) == (shown or message)
