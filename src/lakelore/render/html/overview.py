"""The front page: the lake at a glance, and its tables."""

from lakelore.model.documents import Catalog
from lakelore.render.html.annotations import glossary_section
from lakelore.render.html.changes import changes_section
from lakelore.render.html.contracts import contracts_section
from lakelore.render.html.findings import attention_section
from lakelore.render.html.frame import TITLE, Page, PageSection
from lakelore.render.html.joins import joins_grid
from lakelore.render.html.markup import Html, tag
from lakelore.render.html.pipeline_pages import whole_lineage
from lakelore.render.html.table_list import tables_section, total_bytes, total_rows
from lakelore.render.html.widgets import age, badge, diagram, feed, feed_item, location, notice, tile
from lakelore.render.site import MAX_DRAWN, Site
from lakelore.render.site_files import LLMS, PERSONAL
from lakelore.render.wording.figures import count, counted, size
from lakelore.render.wording.skipped import skipped_amount, skipped_groups

_REASONS_SHOWN = 50
_PLACES_SHOWN = 10
_UNMATCHED_SHOWN = 100


def overview_page(site: Site) -> bytes:
    page, catalog = Page(site, "index.html"), site.catalog
    head = (
        tag("h1", TITLE),
        tag(
            "p.about",
            map(location, catalog.sources),
            tag("span", "updated ", age(catalog.generated_at)),
            bool(catalog.skipped) and tag("a", f"{skipped_amount(catalog.skipped)} skipped", href="#skipped"),
        ),
        not catalog.complete and notice("The run that wrote this page had not finished, so tables may be missing."),
        _tiles(site),
    )
    sections = (
        attention_section(page),
        changes_section(page),
        tables_section(page),
        contracts_section(page),
        _relations(page),
        whole_lineage(site),
        glossary_section(page),
        _skipped(catalog),
        _unmatched(site),
    )
    formats = [("JSON", "catalog.json")]
    if site.relations:
        formats.append(("Relations", "relations.json"))
    if site.has_lineage:
        formats.append(("Pipelines", "lineage.html"))
    if catalog.complete:
        formats += [("Personal data", PERSONAL), ("llms.txt", LLMS)]
    return page.document(TITLE, head, sections, formats)


def _tiles(site: Site) -> Html:
    """Each count is that of the list to which it leads."""
    tables, findings = site.catalog.tables, site.findings.open
    columns, files = sum(entry.column_count for entry in tables), sum(entry.file_count or 0 for entry in tables)
    stored = f"{size(total_bytes(tables))} in {counted(files, 'file')}"
    if uncounted := sum(entry.row_count is None for entry in tables):
        stored += f"; the rows of {counted(uncounted, 'table')} were not counted"
    errors = sum(finding.severity == "error" for finding in findings)
    severity = f"open, with {counted(errors, 'error')}" if errors else "open"
    changed = sum(map(site.news.has_changed, site.entries)) + len(site.news.just_dropped())
    return tag(
        "dl.tiles.six",
        tile("Tables", count(len(tables) + len(site.failed)), counted(columns, "column")),
        tile("Rows", count(total_rows(tables)), stored),
        _alert_tile("Findings", len(findings), severity, "bad" if errors else "warn", "#attention"),
        _alert_tile("Late", sum(map(site.is_late, tables)), "or skipped a load", "warn", "?show=late#tables"),
        _alert_tile("Changed", changed, "since the last run", "info", "?show=changed#tables"),
        _alert_tile("Failed", len(site.failures), "could not be read", "bad", "?show=failed#tables"),
    )


def _alert_tile(label: str, number: int, detail: str, tone: str, link: str) -> Html:
    value = tag("a", count(number), href=link, aria_label=f"{number:,} {label.lower()}") if number else "0"
    return tile(label, value, detail, tone if number else "plain", id=f"tile-{label.lower()}")


def _skipped(catalog: Catalog) -> PageSection | None:
    groups = skipped_groups(catalog.skipped, catalog.sources, _REASONS_SHOWN, _PLACES_SHOWN)
    items = [
        feed_item(badge("skipped"), tag("b", group.amount), (group.reason, tag("small", group.place_list)))
        for group in groups
    ]
    return PageSection("skipped", "Skipped", feed(items), "and in no table") if items else None


def _unmatched(site: Site) -> PageSection | None:
    unmatched = site.annotations.unmatched
    items = [feed_item(badge(each.origin), tag("b", each.name), each.reason) for each in unmatched[:_UNMATCHED_SHOWN]]
    if rest := len(unmatched) - len(items):
        items.append(tag("li", tag("span"), tag("a", f"{rest:,} more in annotations.json", href="annotations.json")))
    return PageSection("unmatched", "Not found in the lake", feed(items)) if items else None


def _relations(page: Page) -> PageSection | None:
    keys = page.site.relations.foreign_keys if page.site.relations else []
    if not 0 < len({name for key in keys for name in (key.table, key.parent_table)}) <= MAX_DRAWN:
        return None
    listed = tag("details.listed", tag("summary", f"As a list: {counted(len(keys), 'join')}"), joins_grid(page, keys))
    return PageSection("relations", "Relations", (diagram("relations"), listed))
