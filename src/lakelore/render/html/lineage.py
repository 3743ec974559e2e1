"""The sections on where a dataset comes from and goes, and on what was done to it."""

from collections.abc import Iterable, Sequence

from lakelore.model.annotations import Link
from lakelore.model.statistics import ColumnProfile, PathProfile
from lakelore.model.tracking import Edge, Exposure, Operation
from lakelore.render.html.annotations import web_link
from lakelore.render.html.frame import Page, PageSection
from lakelore.render.html.impact_page import impact_href
from lakelore.render.html.markup import Content, Html, joined, tag
from lakelore.render.html.widgets import age, badge, diagram, grid, mark_badge, notice, status
from lakelore.render.site_findings import Mark
from lakelore.render.site_lineage import dashboard_marks, failed_writers, job_marks
from lakelore.render.wording.figures import count
from lakelore.render.wording.lineage import CLAUSES, DERIVATIONS, edge_origin, elapsed, latest_of, operation_details


def lineage_section(page: Page, name: str) -> PageSection | None:
    site = page.site
    if not (dataset := site.datasets.get(name)):
        return None
    upstream, downstream = site.upstream[name], site.downstream[name]
    tried, dashboards = failed_writers(site, name), site.exposures[name]
    sides = tag(
        "div.sides",
        side(
            "Upstream",
            [_step(page, edge.source, edge) for edge in upstream],
            (_jobs(page, "Written by", dataset.writers), _jobs(page, "A write was tried by", tried)),
        ),
        side(
            "Downstream",
            [*(_step(page, edge.target, edge) for edge in downstream), *(exposure_item(page, e) for e in dashboards)],
            _jobs(page, "Read by", dataset.readers),
        ),
    )
    rows = [
        (
            page.dataset_link(target, source.column, source.column if target == name else None),
            tag("span.muted", DERIVATIONS[source.kind]),
            page.dataset_link(source.source_dataset, source.source_column),
        )
        for target, source in site.column_steps(dataset)
    ]
    rows += [
        (
            tag("i", "The whole table"),
            tag("span.muted", CLAUSES[use.clause]),
            page.dataset_link(use.source_dataset, use.source_column),
        )
        for use in dataset.column_uses
    ]
    note = dataset.lineage_note and notice(dataset.lineage_note, "info")
    columns = None
    if rows:
        columns = (
            tag("h3", "Column by column"),
            grid("Column lineage", ("Column", "How", "Source"), rows, "derivations"),
        )
    has_failed = tried or any(map(site.findings.mark_of_job, (*dataset.writers, *dataset.readers)))
    drawing = bool(upstream or downstream or dashboards or has_failed) and diagram("lineage", name)
    return PageSection("lineage", "Lineage", (drawing, sides, note, columns), tools=follow_links(page, table=name))


def follow_links(page: Page, **subject: str) -> Html:
    """Links to all that is upstream and downstream of a `table` or a `job`."""
    links = [tag("a", f"All {way}", href=impact_href(page, way, **subject)) for way in ("upstream", "downstream")]
    return tag("div.follow.scripted", links)


def column_lineage_links(page: Page, dataset: str, profile: ColumnProfile) -> Content:
    """A script adds the links, as a page may have thousands. The lineage knows nothing of the paths within JSON."""
    if dataset not in page.site.datasets or isinstance(profile, PathProfile):
        return None
    return tag("p.whole.scripted", data_follow=".".join(profile.path))


def marked_dataset(page: Page, name: str) -> Content:
    return page.dataset_link(name), _badges(page.site.marks_of(name))


def marked_job(page: Page, name: str) -> Content:
    return page.job_link(name), _badges(job_marks(page.site, name))


def marked_jobs(page: Page, names: Iterable[str]) -> Html:
    return joined((marked_job(page, name) for name in names), ", ")


def operations_section(page: Page, name: str) -> PageSection | None:
    dataset = page.site.datasets.get(name)
    if not dataset or not dataset.operations:
        return None
    note = latest_of(len(dataset.operations), dataset.operation_count, "operation")
    return PageSection("operations", "Operations", operations_grid(page, dataset.operations, datasets=False), note)


def operations_grid(page: Page, operations: Iterable[Operation], *, jobs: bool = True, datasets: bool = True) -> Html:
    def names(operation: Operation) -> list[Content]:
        links = []
        if datasets:
            links.append(page.dataset_link(operation.dataset))
        if jobs:
            links.append(page.job_link(operation.job, operation.run_id))
        first, *others = links
        return [tag("div.subject", first, tag("small", operation_details(operation, page.site.datasets))), *others]

    header = ["When", "Type"]
    if datasets:
        header.append("Dataset")
    if jobs:
        header.append("Job")
    header += ["Status", ">Rows", ">Columns", ">Took"]
    rows = [
        (
            age(operation.ended_at),
            badge(operation.type, "link" if operation.type == "write" else "plain"),
            *names(operation),
            status(operation.status),
            count(operation.row_count),
            count(operation.column_count),
            elapsed(operation),
        )
        for operation in operations
    ]
    return grid("Operations", header, rows, "operations")


def side(title: str, items: Sequence[Content], footer: Content = None) -> Html:
    listed = tag("ul", [tag("li", item) for item in items]) if items else tag("p.muted", "No dataset was recorded.")
    return tag("div.card.inside", tag("h3", title), listed, footer)


def _step(page: Page, other: str, edge: Edge) -> Content:
    outside = None if page.site.is_table(other) else (" ", badge("outside the lake"))
    by = ("by ", marked_job(page, edge.job), ", ", age(edge.last_at), ", ") if edge.job and edge.last_at else None
    return marked_dataset(page, other), outside, tag("small", by, edge_origin(edge))


def exposure_item(page: Page, exposure: Exposure) -> Content:
    label = exposure.label or exposure.name
    name = web_link(Link(exposure.url, label)) if exposure.url else label
    marks = _badges(dashboard_marks(page.site, exposure))
    return name, " ", badge(exposure.kind), marks, tag("small", exposure.owner and f"owned by {exposure.owner}")


def _jobs(page: Page, label: str, names: Sequence[str]) -> Content:
    return tag("p.jobs", f"{label} ", marked_jobs(page, names)) if names else None


def _badges(marks: Iterable[Mark]) -> Content:
    return [(" ", mark_badge(mark)) for mark in marks]
