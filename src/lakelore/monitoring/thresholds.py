"""Resolves the user's threshold settings into the thresholds of each table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import asdict, replace

from lakelore.config.settings import THRESHOLD_SECTIONS, Settings, TableSettings
from lakelore.config.settings_file import mistakes_at, read_part
from lakelore.errors import InputError
from lakelore.model.checks import TABLE_FINDINGS, Expectations, Thresholds
from lakelore.model.documents import TableDoc
from lakelore.model.trends import TableTrend
from lakelore.monitoring.judging import LakeState
from lakelore.sources.column_names import pick_name
from lakelore.sources.folders.globs import is_glob
from lakelore.sources.naming import TableName, look_up, matches
from lakelore.storage.locator import Locator

Docs = Mapping[str, TableDoc | None]
"""Documents by qualified name. A table whose columns are not known has None."""


def read_thresholds(
    given: Settings, locator: Locator, state: LakeState, warn: Callable[[str], None] | None = None
) -> Expectations:
    """Raises `InputError` that says where a mistake is. With `warn`, such a section is reported and passed over."""
    if (path := given.thresholds) is None:
        return Expectations()
    settings, docs = read_part(path, THRESHOLD_SECTIONS, locator), state.known
    names = list(map(TableName, docs))
    accepted = _reasons(given.accept) | _reasons(settings.accept)
    result = Expectations(ignored_jobs=settings.ignore_jobs, accepted=accepted)

    @contextmanager
    def section(*place: str) -> Iterator[None]:
        try:
            with mistakes_at(path, *place):
                yield
        except InputError as error:
            if not warn:
                raise
            warn(f"{error} These thresholds are ignored.")

    def apply(stated: TableSettings, tables: list[str]) -> None:
        columns = _column_limits(stated, {name: docs[name] for name in tables}, state.trends)
        for name in tables:
            limits = _overridden(result.tables.get(name, Thresholds()), stated, columns[name])
            if limits.max_rows is not None and (limits.min_rows or 0) > limits.max_rows:
                raise InputError(f"min_rows is above max_rows for {name}.")
            result.tables[name] = limits

    if settings.defaults.has_thresholds or settings.defaults.columns:
        with section("defaults"):
            apply(settings.defaults, list(docs))
    named: set[str] = set()
    # A table's own settings come last, and so win over a glob's.
    for key in sorted(settings.tables, key=lambda key: not is_glob(key)):
        if settings.tables[key].only_describes:
            continue
        with section("tables", key):
            if (pattern := key.strip()) in docs or not is_glob(pattern):
                chosen = [pattern if pattern in docs else look_up(pattern, names).qualified_name]
                if chosen[0] in named:
                    raise InputError(f"{chosen[0]} stands twice, in two spellings. Keep one.")
                named.add(chosen[0])
            elif not (chosen := [name.qualified_name for name in names if matches(name, [pattern])]):
                result.notes.append(f"No table matches {pattern} in {path}.")
            apply(settings.tables[key], chosen)
    return result


def _reasons(accept: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    reasons = accept if isinstance(accept, Mapping) else {}
    return {id.strip().lower(): reasons.get(id) or "No reason was given." for id in accept}


def _overridden(limits: Thresholds, given: TableSettings, columns: Mapping[str, float]) -> Thresholds:
    changes = {name: value for name, value in asdict(given).items() if value is not None and hasattr(limits, name)}
    if given.ignore is not None:
        changes["ignore"] = frozenset(TABLE_FINDINGS if "all" in given.ignore else given.ignore)
    return replace(limits, **changes | {"columns": {**limits.columns, **columns}})


def _column_limits(given: TableSettings, docs: Docs, trends: Mapping[str, TableTrend]) -> dict[str, dict[str, float]]:
    """Returns each table's limits under its own spelling. A column must be in at least one of the tables."""
    result: dict[str, dict[str, float]] = {name: {} for name in docs}
    for column, settings in given.columns.items():
        if settings.only_describes:
            continue
        errors = []
        for name, doc in docs.items():
            try:
                spelling = (
                    pick_name([each.name for each in doc.table_profile.column_profile], column) if doc else column
                )
            except InputError as error:
                if column.strip().lower() not in _former_columns(trends.get(name)):
                    errors.append(error)
                continue
            if settings.max_nulls is not None:
                result[name][spelling] = settings.max_nulls
        if errors and len(errors) == len(docs):
            raise errors[0]
    return result


def _former_columns(trend: TableTrend | None) -> set[str]:
    """A threshold on a column that is gone is not a misspelling, and an error about it would hide the finding."""
    changes = (change for each in trend.changes for change in each.changes) if trend else ()
    return {change.columns[0].lower() for change in changes if change.kind in ("column_dropped", "column_renamed")}
