"""The steps from one dataset or column to the next, in one direction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from lakelore.model.impact import Direction
from lakelore.model.tracking import Edge, Lineage

StepKind = Literal["dataset", "job", "dashboard", "join", "contract"]

# What a step is called downstream and upstream.
_WORDING = {
    "copied": ("copied", "copied"),
    "computed": ("computed", "computed"),
    "indirect": ("rows chosen by it", "chooses rows"),
    "filter": ("filters on it", "in a filter"),
    "join": ("joins on it", "in a join"),
    "group": ("groups by it", "in a grouping"),
    "sort": ("sorts by it", "in a sort"),
    "mention": ("its query names it", "named in a query"),
    "table": ("reads {}", "read for {}"),
    "inferred": ("reads {} (inferred)", "read for {} (inferred)"),
}


class Step(Struct, frozen=True, gc=False):
    """Where a step leads, and how."""

    kind: StepKind
    name: str
    column: str | None = None
    """None for the whole."""
    how: str = ""
    is_certain: bool = True
    is_last: bool = False
    """Whether nothing passes through it: a query that only names a column fails without it, but uses no value."""
    is_first: bool = False
    """Whether it is taken only from what was asked about."""
    owner: str | None = None
    """That of a join or a contract."""


class DataFlow:
    def __init__(self, lineage: Lineage, direction: Direction) -> None:
        self._is_down = is_down = direction == "downstream"
        self._wording = {how: words[not is_down] for how, words in _WORDING.items()}
        self.edges: defaultdict[str, list[Edge]] = defaultdict(list)
        # By dataset, its neighbours, each with whether the columns between them are known.
        self._neighbours: defaultdict[str, dict[str, bool]] = defaultdict(dict)
        # The neighbours that some source states, and that were not only inferred.
        self._stated: defaultdict[str, set[str]] = defaultdict(set)
        # dbt comes last: it knows all about a model, whatever the job that runs it reports.
        for edge in sorted(lineage.edges, key=lambda edge: edge.origin == "dbt"):
            near, far = (edge.source, edge.target) if is_down else (edge.target, edge.source)
            self.edges[near].append(edge)
            known = self._neighbours[near]
            so_far = known.get(far, edge.is_traced)
            known[far] = (edge.is_traced or so_far) if edge.origin == "dbt" else (edge.is_traced and so_far)
            if not edge.is_inferred:
                self._stated[near].add(far)
        # By dataset and column in lower case. The column None has what every column of the dataset depends on.
        self._steps: defaultdict[str, dict[str | None, list[Step]]] = defaultdict(dict)
        self._spellings: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._fields: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
        for dataset in lineage.datasets:
            for each in dataset.column_lineage:
                self._link((each.source_dataset, each.source_column), (dataset.name, each.column), each.kind)
            for use in dataset.column_uses:
                self._link((use.source_dataset, use.source_column), (dataset.name, None), use.clause)

    def columns_of(self, dataset: str) -> Iterable[str]:
        """Returns the columns that the lineage names, which a table may have lost by now."""
        return self._spellings.get(dataset, {}).values()

    def spelling(self, dataset: str, column: str) -> str:
        """Letter case does not matter, so steps have one spelling of each column."""
        return self._spellings.get(dataset, {}).get(column.lower(), column)

    def is_traced(self, edge: Edge) -> bool:
        """Another source may know the columns that a job does not report."""
        return edge.is_traced or self._neighbours[edge.source].get(edge.target, False)

    def from_whole(self, dataset: str) -> list[Step]:
        stated = self._stated.get(dataset, ())
        how, inferred = (self._wording[key].format(dataset) for key in ("table", "inferred"))
        return [
            Step("dataset", other, None, how) if other in stated else Step("dataset", other, None, inferred, False)
            for other in self._neighbours.get(dataset, ())
        ]

    def from_any_column(self, dataset: str) -> list[Step]:
        """A neighbour of which the columns are not known may use any of them."""
        untraced = (step for step in self.from_whole(dataset) if not self._neighbours[dataset][step.name])
        return [*self._steps.get(dataset, {}).get(None, ()), *map(_doubtful, untraced)]

    def from_column(self, dataset: str, column: str) -> list[Step]:
        """What uses a field uses its struct. What uses the struct may or may not use the field."""
        key, steps = column.lower(), self._steps.get(dataset, {})
        found = [*steps.get(key, ())]
        if dataset in self._fields:
            found += (step for field in self._fields[dataset].get(key, ()) for step in steps.get(field, ()))
        if "." in key:
            found += (_doubtful(step) for outer in _enclosing(key) for step in steps.get(outer, ()))
        return found

    def _link(self, source: tuple[str, str | None], target: tuple[str, str | None], how: str) -> None:
        (dataset, own), (other, theirs) = (source, target) if self._is_down else (target, source)
        step = Step("dataset", other, theirs and self._note(other, theirs), self._wording[how], True, how == "mention")
        self._steps[dataset].setdefault(own and self._note(dataset, own).lower(), []).append(step)
        if other != dataset:
            self._neighbours[dataset].setdefault(other, True)
            self._stated[dataset].add(other)

    def _note(self, dataset: str, column: str) -> str:
        known, key = self._spellings[dataset], column.lower()
        if key not in known:
            known[key] = column
            for outer in _enclosing(key):
                self._fields[dataset].setdefault(outer, []).append(key)
        return known[key]


def _doubtful(step: Step) -> Step:
    return replace(step, is_certain=False)


def _enclosing(field: str) -> Iterator[str]:
    """Yields `a[].b` and `a` for `a[].b.c`."""
    while "." in field:
        field = field.rpartition(".")[0]
        yield field.removesuffix("[]")
