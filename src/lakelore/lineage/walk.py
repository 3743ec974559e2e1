"""The walk along the steps of `Dependencies`. The site's `impact_walk.js` does the same in the browser."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from msgspec import Struct

from lakelore.lineage.data_flow import Step
from lakelore.lineage.dependencies import Dependencies

# Without a limit, the paths along a chain would grow with the square of its length.
_LONGEST_PATH = 64


class Reached(Struct, frozen=True, gc=False):
    step: Step
    is_certain: bool
    """Whether every step on the way was."""
    distance: int
    path: tuple[str, ...]

    def after(self, step: Step) -> "Reached":
        path = self.path if len(self.path) < _LONGEST_PATH else (*self.path[:8], "…", *self.path[-8:])
        return Reached(step, self.is_certain and step.is_certain, self.distance + 1, (*path, _name_of(step)))


class Walker:
    def __init__(self, dependencies: Dependencies) -> None:
        self.dependencies = dependencies
        self._steps_from = cache(dependencies.steps_from)
        self._next_columns = cache(self._find_next_columns)

    def walk(self, start: Step) -> list[Reached]:
        """Returns the start, then what is certain and then what is not, each with the nearest first."""
        found = [Reached(start, True, 0, (_name_of(start),))]
        seen = {(start.kind, start.name, start.column, is_last) for is_last in (False, True)}
        # The steps that wait, by certainty and then by the distance that they start from.
        waiting: dict[bool, list[list[tuple[Reached, Step]]]] = {True: [], False: []}

        def go_on(here: Reached) -> None:
            for levels in waiting.values():
                if len(levels) == here.distance:
                    levels.append([])
            for step in self._steps_from(here.step.kind, here.step.name, here.step.column):
                if not (step.is_first and here.distance):
                    waiting[here.is_certain and step.is_certain][here.distance].append((here, step))

        go_on(found[0])
        for here, step in (each for levels in waiting.values() for level in levels for each in level):
            if (key := (step.kind, step.name, step.column, step.is_last)) not in seen:
                seen.add(key)
                found.append(here.after(step))
                if not step.is_last:
                    go_on(found[-1])
        return found

    def columns_from(self, datasets: Iterable[str]) -> dict[str, list[str]]:
        """Returns the columns that any of these datasets' lead to for certain, by their datasets."""
        flow = self.dependencies.flow
        waiting = [(name, column) for name in datasets for column in (*flow.columns_of(name), "")]
        found: defaultdict[str, list[str]] = defaultdict(list)
        seen = set()
        for here in waiting:
            for onward in self._next_columns(here):
                if onward not in seen:
                    seen.add(onward)
                    waiting.append(onward)
                    found[onward[0]].append(onward[1])
        return found

    def _find_next_columns(self, here: tuple[str, str]) -> list[tuple[str, str]]:
        steps = (*self.dependencies.flow.from_column(*here), *self.dependencies.from_any_column(here[0]))
        return [(step.name, step.column) for step in steps if step.column and step.is_certain]


def _name_of(step: Step) -> str:
    return step.name if step.column is None else f"{step.name}.{step.column}"
