"""How a table is written, from its commits."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from lakelore.model.commits import Commit
from lakelore.model.fact import Fact
from lakelore.model.reports import HistoryAnalysis, HourCount, RowStats, TableRef
from lakelore.stats.quantiles import quantile, quantile_of


def activity(
    table: TableRef, commits: Sequence[Commit], limit: int | None, timezone: str, notes: tuple[str, ...]
) -> HistoryAnalysis:
    """Summarizes the commits, of which there must be at least one."""
    zone = ZoneInfo(timezone)
    moments = [
        moment.astimezone(zone) for moment in sorted(datetime.fromisoformat(commit.timestamp) for commit in commits)
    ]
    busy_days = sorted(Counter(moment.date() for moment in moments).values())
    days = (moments[-1].date() - moments[0].date()).days + 1
    idle = days - len(busy_days)
    hours = Counter(moment.hour for moment in moments)
    operations = dict(sorted(Counter(map(_operation, commits)).items(), key=lambda item: (-item[1], item[0])))
    median = quantile(lambda rank: 0 if rank < idle else busy_days[rank - idle], days, 50)
    return HistoryAnalysis(
        table=table,
        limit=limit,
        time_zone=Fact(timezone, "metadata"),
        first_commit=Fact(moments[0], "metadata"),
        last_commit=Fact(moments[-1], "metadata"),
        num_commits=Fact(len(commits), "metadata"),
        num_days=Fact(days, "derived"),
        commits_per_day_median=Fact(float(median), "derived"),
        commits_per_day_min=Fact(0 if idle > 0 else busy_days[0], "derived"),
        commits_per_day_max=Fact(busy_days[-1], "derived"),
        commits_per_hour=Fact(tuple(HourCount(hour, hours[hour]) for hour in range(24)), "derived"),
        operations=Fact(operations, "metadata"),
        row_stats=_row_stats(commits, operations),
        notes=notes,
    )


def _operation(commit: Commit) -> str:
    replaces = commit.operation == "WRITE" and str(commit.parameters.get("mode")).strip('"').lower() == "overwrite"
    return "WRITE (overwrite)" if replaces else commit.operation or "UNKNOWN"


def _row_stats(commits: Sequence[Commit], operations: dict[str, int]) -> Fact[tuple[RowStats, ...]]:
    counts: dict[str, dict[str, list[int]]] = {name: defaultdict(list) for name in operations}
    for commit in commits:
        if commit.rows is None:
            return Fact.unavailable("derived", f"The row metrics of version {commit.version} are not whole numbers")
        for kind, rows in commit.rows.items():
            counts[_operation(commit)][kind] += [] if rows is None else [rows]

    def stats(name: str, kind: str, rows: list[int]) -> RowStats:
        figures = (sum(rows), quantile_of(sorted(rows), 50), max(rows)) if rows else (None, None, None)
        return RowStats(name, kind, operations[name], len(rows), *figures)

    return Fact(tuple(stats(name, *item) for name, kinds in counts.items() for item in kinds.items()), "derived")
