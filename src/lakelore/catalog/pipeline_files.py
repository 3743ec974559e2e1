"""The pages of jobs and of datasets outside the lake, and the lineage view. Unchanged ones are reused."""

from collections.abc import Callable, Mapping
from functools import partial

from lakelore.lineage.impact import ImpactGraph
from lakelore.lineage.subjects import listed_columns
from lakelore.lineage.view_data import view_data
from lakelore.model.documents import TableDoc
from lakelore.model.tracking import Job
from lakelore.output.built_files import BuiltFiles, digest
from lakelore.render.html import pipeline_pages
from lakelore.render.html.impact_page import IMPACT_DATA, IMPACT_PAGE, impact_page
from lakelore.render.html.job_page import job_page
from lakelore.render.html.scripts import data_script
from lakelore.render.markdown import lineage as pipeline_markdown
from lakelore.render.site import Site, page_path
from lakelore.render.site_findings import meant_to_write
from lakelore.render.site_lineage import dashboard_marks, dashboards_behind, failed_writers, job_marks, owner_of
from lakelore.render.wording.lineage import omissions


class PipelineFiles:
    def __init__(self, site: Site, docs: Mapping[str, TableDoc]) -> None:
        """`docs` are by name."""
        self._inputs: dict[str, str] = {}
        self._builders: dict[str, Callable[[], bytes]] = {}
        if not site.has_lineage:
            return
        shared, whole = digest(site.shared_inputs()), digest(site.lineage)
        for job in site.lineage.jobs:
            inputs = digest(shared, _job_inputs(site, job))
            for suffix, build in ((".html", job_page), (".md", pipeline_markdown.job_page)):
                self._add(page_path("jobs", job.name, suffix), inputs, partial(build, site, job))
        formats = ((".html", pipeline_pages), (".md", pipeline_markdown))
        for each in site.outside:
            inputs = digest(shared, lineage_inputs(site, each.name))
            for suffix, pages in formats:
                self._add(page_path("datasets", each.name, suffix), inputs, partial(pages.dataset_page, site, each))
        inputs = digest(shared, whole, site.findings.open, site.findings.past, site.catalog.failures)
        for suffix, pages in formats:
            self._add(f"lineage{suffix}", inputs, partial(pages.pipelines_page, site))
        self._add(IMPACT_DATA, digest(shared, _view_inputs(site, docs)), partial(_view_script, site, docs))
        self._add(IMPACT_PAGE, shared, partial(impact_page, site))

    @property
    def paths(self) -> list[str]:
        return list(self._inputs)

    def write(self, built: BuiltFiles) -> None:
        current = built.current(self._inputs)
        for path, build in self._builders.items():
            if path not in current:
                built.write(path, build(), self._inputs[path])

    def _add(self, path: str, inputs: str, build: Callable[[], bytes]) -> None:
        self._inputs[path], self._builders[path] = inputs, build


def lineage_inputs(site: Site, name: str) -> object:
    """Returns all that the page of a table or another dataset takes from the lineage."""
    if not (dataset := site.datasets.get(name)):
        return None
    upstream, downstream, exposures = site.upstream[name], site.downstream[name], site.exposures[name]
    neighbours = (*(edge.source for edge in upstream), *(edge.target for edge in downstream))
    marks = (
        [site.marks_of(each) for each in neighbours],
        [job_marks(site, job) for job in (*dataset.readers, *dataset.writers)],
        [dashboard_marks(site, each) for each in exposures],
    )
    findings = site.findings.listed_of(name), failed_writers(site, name)
    return dataset, upstream, downstream, site.derived[name], exposures, marks, findings


def _job_inputs(site: Site, job: Job) -> object:
    findings, behind = site.findings, site.findings.behind(job.name)
    marks = [site.marks_of(name) for name in (*job.reads, *meant_to_write(job))]
    affected = [(name, owner_of(site, name)) for name in behind], dashboards_behind(site, job.name)
    return job, findings.of_job(job.name), findings.past_of_job(job.name), marks, affected


def _view_inputs(site: Site, docs: Mapping[str, TableDoc]) -> object:
    """Leaves out times and figures, so that another run of the same jobs changes nothing."""
    lineage = site.lineage
    datasets = [
        (name, each.readers, each.writers, each.column_lineage, each.column_uses, listed_columns(docs.get(name), each))
        for name, each in site.datasets.items()
    ]
    return (
        datasets,
        [owner_of(site, name) for name in (*site.datasets, *site.entries)],
        [(e.source, e.target, e.job, e.origin, e.is_traced, e.is_inferred) for e in lineage.edges],
        [(job.name, job.owner, job.reads, meant_to_write(job)) for job in lineage.jobs],
        [
            (k.table, k.columns, k.parent_table, k.parent_columns, k.declared)
            for k in (site.relations.foreign_keys if site.relations else ())
        ],
        (lineage.exposures, site.annotations.contracts, omissions(lineage)),
    )


def _view_script(site: Site, docs: Mapping[str, TableDoc]) -> bytes:
    graph = ImpactGraph(site.catalog, site.lineage, site.relations, site.annotations)
    return data_script("impact", view_data(graph, site.lineage, docs))
