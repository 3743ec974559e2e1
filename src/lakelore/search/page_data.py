"""Gives the search on the pages its data. The browser splits the texts into words, as it must split the query."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from itertools import count
from typing import TypeVar

from lakelore.model.documents import TableDoc
from lakelore.model.search import Match
from lakelore.render.html.annotations import term_id
from lakelore.render.html.scripts import data_script
from lakelore.render.site import Site
from lakelore.render.site_files import INDEX
from lakelore.search.entries import catalog_entries, synonyms_of
from lakelore.search.ranking import RANKING

T = TypeVar("T", bound=Hashable)


def search_script(site: Site, docs: Mapping[str, TableDoc]) -> bytes:
    """Lakes repeat their names, notes and values, so each text, list and place is stored once, and numbered."""
    entries = catalog_entries(site.catalog, docs, site.annotations.glossary, site.lineage)
    texts, lists = _numbering(""), _numbering(tuple[str, ...]())
    tops = [entry.match for entry in entries if entry.match.kind != "column"]
    places = {_place_key(match): at for at, match in enumerate(tops)}
    numbers = {
        "place": [places[_place_key(entry.match)] for entry in entries],
        "isColumn": [int(entry.match.kind == "column") for entry in entries],
        "isDeprecated": [int(entry.match.deprecated) for entry in entries],
        "name": [texts[entry.name] for entry in entries],
        "parent": [texts[entry.parent] for entry in entries],
        "description": [texts[entry.match.description or ""] for entry in entries],
        "labels": [lists[entry.match.labels] for entry in entries],
        "values": [lists[entry.match.values] for entry in entries],
    }
    data = {
        "entries": numbers,
        "lists": [[texts[text] for text in listed] for listed in lists],
        "texts": list(texts),
        "places": [(match.kind, match.name, *_address(site, match)) for match in tops],
        "synonyms": synonyms_of(site.annotations.glossary),
        "ranking": RANKING,
    }
    return data_script("search", data)


def _numbering(first: T) -> defaultdict[T, int]:
    """Returns a dictionary that gives each new key the next number."""
    return defaultdict(count(1).__next__, {first: 0})


def _place_key(match: Match) -> tuple[str, str]:
    """A column's place is its table or dataset, and no two of those share a name."""
    return "table" if match.kind in ("column", "dataset") else match.kind, match.name


def _address(site: Site, match: Match) -> tuple[str | None, str]:
    """Returns the page and the anchor."""
    match match.kind:
        case "term":
            return INDEX, term_id(match.name)
        case "dashboard":
            return "lineage.html", "exposures"
        case "job":
            return site.page_of_job(match.name, ".html"), ""
        case _:
            return site.page_of(match.name, ".html"), ""
