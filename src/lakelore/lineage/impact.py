"""`impact`: all that depends on a table, a column or a job, from a catalog's stored records."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import get_args

from msgspec.structs import replace

from lakelore.lineage.data_flow import Step
from lakelore.lineage.dependencies import Dependencies
from lakelore.lineage.subjects import Subjects
from lakelore.lineage.walk import Reached, Walker
from lakelore.model.annotations import Annotations
from lakelore.model.documents import Catalog, CatalogEntry, TableDoc
from lakelore.model.impact import Affected, Direction, Impact, ImpactKind
from lakelore.model.keys import Relations, links_by_table
from lakelore.model.tracking import Lineage
from lakelore.render.site import NO_LINEAGE
from lakelore.render.terminal.impact import impact_report
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.render.wording.lineage import MAY_DEPEND, omissions

_KINDS = {kind: at for at, kind in enumerate(get_args(ImpactKind))}
_NO_LINEAGE = "The catalog has no lineage. Give generate --dbt, --openlineage or --store."


class ImpactResult(Impact, Displayable, frozen=True):
    def text_report(self) -> TextReport:
        return impact_report(self)


class ImpactGraph:
    """Builds each direction's indexes once, when they are first needed."""

    def __init__(
        self, catalog: Catalog, lineage: Lineage | None, relations: Relations | None, annotations: Annotations | None
    ) -> None:
        self._lineage = lineage = lineage or NO_LINEAGE
        self._entries = {entry.fully_qualified_name: entry for entry in catalog.tables}
        self._tables = {*self._entries, *(failure.fully_qualified_name for failure in catalog.failures)}
        owners = {dataset.name: dataset.owner for dataset in lineage.datasets}
        self._owners = {
            "dataset": owners | {name: entry.owner for name, entry in self._entries.items()},
            "job": {job.name: job.owner for job in lineage.jobs},
            "dashboard": {exposure.name: exposure.owner for exposure in lineage.exposures},
        }
        self._links, self._contracts = dict(links_by_table(relations)), annotations.contracts if annotations else {}
        self._subjects = Subjects(self._entries, lineage)
        self.walker = cache(self._walker)

    def impact(self, name: str, doc_of: Callable[[CatalogEntry], TableDoc], upstream: bool = False) -> ImpactResult:
        """`name` is TABLE, TABLE.COLUMN or JOB, and only that table's document is asked for. Raises `InputError`."""
        direction: Direction = "upstream" if upstream else "downstream"
        walker = self.walker(direction)
        flow = walker.dependencies.flow
        asked = self._subjects.find(name, doc_of, flow.columns_of)
        start, *reached = walker.walk(replace(asked, column=asked.column and flow.spelling(asked.name, asked.column)))
        best = _best_of_each(start, reached)
        # Upstream, a column may be reached both as used and as only named.
        fields = {(each.step.name, each.step.column): each for each in reversed(reached) if each.step.column}
        if asked.column:
            columns = _columns_of(reversed(fields.values()))
        else:
            nearest = (each.step.name for each in reached if each.distance == 1)
            columns = walker.columns_from([asked.name] if asked.kind == "dataset" else nearest)
            self._add_joins(best, columns, walker.dependencies)
        found = [self._affected(each, columns) for each in best.values()]
        found += [self._affected(each, {}, "column") for each in reversed(fields.values())]
        found.sort(key=lambda each: (_KINDS[each.kind], each.certainty != "depends", each.distance))
        notes = [
            "" if self._lineage.datasets else _NO_LINEAGE,
            MAY_DEPEND if any(each.certainty != "depends" for each in found) else "",
            omissions(self._lineage),
        ]
        return ImpactResult(asked.name, asked.column, direction, found, list(filter(None, notes)))

    def load(self) -> None:
        """Builds the indexes now, so that the first answer is quick too."""
        for direction in get_args(Direction):
            self.walker(direction)

    def owner_of(self, step: Step) -> str | None:
        return self._owners[step.kind].get(step.name) if step.kind in self._owners else step.owner

    def kind_of(self, step: Step) -> ImpactKind:
        return "table" if step.kind == "dataset" and step.name in self._tables else step.kind

    def _walker(self, direction: Direction) -> Walker:
        return Walker(Dependencies(self._lineage, self._links, self._contracts, self._owners["dataset"], direction))

    def _add_joins(
        self, best: dict[tuple[str, str], Reached], columns: Mapping[str, Sequence[str]], dependencies: Dependencies
    ) -> None:
        """Adds the joins on the columns that a whole table leads to."""
        for here in [each for (kind, name), each in best.items() if kind == "dataset" and name in self._links]:
            for column in columns.get(here.step.name, ()):
                for step in dependencies.joins(here.step.name, column):
                    if not step.is_first:
                        best.setdefault((step.kind, step.name), here.after(step))

    def _affected(self, at: Reached, columns: Mapping[str, Sequence[str]], kind: ImpactKind | None = None) -> Affected:
        step = at.step
        return Affected(
            kind or self.kind_of(step),
            at.path[-1] if kind else step.name,
            "depends" if at.is_certain else "may depend",
            step.how,
            self.owner_of(step),
            at.path,
            tuple(columns.get(step.name, ())) if step.kind == "dataset" else (),
            at.distance,
        )


def _best_of_each(start: Reached, reached: Iterable[Reached]) -> dict[tuple[str, str], Reached]:
    """Returns the surest and nearest way to each thing. That all its rows depend says more than one column does."""
    best: dict[tuple[str, str], Reached] = {}
    for each in reached:
        known = best.setdefault(key := (each.step.kind, each.step.name), each)
        is_as_good = (each.is_certain, each.distance) == (known.is_certain, known.distance)
        if is_as_good and known.step.column and not (each.step.column or each.step.is_last):
            best[key] = each
    best.pop((start.step.kind, start.step.name), None)
    return best


def _columns_of(reached: Iterable[Reached]) -> dict[str, list[str]]:
    found: defaultdict[str, list[str]] = defaultdict(list)
    for each in reached:
        if each.step.column:
            found[each.step.name].append(each.step.column)
    return found
