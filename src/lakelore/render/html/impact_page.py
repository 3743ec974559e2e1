"""The one page that shows all that is upstream or downstream of anything. A script fills it from its address."""

from urllib.parse import urlencode

from lakelore.render.html.frame import TITLE, Page
from lakelore.render.html.markup import tag
from lakelore.render.site import Site

IMPACT_PAGE, IMPACT_DATA = "impact.html", "site/impact.js"
PIPELINES_CRUMB = ("Pipelines", "lineage.html")


def impact_page(site: Site) -> bytes:
    page = Page(site, IMPACT_PAGE)
    head = (
        page.crumbs([PIPELINES_CRUMB]),
        tag("h1.long", "Upstream and downstream"),
        tag("noscript", tag("p", "This page needs JavaScript. ", tag("code", "lakelore impact"), " lists the same.")),
        tag("div", id="impact", aria_busy="true"),
    )
    return page.document(f"Lineage · {TITLE}", head, (), [("JSON", "lineage.json")])


def impact_href(page: Page, direction: str, **subject: str) -> str:
    """The subject is a `table`, perhaps with a `column`, a `job` or a `dashboard`."""
    return f"{page.href(IMPACT_PAGE)}?{urlencode({**subject, 'direction': direction}, errors='replace')}"
