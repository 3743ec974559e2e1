"""Builds the `Lineage` that the catalog shows from a store's events, within limits on its size."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from lakelore.lineage.tracked_edges import tracked_edges
from lakelore.model.documents import ValuesPolicy
from lakelore.model.tracking import OPERATIONS_SHOWN, RUNS_SHOWN, Contents, Dataset, Job, Lineage, Operation
from lakelore.privacy.gate import Gate
from lakelore.run_store.reading import Events, operation_of, runs_of
from lakelore.run_store.stored_names import without_digests

MAX_JOBS, MAX_OUTSIDE_DATASETS, MAX_EDGES = 500, 1000, 10_000


class LakeTable(NamedTuple):
    name: str
    uri: str
    values: ValuesPolicy
    is_catalogued: bool = True
    """False for a table that was left out of the catalog. Only its name is shown."""


def lineage_of(events: Events, table_of: Callable[[str], LakeTable | None], values: ValuesPolicy) -> Lineage:
    """`table_of` finds the catalog's table that a dataset is, or lies in."""
    tables: dict[str, LakeTable] = {}
    gate = Gate(values)

    def shown(dataset: str) -> str:
        if table := table_of(dataset):
            return tables.setdefault(table.name, table).name
        return gate.path(without_digests(dataset))

    def gate_for(dataset: str) -> Gate:
        return Gate(tables[dataset].values) if dataset in tables else gate

    logged = pl.concat([events.operations["dataset"], events.operations["inputs"].explode().drop_nulls()])
    names = {dataset: shown(dataset) for dataset in logged.unique()}
    every_operation = events.operations.with_columns(
        pl.col("dataset").replace(names), pl.col("inputs").list.eval(pl.element().replace(names))
    )
    all_jobs = events.runs["job"].unique(maintain_order=True)
    all_datasets = _latest_first(every_operation)
    runs = events.runs.filter(pl.col("job").is_in(all_jobs.head(MAX_JOBS).to_list()))
    operations = every_operation.join(runs, "run_id", "semi", maintain_order="left")
    used = _latest_first(operations)
    kept = {*tables.keys() & used, *[name for name in used if name not in tables][:MAX_OUTSIDE_DATASETS]}
    named = _named_inputs(operations).filter(pl.col("dataset").is_in(list(kept))).select("job", "dataset")
    operations = operations.filter(pl.col("dataset").is_in(list(kept)))

    succeeded = operations.filter(status="success")
    with_columns = {name for name in kept if name not in tables or tables[name].is_catalogued}
    lineage_ids = _latest_ids(succeeded.filter("has_column_lineage", pl.col("dataset").is_in(list(with_columns))))
    content_ids = {name: id for name, id in _latest_ids(succeeded.filter("has_contents")).items() if name not in tables}
    contents = events.read_contents({*lineage_ids.values(), *content_ids.values()})

    def renamed(id: str | None, dataset: str) -> Contents | None:
        if id not in contents:
            return None
        sources = (replace(each, source_dataset=shown(each.source_dataset)) for each in contents[id].column_lineage)
        found = replace(contents[id], column_lineage=[each for each in sources if each.source_dataset in with_columns])
        return gate_for(dataset).readmit(found, found.values)

    def recent(rows: pl.DataFrame, by: str, count: int) -> list[Operation]:
        """Returns the last few operations for each value of the column `by`, oldest first."""
        last = rows.filter(pl.int_range(pl.len()).reverse().over(by) < count).iter_rows(named=True)
        return [gate_for(row["dataset"]).readmit(operation_of(row), row["values_policy"]) for row in last]

    by_dataset: dict[str, list[Operation]] = defaultdict(list)
    for operation in reversed(recent(operations, "dataset", OPERATIONS_SHOWN)):
        by_dataset[operation.dataset].append(operation)
    reading = pl.concat([operations.filter(type="read").select("job", "dataset"), named])
    writing = succeeded.filter(pl.col("type") != "read")
    readers, writers = (_grouped(part, "dataset", "job") for part in (reading, writing))
    counts = dict(operations.group_by("dataset").len().iter_rows())
    datasets = [
        Dataset(
            name=name,
            uri=tables[name].uri if name in tables else name,
            in_lake=name in tables and tables[name].is_catalogued,
            operation_count=counts.get(name, 0),
            operations=by_dataset[name],
            readers=readers[name],
            writers=writers[name],
            contents=renamed(content_ids.get(name), name),
            column_lineage=(renamed(lineage_ids.get(name), name) or Contents()).column_lineage,
        )
        for name in sorted(kept)
    ]

    latest = runs.filter(pl.int_range(pl.len()).over("job") < RUNS_SHOWN)
    # An error that ended a run may quote any table that it touched.
    private = operations.filter(pl.col("dataset").is_in([name for name in kept if not gate_for(name).shows_values]))
    private_runs = set(private["run_id"].unique())
    by_job = defaultdict(list)
    last_ones = recent(operations.join(latest, "run_id", "semi", maintain_order="left"), "run_id", OPERATIONS_SHOWN)
    for run, policy in zip(runs_of(latest, last_ones), latest["values_policy"], strict=True):
        by_job[run.name].append((Gate("none") if run.id in private_runs else gate).readmit(run, policy))
    reads, writes = (_grouped(part, "job", "dataset") for part in (reading, writing))
    totals = runs.group_by("job").agg(pl.len(), (pl.col("status") == "failed").sum()).sort("job")
    jobs = [
        Job(name=name, run_count=count, failed_count=failed, runs=by_job[name], reads=reads[name], writes=writes[name])
        for name, count, failed in totals.iter_rows()
    ]

    edges, edge_count = tracked_edges(events.runs, every_operation, set(runs["job"]), kept, MAX_EDGES)
    stating = dict(
        succeeded.filter(pl.col("id").is_in(list(lineage_ids.values()))).select("dataset", "job").iter_rows()
    )
    traced = {(step.source_dataset, each.name, stating[each.name]) for each in datasets for step in each.column_lineage}
    lineage = Lineage(
        jobs=jobs,
        datasets=datasets,
        edges=[
            replace(edge, is_traced=True, is_inferred=False) if (edge.source, edge.target, edge.job) in traced else edge
            for edge in sorted(edges, key=lambda edge: (edge.source, edge.target, edge.job))
        ],
        omitted_jobs=len(all_jobs) - len(jobs),
        omitted_datasets=len(all_datasets) - len(datasets),
        omitted_edges=edge_count - len(edges),
    )
    return gate.admit(lineage)


def _named_inputs(operations: pl.DataFrame) -> pl.DataFrame:
    """Returns a row for each input that a write named, as its `dataset`. It need not have been logged as a read."""
    naming = operations.filter(pl.col("inputs").list.len() > 0)
    return naming.select("job", "started_at", dataset="inputs").explode("dataset")


def _latest_first(operations: pl.DataFrame) -> list[str]:
    uses = pl.concat([_named_inputs(operations), operations.select("job", "started_at", "dataset")])
    return uses.sort("started_at", maintain_order=True)["dataset"].reverse().unique(maintain_order=True).to_list()


def _latest_ids(operations: pl.DataFrame) -> dict[str, str]:
    return dict(operations.select("dataset", "id").unique("dataset", keep="last").iter_rows())


def _grouped(operations: pl.DataFrame, key: str, value: str) -> dict[str, list[str]]:
    return defaultdict(list, operations.group_by(key).agg(pl.col(value).unique().sort()).iter_rows())
