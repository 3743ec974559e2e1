"""The forms in which the columns of a text table reach the engine. A query may want several of one column."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal

import pyarrow as pa

from lakelore.sources.nesting import child_fields
from lakelore.sources.text.schema import DayNumbers
from lakelore.standardize.errors import SqlError
from lakelore.standardize.sail.coercion import is_number
from lakelore.standardize.sql.types import DATE, NULL, STRING, TIMESTAMP, TIMESTAMP_NTZ, with_children
from lakelore.standardize.text.uses import Wanted

Form = Literal[
    "as written", "as digits", "as days", "with plain numbers", "with plain days", "with its zone", "with text fields"
]
_NUMBERS: Form = "with plain numbers"
Fields = tuple[str, ...]
"""The way to a nested field, in lower case. Lists on the way are passed over."""


class Forms:
    """Gathers the forms that queries ask for. Each is a further column of the table."""

    def __init__(
        self, guessed: pa.Schema, unclear: Mapping[str, str], days: Mapping[str, DayNumbers], has_local_spellings: bool
    ) -> None:
        """`unclear` has the error for each column that was left as text because it can be read in two ways."""
        self.guessed = {field.name.lower(): field for field in guessed}
        self.asked: dict[str, tuple[str, Form]] = {}
        """For each name that a query uses, the table's column and its form."""
        self._unclear, self._days, self._has_local_spellings = unclear, days, has_local_spellings
        self._text_fields: dict[str, set[Fields]] = {}

    def name_for(self, column: str, fields: Fields | None, kind: pa.DataType, wanted: Wanted) -> str | None:
        """Returns the column that serves a use, or None for the guessed one.

        `fields` is None if the column is used whole. `kind` is the guessed type of what is used.
        """
        column = self.guessed[column.lower()].name
        if column in self._unclear and wanted not in (STRING, NULL):
            raise SqlError(f"{self._unclear[column]} Or state how it is written, as in to_date(..., 'dd/MM/yyyy').")
        form: Form | None = None
        if wanted is None:
            return None
        if column in self._days and pa.types.is_temporal(wanted):
            form = "as days"
        elif kind == STRING and pa.types.is_temporal(wanted):
            form = "with plain days" if self._has_local_spellings else None
        elif kind == STRING:
            # Among numbers, a word such as N/A is null. So call this last for the uses that take any type.
            has_numbers = is_number(wanted) or (wanted == NULL and (column, _NUMBERS) in self.asked.values())
            form = _NUMBERS if self._has_local_spellings and has_numbers else None
        elif fields is None and wanted == STRING:
            form = "as written"
        elif found := set(_wanted_as_text(kind, wanted, fields or ())):
            self._text_fields.setdefault(column, set()).update(found)
            form = "with text fields"
        elif fields is None and kind == TIMESTAMP and wanted in (DATE, TIMESTAMP_NTZ):
            form = "with its zone"  # The day where it was written, and not in UTC.
        elif fields is None and _would_round(kind, wanted):
            form = "as digits"
        if form is None:
            return None
        self.asked[name := f"{column} ({form})"] = column, form
        return name

    def as_written(self, names: Collection[str]) -> None:
        """Puts the cells in the place of these columns (in lower case), for SQL whose wants are not known."""
        for field in map(self.guessed.get, names):
            if field and not pa.types.is_nested(field.type):
                self.asked[field.name] = field.name, "as written"

    def type_of(self, column: str, form: Form, guessed: pa.DataType) -> pa.DataType:
        if form == "as days":
            return self._days[column].type
        return _with_text(guessed, self._text_fields[column], ()) if form == "with text fields" else STRING


def _would_round(kind: pa.DataType, wanted: pa.DataType) -> bool:
    if pa.types.is_floating(kind):
        return bool(pa.types.is_integer(wanted) or pa.types.is_decimal(wanted))
    return bool(pa.types.is_decimal(kind) and pa.types.is_integer(wanted))


def _wanted_as_text(kind: pa.DataType, wanted: pa.DataType, at: Fields) -> Iterator[Fields]:
    if not pa.types.is_nested(kind):
        if wanted == STRING and kind != STRING:
            yield at
        return
    for own, other in zip(child_fields(kind), child_fields(wanted), strict=False):  # Spark casts by position.
        yield from _wanted_as_text(own.type, other.type, _into(at, kind, own))


def _with_text(kind: pa.DataType, text_fields: Collection[Fields], at: Fields) -> pa.DataType:
    if not pa.types.is_nested(kind):
        return pa.large_string() if at in text_fields else kind
    children = child_fields(kind)
    return with_children(
        kind, [each.with_type(_with_text(each.type, text_fields, _into(at, kind, each))) for each in children]
    )


def _into(at: Fields, parent: pa.DataType, child: pa.Field) -> Fields:
    return (*at, child.name.lower()) if pa.types.is_struct(parent) else at
