"""Reads the file of thresholds that `check` takes."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from lakelore.config.parsing import entries, expect, read_file
from lakelore.errors import InputError, LakeloreError
from lakelore.model.checks import Thresholds
from lakelore.model.documents import TableDoc
from lakelore.model.schema import Column
from lakelore.sources.naming import look_up, matches
from lakelore.storage.location import PathOrUri

_KINDS = ("late", "schema", "volume", "nulls", "key", "table")
_SECONDS = {"seconds": 1, "secs": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600, "days": 86400}
_SECONDS["weeks"] = 7 * 86400
_NUMBER = r"(?:\d{1,15}\.?\d{0,20}|\.\d{1,20})"


@dataclass
class Expectations:
    tables: dict[str, Thresholds] = field(default_factory=dict)
    ignored_jobs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Name:
    qualified_name: str

    @property
    def spellings(self) -> set[str]:
        return {self.qualified_name.lower(), self.qualified_name.lower().replace(".", "/")}


def read_thresholds(
    path: PathOrUri, docs: Mapping[str, TableDoc | None], dropped: Callable[[str], set[str]]
) -> Expectations:
    """`docs` has None for a table whose columns are not known. Raises `InputError` with the place of a mistake."""
    result, names, place = Expectations(), list(map(_Name, docs)), "the top"
    try:
        sections = entries(read_file(path), _spellings(("defaults", "tables", "ignore_jobs")))
        place = "ignore_jobs"
        result.ignored_jobs = _texts(sections.get("ignore_jobs"))
        place = "tables"
        given = expect(sections.get("tables") or {}, dict, "tables, each with its settings")
        rules = [("defaults", "*", sections.get("defaults"))]
        # A table's own settings come last, and win over a glob's.
        rules += sorted(
            ((f"tables, {key}", key.strip(), given[key]) for key in given), key=lambda rule: not _is_glob(rule[1])
        )
        own: set[str] = set()
        for rule in rules:
            place, pattern, settings = rule
            if pattern in docs or not _is_glob(pattern):
                chosen = [pattern if pattern in docs else look_up(pattern, names).qualified_name]
                if chosen[0] in own:
                    raise InputError(f"{chosen[0]} stands twice, in two spellings. Keep one.")
                own.add(chosen[0])
            else:
                chosen = [name.qualified_name for name in names if matches(name, [pattern])]
                result.notes += [f"No table matches {pattern} in {path}."] * (not chosen and pattern != "*")
            values = _settings(settings or {})
            columns = _columns(values.pop("columns", {}), {name: docs[name] for name in chosen}, dropped)
            for name in chosen:
                before = result.tables.get(name, Thresholds())
                result.tables[name] = limits = replace(before, **values, columns=before.columns | columns[name])
                if limits.max_rows is not None and (limits.min_rows or 0) > limits.max_rows:
                    raise InputError(f"min_rows is above max_rows for {name}.")
    except LakeloreError as error:
        raise InputError(f"In {path}, at {place}: {error}") from None
    return result


def seconds_of(text: str) -> float:
    """A length of time such as `36h`, `2 days` or `1h 30m`."""
    parts = re.findall(rf"({_NUMBER})\s*([a-z]+)\s*", text.lower())
    units = [next((size for name, size in _SECONDS.items() if name.startswith(unit)), 0) for _, unit in parts]
    if not parts or not all(units) or "".join(map("".join, parts)) != "".join(text.lower().split()):
        raise InputError(f"{text} is no length of time. Write it like 90m, 36h, 2d or 1w.")
    return sum(float(number) * unit for (number, _), unit in zip(parts, units, strict=True))


def _is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


def _spellings(keys: Collection[str]) -> dict[str, str]:
    return {key.replace("_", ""): key for key in keys}


def _text(value: Any) -> str:
    return str(expect(value, str, "one value")).strip()


def _texts(value: Any) -> list[str]:
    listed = value.split(",") if isinstance(value, str) else expect(value or [], list, "a name, or a list of names")
    return [text for item in listed if (text := _text(item))]


def _kinds(value: Any) -> frozenset[str]:
    known = {spelling: kind for kind in (*_KINDS, "all") for spelling in (kind, kind + "s", kind.removesuffix("s"))}
    kinds = entries(dict.fromkeys(_texts(value)), known)
    return frozenset(_KINDS if "all" in kinds else kinds)


def _rows(value: Any) -> int:
    # A point before three digits may be meant to group them.
    if not re.fullmatch(r"(?:\d{1,18}|[1-9]\d{0,2}(?:[,_\s]\d{3}){1,5})(?:\.00?)?", text := _text(value)):
        raise InputError(f"{text} is no number of rows. Write it like 25000.")
    return int(re.sub(r"\D", "", text.partition(".")[0]))


def _change(value: Any) -> float:
    found = re.fullmatch(rf"({_NUMBER}(?:[eE]-\d\d?)?)\s*(%?)", text := _text(value))
    if not found or (not found[2] and float(found[1]) > 1):
        raise InputError(f"{text} is no share. Write it like 5% or 0.05.")
    return round(float(found[1]) / (100 if found[2] else 1), 15)


def _share(value: Any) -> float:
    if (share := _change(value)) > 1:
        raise InputError(f"{value} is more than all the rows.")
    return share


def _column_limits(value: Any) -> dict[str, float]:
    limits = {}
    for name, settings in expect(value, dict, "columns, each with its max_nulls").items():
        try:
            limits[name] = _share(entries(settings, _spellings(["max_nulls"])).get("max_nulls"))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return limits


_READERS: dict[str, Callable[[Any], Any]] = {
    "ignore": _kinds,
    "late_after": lambda value: seconds_of(_text(value)),
    "min_rows": _rows,
    "max_rows": _rows,
    "max_row_change": _change,
    "max_nulls": _share,
    "max_orphans": _share,
    "columns": _column_limits,
}


def _settings(mapping: Any) -> dict[str, Any]:
    values = {}
    for key, value in entries(mapping, _spellings(_READERS)).items():
        try:
            values[key] = _READERS[key](value)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
    return values


def _columns(
    limits: Mapping[str, float], docs: Mapping[str, TableDoc | None], dropped: Callable[[str], set[str]]
) -> dict[str, dict[str, float]]:
    """For each table, as it spells them. A column must be in at least one of the tables."""
    result: dict[str, dict[str, float]] = {name: {} for name in docs}
    for column, limit in limits.items():
        from lakelore.sources.columns import pick_column

        errors = []
        for name, doc in docs.items():
            try:
                result[name][pick_column(_flat(doc), column).name if doc else column] = limit
            except InputError as error:
                errors += [error] * (column.strip().lower() not in dropped(name))
        if errors and len(errors) == len(docs):
            raise errors[0]
    return result


def _flat(doc: TableDoc) -> list[Column]:
    """With a struct's fields under their dotted paths."""
    return [Column(profile.name, "", "", True, 0) for profile in doc.table_profile.column_profile]
