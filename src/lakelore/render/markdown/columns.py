"""What the pages of tables and of other datasets say about their columns."""

from collections.abc import Iterator, Sequence

from lakelore.model.schema import Column, column_paths, path_of
from lakelore.model.statistics import ColumnProfile, Distribution, SampleData, with_paths
from lakelore.render.markdown.markup import bullets, grid, listed, text
from lakelore.render.markdown.values import exact_spellings, listed_values, path_expressions
from lakelore.render.wording import tables as wording
from lakelore.render.wording.calendars import MONTHS, busiest_years, calendar_facts, year_count
from lakelore.render.wording.columns import figures, outliers
from lakelore.render.wording.figures import count, counted
from lakelore.render.wording.paths import path_facts, path_type, paths_left_out
from lakelore.render.wording.snippets import time_filter
from lakelore.render.wording.values import ValueFormat, sample_rows

_YEARS_SHOWN = 15
_NESTED = (
    "A path's figures count its own values, not rows. [] is a list's elements, and {key} and {value} are a map's "
    "or those of JSON whose keys are data. An expression with unnest or explode gives a row for each value."
)


def schema(columns: Sequence[Column]) -> Iterator[str]:
    rows = [
        (
            text(".".join(path_of([*parents, column]))),
            "struct" if column.data_type == "STRUCT" else text(column.data_type_display),
            "yes" if column.nullable else "no",
            text(wording.column_note(column)),
        )
        for *parents, column in column_paths(columns)
    ]
    width = 4 if any(row[3] for row in rows) else 3
    yield "## Schema"
    yield grid(("Column", "Type", "Nullable", "Description")[:width], (row[:width] for row in rows))


def statistics(profiles: Sequence[ColumnProfile], notice: str | None = None) -> Iterator[str]:
    yield "## Statistics"
    yield notice or ""
    yield grid(
        ("Column", "Nulls", "Distinct", "Min", "Mean", "Max", "Most common", "Notes"),
        (
            (
                text(profile.name),
                count(profile.null_count),
                count(profile.distinct_count),
                *_cells(profile, is_sample=bool(notice)),
            )
            for profile in profiles
        ),
    )
    yield from _remarks(profiles)
    yield from _nested(profiles, is_sample=bool(notice))


def _nested(profiles: Sequence[ColumnProfile], is_sample: bool) -> Iterator[str]:
    if not (outer := [profile for profile in profiles if profile.inside]):
        return
    paths = [path for profile in outer for path in profile.inner_paths()]
    yield "## Inside nested columns"
    yield text(_NESTED)
    rows = (
        (
            text(path.name),
            text(path_type(path)),
            *map(count, (path.values_count, path.null_count, path.distinct_count)),
            *_cells(path, is_sample),
        )
        for path in paths
    )
    yield grid(("Path", "Type", "Values", "Nulls", "Distinct", "Min", "Mean", "Max", "Most common", "Notes"), rows)
    yield listed(map(text, paths_left_out(with_paths(outer))))
    yield from _remarks(paths)
    if paths:
        yield from path_expressions(paths)


def _remarks(profiles: Sequence[ColumnProfile]) -> Iterator[str]:
    reasons = wording.withheld_columns(profiles).items()
    yield listed(f"{reason} Columns: {', '.join(map(text, names))}." for reason, names in reasons)
    yield from exact_spellings(profiles)


def _cells(profile: ColumnProfile, is_sample: bool) -> tuple[str, ...]:
    """Returns the minimum, the mean, the maximum, the most common values and the notes."""
    values = ValueFormat(profile)
    shown = values.min_mean_max()
    if str in map(type, (profile.min, profile.mean, profile.max)):
        shown = list(map(text, shown))
    return *shown, listed_values(profile, values, is_sample), _notes(profile, values)


def _notes(profile: ColumnProfile, values: ValueFormat) -> str:
    wanted = ("NaN", "Infinite", "Empty", "Length", "Pattern", "Median")
    notes = [f"{label.lower()} {value}" for label, value in (*path_facts(profile), *figures(profile, values, wanted))]
    notes += outliers(profile, values)
    if profile.personal:
        # A withheld column's reason is below the table.
        notes.append(f"personal: {text(profile.reason)}" if profile.reason and not profile.withheld else "personal")
    if profile.coarsened:
        notes.append("coarsened")
    return "; ".join(notes)


def calendars(
    profiles: Sequence[ColumnProfile], notice: str | None = None, columns: Sequence[Column] = ()
) -> Iterator[str]:
    timed = [(item, item.distribution) for item in profiles if item.distribution]
    times = {path_of(path) for path in column_paths(columns) if path[-1].data_type in ("DATE", "TIMESTAMP")}
    withheld = [text(item.name) for item in profiles if item.path in times and item.withheld and not item.distribution]
    if timed or withheld:
        yield "## Time distribution"
    if timed and notice:
        yield f"{notice} A gap may be one in the sample only."
    if withheld:
        yield f"Withheld: {', '.join(withheld)}."
    for profile, calendar in timed:
        yield f"### {text(profile.name)}"
        if selection := time_filter(profile):
            month, column, low, high = map(text, selection)
            yield f"To select {month}: {column} >= {low} AND {column} < {high}"
        if calendar.same_as:
            yield f"Same rows per day as {text(calendar.same_as.column)} ({calendar.same_as.relation})."
            continue
        facts, real = calendar_facts(calendar), calendar.without_far_dates()
        slots = {"Rows by year, coarsened": real.year} if real.grain == "yearly" else {}
        if real.year and real.grain in ("daily", "sub-daily"):
            slots = {"Rows by weekday": real.weekday, "Rows by hour": real.hour or {}}
        facts += [
            (label, ", ".join(f"{key}: {rows:,}" for key, rows in by.items())) for label, by in slots.items() if by
        ]
        yield bullets(facts)
        if real.month:
            yield from _month_grid(real)


def _month_grid(calendar: Distribution) -> Iterator[str]:
    def cell(month: str) -> str:
        rows = calendar.month.get(month)
        if rows is None:
            return ""
        return f"{rows:,} (partial)" if month == calendar.partial_month else f"{rows:,}"

    years = busiest_years(calendar, _YEARS_SHOWN)
    rows = (
        (year, *(cell(f"{year}-{month:02}") for month in range(1, 13)), count(calendar.year[year])) for year in years
    )
    yield grid(("Year", *MONTHS, "Total"), rows)
    if left_out := year_count(calendar) - len(years):
        where = "" if calendar.unlisted.keys() & {"year", "month"} else " The table's JSON has them."
        yield f"Not shown: {counted(left_out, 'year')} with fewer rows.{where}"


def samples(sample: SampleData | None, columns: Sequence[Column] = (), timezone: str = "UTC") -> Iterator[str]:
    if not sample:
        return
    yield "## Sample rows"
    if sample.columns:
        rows = (
            ["null" if cell is None else text(cell) for cell in row] for row in sample_rows(sample, columns, timezone)
        )
        yield grid([text(name) for name in sample.columns], rows)
    if sample.withheld_columns:
        yield f"Personal columns are left out: {', '.join(map(text, sample.withheld_columns))}."
