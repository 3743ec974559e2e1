"""The page of all pipelines, and those of the datasets outside the lake."""

from heapq import nlargest

from lakelore.model.tracking import Dataset
from lakelore.render.html.annotations import prose
from lakelore.render.html.calendars import time_section
from lakelore.render.html.columns import columns_section
from lakelore.render.html.findings import named_findings, open_findings_section
from lakelore.render.html.frame import TITLE, Page, PageSection, column_id
from lakelore.render.html.impact_page import PIPELINES_CRUMB, impact_href
from lakelore.render.html.job_page import last_status, run_strip
from lakelore.render.html.lineage import (
    exposure_item,
    lineage_section,
    marked_dataset,
    marked_jobs,
    operations_grid,
    operations_section,
)
from lakelore.render.html.markup import joined, tag
from lakelore.render.html.samples import samples_section
from lakelore.render.html.widgets import NOTHING, age, diagram, filter_box, grid, no_match, notice, tile
from lakelore.render.site import MAX_DRAWN, Site, page_path
from lakelore.render.wording.figures import count, counted
from lakelore.render.wording.lineage import PIPELINES, dataset_note, omissions

_RECENT_OPERATIONS = 30
# With more arrows than this, a diagram cannot be read and takes seconds to lay out.
_MOST_ARROWS = 100


def pipelines_page(site: Site) -> bytes:
    page, lineage = Page(site, "lineage.html"), site.lineage
    failing = [each for each in site.findings.open if each.job]
    omitted = omissions(lineage)
    head = (
        page.crumbs(()),
        tag("h1", "Pipelines"),
        tag("p.lede", PIPELINES),
        tag(
            "dl.tiles",
            tile("Jobs", count(len(lineage.jobs))),
            tile("Runs", count(sum(job.run_count for job in lineage.jobs))),
            tile("Datasets", count(len(lineage.datasets)), f"{len(site.outside):,} outside the lake"),
            tile("Failing jobs", count(len(failing)), "with an open finding", "bad" if failing else "plain"),
        ),
        omitted and notice(omitted, "info"),
    )
    jobs = [
        (
            page.job_link(job.name),
            (last_status(site, job), " ", age(job.runs[0].started_at)) if job.runs else NOTHING,
            run_strip(job),
            *map(count, (job.run_count, job.failed_count, len(job.reads), len(job.writes))),
        )
        for job in lineage.jobs
    ]
    datasets = [
        (
            marked_dataset(page, dataset.name),
            *(marked_jobs(page, names) or NOTHING for names in (dataset.writers, dataset.readers)),
            age(dataset.operations[0].ended_at) if dataset.operations else NOTHING,
        )
        for dataset in site.outside
    ]
    operations = (operation for dataset in lineage.datasets for operation in dataset.operations)
    recent = nlargest(_RECENT_OPERATIONS, operations, key=lambda operation: operation.ended_at)
    job_list = grid("Jobs", ("Job", "Last run", "Latest runs", ">Runs", ">Failed", ">Reads", ">Writes"), jobs)
    dataset_list = grid("Datasets", ("Dataset", "Written by", "Read by", "Last used"), datasets)
    sections = (
        PageSection("findings", "Findings", named_findings(page, failing), f"{len(failing):,} open")
        if failing
        else None,
        whole_lineage(site),
        PageSection("jobs", "Jobs", (job_list, no_match("job")), tools=filter_box("jobs")) if jobs else None,
        _exposures(page),
        PageSection("datasets", "Outside the lake", (dataset_list, no_match("dataset")), tools=filter_box("datasets"))
        if datasets
        else None,
        PageSection("operations", "Recent operations", operations_grid(page, recent)) if recent else None,
    )
    return page.document(f"Pipelines · {TITLE}", head, sections, (("JSON", "lineage.json"), ("Markdown", "lineage.md")))


def _exposures(page: Page) -> PageSection | None:
    rows = [
        (
            exposure_item(page, each),
            each.description and prose(each.description),
            joined((marked_dataset(page, name) for name in each.sources), ", "),
            tag("a.scripted", "All upstream", href=impact_href(page, "upstream", dashboard=each.name)),
        )
        for each in page.site.lineage.exposures
    ]
    return (
        PageSection("exposures", "Exposures", grid("Exposures", ("Name", "Description", "Reads", "Lineage"), rows))
        if rows
        else None
    )


def whole_lineage(site: Site) -> PageSection | None:
    arrows = {(edge.source, edge.target) for edge in site.lineage.edges}
    arrows |= {(source, each.name) for each in site.lineage.exposures for source in each.sources}
    is_readable = 0 < len(arrows) <= _MOST_ARROWS and len({end for arrow in arrows for end in arrow}) <= MAX_DRAWN
    return PageSection("lineage", "Lineage", diagram("lineage")) if is_readable else None


def dataset_page(site: Site, dataset: Dataset) -> bytes:
    page, contents = Page(site, page_path("datasets", dataset.name, ".html")), dataset.contents
    rows = next((operation for operation in dataset.operations if operation.row_count is not None), None)
    head = (
        page.crumbs([PIPELINES_CRUMB]),
        tag("h1.long", dataset.name),
        tag("p.lede", dataset_note(dataset), dataset.owner and f" It is owned by {dataset.owner}."),
        dataset.description and prose(dataset.description, "div.prose.lede"),
        bool(dataset.operations)
        and tag(
            "dl.tiles",
            [tile("Last used", age(last.ended_at), f"{last.type} by {last.job}") for last in dataset.operations[:1]],
            rows is not None and tile("Rows", count(rows.row_count), f"in the last {rows.type} that counted"),
            tile("Written by", counted(len(dataset.writers), "job")),
            tile("Read by", counted(len(dataset.readers), "job")),
        ),
    )
    sections = [
        open_findings_section(page, dataset.name),
        lineage_section(page, dataset.name),
        operations_section(page, dataset.name),
    ]
    if described := dataset.columns.items():
        listed = [
            (
                tag("b", name, id=column_id(name)),
                said.description and prose(said.description),
                tag("span", data_follow=name),
            )
            for name, said in described
        ]
        sections.append(
            PageSection("described", "Columns", grid("Columns", ("Column", "Description", "Lineage"), listed))
        )
    if contents:
        if contents.columns:
            sections.append(columns_section(page, dataset.name, contents.columns, contents.column_profile, None))
        sections += [time_section(contents.column_profile), samples_section(contents.preview)]
    formats = [("JSON", "lineage.json"), ("Markdown", page_path("datasets", dataset.name, ".md"))]
    return page.document(f"{dataset.name} · {TITLE}", head, sections, formats)
