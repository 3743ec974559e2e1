"""Findings on a table's page and on the overview."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from lakelore.model.checks import Finding
from lakelore.render.html.frame import Page, PageSection
from lakelore.render.html.markup import Content, Html, joined, tag
from lakelore.render.html.widgets import age, badge, feed
from lakelore.render.site_findings import tone_of
from lakelore.render.wording.figures import counted
from lakelore.render.wording.findings import life_of, unlisted_jobs
from lakelore.render.wording.lineage import latest_of

_MAX_LISTED = 500
_TABLES_NAMED = 4
_RECENT_DAYS = 7


def open_findings_section(page: Page, table: str) -> PageSection | None:
    findings, unlisted = page.site.findings.listed_of(table)
    if not findings:
        return None
    items = [_item(each, each.job and ("Upstream, job ", page.job_link(each.job), ". ")) for each in findings]
    rest = unlisted > 0 and tag(
        "p.muted", tag("a", unlisted_jobs(unlisted), href=f"{page.href('lineage.html')}#findings")
    )
    return PageSection("findings", "Findings", (feed(items), rest), f"{len(items) + unlisted:,} open")


def past_findings_section(page: Page, table: str) -> PageSection | None:
    if not (findings := page.site.findings.past_of(table)):
        return None
    return PageSection("past-findings", "Past findings", findings_list(findings), "closed or accepted")


def findings_list(findings: Iterable[Finding]) -> Html:
    return feed(list(map(_item, findings)))


def named_findings(page: Page, findings: Iterable[Finding]) -> Html:
    """For a list of several tables' or jobs' findings."""
    return feed([_named_item(page, each) for each in findings])


def attention_section(page: Page) -> PageSection | None:
    """Lists the open findings, errors first and then the newest. One that closed lately is a click away."""
    site = page.site
    findings = sorted(site.findings.open, key=lambda each: (each.severity == "error", each.first_seen), reverse=True)
    closed = sorted(_closed_lately(page), key=lambda each: each.closed_at or "", reverse=True)
    if not findings and not closed:
        return None
    note = f"{len(findings):,} open"
    if len(findings) > _MAX_LISTED:
        note = f"the first {_MAX_LISTED:,} of {note}; findings.json has them all"
    listed = named_findings(page, findings[:_MAX_LISTED]) if findings else None
    label = f"Closed in the last {_RECENT_DAYS} days: {latest_of(len(closed[:_MAX_LISTED]), len(closed), 'finding')}"
    past = tag("div.card.feed", tag("ul", [_named_item(page, each) for each in closed[:_MAX_LISTED]]))
    body = listed, bool(closed) and tag("details.listed", tag("summary", label), past, id="closed")
    return PageSection("attention", "Needs attention", body, note)


def _closed_lately(page: Page) -> Iterator[Finding]:
    for finding in page.site.findings.past:
        if finding.closed_at and finding.accepted is None:
            since = datetime.fromisoformat(page.site.catalog.generated_at) - datetime.fromisoformat(finding.closed_at)
            if since <= timedelta(days=_RECENT_DAYS):
                yield finding


def _named_item(page: Page, finding: Finding) -> Html:
    if finding.job:
        reached = page.site.findings.behind(finding.job) if finding.is_open else []
        rest = len(reached) - _TABLES_NAMED
        links = [*map(page.dataset_link, reached[:_TABLES_NAMED]), rest > 0 and f"and {counted(rest, 'other')}"]
        affected = bool(reached) and tag("small", "Affects ", joined(links, ", "))
        return _item(finding, (page.job_link(finding.job), " "), affected)
    if finding.table and page.site.is_table(finding.table):
        return _item(finding, (page.dataset_link(finding.table), " "))
    return _item(finding, (tag("b", finding.table or "The catalog"), " "))


def _item(finding: Finding, subject: Content = None, remark: Content = None) -> Html:
    accepted = finding.accepted is not None and tag("small", f"Accepted: {finding.accepted}")
    text = tag("div", subject, tag("span", finding.message), remark, accepted, tag("small.muted", life_of(finding)))
    return tag("li", badge(finding.kind, tone_of(finding)), text, age(finding.first_seen))
