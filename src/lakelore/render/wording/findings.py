"""The wording of a finding, which every output shares."""

from lakelore.model.checks import Finding
from lakelore.render.wording.figures import counted, moment


def affected_name(finding: Finding) -> str:
    return finding.table or (f"job {finding.job}" if finding.job else "catalog")


def finding_line(finding: Finding) -> str:
    return f"{affected_name(finding)}: [{finding.kind}] {finding.message}"


def life_of(finding: Finding) -> str:
    """Returns a phrase like "error f-3fa9c1d2e4, since 2027-01-02 06:00 UTC, version 41"."""
    parts = [f"{finding.severity} {finding.id}", f"since {moment(finding.first_seen)}"]
    if finding.version is not None:
        parts.append(f"version {finding.version}")
    if finding.closed_at:
        parts.append(f"closed {moment(finding.closed_at)}")
    return ", ".join(parts)


def unlisted_jobs(jobs: int) -> str:
    return f"{counted(jobs, 'more job')} failed further upstream."
