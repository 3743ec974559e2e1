"""The tables, jobs and datasets that every page lists in its tree."""

from lakelore.model.documents import CatalogEntry, Failure
from lakelore.render.html.scripts import data_script
from lakelore.render.site import Site


def tables_script(site: Site) -> bytes:
    """Every item starts with its name and its page. Each page has at most one mark, its gravest."""
    sources = site.catalog.sources

    def source_of(uri: str) -> int | None:
        within = (at for at, source in enumerate(sources) if uri == source or uri.startswith(source.rstrip("/") + "/"))
        return max(within, key=lambda at: len(sources[at]), default=0 if len(sources) == 1 else None)

    listed: dict[str, CatalogEntry | Failure] = {**site.entries, **site.failed}
    tables = [(name, site.page_of(name, ".html"), each.parts, source_of(each.uri)) for name, each in listed.items()]
    jobs = [(name, site.page_of_job(name, ".html")) for name in site.jobs]
    datasets = [(dataset.name, site.page_of(dataset.name, ".html")) for dataset in site.outside]
    names = (*listed, *(dataset.name for dataset in site.outside))
    marks = [(site.page_of(name, ".html"), *mark) for name in names for mark in site.marks_of(name)[:1]]
    marks += [(path, *mark) for name, path in jobs if (mark := site.findings.mark_of_job(name))]
    data = {"sources": sources, "tables": tables, "jobs": jobs, "datasets": datasets, "marks": marks}
    return data_script("tables", data | {"isComplete": site.catalog.complete})
