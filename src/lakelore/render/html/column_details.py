"""What a column's row shows when it is opened: its figures, its charts and its most common values."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from lakelore.model.schema import Column
from lakelore.model.statistics import ColumnProfile, PathProfile
from lakelore.model.trends import TableTrend
from lakelore.render.html import charts
from lakelore.render.html.calendars import calendar_id
from lakelore.render.html.markup import Content, Html, escape, pairs, tag
from lakelore.render.wording.columns import figures
from lakelore.render.wording.figures import counted, left_out, rounded, share
from lakelore.render.wording.paths import path_facts
from lakelore.render.wording.tables import common_values
from lakelore.render.wording.values import ValueFormat

_LONGEST_TYPE = 13


def statistics(
    column: Column, profile: ColumnProfile, values: ValueFormat, unit: str, trend: TableTrend | None
) -> Iterator[Content]:
    """`unit` is what the figures count, such as "row"."""
    if listed := [*figures(profile, values, unit=unit), *path_facts(profile)]:
        yield pairs("dl.figures", listed)
    if profile.histogram and profile.coarsened:
        # Its bins differ in width, so bars along an axis would mislead.
        bins = [" to ".join(map(values.exact, ends)) for ends in pairwise(profile.histogram.boundaries)]
        yield _shares("Ranges, coarsened", list(zip(bins, profile.histogram.frequencies, strict=True)), profile, unit)
    elif profile.histogram:
        yield charts.histogram(profile, values, column.data_type.endswith("INT"), unit)
    if top := common_values(profile):
        yield _shares("Most common", [(values.exact(item.value), item.count) for item in top], profile, unit)
    if trend and profile.name in trend.columns:
        yield from _trends(profile, trend, values.is_grouped)
    if note := left_out(profile, len(top)):
        yield tag("p.whole.muted", f"{note}.")
    if isinstance(profile, PathProfile):
        dialects = (("DuckDB", profile.sql.duckdb), ("Spark", profile.sql.spark))
        yield pairs("dl.facts.whole", [(dialect, tag("code", sql)) for dialect, sql in dialects])
    elif column.children and not profile.inside:
        yield tag("figure", tag("figcaption", "Holds"), _members(column.children))
    elif len(column.data_type_display) > _LONGEST_TYPE:
        yield pairs("dl.facts.whole", [("Type", column.data_type_display)])
    if profile.distribution and profile.timestamp:
        yield tag("p.whole", tag("a", "Calendar and gaps", href=f"#{calendar_id(profile.name)}"))
    if why := profile.withheld or profile.unavailable:
        yield tag("p.whole.muted", why)
    elif not listed:
        yield tag("p.whole.muted", "No statistics were logged.")


def _trends(profile: ColumnProfile, trend: TableTrend, is_grouped: bool) -> Iterator[Content]:
    nulls, medians = trend.null_shares(profile.name), trend.medians(profile.name)
    if any(part for _, part in nulls):
        yield charts.line("Nulls, run by run", nulls, lambda part: f"{share(part, 1)} of rows")
    if profile.median is not None and len(seen := {median for _, median in medians}) > 1:
        spread = max(seen) - min(seen)
        yield charts.line("Median, run by run", medians, lambda at: rounded(at, spread, is_grouped), from_zero=False)


def _shares(title: str, counts: Sequence[tuple[str, int]], profile: ColumnProfile, unit: str) -> Html:
    total, most = profile.values_count or sum(rows for _, rows in counts), max(rows for _, rows in counts) or 1
    items = [
        f'<li style="--share:{100 * rows // most}%"><span>{escape(label)}</span>'
        f"<b>{rows:,}</b><i>{escape(share(rows, total))}</i></li>"
        for label, rows in counts
    ]
    whole = counted(total, f"non-null {unit}" if profile.null_count else unit)
    caption = f"<figcaption>{title}<span>% of {whole}</span></figcaption>"
    return Html(f'<figure>{caption}<ol class="common">{"".join(items)}</ol></figure>')


def _members(columns: Iterable[Column]) -> Html:
    return tag(
        "ul.members",
        [
            tag(
                "li",
                column.name,
                " ",
                tag("code", column.data_type.lower() if column.children else column.data_type_display),
                _members(column.children) if column.children else None,
            )
            for column in columns
        ],
    )
