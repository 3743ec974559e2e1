"""`analyze`: the grain of keys, the cadence of time columns, and how two of those compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from lakelore.engines.analysis_measures import Cadence, KeyGrain, Order
from lakelore.engines.engine import Engine
from lakelore.errors import InputError, LakeloreError, SpillError
from lakelore.facts.arguments import check_whole_number
from lakelore.model.documents import ScanOptions
from lakelore.model.fact import Fact
from lakelore.model.reports import ColumnAnalysis, ComparisonAnalysis, KeyAnalysis, TableRef, TimestampAnalysis
from lakelore.model.schema import Column
from lakelore.privacy import log
from lakelore.privacy.gate import Gate
from lakelore.privacy.verdicts import Judge
from lakelore.render.terminal.facts import analysis_report
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.sources.columns import columns_of, pick_column
from lakelore.sources.table import Snapshot, Table
from lakelore.stats.grain import comparison_analysis, key_analysis, timestamp_analysis

KeyArgument = str | tuple[str, ...]
_Analyses = tuple[list[KeyAnalysis], list[TimestampAnalysis], ComparisonAnalysis | None]

_MAX_DAYS = 36_600


class Questions(NamedTuple):
    """The columns to analyze, as the user spelled them."""

    keys: list[Sequence[str]]
    times: list[str]
    compared: Sequence[str]
    days: int


@dataclass(frozen=True)
class _Request:
    keys: list[tuple[str, ...]]
    times: list[Column]
    pair: list[Column]
    """The two columns to compare, or an empty list."""
    days: int
    zone: str


class AnalyzeResult(ColumnAnalysis, Displayable, frozen=True):
    def text_report(self) -> TextReport:
        return analysis_report(self, show_days=False)

    def show(self, show_days: bool = False) -> None:
        print(analysis_report(self, show_days).text())


def analyze_opened(
    name: TableRef, table: Table, options: ScanOptions, zone: str, questions: Questions, engine: Engine
) -> AnalyzeResult:
    snapshot = table.read_snapshot()
    columns = columns_of(snapshot)
    times = {column.name: column for column in (_time_column(columns, item) for item in questions.times)}
    pair = [_time_column(columns, item) for item in questions.compared]
    if pair and pair[0] is pair[1]:
        raise InputError(f"compare takes two different columns, not {pair[0].name} twice.")
    keys = list(dict.fromkeys(_key(columns, names) for names in questions.keys))
    request = _Request(keys, list(times.values()), pair, questions.days, zone)
    try:
        by_key, by_time, comparison = _measured(request, table, engine)
    except (SpillError, InputError):
        raise
    except LakeloreError as error:
        log.failure(error)
        by_key, by_time, comparison = _unmeasured(request, str(error))
    gate = Gate(options.values, name.table, judge=Judge.of(name.table, columns, options.column_rules))
    result = AnalyzeResult(
        table=name,
        time_zone=zone,
        primary_key=_primary_key(snapshot) if keys else None,
        keys=tuple(by_key),
        timestamps=tuple(gate.cadence(each, times[each.column]) for each in by_time),
        comparison=comparison,
    )
    return gate.admit(result)


def _measured(request: _Request, table: Table, engine: Engine) -> _Analyses:
    field, now = table.read_snapshot().schema.field, datetime.now(ZoneInfo(request.zone))
    grains = [KeyGrain(list(map(field, names))) for names in request.keys]
    cadences = [Cadence(field(column.name), request.zone, now) for column in request.times]
    orders = []
    if request.pair:
        first, second = request.pair
        orders.append(Order(field(first.name), field(second.name), request.zone))
    found = engine.count(table, [*grains, *cadences, *orders])
    return (
        [key_analysis(grain.columns, found[grain], found.rows) for grain in grains],
        [
            timestamp_analysis(column, cadence.type, found[cadence], found.rows, request.days, now)
            for column, cadence in zip(request.times, cadences, strict=True)
        ],
        comparison_analysis(first, second, found[orders[0]], found.rows) if orders else None,
    )


def _unmeasured(request: _Request, reason: str) -> _Analyses:
    keys = [KeyAnalysis.unmeasured("exact", reason, columns=names) for names in request.keys]
    times = [
        TimestampAnalysis.unmeasured(
            "exact", reason, column=column.name, data_type=column.data_type_display, days=request.days
        )
        for column in request.times
    ]
    if not request.pair:
        return keys, times, None
    first, second = request.pair
    names = {"first_column": first.name, "second_column": second.name}
    types = {"first_data_type": first.data_type_display, "second_data_type": second.data_type_display}
    return keys, times, ComparisonAnalysis.unmeasured("exact", reason, **names, **types)


def checked_questions(
    key: KeyArgument | list[KeyArgument] | None, timestamp: str | list[str] | None, compare: object, days: int
) -> Questions:
    if key is None and timestamp is None and compare is None:
        raise InputError("Name the columns to analyze: give a key, a timestamp or two columns to compare.")
    check_whole_number("days", days, 1)
    if days > _MAX_DAYS:
        raise InputError(f"days must be at most {_MAX_DAYS}.")
    keys: list[Sequence[str]] = []
    if key is not None:
        listed = key if isinstance(key, list) else [key]
        keys = [item if isinstance(item, tuple | list) else (item,) for item in listed]
    times: list[str] = []
    if timestamp is not None:
        times = list(timestamp) if isinstance(timestamp, list | tuple) else [timestamp]
    if (key is not None and not (keys and all(keys))) or (timestamp is not None and not times):
        raise InputError("A key and a list of timestamps each need at least one column.")
    if compare is not None and not (isinstance(compare, tuple | list) and len(compare) == 2):
        raise InputError(f"compare takes two columns, not {compare!r}.")
    return Questions(keys, times, compare or (), days)


def _key(columns: Sequence[Column], names: Sequence[str]) -> tuple[str, ...]:
    picked = [pick_column(columns, name) for name in names]
    for column in picked:
        if not _can_be_key(column):
            raise InputError(
                f"The column {column.name} is of the type {column.data_type_display}, which cannot be a key."
            )
        if picked.count(column) > 1:
            raise InputError(f"A key has the column {column.name} twice.")
    return tuple(column.name for column in picked)


def _can_be_key(column: Column) -> bool:
    return column.data_type not in ("MAP", "VARIANT") and all(map(_can_be_key, column.children or ()))


def _time_column(columns: Sequence[Column], name: str) -> Column:
    column = pick_column(columns, name)
    if column.data_type not in ("DATE", "TIMESTAMP"):
        raise InputError(
            f"The column {column.name} is of the type {column.data_type_display}, not a date or a timestamp."
        )
    return column


def _primary_key(snapshot: Snapshot) -> Fact[tuple[str, ...]]:
    if reason := snapshot.gaps.get("primary_key"):
        return Fact.unavailable("metadata", reason)
    return Fact(tuple(snapshot.primary_key) or None, "metadata")
