"""What a column's cells say about its type. The evidence of blocks and files adds up, so no row is left out of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import pyarrow as pa

# A spelling is one of these, or a date's format, which may end with `ZONED`.
BOOLEAN, POINT, COMMA, DECLARED = "boolean", "point", "comma", "declared"
ISO_DAY, ZONED = "%Y-%m-%d", " zoned"
DAY_NUMBER = " days"
"""After the spelling of a number, it makes that a spreadsheet's count of days."""
ELEMENT = "element"
_FEW_KEYS = 50


class Shape(Enum):
    SCALAR = auto()
    OBJECT = auto()
    LIST = auto()
    MIXED = auto()


class Reading(NamedTuple):
    """How one file's cells become a column."""

    type: pa.DataType
    spelling: str | None = None

    @property
    def is_declared(self) -> bool:
        return self.spelling == DECLARED

    def of_child(self, kind: pa.DataType) -> "Reading":
        """Within lists and objects, JSON has one way to spell each type."""
        return Reading(kind, DECLARED if self.is_declared else BOOLEAN if kind == pa.bool_() else POINT)


@dataclass(frozen=True, slots=True)
class Needs:
    """What a type must hold, if the cells are read in one spelling."""

    has_clock: bool = False
    has_fraction: bool = False
    is_finite: bool = True
    exceeds_integer: bool = False
    exceeds_double: bool = False
    scale: int = 0
    low: float = math.inf
    high: float = -math.inf
    codes: int = 0
    """How many cells are like 12E3."""
    code_lengths: frozenset[int] | None = None
    """The lengths of the shortest and longest cells. None if one has a sign or a point, and so is no code."""

    @classmethod
    def merge(cls, parts: Sequence["Needs"]) -> "Needs":
        lengths = [part.code_lengths for part in parts]
        return cls(
            any(part.has_clock for part in parts),
            any(part.has_fraction for part in parts),
            all(part.is_finite for part in parts),
            any(part.exceeds_integer for part in parts),
            any(part.exceeds_double for part in parts),
            max(part.scale for part in parts),
            min(part.low for part in parts),
            max(part.high for part in parts),
            sum(part.codes for part in parts),
            None if None in lengths else frozenset().union(*filter(None, lengths)),
        )


@dataclass(frozen=True, slots=True)
class Evidence:
    """Rows are counted from 0."""

    rows: int = 0
    cells: int = 0
    """How many cells are filled."""
    values: int = 0
    """How many of those are more than a word for null."""
    spellings: Mapping[str, Needs] = field(default_factory=dict)
    """The spellings that all the values fit."""
    unclear_row: int | None = None
    """The first row that means different things in two of the spellings."""
    has_comma: bool = False
    currencies: frozenset[str] = frozenset()
    has_literals: bool = True
    """False for JSON values that are all in quotes."""
    strays: int = 0
    """How many values are not numbers, or not of the declared type."""
    first_stray: int | None = None
    with_units: int = 0
    shape: Shape = Shape.SCALAR
    children: Mapping[str, "Evidence"] = field(default_factory=dict)
    has_id_as_key: bool = False

    @property
    def has_data_as_keys(self) -> bool:
        """Such objects stay JSON text. As a struct's fields, their keys would be published with the schema."""
        are_rare = all(child.cells * 10 < self.values for child in self.children.values())
        return self.has_id_as_key or (len(self.children) > _FEW_KEYS and are_rare)

    @property
    def kind(self) -> str | None:
        if not self.values:
            return None
        return kind_of_spelling(next(iter(self.spellings))) if self.spellings else "text"

    @classmethod
    def merge(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """Adds up the evidence of rows that follow one another."""
        if len(parts) == 1:
            return parts[0]
        rows, unclear_row, first_stray = 0, None, None
        children: dict[str, list[Evidence]] = {}
        for part in parts:
            if unclear_row is None and part.unclear_row is not None:
                unclear_row = rows + part.unclear_row
            if first_stray is None and part.first_stray is not None:
                first_stray = rows + part.first_stray
            rows += part.rows
            for key, child in part.children.items():
                children.setdefault(key, []).append(child)
        filled = [part for part in parts if part.values]
        shared = [key for part in filled[:1] for key in part.spellings if all(key in each.spellings for each in filled)]
        shapes = {part.shape for part in filled} or {Shape.SCALAR}
        return cls(
            rows=rows,
            cells=sum(part.cells for part in parts),
            values=sum(part.values for part in parts),
            spellings={key: Needs.merge([part.spellings[key] for part in filled]) for key in shared},
            unclear_row=unclear_row,
            has_comma=any(part.has_comma for part in parts),
            currencies=frozenset().union(*(part.currencies for part in parts)),
            has_literals=any(part.has_literals for part in filled),
            strays=sum(part.strays for part in parts),
            first_stray=first_stray,
            with_units=sum(part.with_units for part in parts),
            shape=shapes.pop() if len(shapes) == 1 else Shape.MIXED,
            children={key: cls.merge(each) for key, each in children.items()},
            has_id_as_key=any(part.has_id_as_key for part in parts),
        )


def kind_of_spelling(spelling: str) -> str:
    return {BOOLEAN: "boolean", POINT: "number", COMMA: "number"}.get(spelling, "time")
