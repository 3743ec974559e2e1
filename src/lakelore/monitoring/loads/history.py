"""Brings the record of a table's loads up to date, right after its document was made."""

from concurrent.futures import CancelledError
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from lakelore.engines.engine import Engine
from lakelore.model.documents import TableDoc
from lakelore.model.loads import LoadHistory
from lakelore.privacy.gate import Gate
from lakelore.privacy.load_gate import LoadGate
from lakelore.sources.table import Table

if TYPE_CHECKING:
    from lakelore.monitoring.loads.deliveries import Deliveries
    from lakelore.sources.file_table import FileTable


class LastRun(NamedTuple):
    """What the run before left of a table."""

    doc: TableDoc | None
    history: LoadHistory | None
    now: datetime
    """When this run began."""


def updated_history(table: Table, engine: Engine, doc: TableDoc, last: LastRun) -> LoadHistory | None:
    """Returns None where there is nothing to keep yet.

    A first run reads no row for this. The document says where a table with versions stands, so it needs no record.
    """
    stored, history = last.doc, last.history and LoadGate.of(doc).history(last.history)
    if not stored and not history and (doc.commits or not _is_exact(doc)):
        return None
    from lakelore.monitoring.loads.deliveries import position_of
    from lakelore.sources.changes import stored_table

    if not _is_exact(doc):
        # The next run that reads all rows starts from where the last one stood.
        return history or (LoadHistory(position=position_of(stored)) if stored and _is_exact(stored) else None)
    files = stored_table(table)
    deliveries = _deliveries_of(files, doc) if files else None
    position = deliveries.position if deliveries else position_of(doc)
    start = history or (
        LoadHistory(position=position_of(stored)) if stored and (stored.commits or _is_exact(stored)) else None
    )
    is_unchanged = stored and stored.scan.snapshot == doc.scan.snapshot
    if not start or (deliveries and position == start.position) or (is_unchanged and not (deliveries and history)):
        return history or (None if doc.commits else LoadHistory(position=position))
    from lakelore.monitoring.loads.recording import Recorder

    recorder = Recorder(engine, files or table, deliveries, doc, stored if stored and _is_exact(stored) else None)
    try:
        return recorder.extended(start, position, round(last.now.timestamp() * 1000))
    except CancelledError:
        raise
    except Exception as error:  # The table's document is sound without its loads.
        return replace(start, position=position, error=str(Gate(doc.scan.options.values).error(error)))


def _is_exact(doc: TableDoc) -> bool:
    return not doc.table_profile.unavailable and doc.table_profile.sampled_rows is None


def _deliveries_of(table: "FileTable", doc: TableDoc) -> "Deliveries | None":
    if table.marker and doc.commits:
        from lakelore.monitoring.loads.commit_deliveries import CommitDeliveries

        return CommitDeliveries(table, doc)
    from lakelore.monitoring.loads.file_deliveries import FileDeliveries

    return FileDeliveries(table, doc) if table.commit_count is None else None
