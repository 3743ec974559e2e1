"""The timeline of a table's loads: their rows, and each column's figures against their usual range."""

from collections.abc import Sequence
from datetime import datetime

from lakelore.model.checks import Finding
from lakelore.model.loads import Load, Rule
from lakelore.model.record import from_millis, iso_time
from lakelore.model.timeline import Series, Timeline
from lakelore.render.html import charts
from lakelore.render.html.frame import Page, PageSection, column_id
from lakelore.render.html.load_charts import Slots, against_range, load_bars, slots_for
from lakelore.render.html.markup import Content, Html, deferred, tag
from lakelore.render.html.widgets import badge
from lakelore.render.wording.figures import UNKNOWN, count, counted, moment, share, shortened
from lakelore.render.wording.loads import amount, is_amount
from lakelore.render.wording.values import visible

_FIGURES_SHOWN = 5
_SHARES: dict[Rule, str] = {
    "nulls": "rows that are null",
    "blanks": "values that are blank or not a number",
    "negatives": "values that are negative",
    "zeros": "values that are zero",
    "commonest": "values that equal the most common one",
    "share": 'values that are "{}"',
    "form": "values that {}",
}
_AMOUNTS: dict[Rule, str] = {
    "median": "median",
    "size": "typical size (geometric mean)",
    "relative_size": "typical size, as a multiple of the usual",
    "spread": "span of the middle 80%",
    "low": "10th percentile",
    "high": "90th percentile",
    "deviation": "standard deviation",
    "length": "mean length",
    "old": "days from the rows' date to the load",
}


def loads_section(page: Page, table: str, timeline: Timeline | None) -> PageSection | None:
    if not timeline or len(loads := timeline.loads) < 2:
        return None
    findings = [each for each in (*page.site.findings.of(table), *page.site.findings.past_of(table)) if each.table]
    reported = [[each for each in findings if _is_about(each, load)] for load in loads]
    slots = slots_for([load.written_millis for load in loads])
    body = tag(
        "div.card.loads",
        tag("div.inside", _rows_chart(slots, loads, reported), _legend(loads)),
        _figures(slots, timeline, reported),
        data_xs="|".join(map(str, slots.centres)),
        data_labels="|".join(map(_label, loads)),
    )
    return PageSection("loads", "Loads", body, f"{len(loads):,} on record")


def _is_about(finding: Finding, load: Load) -> bool:
    """A load is marked only for what `check` has reported, and not for all that a rule has noticed."""
    if load.seen_millis is None or finding.kind in ("late", "table", "contract"):
        return False
    first = _millis(finding.first_seen)
    if not load.signals:
        return first == load.seen_millis and finding.version == load.version
    return first <= load.seen_millis and (not finding.closed_at or load.seen_millis < _millis(finding.closed_at))


def _millis(timestamp: str) -> int:
    return round(datetime.fromisoformat(timestamp).timestamp() * 1000)


def _written(load: Load) -> str:
    return moment(iso_time(from_millis(load.written_millis)))


def _label(load: Load) -> str:
    return _written(load) if load.version is None else f"{_written(load)}, version {load.version}"


def _rows_chart(slots: Slots, loads: Sequence[Load], reported: Sequence[Sequence[Finding]]) -> Html:
    def tip(load: Load) -> str:
        if load.mode == "whole":
            return f"rewritten with {counted(load.added, 'row')}"
        return f"{counted(load.added, 'row')} added" + (f", {count(load.removed)} removed" if load.removed else "")

    added, removed = [load.added for load in loads], list(map(_removed, loads))
    plot = load_bars(slots, added, removed, [at for at, found in enumerate(reported) if found], list(map(tip, loads)))
    highest = f"highest {counted(max(*added, *removed), 'row')}"
    return charts.figure("Rows in each load", highest, plot, (_written(loads[0]), _written(loads[-1])))


def _removed(load: Load) -> int:
    return 0 if load.mode == "whole" else load.removed


def _legend(loads: Sequence[Load]) -> Html:
    keys = [("added", "Added"), ("removed", "Removed")] if any(map(_removed, loads)) else []
    keys += [("flagged", "Led to a finding"), ("usual", "Range of the earlier loads")]
    return tag("p.legend", [tag("span", tag(f"i.{kind}"), " ", label) for kind, label in keys])


def _figures(slots: Slots, timeline: Timeline, reported: Sequence[Sequence[Finding]]) -> Content:
    """The figures that were unusual most recently come first, and those that never move come last."""

    def marks_of(series: Series) -> list[int]:
        return [at for at in series.unusual if any(series.column in each.columns for each in reported[at])]

    marked = [(each, marks_of(each)) for each in timeline.series]
    marked.sort(key=lambda pair: (-max(pair[1], default=-1), len({*pair[0].values} - {None}) == 1))
    # A delete has no figures, and a table that expires old rows every day always ends on one.
    last = max((at for at, load in enumerate(timeline.loads) if load.mode != "delete"), default=0)
    latest = "Last load" if last == len(timeline.loads) - 1 else "Last with rows"
    rows = [_figure(slots, series, marks, last, latest) for series, marks in marked]
    shown, rest = rows[:_FIGURES_SHOWN], rows[_FIGURES_SHOWN:]
    titles = ("Column and figure", "Load by load", latest, "Usual")
    head = tag("div.head", [tag("span", title) for title in titles], aria_hidden="true")
    label = counted(len(rest), "more figure")
    more = bool(rest) and tag("details", tag("summary", label), deferred(tag("ul", rest)), id="load-figures")
    return bool(rows) and (head, tag("ul", shown), more)


def _figure(slots: Slots, series: Series, marked: Sequence[int], last: int, label: str) -> Html:
    known = [value for value in series.values if value is not None]
    low, high = series.usual or (0, 0)
    spread = 0 if series.rule == "relative_size" else high - low or max(known) - min(known)
    is_grouped = is_amount(series.column, series.rule, min(known), max(known))

    def show(value: float | None) -> str:
        if value is None:
            return UNKNOWN
        return share(value, 1) if series.rule in _SHARES else amount(value, spread, is_grouped)

    title = (_SHARES | _AMOUNTS)[series.rule].format(visible(shortened(series.subject or "", 40)))
    texts, usual = list(map(show, series.values)), " to ".join(dict.fromkeys(map(show, series.usual or ())))
    chart = against_range(slots, f"{series.column}: {title}, load by load", series.values, series.usual, marked, texts)
    return tag(
        "li",
        tag("div", tag("a", series.column, href=f"#{column_id(series.column)}"), tag("small", title)),
        chart,
        tag("span.last", last in marked and (badge("unusual", "bad"), " "), tag("b", texts[last]), data_label=label),
        tag("span.range", usual or UNKNOWN),
    )
