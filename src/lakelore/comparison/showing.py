"""Turns the columns' figures and the example rows into records, under the values policy."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import pyarrow as pa

from lakelore.comparison.outcome import ExampleRow, Outcome
from lakelore.comparison.sides import Compared
from lakelore.comparison.tallies import Tally
from lakelore.engines.engine import Engine
from lakelore.engines.hash_join.plan import Side
from lakelore.facts.profiling import measure_table
from lakelore.facts.samples import cell
from lakelore.model.diff import ColumnDiff, Example, RowChange
from lakelore.model.record import Json
from lakelore.model.statistics import ColumnProfile
from lakelore.privacy.personal_values import MASK
from lakelore.privacy.verdicts import Judge

_JUDGED_ROWS = 1000
_FEW_ROWS = 20
_EXAMPLE_ORDER: tuple[RowChange, ...] = ("changed", "added", "removed")


class Shown:
    """A column's values are shown only if neither table keeps them back."""

    def __init__(self, sides: Sequence[Compared], key: Sequence[str], outcome: Outcome, engine: Engine) -> None:
        self._sides, self._key, self._outcome, self._engine = sides, key, outcome, engine
        self._differing = [
            name
            for name, tallies in outcome.tallies.items()
            if any(each.values or each.nulls for each in tallies) or (name in key and outcome.counts["changed"])
        ]
        hidden = self._hidden(0) | self._hidden(1) if self._differing else set()
        self.withheld = [name for name in sides[1].columns | sides[0].columns if name in hidden]

    def columns(self, names: Sequence[str]) -> Iterator[ColumnDiff]:
        for name in names:
            tallies = self._outcome.tallies.get(name, (Tally(), Tally()))
            kinds = (side.opened.schema.field(side.columns[name].name).type for side in self._sides)
            before, after = (tally.figures(kind) for tally, kind in zip(tallies, kinds, strict=True))
            column = ColumnDiff(name, self._outcome.changed_cells[name], before, after)
            yield self._sides[1].opened.gate.admit(column) if name in self.withheld else column

    def examples(self) -> Iterator[Example]:
        """There are none if not one of their values may be shown."""
        for change in _EXAMPLE_ORDER if len(self.withheld) < len(self._differing) else ():
            for row in self._outcome.examples.get(change, ()):
                old, new = self._cells(0, row), self._cells(1, row)
                key = {name: (old | new)[name] for name in self._key}
                old, new = ({name: value for name, value in side.items() if name not in key} for side in (old, new))
                yield Example(change, key, None if change == "added" else old, None if change == "removed" else new)

    def _cells(self, at: int, row: ExampleRow) -> Json:
        cells = row.sides[at]
        names = (name for name in self._sides[at].columns if name in cells)
        return {name: MASK if name in self.withheld else self._cell(at, name, cells[name]) for name in names}

    def _cell(self, at: int, name: str, array: pa.Array) -> object:
        side = self._sides[at]
        return cell(side.opened.gate, array[0], (side.columns[name],))

    def _hidden(self, at: int) -> set[str]:
        """Judges a table's columns as the catalog would, by its first rows, and its text also by the examples."""
        side, hidden = self._sides[at], set()
        gate, profiles = side.opened.gate, [self._profiles(each) for each in _evidence(side)]
        rows = [row.sides[at] for rows in self._outcome.examples.values() for row in rows]
        for name in side.columns.keys() & self._differing:
            column = side.columns[name]
            cells = {column.name: [text for row in rows if name in row for text in _texts(row[name])]}
            verdicts = [*profiles, []] if cells[column.name] else profiles
            if not all(gate.sample_columns([column], known, cells) for known in verdicts):
                hidden.add(name)
        return hidden

    def _profiles(self, side: Compared) -> Sequence[ColumnProfile]:
        opened = side.opened
        is_up_to_verdicts = opened.gate.shows_values and not opened.gate.shows_personal
        if not (is_up_to_verdicts or opened.options.column_rules) or side.head is None:
            return []
        head, now = side.first_rows(_JUDGED_ROWS), datetime.now(UTC)
        return measure_table(head, opened.name.table, opened.columns, opened.options, self._engine, now).column_profile


def _evidence(side: Compared) -> list[Compared]:
    """A few rows cannot show that each row is a person. Where that is in question, the table's first rows count too."""
    opened = side.opened
    has_few_rows = side.shared and side.head is not None and len(side.head) < _FEW_ROWS
    if has_few_rows and Judge.of(opened.name.table, opened.columns).witnesses(opened.columns):
        return [side, Compared(opened, Side(opened.table, None, side.side.columns))]
    return [side]


def _texts(array: pa.Array) -> list[str]:
    values = array.cast(pa.large_binary()).to_pylist() if array.type == pa.large_string() else ()
    return [value.decode(errors="replace") for value in values if value is not None]
