"""`history`: how a table is written."""

from datetime import datetime

from msgspec.structs import asdict

from lakelore.errors import LakeloreError
from lakelore.model.fact import Fact
from lakelore.model.reports import HistoryAnalysis, TableRef
from lakelore.privacy import log
from lakelore.render.terminal.facts import history_report
from lakelore.render.terminal.text_report import Displayable, TextReport
from lakelore.sources.formats import format_named
from lakelore.sources.table import NotedHistory, Table
from lakelore.stats.activity import activity


class HistoryResult(HistoryAnalysis, Displayable, frozen=True):
    def text_report(self) -> TextReport:
        return history_report(self)


def history_of(name: TableRef, table: Table, limit: int | None, zone: str) -> HistoryResult:
    return HistoryResult(**asdict(read_activity(table, name, limit, zone)[0]))


def read_activity(
    table: Table, name: TableRef, limit: int | None, zone: str
) -> tuple[HistoryAnalysis, datetime | None]:
    """Returns the facts about the commits, and the time of the last one that changed data."""
    traits = format_named(table.format)
    try:
        commits = table.read_history(limit)
    except LakeloreError as error:
        log.failure(error)
        reason = str(error)
    else:
        if commits:
            assumed = table.read_history_notes() if isinstance(table, NotedHistory) else ()
            notes = (*traits.history_notes, *assumed, "The oldest day in the window may be incomplete.")
            last_write = max((commit.timestamp for commit in commits if commit.data_change), default=None)
            written_at = datetime.fromisoformat(last_write) if last_write else None
            return activity(name, commits, limit, zone, notes), written_at
        no_history = traits.no_history or f"A table in the format {table.format} has no history"
        reason = no_history if table.commit_count is None else "No commit is kept"
    time_zone = Fact(zone, "metadata")
    return HistoryAnalysis.unmeasured("metadata", reason, table=name, limit=limit, time_zone=time_zone, notes=()), None
