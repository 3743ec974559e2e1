"""Folds events into runs. They may come in any order, twice, and each with only a part of what its run did."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

import msgspec

from lakelore.lineage.open_lineage.events import (
    NO_FACETS,
    ColumnLineage,
    Event,
    LineageInput,
    Named,
    Ownership,
    Schema,
    Symlink,
)
from lakelore.model.tracking import OperationType, RunStatus
from lakelore.run_store.open_lineage_names import INFERRED, Identity

_ENDINGS: dict[str, RunStatus] = {"COMPLETE": "success", "FAIL": "failed", "ABORT": "failed"}


@dataclass(slots=True)
class Touch:
    """What a run did to one dataset."""

    type: OperationType
    row_count: int | None = None
    column_lineage: ColumnLineage | None = None


@dataclass(slots=True)
class FoldedRun:
    id: str | None
    """None for the lineage that a job states without running."""
    job: Identity
    started_at: datetime
    last_at: datetime
    is_lakelores: bool
    status: RunStatus = "unfinished"
    ended_at: datetime | None = None
    error: str | None = None
    parent_id: str | None = None
    inputs: dict[Identity, Touch] = field(default_factory=dict)
    outputs: dict[Identity, Touch] = field(default_factory=dict)
    sources: dict[Identity, dict[Identity, bool]] = field(default_factory=dict)
    """The sources of the outputs for which it listed them, each with whether it was called inferred."""


@dataclass(slots=True)
class Latest:
    """What was last said of a job or a dataset."""

    schema: Schema | None = None
    ownership: Ownership | None = None
    query: str | None = None
    symlinks: tuple[Symlink, ...] | None = None
    said_at: dict[str, datetime] = field(default_factory=dict)

    def update(self, named: Named, at: datetime) -> None:
        if not (facets := named.facets):
            return
        if facets.schema and self._is_latest("schema", at):
            self.schema = facets.schema
        if facets.ownership and self._is_latest("ownership", at):
            self.ownership = facets.ownership
        if facets.sql and facets.sql.query and self._is_latest("query", at):
            self.query = facets.sql.query
        if facets.symlinks and facets.symlinks.identifiers and self._is_latest("symlinks", at):
            self.symlinks = facets.symlinks.identifiers

    def _is_latest(self, facet: str, at: datetime) -> bool:
        if at < self.said_at.get(facet, at):
            return False
        self.said_at[facet] = at
        return True


class FoldedRuns:
    def __init__(self, events: Iterable[Event]) -> None:
        self._runs: dict[object, FoldedRun] = {}
        self.jobs: dict[Identity, Latest] = {}
        self.datasets: dict[Identity, Latest] = {}
        # A job reports the same names and lineage on each run, so each is held once.
        self._identity = cache(Identity)
        self._lineages: dict[bytes, ColumnLineage] = {}
        for event in events:
            self._add(event, event.time)

    def oldest_first(self) -> list[FoldedRun]:
        return sorted(self._runs.values(), key=lambda run: (run.started_at, run.id or ""))

    def _add(self, event: Event, at: datetime) -> None:
        inputs = [(self._note(self.datasets, named, at), named) for named in event.inputs or ()]
        outputs = [(self._note(self.datasets, named, at), named) for named in event.outputs or ()]
        if event.dataset:
            self._note(self.datasets, event.dataset, at)
        if not event.job:
            return
        job, id = self._note(self.jobs, event.job, at), event.run.run_id if event.run else None
        if not (run := self._runs.get((job, id))):
            run = self._runs[job, id] = FoldedRun(id, job, at, at, (event.producer or "").startswith("urn:lakelore:"))
        is_latest = at >= run.last_at
        run.started_at, run.last_at = min(run.started_at, at), max(run.last_at, at)
        # Spark may report a failed run as complete too.
        if (status := _ENDINGS.get((event.event_type or "").upper())) and run.status != "failed":
            run.status, run.ended_at = status, at
        facets = (event.run and event.run.facets) or NO_FACETS
        run.error = (facets.error_message and facets.error_message.message) or run.error
        run.parent_id = (facets.parent and facets.parent.run and facets.parent.run.run_id) or run.parent_id
        explicit = (event.job.facets or NO_FACETS).lineage
        for entry in (explicit and explicit.entries) or ():
            if entry.inputs is not None and (target := _dataset(entry)):
                run.sources.setdefault(target, {}).update(
                    (source, any(how.description == INFERRED for how in each.transformations or ()))
                    for each in entry.inputs
                    if (source := _dataset(each))
                )
        for identity, named in inputs:
            self._touch(run.inputs.setdefault(identity, Touch("read")), named, is_latest)
        for identity, named in outputs:
            self._touch(run.outputs.setdefault(identity, Touch("write")), named, is_latest)

    def _note(self, known: dict[Identity, Latest], named: Named, at: datetime) -> Identity:
        """Takes in what the event says of a job or a dataset."""
        identity = self._identity(named.namespace, named.name)
        (known.get(identity) or known.setdefault(identity, Latest())).update(named, at)
        return identity

    def _touch(self, touch: Touch, named: Named, is_latest: bool) -> None:
        facets, own = named.facets or NO_FACETS, named.input_facets or named.output_facets or NO_FACETS
        if (counts := own.input_statistics or own.output_statistics) and (is_latest or touch.row_count is None):
            touch.row_count = counts.row_count
        if touch.type == "read":
            return
        if (lineage := facets.column_lineage) and (is_latest or not touch.column_lineage):
            touch.column_lineage = self._lineages.setdefault(msgspec.msgpack.encode(lineage), lineage)
        if facets.lifecycle_state_change and facets.lifecycle_state_change.lifecycle_state_change == "DROP":
            touch.type = "delete"


def _dataset(named: LineageInput) -> Identity | None:
    return Identity(named.namespace, named.name) if named.type == "DATASET" and named.namespace and named.name else None
