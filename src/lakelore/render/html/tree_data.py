"""The tables, jobs and datasets that every page lists in its tree."""

from lakelore.model.documents import CatalogEntry
from lakelore.render.descriptions import plain_text, summary_of
from lakelore.render.html.scripts import data_script
from lakelore.render.site import Site

_LONGEST_NOTE = 1000


def tables_script(site: Site) -> bytes:
    """Returns the data for the tree and the search. Every item starts with its name, its page and its description."""
    sources = site.catalog.sources

    def source_of(uri: str) -> int | None:
        within = (at for at, source in enumerate(sources) if uri == source or uri.startswith(source.rstrip("/") + "/"))
        return max(within, key=lambda at: len(sources[at]), default=0 if len(sources) == 1 else None)

    tables = [
        (name, entry.path(".html"), _table_note(entry), source_of(entry.uri)) for name, entry in site.entries.items()
    ]
    causes = [(entry.path(".html"), entry.out_of_date.cause) for entry in site.catalog.tables if entry.out_of_date]
    jobs = [(name, site.page_of_job(name, ".html"), "") for name in site.jobs]
    datasets = [
        (dataset.name, site.page_of(dataset.name, ".html"), plain_text(dataset.description or "")[:_LONGEST_NOTE])
        for dataset in site.outside
    ]
    glossary = [(term.name, *term.synonyms) for term in site.annotations.glossary if term.synonyms]
    return data_script(
        "tables",
        {
            "sources": sources,
            "tables": tables,
            "jobs": jobs,
            "datasets": datasets,
            "outOfDate": causes,
            "glossary": glossary,
        },
    )


def _table_note(entry: CatalogEntry) -> str:
    parts = (entry.deprecated and "Deprecated", summary_of(entry)[:_LONGEST_NOTE], entry.owner, ", ".join(entry.tags))
    return " · ".join(part for part in parts if part)
