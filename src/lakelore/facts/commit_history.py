"""`history`: how a table is written."""

from collections.abc import Mapping
from typing import Any

from lakelore.errors import LakeloreError
from lakelore.facts.arguments import time_zone, whole_number, zone_for
from lakelore.model.fact import Fact
from lakelore.model.reports import HistoryAnalysis, unmeasured
from lakelore.privacy.masking import publishable_error, publishable_errors
from lakelore.render.terminal.facts import history_report
from lakelore.render.terminal.text_report import Shown, TextReport
from lakelore.sources.resolve import open_table
from lakelore.sources.table import NOT_FOR_VIEWS, Table
from lakelore.stats.activity import activity
from lakelore.storage.locator import Locator

_NOTES = {
    "delta": (
        "The log keeps commits for delta.logRetentionDuration. The counts cover only the window above.",
        "Rows that WRITE (overwrite) replaces do not count as deleted.",
    ),
    "iceberg": (
        "Expired snapshots are not included. The counts cover only the window above.",
        "Rows that OVERWRITE copies into a new file count as both deleted and inserted.",
    ),
    "hudi": (
        "Archived commits are not included. The counts cover only the window above.",
        "Rows that an overwrite replaces do not count as deleted.",
    ),
}


class HistoryResult(HistoryAnalysis, Shown, frozen=True):
    def text_report(self) -> TextReport:
        return history_report(self)


def history(
    table: Any,
    *,
    spark: Any = None,
    limit: int | None = None,
    timezone: str | None = None,
    storage_options: Mapping[str, object] | None = None,
) -> HistoryResult:
    """Commits by day, hour and operation, and the rows that they wrote. `limit` reads only the newest commits."""
    whole_number("limit", limit, 1, optional=True)
    timezone = timezone and time_zone(timezone)
    with publishable_errors("safe"):
        name, opened = open_table(table, Locator(storage_options), spark=spark)
    zone = zone_for(opened, timezone)
    facts, _ = read_activity(opened, limit, zone)
    notes = (*_NOTES.get(opened.format, _NOTES["delta"]), "The oldest day in the window may be incomplete.")
    return HistoryResult(
        table=name,
        limit=limit,
        time_zone=Fact(zone, "metadata"),
        notes=notes if facts["num_commits"].available else (),
        **facts,
    )


def read_activity(table: Table, limit: int | None, zone: str) -> tuple[dict[str, Any], str | None]:
    """The facts about the commits, and the time of the last that changed data."""
    try:
        if commits := table.read_history(limit):
            return activity(commits, zone), max((c.timestamp for c in commits if c.data_change), default=None)
        no_history = NOT_FOR_VIEWS if table.format == "view" else f"A table in the format {table.format} has no history"
        facts = unmeasured(
            HistoryAnalysis, "metadata", no_history if table.commit_count is None else "No commit is kept"
        )
    except LakeloreError as error:
        facts = unmeasured(HistoryAnalysis, "metadata", publishable_error(str(error), "safe"))
    del facts["time_zone"]
    return facts, None
