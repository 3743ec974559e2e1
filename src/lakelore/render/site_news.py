"""Which tables are new, written or dropped, for the pages."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property

from lakelore.model.trends import TableTrend


class TableNews:
    """What happened to each table that a list of changes in its figures would not show."""

    def __init__(self, trends: Mapping[str, TableTrend], generated_at: str) -> None:
        self._trends, self._generated_at = trends, generated_at

    def is_new(self, table: str) -> bool:
        """Returns whether it has not changed since a run, other than the catalog's first, found it."""
        points = self._trends[table].points if table in self._trends else ()
        return len(points) == 1 and points[0].seen_millis > self._first_run

    def has_changed(self, table: str) -> bool:
        """Returns whether the last run found it new, written or changed."""
        if not (trend := self._trends.get(table)):
            return False
        if trend.changes and trend.changes[0].at == self._generated_at:
            return True
        return trend.points[-1].seen_millis == self._last_run and (self.is_new(table) or was_written(trend))

    def just_dropped(self) -> list[str]:
        """A table that the settings leave out has no columns on record, and no name either."""
        return [name for name, trend in self._trends.items() if trend.gone_at == self._generated_at and trend.columns]

    @cached_property
    def _first_run(self) -> int:
        return min(trend.points[0].seen_millis for trend in self._trends.values())

    @cached_property
    def _last_run(self) -> int:
        return round(datetime.fromisoformat(self._generated_at).timestamp() * 1000)


def was_written(trend: TableTrend) -> bool:
    """Returns whether its last state came from a write of data, and not from a compaction."""
    return len(trend.points) > 1 and trend.points[-1].writes != 0
