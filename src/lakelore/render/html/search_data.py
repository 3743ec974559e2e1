"""What the search on the pages can find."""

from collections.abc import Mapping

from msgspec.structs import replace

from lakelore.model.documents import TableDoc
from lakelore.render.descriptions import plain_columns
from lakelore.render.html.scripts import data_script
from lakelore.render.site import Site
from lakelore.render.wording import tables as wording

_LONGEST_NOTE = 1000


def columns_script(site: Site, docs: Mapping[str, TableDoc]) -> bytes:
    """Returns the data for the column search: each table's name, its columns' names, and their notes."""
    listed = []
    for name, entry in site.entries.items():
        if doc := docs.get(entry.doc_path):
            columns = list(wording.profiled_columns(replace(doc, columns=plain_columns(doc))))
            said = doc.annotations.columns if doc.annotations else {}
            terms = {name: f" ({', '.join(each.terms)})" for name, each in said.items() if each.terms}
            notes = [wording.column_note(column)[:_LONGEST_NOTE] + terms.get(each.name, "") for column, each in columns]
            inner = [each.name for _, profile in columns for each in profile.inner_paths()]
            listed.append((name, [*(profile.name for _, profile in columns), *inner], notes + [""] * len(inner)))
    return data_script("columns", listed)
