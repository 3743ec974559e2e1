"""What follows from finished calendars: the periods still in progress, and columns that repeat one another."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from lakelore.model.statistics import ColumnProfile, Distribution, RowsPerDay, SameAs
from lakelore.stats.quantiles import quantile_of


def as_of(profile: ColumnProfile, now: datetime, timezone: str) -> ColumnProfile:
    """Marks today and this month where they have rows, and leaves today and far dates out of the rows per day."""
    calendar = profile.distribution
    if calendar is None or calendar.grain == "yearly":
        return profile
    today = now.astimezone(ZoneInfo(timezone)).date().isoformat()
    per_day = calendar.rows_per_day
    if "day" not in calendar.unlisted:
        left_out = {today, *calendar.far_dates}
        whole_days = sorted(rows for day, rows in calendar.day.items() if day not in left_out)
        per_day = rows_per_day(whole_days) if whole_days and calendar.grain != "monthly" else None
    current = replace(
        calendar,
        partial_day=today if today in calendar.day else None,
        partial_month=today[:7] if today[:7] in calendar.month else None,
        rows_per_day=per_day,
    )
    return replace(profile, distribution=current)


def rows_per_day(ascending: list[int]) -> RowsPerDay:
    p5, median, p95 = (quantile_of(ascending, percent) for percent in (5, 50, 95))
    return RowsPerDay(ascending[0], p5, median, p95, ascending[-1])


def with_repeats_marked(profiles: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    """Sets `sameAs` on each calendar whose days repeat an earlier one's. Timestamps count as earlier than dates."""
    marked = list(profiles)
    calendars = [
        (index, profile.distribution)
        for index, profile in enumerate(profiles)
        if profile.distribution and profile.distribution.day and "day" not in profile.distribution.unlisted
    ]
    originals: list[tuple[str, Distribution]] = []
    for index, calendar in sorted(calendars, key=lambda item: item[1].bucketing == "date"):
        for name, original in originals:
            if original.day == calendar.day:
                derived = calendar.bucketing == "date" and original.bucketing != "date"
                same_as = SameAs(name, "derived" if derived else "identical")
                marked[index] = replace(marked[index], distribution=replace(calendar, same_as=same_as))
                break
        else:
            originals.append((marked[index].name, calendar))
    return marked
