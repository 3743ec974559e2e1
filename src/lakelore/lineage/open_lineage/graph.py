"""Builds the part of the lineage graph that OpenLineage's events tell of."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from heapq import nlargest

from lakelore.lineage.open_lineage.events import ColumnLineage, InputField, Ownership
from lakelore.lineage.open_lineage.runs import FoldedRun, FoldedRuns, Latest, Touch
from lakelore.model.annotations import Annotation
from lakelore.model.record import iso_time
from lakelore.model.tracking import (
    OPERATIONS_SHOWN,
    RUNS_SHOWN,
    Clause,
    ColumnSource,
    ColumnUse,
    Dataset,
    Edge,
    Job,
    Lineage,
    Operation,
    OperationStatus,
    Run,
)
from lakelore.privacy.gate import Gate
from lakelore.privacy.sql_text import masked_sql
from lakelore.run_store.open_lineage_names import Identity

MAX_JOBS, MAX_DATASETS, MAX_EDGES = 5000, 20_000, 100_000
_CLAUSES: dict[str | None, Clause] = {"FILTER": "filter", "JOIN": "join", "GROUP_BY": "group", "SORT": "sort"}
_CHOOSES_ROWS = re.compile(r"(?i)\b(?:where|join|having|qualify|order\s+by|group\s+by)\b")

# A source, a target and a job.
_Link = tuple[str, str, str]


class EventGraph:
    def __init__(
        self,
        folded: FoldedRuns,
        name_of: Callable[[Identity], str],
        gate_for: Callable[[Collection[str]], Gate],
        columns_of: Callable[[str], Sequence[str]],
        tracked_jobs: Collection[str],
    ) -> None:
        """`gate_for` gives the strictest gate of some datasets, and `columns_of` the columns of a lake's table."""
        self._folded, self._name_of, self._gate_for, self._columns_of = folded, name_of, gate_for, columns_of
        # What lakelore sent out itself is in its store already.
        runs = [run for run in folded.oldest_first() if not (run.is_lakelores and run.job.name in tracked_jobs)]
        jobs = list(dict.fromkeys(run.job for run in reversed(runs)))
        namesakes = Counter([*(job.name for job in jobs), *tracked_jobs])
        self._jobs = {job: job.name if namesakes[job.name] == 1 else "/".join(job) for job in jobs[:MAX_JOBS]}
        self._queries = {name: folded.jobs[job].query for job, name in self._jobs.items()}
        self._runs = [run for run in runs if run.job in self._jobs]
        used = list(
            dict.fromkeys(name_of(each) for run in reversed(self._runs) for each in (*run.outputs, *run.inputs))
        )
        self._datasets = set(used[:MAX_DATASETS])
        self._omitted = len(jobs) - len(self._jobs), len(used) - len(self._datasets)
        self._described: defaultdict[str, list[Latest]] = defaultdict(list)
        for identity, latest in folded.datasets.items():
            self._described[name_of(identity)].append(latest)

    def lineage(self) -> Lineage:
        by_job: defaultdict[Identity, list[FoldedRun]] = defaultdict(list)
        touches: defaultdict[str, list[tuple[FoldedRun, Touch]]] = defaultdict(list)
        stated: defaultdict[str, dict[str, ColumnLineage]] = defaultdict(dict)
        for run in self._runs:
            by_job[run.job].append(run)
            for name, touch in self._touched(run):
                touches[name].append((run, touch))
                if touch.column_lineage and touch.type == "write" and run.status != "failed":
                    stated[name][self._jobs[run.job]] = touch.column_lineage
        last_at: dict[_Link, FoldedRun] = {}
        certain: set[_Link] = set()
        for run in self._last_of_like_runs():
            for link, is_inferred in self._links(run):
                last_at[link] = run
                if not is_inferred:
                    certain.add(link)
        steps = {name: {job: list(self._steps(each)) for job, each in jobs.items()} for name, jobs in stated.items()}
        traced = {
            (step.source_dataset, name, job)
            for name, jobs in steps.items()
            for job, listed in jobs.items()
            if _is_complete(stated[name][job], listed, self._queries[job])
            for step in listed
        }
        certain |= {
            (step.source_dataset, name, job) for name, jobs in steps.items() for job in jobs for step in jobs[job]
        }
        latest = nlargest(MAX_EDGES, last_at, key=lambda edge: last_at[edge].last_at)
        return Lineage(
            jobs=[self._job(job, runs) for job, runs in by_job.items()],
            datasets=[
                self._dataset(name, listed, [step for each in steps.get(name, {}).values() for step in each])
                for name, listed in touches.items()
            ],
            edges=[
                Edge(*edge, iso_time(last_at[edge].last_at), "openlineage", edge in traced, edge not in certain)
                for edge in latest
            ],
            omitted_jobs=self._omitted[0],
            omitted_datasets=self._omitted[1],
            omitted_edges=len(last_at) - len(latest),
        )

    def _last_of_like_runs(self) -> list[FoldedRun]:
        """A job with hundreds of inputs and outputs has very many links, and repeats them on every run."""
        last: dict[object, FoldedRun] = {}
        for run in reversed(self._runs):
            if run.status != "failed":
                touched = frozenset((name, touch.type) for name, touch in self._touched(run))
                listed = frozenset((target, *sources.items()) for target, sources in run.sources.items())
                last.setdefault((run.job, touched, listed), run)
        return list(reversed(last.values()))

    def _links(self, run: FoldedRun) -> Iterator[tuple[_Link, bool]]:
        """Yields each link, and whether it is inferred."""
        reads, writes = (
            {name for name, touch in self._touched(run) if touch.type == kind} for kind in ("read", "write")
        )
        listed = {self._name_of(target): sources for target, sources in run.sources.items()}
        # With several of each, the events do not say which input went into which output.
        every_input = dict.fromkeys(reads, len(reads) > 1 and len(writes) > 1)
        for name in sorted(writes):
            sources = every_input
            if name in listed:
                sources = {self._name_of(source): is_inferred for source, is_inferred in listed[name].items()}
            for source in sorted((sources.keys() & self._datasets) - {name}):
                yield (source, name, self._jobs[run.job]), sources[source]

    def _touched(self, run: FoldedRun) -> Iterator[tuple[str, Touch]]:
        named = ((self._name_of(identity), touch) for identity, touch in (*run.inputs.items(), *run.outputs.items()))
        return (each for each in named if each[0] in self._datasets)

    def _steps(self, lineage: ColumnLineage) -> Iterator[ColumnSource | ColumnUse]:
        def source_of(field: InputField) -> str:
            return self._name_of(Identity(field.namespace, field.name))

        for column, output in (lineage.fields or {}).items():
            for field in output.input_fields or ():
                source = source_of(field)
                if not field.transformations:
                    is_copy = output.transformation_type == "IDENTITY"
                    yield ColumnSource(column, source, field.field, "copied" if is_copy else "computed")
                for how in field.transformations or ():
                    if how.type != "INDIRECT":
                        yield ColumnSource(
                            column, source, field.field, "copied" if how.subtype == "IDENTITY" else "computed"
                        )
                    elif how.subtype in _CLAUSES:
                        yield ColumnUse(source, field.field, _CLAUSES[how.subtype])
                    else:
                        yield ColumnSource(column, source, field.field, "indirect")
        for field in lineage.dataset or ():
            for subtype in [how.subtype for how in field.transformations or ()] or [None]:
                yield ColumnUse(source_of(field), field.field, _CLAUSES.get(subtype, "filter"))

    def _job(self, job: Identity, runs: Sequence[FoldedRun]) -> Job:
        touched = {(name, touch.type, _has_written(run, touch)) for run in runs for name, touch in self._touched(run)}
        datasets, latest = {name for name, *_ in touched}, self._folded.jobs[job]
        started = [run for run in runs if run.id]
        known = {word for name in datasets for word in (*re.findall(r"\w+", name), *self._columns(name))}
        gate = Gate(self._gate_for(datasets).policy, known_names=known)
        return Job(
            name=self._jobs[job],
            run_count=len(started),
            failed_count=sum(run.status == "failed" for run in started),
            runs=[self._run(run, gate) for run in reversed(started[-RUNS_SHOWN:])],
            reads=sorted({name for name, kind, _ in touched if kind == "read"}),
            writes=sorted({name for name, _, has_written in touched if has_written}),
            origin="openlineage",
            owner=_owners(latest.ownership),
            sql=latest.query and masked_sql(latest.query, known),
        )

    def _run(self, run: FoldedRun, gate: Gate) -> Run:
        found = Run(
            id=run.id or "",
            name=self._jobs[run.job],
            status=run.status,
            started_at=iso_time(run.started_at),
            ended_at=iso_time(run.ended_at) if run.ended_at else None,
            error=run.error,
            parent_id=run.parent_id,
            operations=[self._operation(run, *each) for each in list(self._touched(run))[-OPERATIONS_SHOWN:]]
            if run.ended_at
            else [],
        )
        return gate.admit(found)

    def _operation(self, run: FoldedRun, dataset: str, touch: Touch) -> Operation:
        return Operation(
            id=f"{run.id}:{touch.type}:{dataset}",
            run_id=run.id or "",
            job=self._jobs[run.job],
            dataset=dataset,
            path="",
            type=touch.type,
            status=_status_of(run, touch),
            started_at=iso_time(run.started_at),
            ended_at=iso_time(run.last_at),
            row_count=touch.row_count,
        )

    def _dataset(
        self, name: str, touches: Sequence[tuple[FoldedRun, Touch]], steps: Sequence[ColumnSource | ColumnUse]
    ) -> Dataset:
        done = [(run, touch) for run, touch in touches if run.ended_at]
        return Dataset.named(
            name,
            operation_count=len(done),
            operations=[self._operation(run, name, touch) for run, touch in reversed(done[-OPERATIONS_SHOWN:])],
            readers=sorted({self._jobs[run.job] for run, touch in touches if touch.type == "read"}),
            writers=sorted({self._jobs[run.job] for run, touch in touches if _has_written(run, touch)}),
            column_lineage=[step for step in steps if isinstance(step, ColumnSource)],
            column_uses=[step for step in steps if isinstance(step, ColumnUse)],
            owner=next(filter(None, (_owners(latest.ownership) for latest in self._described[name])), None),
            columns=self._schema(name),
        )

    def _schema(self, name: str) -> Mapping[str, Annotation]:
        fields = (field for latest in self._described[name] if latest.schema for field in latest.schema.fields or ())
        return {field.name: Annotation(description=field.description or None) for field in fields}

    def _columns(self, name: str) -> list[str]:
        return [*self._columns_of(name), *self._schema(name)]


def _is_complete(stated: ColumnLineage, steps: Sequence[ColumnSource | ColumnUse], query: str | None) -> bool:
    """Some producers say where columns come from, but not what they filter or join by."""
    if any(isinstance(step, ColumnUse) for step in steps):
        return True
    if query:
        return not _CHOOSES_ROWS.search(query)
    # Without `transformations`, the facet has no way to tell of a filter.
    return any(
        field.transformations for output in (stated.fields or {}).values() for field in output.input_fields or ()
    )


def _status_of(run: FoldedRun, touch: Touch) -> OperationStatus:
    """The events do not say whether a failed run got as far as reading."""
    if run.status != "failed":
        return "success"
    return "unknown" if touch.type == "read" else "failed"


def _has_written(run: FoldedRun, touch: Touch) -> bool:
    return touch.type != "read" and run.status != "failed"


def _owners(ownership: Ownership | None) -> str | None:
    return ", ".join(owner.name for owner in (ownership and ownership.owners) or ()) or None
