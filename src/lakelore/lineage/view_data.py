"""The steps of `Dependencies` as numbers, for the site's lineage view. `impact_walk.js` reads them."""

from collections.abc import Iterable, Mapping
from typing import get_args

from lakelore.lineage.data_flow import Step
from lakelore.lineage.impact import ImpactGraph
from lakelore.lineage.subjects import listed_columns
from lakelore.model.documents import TableDoc
from lakelore.model.impact import Direction
from lakelore.model.tracking import Lineage
from lakelore.render.wording.lineage import MAY_DEPEND, omissions

_WHOLE = -1


def view_data(graph: ImpactGraph, lineage: Lineage, docs: Mapping[str, TableDoc]) -> dict[str, object]:
    """`docs` are by name. In each direction, a node has the steps from the whole, from any column and from each."""
    directions = {direction: graph.walker(direction).dependencies for direction in get_args(Direction)}
    columns = {}
    for dataset in lineage.datasets:
        names = (
            *listed_columns(docs.get(dataset.name), dataset),
            *directions["upstream"].flow.columns_of(dataset.name),
        )
        columns[dataset.name] = _without_repeats(names)
    starts = [
        *(Step("dataset", dataset.name) for dataset in lineage.datasets),
        *(Step("job", job.name) for job in lineage.jobs),
        *(Step("dashboard", exposure.name) for exposure in lineage.exposures),
    ]
    numbers = _Numbers(starts, columns)
    steps = {
        direction: [
            (
                numbers.of(dependencies.steps_from(start.kind, start.name)),
                numbers.of(dependencies.from_any_column(start.name)),
                [numbers.of(dependencies.from_column(start.name, column)) for column in columns[start.name]],
            )
            if start.kind == "dataset"
            else (numbers.of(dependencies.steps_from(start.kind, start.name)),)
            for start in starts
        ]
        for direction, dependencies in directions.items()
    }
    nodes = [
        (
            graph.kind_of(node),
            node.name,
            graph.owner_of(node),
            columns.get(node.name, ()) if node.kind == "dataset" else (),
        )
        for node in (Step(kind, name) for kind, name in numbers.nodes)
    ]
    return {"nodes": nodes, "ways": [*numbers.ways], **steps, "mayDepend": MAY_DEPEND, "omissions": omissions(lineage)}


class _Numbers:
    """Numbers each node, and each way of taking a step, when it first occurs."""

    def __init__(self, starts: Iterable[Step], columns: Mapping[str, Iterable[str]]) -> None:
        self.nodes = {(start.kind, start.name): at for at, start in enumerate(starts)}
        self.ways: dict[object, int] = {}
        self._columns = {name: {column.lower(): at for at, column in enumerate(own)} for name, own in columns.items()}

    def of(self, steps: Iterable[Step]) -> list[int]:
        found: list[int] = []
        for step in steps:
            way = step.how, step.is_certain, step.is_last, step.is_first, step.owner
            found += (
                self.nodes.setdefault((step.kind, step.name), len(self.nodes)),
                self._columns[step.name][step.column.lower()] if step.column else _WHOLE,
                self.ways.setdefault(way, len(self.ways)),
            )
        return found


def _without_repeats(columns: Iterable[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for column in columns:
        spellings.setdefault(column.lower(), column)
    return [*spellings.values()]
