"""`analyze`: the grain of keys, the cadence of time columns, and how two of those compare."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from lakelore.engines.workers import Workers
from lakelore.errors import InputError, LakeloreError, SpillError
from lakelore.facts.arguments import checked, whole_number, zone_for
from lakelore.model.documents import ScanOptions, ValuesPolicy
from lakelore.model.fact import Fact
from lakelore.model.reports import ColumnAnalysis, ComparisonAnalysis, KeyAnalysis, TimestampAnalysis, unmeasured
from lakelore.model.schema import Column
from lakelore.privacy.masking import publishable_error, publishable_errors
from lakelore.privacy.personal_names import personal_reason
from lakelore.render.terminal.facts import analysis_report
from lakelore.render.terminal.text_report import Shown, TextReport
from lakelore.sources.columns import columns_of, pick_column
from lakelore.sources.resolve import open_table
from lakelore.sources.table import SessionTable, Snapshot, Table
from lakelore.stats.grain import key_facts, time_facts
from lakelore.stats.requests import Answers, Request
from lakelore.storage.locator import Locator

Key = str | tuple[str, ...]

_MOST_DAYS = 36_600
_TIME_VALUES = ("min_value", "max_value", "rows_per_day")
_ORDER = ("second_after_first", "second_equal_first", "second_before_first", "either_null")


class AnalyzeResult(ColumnAnalysis, Shown, frozen=True):
    def text_report(self) -> TextReport:
        return analysis_report(self, show_days=False)

    def show(self, show_days: bool = False) -> None:
        print(analysis_report(self, show_days).text())


def analyze(
    table: Any,
    *,
    key: Key | list[Key] | None = None,
    timestamp: str | list[str] | None = None,
    compare: tuple[str, str] | None = None,
    days: int = 30,
    spark: Any = None,
    values: ValuesPolicy = "safe",
    timezone: str | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    storage_options: Mapping[str, object] | None = None,
) -> AnalyzeResult:
    """Facts about the columns that you name. A tuple in `key` is one composite key; a list holds several keys."""
    options = checked(ScanOptions(values, timezone or "UTC"))
    key_names, time_names = _check(key, timestamp, compare, days)
    workers = Workers(threads, memory, spark)
    with publishable_errors(values):
        name, opened = open_table(table, Locator(storage_options), spark=spark)
        snapshot = opened.read_snapshot()
    columns = columns_of(snapshot)
    keys = list(dict.fromkeys(_key(columns, names) for names in key_names))
    times = list({column.name: column for column in (_time_column(columns, item) for item in time_names)}.values())
    pair = [_time_column(columns, item) for item in compare or ()]
    if pair and pair[0] is pair[1]:
        raise InputError(f"compare takes two different columns, not {pair[0].name} twice.")

    zone = zone_for(opened, timezone and options.timezone)
    compared = (pair[0].name, pair[1].name) if pair else None
    request = Request(keys, [column.name for column in times], compared, zone, datetime.now(UTC))
    try:
        found = _answers(opened, request, workers)
    except (SpillError, InputError):
        raise
    except LakeloreError as error:
        reason = publishable_error(str(error), values)
        by_key = [unmeasured(KeyAnalysis, "exact", reason)] * len(keys)
        by_time = [unmeasured(TimestampAnalysis, "exact", reason)] * len(times)
        order = unmeasured(ComparisonAnalysis, "exact", reason)
    else:
        by_key = [key_facts(counts, found.rows) for counts in found.keys]
        kinds = (snapshot.schema.field(column.name).type for column in times)
        by_time = [time_facts(*item, found.rows, days, request) for item in zip(found.times, kinds, strict=True)]
        counts = (*found.order, found.rows - sum(found.order)) if found.order else ()
        order = {field: Fact(rows, "exact") for field, rows in zip(_ORDER, counts, strict=False)}
    return AnalyzeResult(
        table=name,
        time_zone=zone,
        primary_key=_primary_key(snapshot) if keys else None,
        keys=tuple(KeyAnalysis(names, **facts) for names, facts in zip(keys, by_key, strict=True)),
        timestamps=tuple(
            TimestampAnalysis(
                column.name, column.data_type_display, days, **facts | _withheld(column, name.table, values)
            )
            for column, facts in zip(times, by_time, strict=True)
        ),
        comparison=ComparisonAnalysis(*compared, pair[0].data_type_display, pair[1].data_type_display, **order)
        if compared
        else None,
    )


def _check(key: Any, timestamp: Any, compare: Any, days: int) -> tuple[list[Sequence[str]], list[str]]:
    if key is None and timestamp is None and compare is None:
        raise InputError("Name the columns to analyze: give a key, a timestamp or two columns to compare.")
    whole_number("days", days, 1)
    if days > _MOST_DAYS:
        raise InputError(f"days must be at most {_MOST_DAYS}.")
    listed = [] if key is None else key if isinstance(key, list) else [key]
    keys = [item if isinstance(item, tuple | list) else (item,) for item in listed]
    times = [] if timestamp is None else list(timestamp) if isinstance(timestamp, list | tuple) else [timestamp]
    if (key is not None and not (keys and all(keys))) or (timestamp is not None and not times):
        raise InputError("A key and a list of timestamps each need at least one column.")
    if compare is not None and not (isinstance(compare, tuple | list) and len(compare) == 2):
        raise InputError(f"compare takes two columns, not {compare!r}.")
    return keys, times  # type: ignore[return-value]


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


def _answers(table: Table, request: Request, workers: Workers) -> Answers:
    if isinstance(table, SessionTable):
        from lakelore.engines.spark import pushdown as spark_answers

        return spark_answers.answer(table, request)
    from lakelore.engines.answers import answer

    with workers:
        return answer(table, request, workers)


def _primary_key(snapshot: Snapshot) -> Fact[tuple[str, ...]]:
    if reason := snapshot.gaps.get("primary_key"):
        return Fact.unavailable("metadata", reason)
    return Fact(tuple(snapshot.primary_key) or None, "metadata")


def _withheld(column: Column, table_name: str, policy: ValuesPolicy) -> dict[str, Any]:
    reason = None if policy == "all" else personal_reason([column], table_name)
    return dict.fromkeys(_TIME_VALUES, Fact.unavailable("exact", f"Withheld: {reason}")) if reason else {}
