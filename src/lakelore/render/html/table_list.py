"""The overview's list of tables. The script sorts and filters it by what each row carries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import urlencode

from lakelore.model.documents import CatalogEntry, Failure
from lakelore.render.descriptions import summary_of
from lakelore.render.html.frame import Page, PageSection, group_key
from lakelore.render.html.markup import Content, Html, joined, tag
from lakelore.render.html.widgets import NOTHING, badge, filter_box, last_write, mark_badge, no_match
from lakelore.render.wording.figures import count, counted, shortened, size

_MAX_LAYERS = 12
_TAGS_SHOWN = 4
_ROWS_AT_FIRST = 100
_LONGEST_NOTE = 200
_HEADER = (("Table", ""), ("Format", ""), ("Rows", ".num"), ("Columns", ".num"), ("Size", ".num"), ("Last write", ""))
_VIEWS = ("All", "Findings", "Late", "Changed", "Failed")
_NO_FIGURES = [tag("td" + side, NOTHING) for _, side in _HEADER[1:]]

_Listed = CatalogEntry | Failure


def tables_section(page: Page) -> PageSection:
    site = page.site
    tables: list[_Listed] = [*site.entries.values(), *site.failed.values()]
    tables.sort(key=lambda table: table.fully_qualified_name.lower())
    rows = [_row(page, table, position >= _ROWS_AT_FIRST) for position, table in enumerate(tables)]
    dropped = [_dropped_row(name) for name in site.news.just_dropped()]
    titles = tag("tr", [tag("th" + side, title) for title, side in _HEADER])
    table = tag("table.tables", tag("thead", titles), tag("tbody", rows, dropped), data_page_size=_ROWS_AT_FIRST)
    views = [tag("button", label, value=label.lower()) for label in _VIEWS]
    tools = tag(
        "div.tools.scripted",
        tag("div.choices", views, role="group", aria_label="Show"),
        _choice("owner", (name for entry in site.entries.values() for name in entry.owners)),
        _choice("tag", (name for entry in site.entries.values() for name in entry.tags)),
        filter_box("tables"),
    )
    empty = no_match("table") if tables else tag("p.empty", "No table was found.")
    body = (_layers(tables), tools, tag("div.card", table, empty, tag("button.more.scripted", hidden=True)))
    return PageSection("tables", "Tables", body, tag("span", counted(len(tables), "table"), role="status"))


def total_rows(tables: Iterable[_Listed]) -> int:
    return sum(table.row_count or 0 for table in tables if isinstance(table, CatalogEntry))


def total_bytes(tables: Iterable[_Listed]) -> int:
    return sum(table.size_bytes or 0 for table in tables if isinstance(table, CatalogEntry))


def _choice(noun: str, values: Iterable[str]) -> Content:
    options = [tag("option", shortened(value, 60), value=value) for value in sorted(set(values), key=str.lower)]
    anything = tag("option", f"Any {noun}", value="")
    return bool(options) and tag("select", anything, options, name=noun, aria_label=noun.capitalize())


def _layers(tables: Sequence[_Listed]) -> Content:
    """Returns a card for each folder, as deep as keeps them few. A card counts all that lies below its folder."""
    by_folder: defaultdict[tuple[str, ...], list[_Listed]] = defaultdict(list)
    for table in tables:
        by_folder[table.parts[:-1]].append(table)
    by_folder.pop((), None)
    for depth in range(max(map(len, by_folder), default=0), 0, -1):
        folders = {folder[:depth] for folder in by_folder}
        layers: defaultdict[tuple[str, ...], list[_Listed]] = defaultdict(list)
        for folder, members in by_folder.items():
            layers[next(folder[:end] for end in range(1, depth + 1) if folder[:end] in folders)] += members
        if len(layers) <= _MAX_LAYERS:
            return len(layers) > 1 and tag("div.layers", map(_layer, layers, layers.values()))
    return None


def _layer(folder: tuple[str, ...], members: Sequence[_Listed]) -> Html:
    totals = counted(len(members), "table"), counted(total_rows(members), "row"), size(total_bytes(members))
    key, text = (
        group_key(folder),
        (tag("b", ".".join(folder), title=".".join(folder)), tag("small", " · ".join(totals))),
    )
    return tag("a", text, href=f"?{urlencode({'group': key})}#tables", data_group=key)


def _row(page: Page, table: _Listed, is_beyond: bool) -> Html:
    site, name = page.site, table.fully_qualified_name
    has_changed = site.news.has_changed(name)
    views = {"findings": bool(site.findings.of(name)), "changed": has_changed, "failed": name in site.failures}
    marks = [(" ", mark_badge(mark)) for mark in site.marks_of(name) if mark.label != "late"]
    title = (page.dataset_link(name), marks, has_changed and (" ", _news_badge(page, name)))
    if isinstance(table, Failure):
        cells = [tag("td", title, tag("small", shortened(table.error, _LONGEST_NOTE))), *_NO_FIGURES]
    else:
        cells = [tag("td", title, _about(table)), *_figures(page, table)]
    return tag(
        "tr.beyond" if is_beyond else "tr",
        cells,
        data_in=group_key(table.parts[:-1]) or None,
        data_views=" ".join([view for view, is_in in views.items() if is_in]) or None,
    )


def _news_badge(page: Page, name: str) -> Html:
    return badge("new", "good") if page.site.news.is_new(name) else badge("changed", "link")


def _about(entry: CatalogEntry) -> Content:
    # Every tag is there for the filters.
    tags = [
        (" ", tag("span.badge.plain.tag", name, hidden=position >= _TAGS_SHOWN))
        for position, name in enumerate(entry.tags)
    ]
    owners = joined([tag("span.owner", name) for name in entry.owners], ", ")
    owner = entry.owner and ("Owner: ", owners, entry.description and " · ")
    return (
        bool(entry.sampled_rows) and (" ", badge("sampled")),
        entry.deprecated and (" ", badge("deprecated", "warn")),
        tags,
        (entry.owner or entry.description) and tag("small", owner, shortened(summary_of(entry), _LONGEST_NOTE)),
    )


def _figures(page: Page, entry: CatalogEntry) -> Iterator[Html]:
    yield tag("td.muted", entry.format.capitalize())
    yield tag("td.num", count(entry.row_count), data_value=entry.row_count)
    yield tag("td.num", count(entry.column_count), data_value=entry.column_count)
    yield tag("td.num", size(entry.size_bytes), data_value=entry.size_bytes)
    yield tag("td", last_write(page.site, entry))


def _dropped_row(name: str) -> Html:
    """The script lists it only among the changes."""
    return tag("tr.dropped", tag("td", tag("b", name), " ", badge("dropped")), _NO_FIGURES, data_views="changed")
