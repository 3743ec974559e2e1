"""The page of a table that has never been read."""

from lakelore.model.documents import Failure
from lakelore.render.html.findings import open_findings_section
from lakelore.render.html.frame import TITLE, Page
from lakelore.render.html.lineage import lineage_section, operations_section
from lakelore.render.html.markup import tag
from lakelore.render.html.widgets import age, badge, location, notice
from lakelore.render.site import Site, page_path


def failed_page(site: Site, failure: Failure) -> bytes:
    name = failure.fully_qualified_name
    page, tried = Page(site, page_path("failed", name, ".html")), tag("span", "tried ", age(site.catalog.generated_at))
    head = (
        page.table_title(failure.parts),
        tag("p.about", badge("failed", "bad"), location(failure.uri), tried),
        notice((tag("b", "This table could not be read. "), failure.error), "bad"),
    )
    sections = open_findings_section(page, name), lineage_section(page, name), operations_section(page, name)
    formats = ("JSON", "catalog.json"), ("Markdown", page_path("failed", name, ".md"))
    return page.document(f"{name} · {TITLE}", head, sections, formats)
