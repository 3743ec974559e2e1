"""The page that lists every personal column, with the reason, for those who must answer for the catalog."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lakelore.model.documents import TableDoc
from lakelore.model.statistics import ColumnProfile, with_paths
from lakelore.render.html.frame import TITLE, Page, PageSection
from lakelore.render.html.markup import Html, tag
from lakelore.render.html.widgets import filter_box, no_match, notice, tile
from lakelore.render.site import Site
from lakelore.render.site_files import PERSONAL
from lakelore.render.wording.figures import count, counted

_HEADER = ("Column", "Table", "Why", "The catalog shows")
_LEDE = (
    "lakelore finds these columns by their tags, their names, their values and the table around them. ",
    ("It can miss one, so mark what matters with ", tag("code", "personal: true"), " in lakelore.yaml."),
)


class _Found(NamedTuple):
    dataset: str
    profile: ColumnProfile


def personal_page(site: Site, docs: Mapping[str, TableDoc]) -> bytes:
    page, personal, doubted = Page(site, PERSONAL), [], []
    for dataset, profiles in _profiles(site, docs):
        for profile in with_paths(profiles):
            if profile.personal:
                personal.append(_Found(dataset, profile))
            elif profile.verdict == "unexplained":
                doubted.append(_Found(dataset, profile))
    exposed = sum(_shows_values(found.profile) for found in personal)
    unread = len(site.failed) + sum(bool(doc.table_profile.unavailable) for doc in docs.values())
    head = (
        page.crumbs(()),
        tag("h1", "Personal data"),
        tag("p.lede", _LEDE),
        tag(
            "dl.tiles",
            tile("Personal columns", count(len(personal)), f"in {counted(len(dict(personal)), 'table')}"),
            tile("May be personal", count(len(doubted)), "in tables of people"),
            tile(
                "With values shown", count(exposed), "only where the settings allow it", "bad" if exposed else "plain"
            ),
        ),
        unread > 0
        and notice(f"The rows of {counted(unread, 'table')} were not read, so no value of theirs was judged."),
    )
    sections = (
        _section(page, "personal", "Personal", personal),
        _section(page, "doubted", "May be personal", doubted) if doubted else None,
    )
    return page.document(f"Personal data · {TITLE}", head, sections, ())


def _profiles(site: Site, docs: Mapping[str, TableDoc]) -> Iterator[tuple[str, Sequence[ColumnProfile]]]:
    for name in sorted(site.entries, key=str.lower):
        yield name, docs[site.entries[name].doc_path].table_profile.column_profile
    yield from ((each.name, each.contents.column_profile) for each in site.outside if each.contents)


def _section(page: Page, id: str, title: str, found: Sequence[_Found]) -> PageSection:
    if not found:
        return PageSection(id, title, tag("div.card", tag("p.empty", "No column was found to be personal.")))
    titles = tag("thead", tag("tr", [tag("th", each) for each in _HEADER]))
    table = tag("table.personal", titles, tag("tbody", [_row(page, *each) for each in found]))
    return PageSection(id, title, tag("div.card", table, no_match("column")), tools=filter_box("columns"))


def _row(page: Page, dataset: str, profile: ColumnProfile) -> Html:
    why = profile.reason or profile.withheld or ""
    return tag(
        "tr",
        tag("td", page.dataset_link(dataset, profile.name, profile.name)),
        tag("td", dataset),
        tag("td", why[:1].upper() + why[1:]),
        tag("td.muted", _shown(profile)),
    )


def _shows_values(profile: ColumnProfile) -> bool:
    return not profile.coarsened and (bool(profile.top_values) or profile.min is not None)


def _shown(profile: ColumnProfile) -> str:
    if _shows_values(profile):
        return "Values"
    if profile.coarsened:
        return "Round figures and common values" if profile.top_values else "Counts and round figures"
    return "Counts only"
