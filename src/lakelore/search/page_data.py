"""The file of the search on the pages. `lakelore search` reads it too, which spares it every table's document."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import asdict

from lakelore.model.documents import TableDoc
from lakelore.render.html.annotations import term_id
from lakelore.render.html.scripts import data_script
from lakelore.render.site import Site
from lakelore.render.site_files import INDEX
from lakelore.search.data import SearchData, search_data
from lakelore.search.entries import Subject, catalog_entries
from lakelore.search.ranking import RANKING


def search_script(site: Site, docs: Mapping[str, TableDoc]) -> bytes:
    glossary = site.annotations.glossary
    data = search_data(catalog_entries(site.catalog, docs, glossary, site.lineage), glossary)
    addresses = [_address(site, subject) for subject in data.subjects]
    return data_script("search", asdict(data) | {"addresses": addresses, "ranking": RANKING})


def data_in(script: bytes) -> SearchData | None:
    """Returns None if the script is damaged."""
    try:
        text = msgspec.json.decode(script[script.find(b"(") + 1 : script.rfind(b")")], type=str)
        return msgspec.json.decode(text, type=SearchData)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _address(site: Site, subject: Subject) -> tuple[str | None, str]:
    """Returns the page and the anchor."""
    match subject.kind:
        case "term":
            return INDEX, term_id(subject.name)
        case "dashboard":
            return "lineage.html", "exposures"
        case "job":
            return site.page_of_job(subject.name, ".html"), ""
        case _:
            return site.page_of(subject.name, ".html"), ""
