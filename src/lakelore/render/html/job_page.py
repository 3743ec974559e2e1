"""A job's page."""

from lakelore.model.tracking import Job, Run
from lakelore.render.html.findings import findings_list
from lakelore.render.html.frame import TITLE, Page, PageSection, run_anchor
from lakelore.render.html.impact_page import PIPELINES_CRUMB, impact_href
from lakelore.render.html.lineage import exposure_item, follow_links, marked_dataset, operations_grid, side
from lakelore.render.html.markup import Content, Html, tag
from lakelore.render.html.widgets import age, badge, diagram, mark_badge, notice, status, tile
from lakelore.render.site import Site, page_path
from lakelore.render.site_findings import meant_to_write
from lakelore.render.site_lineage import dashboards_behind, job_marks, owner_of, unreported_failure
from lakelore.render.wording.figures import count, counted, moment
from lakelore.render.wording.lineage import (
    AFFECTED_NAMED,
    ORIGINS,
    affected_summary,
    elapsed,
    latest_of,
    run_summary,
    unreported_note,
)


def job_page(site: Site, job: Job) -> bytes:
    page, last = Page(site, page_path("jobs", job.name, ".html")), job.runs[0] if job.runs else None
    unreported, past = unreported_failure(site, job), site.findings.past_of_job(job.name)
    head = (
        page.crumbs([PIPELINES_CRUMB]),
        tag("h1", job.name),
        tag(
            "p.about",
            badge("Job"),
            tag("span", ORIGINS[job.origin]),
            job.owner and tag("span", f"owned by {job.owner}"),
        ),
        tag(
            "dl.tiles",
            last is not None
            and tile("Last run", (age(last.started_at), " ", last_status(site, job)), moment(last.started_at)),
            last is not None and tile("Took", elapsed(last), "in its last run"),
            tile("Runs", count(job.run_count), run_strip(job)),
            tile("Failed runs", count(job.failed_count)),
        ),
        unreported and notice(unreported_note(unreported), "plain"),
    )
    reads = [marked_dataset(page, name) for name in job.reads]
    writes = [
        (marked_dataset(page, name), name not in job.writes and tag("small", "tried, but never written"))
        for name in meant_to_write(job)
    ]
    lineage = (
        bool(reads or writes) and diagram("job", job.name),
        tag("div.sides", side("Reads", reads), side("Writes", writes)),
    )
    runs = [_run(page, run, is_open=run is last) for run in job.runs]
    sections = (
        _findings(page, job),
        PageSection("lineage", "Lineage", lineage, tools=follow_links(page, job=job.name)),
        PageSection("runs", "Runs", runs, latest_of(len(job.runs), job.run_count, "run")),
        PageSection("past-findings", "Past findings", findings_list(past), "closed or accepted") if past else None,
        PageSection("query", "Last query", tag("div.prose", tag("pre", tag("code", job.sql)))) if job.sql else None,
    )
    formats = [("JSON", "lineage.json"), ("Markdown", page_path("jobs", job.name, ".md"))]
    return page.document(f"{job.name} · {TITLE}", head, sections, formats)


def last_status(site: Site, job: Job) -> Html:
    """It is red only if `check` reports the job, which it may for a run that went on after a failed write."""
    marks = job_marks(site, job.name)
    return mark_badge(marks[0]) if marks else status(job.runs[0].status)


def _findings(page: Page, job: Job) -> PageSection | None:
    site = page.site
    if not (findings := site.findings.of_job(job.name)):
        return None
    datasets, dashboards = site.findings.behind(job.name), dashboards_behind(site, job.name)
    items: list[Content] = [
        (page.dataset_link(name), tag("small", (owner := owner_of(site, name)) and f"owned by {owner}"))
        for name in datasets[:AFFECTED_NAMED]
    ]
    items += [exposure_item(page, each) for each in dashboards[:AFFECTED_NAMED]]
    everything = tag("a.scripted", "See all that is downstream", href=impact_href(page, "downstream", job=job.name))
    footer = tag("p.jobs", affected_summary(len(datasets), len(dashboards)), " ", everything)
    affected = bool(items) and tag("div.sides", side("Affected downstream", items, footer))
    return PageSection("findings", "Findings", (findings_list(findings), affected), f"{len(findings):,} open")


def run_strip(job: Job) -> Html:
    """Draws a mark for each of the latest runs, oldest first."""
    marks = [tag(f"i.{run.status}", title=f"{moment(run.started_at)}: {run.status}") for run in reversed(job.runs)]
    failed = sum(run.status == "failed" for run in job.runs)
    return tag(
        "span.strip", marks, role="img", aria_label=f"{failed} of the last {counted(len(job.runs), 'run')} failed"
    )


def _run(page: Page, run: Run, is_open: bool) -> Html:
    summary = (status(run.status), " ", tag("b", moment(run.started_at)), " ", tag("span.muted", run_summary(run)))
    inside: Content = (
        tag("p.muted", "Run ", tag("code", run.id), run.parent_id and (", within run ", tag("code", run.parent_id))),
        run.error and notice(run.error, "bad"),
        run.status == "unfinished" and notice("It has recorded no end: it was still going, or it was killed."),
        run.status == "unknown" and notice("Its process has ended, and its exit status could not be seen."),
        bool(run.operations) and operations_grid(page, run.operations, jobs=False),
    )
    return tag(
        "details.card.run", tag("summary", summary), tag("div.inside", inside), id=run_anchor(run.id), open=is_open
    )
