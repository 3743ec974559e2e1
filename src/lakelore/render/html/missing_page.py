"""The page that `serve` gives for an address at which the catalog has nothing."""

import re
from difflib import get_close_matches
from posixpath import splitext

from lakelore.model.trends import TableTrend
from lakelore.render.html.frame import TITLE, Page, PageSection
from lakelore.render.html.markup import Content, tag
from lakelore.render.html.widgets import badge, feed, feed_item, notice
from lakelore.render.site import Site
from lakelore.render.site_files import INDEX
from lakelore.render.wording.figures import counted, moment, shortened

_NAMES_OFFERED = 5
_LONGEST_NAME = 200
_FOLDER = re.compile(r"^(?:tables|failed|jobs|datasets)/")
_DIGEST = re.compile(r"-[0-9a-f]{10}$")


def missing_page(site: Site, path: str, is_lost: bool) -> bytes:
    """`is_lost` says that lakelore wrote this file, and that it is no longer there."""
    page = Page(site, path)
    asked = _DIGEST.sub("", splitext(_FOLDER.sub("", path))[0]).strip("/").replace("/", ".")
    gone = {name: trend for name, trend in site.trends.items() if trend.gone_at and path.startswith("tables/")}
    # A file's name has an underscore in place of each character that some disk forbids.
    dropped = asked if asked in gone else next((name for name in gone if _letters(name) == _letters(asked)), None)
    address = tag("code", shortened(f"/{path}", _LONGEST_NAME))
    explanation: Content
    if is_lost:
        title = "This file is missing"
        explanation = address, " is part of the catalog, but is not in its folder. ", _how_to_restore(path)
    elif dropped:
        title, explanation = f"{dropped} was dropped", _last_seen(gone[dropped])
    else:
        title, explanation = "There is no such page", ("The catalog has nothing at ", address, ".")
    overview = tag("a", "the overview", href=page.href(INDEX))
    onward = "Go to ", overview, tag("span.scripted", ", or use the search above"), "."
    head = page.crumbs(()), tag("h1", title), notice(explanation, "info"), tag("p", onward)
    return page.document(f"{title} · {TITLE}", head, [None if is_lost else _similar(page, dropped or asked)], ())


def _how_to_restore(path: str) -> Content:
    return "Run ", tag("code", "lakelore generate" if path.endswith(".json") else "lakelore publish"), " to restore it."


def _last_seen(trend: TableTrend) -> str:
    rows = trend.points[-1].rows
    size = "" if rows is None else f" It had {counted(rows, 'row')} when it was last read."
    return f"The run of {moment(trend.gone_at or '')} was the first that did not find this table.{size}"


def _similar(page: Page, asked: str) -> PageSection | None:
    site = page.site
    kinds = dict.fromkeys(site.jobs, "job") | dict.fromkeys(site.datasets, "dataset")
    kinds |= dict.fromkeys((*site.entries, *site.failed), "table")
    wanted = asked[:_LONGEST_NAME].casefold()
    own_name = wanted.rpartition(".")[2]
    by_spelling = {name.casefold(): name for name in kinds}
    # A table that moved keeps its own name, and an address may be that of a folder.
    related = [each for each in by_spelling if each.rpartition(".")[2] == own_name or each.startswith(f"{wanted}.")]
    near = dict.fromkeys([*related, *get_close_matches(wanted, by_spelling, _NAMES_OFFERED)])
    items = [
        feed_item(badge(kinds[name]), page.job_link(name) if kinds[name] == "job" else page.dataset_link(name), None)
        for name in [by_spelling[each] for each in near][:_NAMES_OFFERED]
    ]
    return PageSection("similar", "Similar names", feed(items)) if items else None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
