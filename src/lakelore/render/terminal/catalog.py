"""A catalog's summary as terminal text."""

from pathlib import Path

from lakelore.model.documents import Catalog
from lakelore.render.terminal.text_report import Block, TextReport
from lakelore.render.wording.figures import UNKNOWN, count, counted, duration, printable, size


def catalog_report(catalog: Catalog) -> TextReport:
    rows = [
        (
            entry.fully_qualified_name + (" (sampled)" if entry.sampled_rows else ""),
            count(entry.row_count),
            count(entry.column_count),
            size(entry.size_bytes),
            f"{duration(entry.freshness.seconds_since_last_write)} ago" if entry.freshness else UNKNOWN,
        )
        for entry in catalog.tables
    ]
    failures = [f"{failure.fully_qualified_name}: [error] {failure.error}" for failure in catalog.failures]
    header = ("Table", "Rows", "Columns", "Size", "Last write")
    return TextReport(", ".join(catalog.sources), [Block("", rows, header, right=(1, 2, 3))], failures)


def catalog_summary(catalog: Catalog, unchanged: int, index: Path | str) -> str:
    notes = [f"{unchanged:,} unchanged"] if unchanged else []
    if sampled := sum(bool(entry.sampled_rows) for entry in catalog.tables):
        notes.append(f"{sampled:,} sampled")
    rows = [entry.row_count for entry in catalog.tables]
    if None not in rows:
        notes.insert(0, counted(sum(filter(None, rows)), "row"))
    failed = f"; {len(catalog.failures):,} failed" if catalog.failures else ""
    details = f" ({', '.join(notes)})" if notes else ""
    return f"Catalogued {counted(len(rows), 'table')}{details}{failed}.\nOpen {printable(str(index))}"
