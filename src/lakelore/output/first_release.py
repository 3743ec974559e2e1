"""The files of a catalog that lakelore 0.1 wrote, for a copy that has lost the hidden list of them."""

import re
from collections.abc import Callable
from contextlib import suppress

import msgspec

from lakelore.errors import StorageError
from lakelore.model.documents import Catalog
from lakelore.model.record import from_json
from lakelore.storage.location import Location

_ALWAYS = (
    *("catalog.json", "trends.json", "index.html", "llms.txt", "style.css", "app.js"),
    *("site/tables.js", "site/columns.js", "site/graph.js", "site/dagre.js", "site/icon.svg"),
)
_WITH_DOCUMENT = {"relations.json": (), "lineage.json": ("lineage.html", "lineage.md")}
_PAGE = re.compile(r"(?:[a-z0-9_-]+-)?[0-9a-f]{10}\.(?:html|md)")


def files_of_first_release(folder: Location, read: Callable[[str], bytes | None]) -> list[str]:
    """Returns none if the folder holds no catalog."""
    try:
        catalog = from_json(read("catalog.json") or b"", Catalog)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return []
    files = [*_ALWAYS, *(entry.path(suffix) for entry in catalog.tables for suffix in (".json", ".md", ".html"))]
    for document, pages in _WITH_DOCUMENT.items():
        if re.match(rb'{\s*"formatVersion"', read(document) or b""):
            files += [document, *pages]
    for name in ("jobs", "datasets", "llms"):
        with suppress(StorageError):
            files += [f"{name}/{page}" for page in (folder / name).list().files if _PAGE.fullmatch(page)]
    return files
