"""Jobs, datasets outside the lake, and the lineage of any dataset."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from lakelore.model.annotations import Link
from lakelore.model.checks import Finding
from lakelore.model.tracking import Dataset, Exposure, Job, Operation
from lakelore.render.descriptions import plain_text
from lakelore.render.markdown.annotations import code_block, prose, web_link
from lakelore.render.markdown.columns import calendars, samples, schema, statistics
from lakelore.render.markdown.markup import MarkdownFile, bullets, document, grid, listed, text
from lakelore.render.site import Site, page_path
from lakelore.render.site_findings import Mark
from lakelore.render.site_lineage import dashboards_behind, failed_writers, job_marks, unreported_failure
from lakelore.render.wording.figures import count, counted, moment, shortened
from lakelore.render.wording.findings import finding_line, life_of, unlisted_jobs
from lakelore.render.wording.lineage import (
    AFFECTED_NAMED,
    CLAUSES,
    DERIVATIONS,
    ORIGINS,
    PIPELINES,
    affected_summary,
    dataset_note,
    edge_origin,
    elapsed,
    failed_operations,
    latest_of,
    omissions,
    operation_details,
    unreported_note,
)

_OPERATIONS_SHOWN = 10


def lineage_of(file: MarkdownFile, name: str) -> Iterator[str]:
    site = file.site
    if not (dataset := site.datasets.get(name)):
        return
    jobs = (
        ("Written by", dataset.writers),
        ("A write was tried by", failed_writers(site, name)),
        ("Read by", dataset.readers),
    )
    facts = _listing(partial(_marked_job, file), *jobs)
    steps = [("Upstream", edge.source, edge) for edge in site.upstream[name]]
    steps += [("Downstream", edge.target, edge) for edge in site.downstream[name]]
    for side, other, edge in steps:
        where = "" if site.is_table(other) else " (outside the lake)"
        by = f", by {file.job_link(edge.job)} on {moment(edge.last_at)}" if edge.job and edge.last_at else ""
        facts.append((side, f"{_marked_dataset(file, other)}{where}{by}, {edge_origin(edge)}"))
    facts += [("Downstream", _exposure(exposure)) for exposure in site.exposures[name]]
    yield "## Lineage"
    yield bullets(facts)
    yield text(dataset.lineage_note or "")
    rows = [
        (text(f"{target}.{step.column}"), DERIVATIONS[step.kind], text(f"{step.source_dataset}.{step.source_column}"))
        for target, step in site.column_steps(dataset)
    ]
    rows += [
        (f"all of {text(name)}", CLAUSES[use.clause], text(f"{use.source_dataset}.{use.source_column}"))
        for use in dataset.column_uses
    ]
    if rows:
        yield grid(("Column", "How", "Source"), rows)
    if dataset.operations:
        yield "## Recent operations"
        yield _operations(file, dataset.operations[:_OPERATIONS_SHOWN], "Job")


def pipelines_page(site: Site) -> bytes:
    file = MarkdownFile(site, "lineage.md")
    datasets = (
        f"{_marked_dataset(file, d.name)}: {d.kind or counted(d.operation_count, 'operation')}" for d in site.outside
    )
    exposures = (
        f"{_exposure(each)}: reads {', '.join(map(file.dataset_link, each.sources))}" for each in site.lineage.exposures
    )
    return document(
        ("# Pipelines", PIPELINES, omissions(site.lineage)),
        _findings([each for each in site.findings.open if each.job]),
        ("## Jobs", listed(job_line(file, job) for job in site.lineage.jobs)) if site.jobs else (),
        ("## Exposures", listed(exposures)) if site.lineage.exposures else (),
        ("## Datasets outside the lake", listed(datasets)) if site.outside else (),
        _see_also(file),
    )


def job_line(file: MarkdownFile, job: Job) -> str:
    last = "".join(f"; the last on {moment(run.started_at)}, {run.status}" for run in job.runs[:1])
    return f"{_marked_job(file, job.name)}: {counted(job.run_count, 'run')}, {job.failed_count:,} failed{last}"


def job_page(site: Site, job: Job) -> bytes:
    file = MarkdownFile(site, page_path("jobs", job.name, ".md"))
    facts = [("Runs", count(job.run_count)), ("Failed runs", count(job.failed_count))]
    facts += [("Known", ORIGINS[job.origin]), *([("Owner", text(job.owner))] if job.owner else [])]
    facts += _listing(partial(_marked_dataset, file), ("Reads", job.reads), ("Writes", job.writes))
    runs = (
        (moment(run.started_at), run.status, elapsed(run), text(shortened(run.error or failed_operations(run), 400)))
        for run in job.runs
    )
    operations = job.runs[0].operations if job.runs else []
    why = unreported_failure(site, job)
    return document(
        (f"# Job {text(job.name)}", bullets(facts), unreported_note(why) if why else ""),
        _findings(site.findings.of_job(job.name)),
        _affected(file, job),
        (
            f"## Runs ({latest_of(len(job.runs), job.run_count, 'run')})",
            grid(("Started", "Status", "Took", "Error"), runs),
        ),
        ("## Operations of the last run", _operations(file, operations, "Dataset")) if operations else (),
        ("## Last query", code_block(job.sql, "sql")) if job.sql else (),
        _see_also(file),
    )


def dataset_page(site: Site, dataset: Dataset) -> bytes:
    file, logged = MarkdownFile(site, page_path("datasets", dataset.name, ".md")), dataset.contents
    profiles = logged.column_profile if logged else []
    described = [(text(name), text(plain_text(said.description or ""))) for name, said in dataset.columns.items()]
    return document(
        (f"# {text(dataset.name)}", text(dataset_note(dataset)), prose(dataset.description or "")),
        [bullets([("Owner", text(dataset.owner))])] if dataset.owner else (),
        _findings(*site.findings.listed_of(dataset.name)),
        ("## Columns", grid(("Column", "Description"), described)) if described else (),
        lineage_of(file, dataset.name),
        schema(logged.columns) if logged and logged.columns else (),
        statistics(profiles) if profiles else (),
        calendars(profiles),
        samples(logged.preview if logged else None),
        _see_also(file),
    )


def _findings(findings: Sequence[Finding], unlisted: int = 0) -> tuple[str, ...]:
    lines = (text(f"{finding_line(each)} ({life_of(each)})") for each in findings)
    return ("## Open findings", listed(lines), unlisted_jobs(unlisted) if unlisted else "") if findings else ()


def _affected(file: MarkdownFile, job: Job) -> tuple[str, ...]:
    datasets, dashboards = file.site.findings.behind(job.name), dashboards_behind(file.site, job.name)
    items = [*map(file.dataset_link, datasets[:AFFECTED_NAMED]), *map(_exposure, dashboards[:AFFECTED_NAMED])]
    return ("## Affected downstream", affected_summary(len(datasets), len(dashboards)), listed(items)) if items else ()


def _marked_dataset(file: MarkdownFile, name: str) -> str:
    return file.dataset_link(name) + _labels(file.site.marks_of(name))


def _marked_job(file: MarkdownFile, name: str) -> str:
    return file.job_link(name) + _labels(job_marks(file.site, name))


def _labels(marks: Sequence[Mark]) -> str:
    return f" ({', '.join(mark.label for mark in marks)})" if marks else ""


def _exposure(exposure: Exposure) -> str:
    name = (
        web_link(Link(exposure.url, exposure.label or exposure.name))
        if exposure.url
        else text(exposure.label or exposure.name)
    )
    return f"{name} ({text(exposure.kind)}{f', owned by {text(exposure.owner)}' if exposure.owner else ''})"


def _listing(link: Callable[[str], str], *lists: tuple[str, list[str]]) -> list[tuple[str, str]]:
    return [(label, ", ".join(map(link, names))) for label, names in lists if names]


def _operations(file: MarkdownFile, operations: Iterable[Operation], link_header: str) -> str:
    rows = (
        (
            moment(operation.ended_at),
            operation.type,
            file.job_link(operation.job) if link_header == "Job" else file.dataset_link(operation.dataset),
            operation.status,
            count(operation.row_count),
            text(operation_details(operation, file.site.datasets)),
        )
        for operation in operations
    )
    return grid(("When", "Type", link_header, "Status", "Rows", "Details"), rows)


def _see_also(file: MarkdownFile) -> tuple[str, str]:
    return "## See also", listed(
        [file.link("All lineage as JSON", "lineage.json"), file.link("All tables", "llms.txt")]
    )
