"""The results of `inspect`, `analyze` and `history` as terminal text."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from lakelore.model.fact import Fact
from lakelore.model.reports import ColumnAnalysis, HistoryAnalysis, KeyAnalysis, Overview, TimestampAnalysis
from lakelore.render.terminal.text_report import Block, TextReport
from lakelore.render.wording.calendars import far_dates, undisguised
from lakelore.render.wording.figures import UNKNOWN, count, counted, exact, share, size
from lakelore.render.wording.values import time_text, visible

T = TypeVar("T")

_PARTITIONS_SHOWN = 10
_BAR_WIDTH = 30


def overview_report(facts: Overview) -> TextReport:
    kind = facts.object_type.value
    kind = f"{kind}: {facts.object_type_raw.value}" if kind == "UNKNOWN" else kind
    version = None if facts.version.value is None else f"version {facts.version.value}"
    about = ", ".join(filter(None, (kind, facts.format.value, version)))
    average = f"  (avg {size(facts.avg_file_size_bytes.value)})" if facts.avg_file_size_bytes.available else ""
    summary = [
        ("Size", _show(facts.size_bytes, size)),
        ("Files", _show(facts.num_files, count) + average),
        ("Rows", _show(facts.num_rows, count)),
        (
            "Columns",
            _show(facts.num_columns, lambda n: f"{n:,}  ({facts.num_fields_nested.value:,} with nested fields)"),
        ),
        ("Partitioned by", _show(facts.partition_columns, _names)),
        ("Clustered by", _show(facts.clustering_columns, _names)),
        ("Change Data Feed", _show(facts.change_data_feed, str, "not set (default)")),
        ("Log retention", _show(facts.log_retention, str, "not set (default)")),
        ("Deleted file retention", _show(facts.deleted_file_retention, str, "not set (default)")),
        ("Created", _show(facts.created, _time)),
        ("Last modified", _show(facts.last_modified, _time)),
        ("Owner", _show(facts.owner, str)),
        ("Comment", _show(facts.comment, str)),
    ]
    physical = [
        ("Protocol", _show(facts.protocol, str)),
        ("Features", _show(facts.features, _names)),
        (
            "File sizes",
            _show(facts.file_sizes, lambda s: " · ".join(f"{k} {size(getattr(s, k))}" for k in s.__struct_fields__)),
        ),
        ("Rows hidden by deletes", _show(facts.deleted_rows, count)),
    ]
    if facts.commits_since_checkpoint.available:
        physical.append(("Commits since checkpoint", _show(facts.commits_since_checkpoint, count)))
    if facts.metadata_file.available:
        physical.append(("Metadata file", _show(facts.metadata_file, exact)))
    blocks = [Block("", summary), Block("STORAGE", physical)]
    if partitions := facts.partitions.value:
        rows = [
            (
                "/".join(f"{k}={'null' if v is None else visible(str(v))}" for k, v in p.values.items()),
                count(p.rows),
                count(p.files),
                size(p.size_bytes),
            )
            for p in partitions[:_PARTITIONS_SHOWN]
        ]
        largest = f"; the {len(rows)} largest" if len(rows) < len(partitions) else ""
        title = f"PARTITIONS  ({len(partitions):,}{largest})"
        blocks.append(Block(title, rows, ("partition", "rows", "files", "size"), right=(1, 2, 3)))
    window = _window(facts.history_first_commit, facts.history_last_commit, facts.history_num_commits)
    blocks.append(Block(f"HISTORY  {window}", _operations(facts.history_operations), right=(1,)))
    columns = [
        (str(number), column.name, column.data_type, "yes" if column.nullable else "no", column.comment or "")
        for number, column in enumerate(facts.columns.value or (), 1)
    ]
    if columns:
        blocks.append(Block("SCHEMA", columns, ("#", "name", "type", "nullable", "comment"), right=(0,)))
    return TextReport(f"{facts.table}   ({about})" if about else str(facts.table), blocks)


def history_report(facts: HistoryAnalysis) -> TextReport:
    window = _window(facts.first_commit, facts.last_commit, facts.num_commits, facts.num_days.value)
    rows = [("Time zone", _show(facts.time_zone, str))]
    if facts.limit:
        rows.append(("Limit", f"the newest {counted(facts.limit, 'commit')}"))
    if not facts.commits_per_hour.value:
        return TextReport(str(facts.table), [Block(f"HISTORY  {window}", rows)])
    rows.append(("Commits per day", _figures(facts, "commits_per_day_{}", "median", "min", "max")))
    most = max(item.commits for item in facts.commits_per_hour.value)
    hours = [
        (f"{item.hour:02}:00", count(item.commits), "▇" * max(1, item.commits * _BAR_WIDTH // most))
        for item in facts.commits_per_hour.value
        if item.commits
    ]
    written = [
        (
            s.operation,
            s.kind,
            f"{s.commits_with_metric:,}/{s.commits:,}",
            count(s.sum),
            _decimal(s.median),
            count(s.max),
        )
        for s in facts.row_stats.value or ()
    ]
    header = ("operation", "rows", "commits", "sum", "median", "max")
    blocks = [
        Block(f"HISTORY  {window}", rows),
        Block("COMMITS PER HOUR OF DAY", hours, right=(1,)),
        Block("OPERATIONS", _operations(facts.operations), right=(1,)),
    ]
    if written:
        blocks.append(Block("ROWS", written, header, (2, 3, 4, 5)))
    else:
        blocks.append(Block(f"ROWS  {_show(facts.row_stats, lambda _: UNKNOWN)}", []))
    return TextReport(str(facts.table), blocks, facts.notes)


def analysis_report(facts: ColumnAnalysis, show_days: bool) -> TextReport:
    blocks = []
    if facts.primary_key:
        declared = _show(facts.primary_key, lambda key: f"{' + '.join(key)}  (declared, not enforced)", "none declared")
        blocks.append(Block(f"PRIMARY KEY  {declared}", []))
    blocks += map(_key_block, facts.keys)
    for column in facts.timestamps:
        blocks.append(_time_block(column, facts.time_zone))
        if show_days and column.rows_per_day.value:
            days = [(str(item.day), count(item.rows)) for item in column.rows_per_day.value]
            blocks.append(Block(f"ROWS PER DAY  {column.column}", days, right=(1,)))
    if pair := facts.comparison:
        first, second = pair.first_column, pair.second_column
        signs = {">": pair.second_after_first, "=": pair.second_equal_first, "<": pair.second_before_first}
        rows = [(f"{second} {sign} {first}", _show(fact, count)) for sign, fact in signs.items()]
        blocks.append(
            Block(
                f"COMPARE  {first} → {second}", [*rows, ("Either is null", _show(pair.either_null, count))], right=(1,)
            )
        )
    return TextReport(str(facts.table), blocks, facts.timestamps[0].notes if facts.timestamps else ())


def _key_block(key: KeyAnalysis) -> Block:
    rows = [
        ("Rows", _show(key.total_rows, count)),
        ("Rows with null in key", _show(key.rows_with_null_key, count)),
        ("Distinct keys", _show(key.distinct_keys, count)),
        ("Keys occurring >1 time", _show(key.duplicate_keys, count)),
        ("Rows in those keys", _show(key.rows_in_duplicate_keys, count)),
        ("Rows per key", _figures(key, "{}_rows_per_key", "median", "max")),
        ("  1 row", _show(key.keys_with_1_row, count)),
        ("  2 to 10 rows", _show(key.keys_with_2_10_rows, count)),
        ("  11 to 100 rows", _show(key.keys_with_11_100_rows, count)),
        ("  over 100 rows", _show(key.keys_with_over_100_rows, count)),
    ]
    return Block(f"KEY  {' + '.join(key.columns)}", rows if key.total_rows.available else rows[:1])


def _time_block(column: TimestampAnalysis, zone: str) -> Block:
    far = column.far_dates.value or {}
    if column.data_type == "timestamp":
        far = undisguised(far)
    window = f"{column.window_first_day.value} to {column.window_last_day.value}, {zone}"
    rows = [
        ("Min", _show(column.min_value, _bound)),
        ("Max", _show(column.max_value, _bound)),
        ("Nulls", _show(column.null_rows, lambda n: f"{n:,} ({share(n, column.total_rows.value or 0)} of rows)")),
        ("Future values", _show(column.future_values, count)),
        ("Distinct dates", _show(column.distinct_dates, count)),
        *([("Far from the rest", far_dates(far))] if far else []),
        ("Days between distinct dates", _figures(column, "{}_gap_days", "min", "median", "mean", "max")),
        (f"Last {counted(column.days, 'whole day')}", window),
        ("  Rows per day", _figures(column, "rows_per_day_{}", "median", "mean", "min", "max")),
    ]
    return Block(f"TIMESTAMP  {column.column}", rows if column.total_rows.available else rows[:1])


def _show(fact: Fact[T], text: Callable[[T], str], if_none: str = UNKNOWN) -> str:
    if not fact.available:
        return f"n/a ({fact.reason})"
    return if_none if fact.value is None else text(fact.value)


def _figures(report: object, field: str, *names: str) -> str:
    facts = {name: getattr(report, field.format(name)) for name in names}
    missing = next((fact for fact in facts.values() if not fact.available), None)
    if missing:
        return _show(missing, count)
    return " · ".join(f"{name} {_decimal(fact.value)}" for name, fact in facts.items())


def _decimal(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.1f}".removesuffix(".0")


def _names(names: tuple[str, ...]) -> str:
    return ", ".join(names) or UNKNOWN


def _time(value: object) -> str:
    return (
        f"{value.isoformat(' ', 'seconds')[:19]} {value.tzname() or ''}".strip()
        if isinstance(value, datetime)
        else str(value)
    )


def _bound(value: object) -> str:
    if not isinstance(value, datetime):
        return time_text(str(value), "UTC")
    return f"{value.replace(tzinfo=None)} {value.tzname() or ''}".strip()


def _window(first: Fact[datetime], last: Fact[datetime], commits: Fact[int], days: int | None = None) -> str:
    length = f", {counted(days, 'day')}" if days else ""
    return _show(commits, lambda n: f"({_time(first.value)} to {_time(last.value)}{length}, {counted(n, 'commit')})")


def _operations(operations: Fact[dict[str, int]]) -> list[tuple[str, str]]:
    return [(name, count(commits)) for name, commits in (operations.value or {}).items()]
