"""How findings show along the lineage, in HTML and in Markdown."""

from lakelore.model.tracking import Exposure, Job
from lakelore.render.site import Site
from lakelore.render.site_findings import Mark, meant_to_write
from lakelore.render.wording.lineage import is_failing, unreported_note


def job_marks(site: Site, job: str) -> list[Mark]:
    """A failed run that `check` does not report is still told, but in grey."""
    if mark := site.findings.mark_of_job(job):
        return [mark]
    why = job in site.jobs and unreported_failure(site, site.jobs[job])
    return [Mark("last run failed", "plain", unreported_note(why))] if why else []


def dashboard_marks(site: Site, exposure: Exposure) -> list[Mark]:
    """A dashboard is behind the failed jobs that its sources are behind."""
    marks = (mark for source in exposure.sources for mark in site.findings.marks_of(source))
    return [mark for mark in marks if mark.label == "job failed"][:1]


def failed_writers(site: Site, name: str) -> list[str]:
    """Returns the failed jobs that tried to write the dataset, and never have."""
    jobs = (site.jobs[each.job] for each in site.findings.of(name) if each.job)
    return [job.name for job in jobs if name not in job.writes and name in meant_to_write(job)]


def dashboards_behind(site: Site, job: str) -> list[Exposure]:
    found = {each.name: each for name in site.findings.behind(job) for each in site.exposures.get(name, ())}
    return list(found.values())


def owner_of(site: Site, name: str) -> str | None:
    known = site.entries.get(name) or site.datasets.get(name)
    return known.owner if known else None


def unreported_failure(site: Site, job: Job) -> str | None:
    """Returns why `check` passes over the job's last run, if that failed."""
    if not is_failing(job) or site.findings.of_job(job.name):
        return None
    is_accepted = any(each.accepted is not None and not each.closed_at for each in site.findings.past_of_job(job.name))
    return "accepted in the settings" if is_accepted else "ignored in the settings, or over a week old"
