"""Chooses a column's type, and each file's spelling, from the evidence of all the table's files."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from lakelore.sources.text.evidence import BOOLEAN, ELEMENT, POINT, ZONED, Evidence, Needs, Shape, kind_of_spelling

_TEXT = pa.large_string()
_DECIMAL_DIGITS = 38
_SHORTEST_CODE = len("12E3")


class Witness(NamedTuple):
    """What one part of a table says of a column."""

    evidence: Evidence
    separator: str


class Verdict(NamedTuple):
    type: pa.DataType
    spellings: Sequence[str | None]
    """One for each witness."""
    needs: Needs = Needs()


class UnclearError(Exception):
    """A witness's row can be read in two ways."""

    def __init__(self, witness: int, row: int, kind: str | None) -> None:
        self.witness, self.row, self.kind = witness, row, kind


def decide(witnesses: Sequence[Witness], is_json: bool) -> Verdict:
    whole = Evidence.merge([witness.evidence for witness in witnesses])
    as_text = Verdict(_TEXT, [None] * len(witnesses))
    if whole.has_data_as_keys:
        return as_text
    if whole.shape in (Shape.LIST, Shape.OBJECT):
        children = {key: decide([Witness(child, ",")], is_json).type for key, child in whole.children.items()}
        is_list = whole.shape == Shape.LIST
        return as_text._replace(
            type=pa.large_list(pa.field(ELEMENT, children[ELEMENT])) if is_list else pa.struct(children)
        )
    kinds = {witness.evidence.kind for witness in witnesses} - {None}
    if is_json and not whole.cells:
        return as_text._replace(type=pa.null())
    # Amounts in several currencies do not add up.
    if len(kinds) != 1 or kinds == {"text"} or len(whole.currencies) > 1 or not (whole.has_literals or "time" in kinds):
        return as_text
    options = _options(witnesses)
    chosen = [next(iter(each), None) for each in options]
    read = [(key, witness.evidence.spellings[key]) for witness, key in zip(witnesses, chosen, strict=True) if key]
    if len({key.endswith(ZONED) for key, _ in read}) > 1:
        return as_text
    for at, (witness, each) in enumerate(zip(witnesses, options, strict=True)):
        if len(each) > 1 and witness.evidence.unclear_row is not None:
            raise UnclearError(at, witness.evidence.unclear_row, witness.evidence.kind)
    needs = Needs.merge([needs for _, needs in read])
    if not is_json and are_codes(needs, whole.values):
        return as_text._replace(needs=needs)
    return Verdict(_type_of(read[0][0], needs), [key or read[0][0] for key in chosen], needs)


def are_codes(needs: Needs, values: int) -> bool:
    """Cells like 12E3 are codes if they are the most, or if the digits beside them all have the same length."""
    if not needs.codes or not (lengths := needs.code_lengths):
        return False
    return 2 * needs.codes > values or (len(lengths) == 1 and min(lengths) >= _SHORTEST_CODE)


def implies_point(separator: str, has_comma: bool) -> bool:
    """Where commas separate the cells, or no cell has one and no semicolon hints at it, a point is a decimal point."""
    return separator == "," or (separator != ";" and not has_comma)


def _options(witnesses: Sequence[Witness]) -> list[list[str]]:
    """Returns the spellings that are left for each witness.

    Files with one separator are taken to come from one program, so that a value in one of them settles the others.
    """
    groups: dict[str, list[Evidence]] = {}
    for evidence, separator in witnesses:
        groups.setdefault(separator, []).append(evidence)
    merged = {separator: Evidence.merge(group) for separator, group in groups.items()}
    settled = {
        separator: {key for evidence in group if len(evidence.spellings) == 1 for key in evidence.spellings}
        for separator, group in groups.items()
    }
    options = []
    for evidence, separator in witnesses:
        group = merged[separator]
        keys = list(group.spellings if group.spellings and evidence.values else evidence.spellings)
        is_point = implies_point(separator, group.has_comma)
        keys = [key for key in keys if key in settled[separator]] or keys
        options.append([POINT] if POINT in keys and is_point and group.spellings else keys)
    return options


def _type_of(spelling: str, needs: Needs) -> pa.DataType:
    if spelling == BOOLEAN:
        return pa.bool_()
    if kind_of_spelling(spelling) == "time":
        return pa.timestamp("us", "UTC" if spelling.endswith(ZONED) else None) if needs.has_clock else pa.date32()
    if not needs.has_fraction:
        # A whole number with more digits than an integer holds is an id.
        return _TEXT if needs.exceeds_integer else pa.int64()
    if not needs.exceeds_double:
        return pa.float64()
    largest = max(-needs.low, needs.high)
    if needs.is_finite and largest < 10**_DECIMAL_DIGITS:
        digits = len(str(int(largest))) + needs.scale
        if digits <= _DECIMAL_DIGITS:
            return pa.decimal128(digits, needs.scale)
    return _TEXT
