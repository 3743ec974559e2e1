"""The section with sample rows."""

from collections.abc import Sequence

from lakelore.model.schema import Column
from lakelore.model.statistics import SampleData
from lakelore.render.html.frame import PageSection
from lakelore.render.html.markup import tag
from lakelore.render.html.widgets import scrolling
from lakelore.render.wording.figures import counted
from lakelore.render.wording.values import sample_rows

_NULL = tag("td.null", "null")


def samples_section(
    sample: SampleData | None, columns: Sequence[Column] = (), timezone: str = "UTC"
) -> PageSection | None:
    if not sample:
        return None
    titles = tag("tr", [tag("th", name) for name in sample.columns])
    rows = [
        tag("tr", [_NULL if cell is None else tag("td", cell) for cell in row])
        for row in sample_rows(sample, columns, timezone)
    ]
    hidden = ", ".join(sample.withheld_columns)
    body = (
        bool(sample.columns) and scrolling("Sample rows", "samples", titles, rows),
        hidden and tag("p.muted", f"Columns that may be personal are left out: {hidden}."),
    )
    return PageSection("samples", "Samples", body, counted(len(sample.rows), "row"))
