"""What was measured in a table's data."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, cast

from msgspec.structs import replace

from lakelore.model.fact import Source
from lakelore.model.record import Record
from lakelore.model.schema import FieldPath

# An int, a float, a Decimal, a bool or a string, as the column's type requires.
Value = Any
Listing = Literal["year", "month", "day", "gaps"]
Grain = Literal["yearly", "monthly", "daily", "sub-daily"]
# "unexplained" is a column that nothing accounts for, in a table with a row for each person.
Verdict = Literal["ordinary", "enumeration", "unexplained", "personal"]

TOP_VALUES = 10
# No more values than this can each have 1% of the rows.
TOP_TEXTS = 100
MAX_ENUMERATION = 50


class TopValue(Record, frozen=True):
    value: Value
    count: int


class Histogram(Record, frozen=True):
    """Bin `i` runs from `boundaries[i]` up to `boundaries[i + 1]`. Only the last includes its upper end."""

    boundaries: list[Value]
    frequencies: list[int]


class Gap(Record, frozen=True):
    start: str
    end: str
    count: int


class LargestGap(Record, frozen=True):
    start: str
    end: str
    days: int


class RowsPerDay(Record, frozen=True):
    min: int
    p5: float
    median: float
    p95: float
    max: int


class SameAs(Record, frozen=True):
    column: str
    relation: Literal["derived", "identical"]


class Unlisted(Record, frozen=True):
    """What one of a calendar's lists leaves out because it would be too long."""

    entries: int
    total: int
    """Their rows. For gaps, the days or months that they span."""


class Distribution(Record, frozen=True, kw_only=True, omit_defaults=True):
    """The rows of a date or timestamp column by calendar period. A coarsened one has only years."""

    grain: Grain
    bucketing: str
    partial_day: str | None
    partial_month: str | None
    days_with_data: int | None
    missing_days: int | None
    largest_gap: LargestGap | None
    gaps: list[Gap]
    rows_per_day: RowsPerDay | None = None
    same_as: SameAs | None = None
    year: dict[str, int]
    month: dict[str, int]
    day: dict[str, int]
    weekday: dict[str, int]
    hour: dict[str, int] | None = None
    unlisted: dict[Listing, Unlisted] = {}  # noqa: RUF012 - msgspec copies empty defaults
    far_dates: dict[str, int] = {}  # noqa: RUF012
    """The rows of placeholders, such as 9999-12-31, and of other lone days far from the rest. If coarsened, by year.

    `year`, `month`, `day` and `days_with_data` count them. The grain, the gaps and the other figures do not.
    """

    def without_far_dates(self) -> "Distribution":
        """Returns the calendar of the real span. It has no periods if every date is a placeholder."""
        if not self.far_dates:
            return self
        year, month, day = dict(self.year), dict(self.month), dict(self.day)
        for name, rows in self.far_dates.items():
            keys = (name,) if self.grain == "yearly" else (name[:-6], name[:-3], name)
            for periods, key in zip((year, month, day), keys, strict=False):
                if (left := periods.get(key, 0) - rows) > 0:
                    periods[key] = left
                else:
                    periods.pop(key, None)
        days = self.days_with_data and self.days_with_data - len(self.far_dates)
        return replace(self, year=year, month=month, day=day, days_with_data=days, far_dates={})


class ListLengths(Record, frozen=True):
    """How many elements each list has, or how many entries each map."""

    min: int
    median: float
    mean: float
    max: int
    empty_count: int


class PathSql(Record, frozen=True):
    """An expression for a SELECT list. Where a row can have several values, it gives a row for each."""

    duckdb: str
    spark: str


class Inside(Record, frozen=True):
    """What lies directly within lists, maps, JSON text or variants."""

    lengths: ListLengths | None = None
    document_types: dict[str, int] | None = None
    """For JSON text and variants, how many are of each type."""
    paths: "list[PathProfile]" = []  # noqa: RUF012 - msgspec copies empty defaults
    paths_left_out: dict[str, int] = {}  # noqa: RUF012
    """How many paths are not listed, by the reason. What lies within those is not counted."""

    def all_paths(self) -> Iterator["PathProfile"]:
        """Yields the paths at every depth, parents first."""
        return cast("Iterator[PathProfile]", with_paths(self.paths))


class ColumnProfile(Record, frozen=True):
    name: str
    path: FieldPath
    timestamp: str
    values_count: int | None = None
    null_count: int | None = None
    distinct_count: int | None = None
    unique_count: int | None = None
    nan_count: int | None = None
    infinite_count: int | None = None
    empty_count: int | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None
    mean: Value = None
    stddev: float | None = None
    min: Value = None
    first_quartile: Value = None
    median: Value = None
    third_quartile: Value = None
    max: Value = None
    top: str | None = None
    freq: int | None = None
    top_values: list[TopValue] | None = None
    values_left_out: int | None = None
    """How many of the distinct values are not among `top_values`."""
    histogram: Histogram | None = None
    distribution: Distribution | None = None
    personal: bool = False
    verdict: Verdict | None = None
    reason: str | None = None
    """Why the column has its verdict."""
    coarsened: bool = False
    """Whether the bounds, mean, quartiles, bins and calendar are round figures, and not the column's own."""
    withheld: str | None = None
    unavailable: str | None = None
    inside: Inside | None = None

    def inner_paths(self) -> Iterator["PathProfile"]:
        return self.inside.all_paths() if self.inside else iter(())


class PathProfile(ColumnProfile, frozen=True, kw_only=True):
    """A path within a column. Its figures count its own values, of which a row may have any number."""

    data_type: str
    sql: PathSql
    types: dict[str, int] | None = None
    """For a path in JSON, how many of its values are of each type."""
    present_count: int | None = None
    """For a path in JSON, how often it is there, even if null."""
    object_count: int | None = None
    """For a key in JSON, how many objects could have it."""
    bucketing: str | None = None
    """For dates and timestamps, what `bucketing` is in a column's calendar."""


def with_paths(profiles: Iterable[ColumnProfile]) -> Iterator[ColumnProfile]:
    """Yields each column, followed by the paths within it."""
    for profile in profiles:
        yield profile
        yield from profile.inner_paths()


class TableProfile(Record, frozen=True, kw_only=True):
    timestamp: str
    row_count: int | None
    row_count_source: Source
    column_count: int
    sampled_rows: int | None = None
    unavailable: str | None = None
    column_profile: list[ColumnProfile]


class SampleData(Record, frozen=True):
    columns: list[str]
    rows: list[list[Value]]
    withheld_columns: list[str]
