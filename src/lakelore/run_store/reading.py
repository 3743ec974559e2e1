"""Reads runs and operations from the store."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from lakelore.errors import LakeloreError
from lakelore.model.events import COLUMNS, arrow_schema, with_schema
from lakelore.model.record import from_json, iso_time
from lakelore.model.tracking import Contents, Operation, Run, RunStatus
from lakelore.privacy.gate import Gate
from lakelore.privacy.job_errors import under_current_rule
from lakelore.run_store.mounted import files_on_mount, read_events
from lakelore.run_store.store import DamagedStoreError, Store
from lakelore.run_store.stored_names import own_name, stored_name
from lakelore.sources.delta.table import DeltaTable
from lakelore.storage.dataset_names import dataset_name
from lakelore.storage.secrets import scrub

_ATTEMPTS = 3


class Events:
    """`runs` has one row for each run, newest first, and `operations` one for each operation, oldest first."""

    def __init__(self, store: Store) -> None:
        self._store = store
        rows = self._read([name for name in COLUMNS if name != "contents"])
        # An event can be stored twice: a commit is repeated if its response was lost.
        rows = rows.unique("id").sort("started_at", "ended_at", "id")
        inputs = pl.col("inputs").str.json_decode(pl.List(pl.String))
        self.operations = rows.filter(event="operation").with_columns(inputs)
        # An earlier version did not count these, and a run does not see those of its forked workers.
        last_tries = self.operations.filter(pl.col("type") != "read").unique(["run_id", "path", "type"], keep="last")
        has_failed = pl.col("run_id").is_in(last_tries.filter(status="failed")["run_id"].implode())
        ended, started = pl.col("event") == "run_ended", pl.col("event") != "operation"
        self.runs = (
            rows.group_by("run_id")
            .agg(
                pl.col("job", "parent_id", "started_at").first(),
                pl.col("ended_at", "status", "error").filter(ended).first(),
                pl.col("values_policy").filter(started).first(),
                pl.col("worker").filter(event="run_started").first(),
            )
            .with_columns(
                status=pl.when(has_failed & pl.col("status").is_not_null()).then(pl.lit("failed")).otherwise("status")
            )
            # A run whose start was lost has no policy on record, so the loosest is assumed.
            .with_columns(pl.col("status").fill_null("unfinished"), pl.col("values_policy").fill_null("all"))
            .sort("started_at", "run_id", descending=True)
        )

    def read_contents(self, ids: Collection[str]) -> dict[str, Contents]:
        found = self._read(["id", "dataset", "contents"], ids).drop_nulls().iter_rows() if ids else ()
        try:
            return {id: _readmitted(from_json(text.encode(), Contents), dataset) for id, dataset, text in found}
        except msgspec.DecodeError as error:
            raise DamagedStoreError(f"An operation's contents in {self._store.root.uri} are damaged: {error}") from None

    def _read(self, columns: Sequence[str], ids: Collection[str] | None = None) -> pl.DataFrame:
        schema = pa.schema(map(arrow_schema().field, columns))
        wanted = pa.array(list(ids or ()), pa.string())

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in self._scan(columns):
                if ids is None:
                    yield with_schema(batch, schema)
                elif (found := pc.is_in(batch["id"].cast(pa.string()), wanted)).true_count:
                    yield with_schema(batch, schema).filter(found)

        for _ in range(_ATTEMPTS):  # A compaction may delete a file after the log that lists it was read.
            try:
                return pl.DataFrame(pa.Table.from_batches(batches(), schema))
            except (LakeloreError, pa.ArrowException, KeyError, OSError) as error:
                cause = error
        raise DamagedStoreError(f"Cannot read the store {self._store.root.uri}: {cause}")

    def _scan(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        root = self._store.root
        if files := files_on_mount(root):
            return read_events(root, files, columns)
        table = DeltaTable(root)
        return table.scan([name for name in columns if name in table.read_snapshot().schema.names])


def _readmitted(contents: Contents, dataset: str) -> Contents:
    gate = Gate(contents.values, own_name(dataset))
    return gate.admit(gate.readmit(contents, contents.values))


def _error_of(row: dict[str, Any]) -> str | None:
    """An earlier version may have stored it under looser rules. The store is never rewritten, so they apply here."""
    if not row["error"]:
        return None
    if Gate(row["values_policy"]).shows_personal:
        return scrub(row["error"])
    return under_current_rule(row["error"], [row["path"]] if row.get("path") else ())


def operation_of(row: dict[str, Any], contents: Contents | None = None) -> Operation:
    same = ("id", "run_id", "job", "dataset", "type", "status", "row_count", "column_count")
    return Operation(
        **{name: row[name] for name in same},
        path=Gate(row["values_policy"]).path(row["path"]),
        error=_error_of(row),
        started_at=iso_time(row["started_at"]),
        ended_at=iso_time(row["ended_at"]),
        contents=contents,
    )


def operations_of(
    runs: pl.DataFrame, operations: pl.DataFrame, contents: Mapping[str, Contents] | None = None
) -> Iterator[Operation]:
    for row in operations.join(runs, "run_id", "semi", maintain_order="left").iter_rows(named=True):
        gate, found = Gate(row["values_policy"]), (contents or {}).get(row["id"])
        if found:
            sources = [replace(each, source_dataset=gate.path(each.source_dataset)) for each in found.column_lineage]
            found = replace(found, column_lineage=sources)
        yield replace(operation_of(row, found), dataset=gate.path(row["dataset"]))


def runs_of(runs: pl.DataFrame, operations: Iterable[Operation]) -> list[Run]:
    by_run: dict[str, list[Operation]] = {id: [] for id in runs["run_id"]}
    for operation in operations:
        by_run[operation.run_id].append(operation)
    return [
        Run(
            id=row["run_id"],
            name=row["job"],
            status=row["status"],
            started_at=iso_time(row["started_at"]),
            ended_at=iso_time(row["ended_at"]) if row["ended_at"] else None,
            error=_error_of(row),
            parent_id=row["parent_id"],
            operations=by_run[row["run_id"]],
        )
        for row in runs.iter_rows(named=True)
    ]


def latest_runs(store: Store) -> list[Run]:
    """Returns the latest run of each job, newest first. Operations come without their contents."""
    events = Events(store)
    latest = events.runs.unique("job", keep="first", maintain_order=True)
    return runs_of(latest, operations_of(latest, events.operations))


def read_runs(
    store: Store,
    *,
    run_id: str | None = None,
    job: str | None = None,
    dataset: str | None = None,
    status: RunStatus | None = None,
    since: datetime | None = None,
    limit: int | None = None,
    with_contents: bool = False,
) -> tuple[list[Run], int]:
    """Returns the newest runs that pass every filter, and how many pass in all."""
    events = Events(store)
    runs = events.runs
    if run_id:
        runs = runs.filter(pl.col("run_id").str.starts_with(run_id.strip().lower()))
    if job:
        runs = runs.filter(pl.col("job").is_in([name for name in runs["job"].unique() if _matches(name, job)]))
    if dataset:
        runs = runs.join(_touching(events.operations, dataset), "run_id", "semi", maintain_order="left")
    if status:
        runs = runs.filter(status=status)
    if since:
        runs = runs.filter(pl.col("started_at") >= since)
    shown = runs.head(limit) if limit else runs
    described = events.operations.filter("has_contents").join(shown, "run_id", "semi")["id"]
    contents = events.read_contents(list(described) if with_contents else ())
    return runs_of(shown, operations_of(shown, events.operations, contents)), len(runs)


def _matches(name: str, glob: str) -> bool:
    return name == glob or fnmatchcase(name, glob)


def _touching(operations: pl.DataFrame, dataset: str) -> pl.DataFrame:
    """Returns the operations on `dataset`: a path or URI with all that is under it, some parts of a name, or a glob."""
    full_name = dataset_name(dataset)
    stored = stored_name(full_name, Gate())
    inner = (f"/{dataset.strip('/')}/", f"/{dataset.replace('.', '/')}/", f".{dataset}/")
    names = [
        name
        for name in pl.concat([operations["dataset"], operations["path"]]).unique()
        if f"{name}/".startswith((f"{full_name}/", f"{stored}/"))
        or any(ending in f"{name}/" for ending in inner)
        or _matches(name, dataset)
        or _matches(name, full_name)
    ]
    return operations.filter(pl.col("dataset").is_in(names) | pl.col("path").is_in(names))
