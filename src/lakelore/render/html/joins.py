"""Foreign keys as a table, with the same content as their diagram."""

from collections.abc import Sequence

from lakelore.model.keys import ForeignKey
from lakelore.render.html.frame import Page
from lakelore.render.html.markup import Html, tag
from lakelore.render.html.widgets import grid
from lakelore.render.wording.figures import UNKNOWN, count
from lakelore.render.wording.tables import key_label, overlap_text


def joins_grid(page: Page, keys: Sequence[ForeignKey]) -> Html:
    def end(table: str, columns: Sequence[str]) -> Html:
        return page.dataset_link(table, columns[0], key_label(table, columns))

    def evidence(key: ForeignKey) -> Html:
        word = "declared" if key.declared else "inferred"
        return tag("span.details", tag(f"b.{word}", word.capitalize() + ". "), key.reason)

    rows = [
        (
            end(key.table, key.columns),
            end(key.parent_table, key.parent_columns),
            key.cardinality or UNKNOWN,
            overlap_text(key),
            count(key.orphan_count),
            evidence(key),
        )
        for key in keys
    ]
    return grid("Joins", ("From", "To", "Kind", ">Overlap", ">Orphans", "Evidence"), rows, "joins")
