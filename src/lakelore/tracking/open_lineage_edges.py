"""Tells OpenLineage which inputs went into which output, since it would otherwise join them all."""

import os
from collections import defaultdict
from threading import RLock

import msgspec

from lakelore.model.events import Event
from lakelore.model.record import from_json
from lakelore.model.tracking import Contents
from lakelore.run_store.inference import Batch, Inference, Operation

_MAX_WAITING = 10_000

Sources = dict[str, bool]
"""A dataset's sources, each with whether it is inferred."""


def named_inputs(event: Event) -> list[str] | None:
    return None if event.inputs is None else msgspec.json.decode(event.inputs, type=list[str])


class LiveEdges:
    """Infers from this process's events what the catalog infers from the store."""

    def __init__(self) -> None:
        self._inference, self._lock = Inference(), RLock()
        # A read is reported at its end and counts from its start, so operations wait to be put in order.
        self._waiting: list[Operation] = []
        self._stated: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
        self._batches: defaultdict[str, dict[str, set[Batch]]] = defaultdict(dict)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", RLock()))

    def add(self, event: Event) -> dict[str, Sources]:
        """At a run's end, returns the sources of each dataset that it wrote."""
        with self._lock:
            if event.event == "run_started":
                self._inference.start(event.run_id, event.parent_id, event.worker)
            elif event.type == "read" or event.type == "write":
                self._note(event, event.type)
            if event.event == "run_ended" or len(self._waiting) > _MAX_WAITING:
                waiting, self._waiting = self._waiting, []
                for write, batch in self._inference.replay(waiting):
                    self._batches[write.run_id].setdefault(write.dataset, set()).update([batch] if batch else ())
            return self._end(event.run_id) if event.event == "run_ended" else {}

    def _note(self, event: Event, kind: str) -> None:
        run, dataset, inputs = event.run_id, event.dataset or "", named_inputs(event)
        outcome, times = (event.status, event.row_count), (event.started_at, event.ended_at)
        self._waiting.append(Operation(run, event.job, event.worker, dataset, kind, *outcome, inputs, *times))
        if kind == "write" and event.status == "success":
            contents = event.contents if event.has_column_lineage else None
            traced = from_json((contents or "{}").encode(), Contents).column_lineage
            self._stated[run].setdefault(dataset, set()).update(inputs or (), (each.source_dataset for each in traced))

    def _end(self, run: str) -> dict[str, Sources]:
        self._inference.forget(run)
        batches = self._batches.pop(run, {})
        return {
            target: {source: True for batch in batches[target] for source in batch.sources_of(target)}
            | dict.fromkeys(stated - {target}, False)
            for target, stated in self._stated.pop(run, {}).items()
        }
