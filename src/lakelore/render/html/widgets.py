"""Small pieces that several pages use."""

from collections.abc import Iterable, Sequence

from lakelore.model.documents import CatalogEntry
from lakelore.render.html.markup import Content, Html, tag
from lakelore.render.site import Site
from lakelore.render.site_findings import Mark
from lakelore.render.wording.figures import UNKNOWN, moment

NOTHING = tag("span.muted", UNKNOWN)

_ITEMS_SHOWN = 6
_TONES = {"success": "good", "failed": "bad", "unfinished": "warn", "unknown": "warn"}


def badge(label: str, tone: str = "plain", title: str | None = None) -> Html:
    return tag(f"span.badge.{tone}", label, title=title)


def mark_badge(mark: Mark) -> Html:
    return badge(*mark)


def status(word: str) -> Html:
    return badge(word, _TONES[word])


def notice(text: Content, tone: str = "warn") -> Html:
    return tag(f"p.notice.{tone}", text)


def age(timestamp: str) -> Html:
    """Returns a timestamp, which the script replaces with its age when the page is read."""
    return tag("time.age", moment(timestamp), datetime=timestamp)


def last_write(site: Site, entry: CatalogEntry) -> Content:
    name = entry.fully_qualified_name
    if not (last := site.last_write_of(entry)):
        return NOTHING
    if site.is_late(entry):
        return age(last), " ", badge("late", "warn.late")
    deadline = site.deadlines.get(name)
    if not (due := site.findings.due.get(name, deadline and deadline.late_after)) or entry.out_of_date:
        return age(last)
    return age(last), " ", tag("span.badge.warn.late", "may be late", data_due=due, hidden=True)


def tile(label: str, value: Content, detail: Content = None, tone: str = "plain", id: str | None = None) -> Html:
    return tag(f"div.tile.{tone}", tag("dt", label), tag("dd", tag("b", value), tag("small", detail)), id=id)


def location(uri: str) -> Html:
    return tag("span.location", tag("code", uri), copy_button("Copy the location"))


def copy_button(label: str) -> Html:
    """Returns a button that copies the code before it."""
    return tag("button.copy.scripted", aria_label=label, title=label)


def filter_box(noun: str) -> Html:
    """Returns an input that filters the items of its section."""
    return tag("input.filter.scripted", type="search", placeholder=f"Filter {noun}", aria_label=f"Filter {noun}")


def no_match(noun: str) -> Html:
    return tag("p.empty", f"No {noun} matches.", hidden=True)


def feed(items: Sequence[Html]) -> Html:
    """Shows the first few items of a list, and the others on a click."""
    rest = items[_ITEMS_SHOWN:]
    more = bool(rest) and tag("details", tag("summary", f"{len(rest):,} more"), tag("ul", rest))
    return tag("div.card.feed", tag("ul", items[:_ITEMS_SHOWN]), more)


def feed_item(mark: Html, name: Html, text: Content, when: str | None = None) -> Html:
    return tag("li", mark, tag("div", name, " ", tag("span.muted", text)), when and age(when))


def grid(label: str, header: Sequence[str], rows: Iterable[Sequence[Content]], kind: str = "plain") -> Html:
    """Builds a table. A heading that starts with `>` marks a column of numbers."""
    aligned = [".num" if title.startswith(">") else "" for title in header]
    titles = tag("tr", [tag("th" + side, title.removeprefix(">")) for side, title in zip(aligned, header, strict=True)])
    cells = ["td" + side for side in aligned]
    return scrolling(label, kind, titles, [tag("tr", map(tag, cells, row)) for row in rows])


def scrolling(label: str, kind: str, titles: Html, rows: Content) -> Html:
    table = tag(f"table.{kind}", tag("thead", titles), tag("tbody", rows))
    return tag("div.card.scroll", table, tabindex=0, role="group", aria_label=label)


def diagram(kind: str, focus: str | None = None) -> Html:
    """Returns a placeholder that the script draws in.

    `kind` is `relations` or `lineage`, around the dataset `focus` or for the whole lake, or `job` for one job.
    """
    return tag("div.card.diagram.scripted", data_diagram=kind, data_focus=focus)
