"""Points out columns that were read as they are written, though their author may have meant another type.

No sentence quotes a value, which may be personal.
"""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from lakelore.sources.text.evidence import POINT, Evidence, Shape
from lakelore.sources.text.typing_rules import Verdict, Witness, are_codes, decide

_MAX_STRAY_SHARE = 0.25


def has_strays(whole: Evidence, verdict: Verdict) -> bool:
    """Returns whether a few values kept a column from being numbers."""
    is_few = 0 < whole.strays <= _MAX_STRAY_SHARE * whole.values
    return is_few and whole.first_stray is not None and whole.kind == "text" and verdict.type == pa.large_string()


def stray_warning(name: str, row: int, strays: int) -> str:
    others = f", nor are {strays - 1:,} more" if strays > 1 else ""
    return f"the column {name} is read as text, not as numbers, because row {row + 1} is not a number{others}."


def type_warnings(name: str, parts: Sequence[Evidence], verdict: Verdict) -> Iterator[str]:
    whole = Evidence.merge(parts)
    if verdict.type == pa.large_string():
        if cause := _why_text(whole, parts, verdict):
            yield f"the column {name} is read as text, {cause}."
    elif pa.types.is_nested(verdict.type):
        for key, child in whole.children.items():
            yield from type_warnings(f"{name}.{key}", [child], decide([Witness(child, ",")], is_json=True))


def _why_text(whole: Evidence, parts: Sequence[Evidence], verdict: Verdict) -> str | None:
    kinds = {part.kind for part in parts} - {None}
    if whole.shape == Shape.MIXED:
        return "because it mixes lists, objects and other values"
    if whole.has_data_as_keys:
        return "because the keys of its objects are data, such as ids"
    if not whole.has_literals:
        is_amount = POINT in whole.spellings and whole.spellings[POINT].has_fraction
        return "not as numbers, because they are in quotes" if is_amount else None
    if len(whole.currencies) > 1 or (whole.values and whole.with_units == whole.values):
        return "not as numbers, because they have units, or several currencies"
    if are_codes(verdict.needs, whole.values):
        return "not as numbers with an exponent, because its cells look like codes"
    if verdict.needs.has_fraction:
        return "not as numbers, because neither a double nor a decimal holds them all exactly"
    if has_strays(whole, verdict):
        return f"not as numbers, because {whole.strays:,} of its values are not"
    if kinds & {"time", "boolean"}:
        return "because the files do not agree on its type"
    return None
