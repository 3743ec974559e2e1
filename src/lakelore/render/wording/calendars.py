"""The wording about a column's calendar, which all outputs share."""

from collections.abc import Mapping

from lakelore.model.statistics import Distribution, Unlisted
from lakelore.render.wording.figures import count, counted

_GAPS_SHOWN = 5
_FAR_DATES_SHOWN = 8
_IN_UTC = {"0000-12-31": "0001-01-01 UTC", "10000-01-01": "9999-12-31 UTC"}
_ALL_LISTED = Unlisted(0, 0)
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def calendar_facts(whole: Distribution) -> list[tuple[str, str]]:
    calendar, named = whole.without_far_dates(), far_dates(far_days(whole))
    far = [("Far from the rest", f"{named}. Not counted below")] if named else []
    if not calendar.year:
        return [("Only placeholders", named)]
    if calendar.grain == "yearly":
        return far + _unlisted_facts(calendar)
    zone = {"date": "as stored", "naive": "as stored, without a time zone"}.get(calendar.bucketing, calendar.bucketing)
    facts = [("Grain", calendar.grain), ("Time zone", zone), *far]
    unit = "month" if calendar.grain == "monthly" else "day"
    other_gaps = calendar.unlisted.get("gaps", _ALL_LISTED)
    missing = sum(gap.count for gap in calendar.gaps) + other_gaps.total
    present = (
        len(calendar.month) + calendar.unlisted.get("month", _ALL_LISTED).entries
        if unit == "month"
        else calendar.days_with_data or 0
    )
    facts.append(("Coverage", f"{counted(present, unit)} with rows, {count(missing) if missing else 'none'} missing"))
    if rows := calendar.rows_per_day:
        spread = f"min {count(rows.min)}, p5 {count(rows.p5)}, p95 {count(rows.p95)}, max {count(rows.max)}"
        facts.append(("Rows per day", f"median {count(rows.median)} ({spread})"))
    if calendar.gaps:
        gaps = [
            gap.start if gap.count == 1 else f"{gap.start} to {gap.end} ({counted(gap.count, unit)})"
            for gap in calendar.gaps[:_GAPS_SHOWN]
        ]
        more = len(calendar.gaps) + other_gaps.entries - _GAPS_SHOWN
        facts.append(("Gaps", ", ".join(gaps) + (f", and {more:,} more" if more > 0 else "")))
    in_progress = calendar.partial_month
    if unit == "day" and calendar.partial_day:
        in_progress = calendar.partial_day
    if in_progress:
        facts.append(("In progress", in_progress))
    return facts + _unlisted_facts(calendar)


def zone_of(bucketing: str | None) -> str | None:
    return None if bucketing in ("date", "naive") else bucketing


def far_days(calendar: Distribution) -> Mapping[str, int]:
    return undisguised(calendar.far_dates) if zone_of(calendar.bucketing) else calendar.far_dates


def undisguised(rows_by_day: Mapping[str, int]) -> dict[str, int]:
    """A time zone can push the first and last placeholders out of the calendar, so those go by their names in UTC."""
    return {_IN_UTC.get(day, day): rows for day, rows in rows_by_day.items()}


def far_dates(rows_by_day: Mapping[str, int]) -> str:
    """Names the days that have the most rows, in order of time."""
    busiest = sorted(rows_by_day, key=rows_by_day.__getitem__, reverse=True)[:_FAR_DATES_SHOWN]
    named = ", ".join(f"{day} ({counted(rows, 'row')})" for day, rows in rows_by_day.items() if day in busiest)
    return named + (f", and {more} more" if (more := len(rows_by_day) - len(busiest)) else "")


def _unlisted_facts(calendar: Distribution) -> list[tuple[str, str]]:
    parts = [
        counted(others.entries, "gap")
        if unit == "gaps"
        else f"{counted(others.entries, unit)} ({counted(others.total, 'row')})"
        for unit, others in calendar.unlisted.items()
    ]
    return (
        [("Too many to list", f"{', '.join(parts)}. The busiest years and the largest gaps are listed")]
        if parts
        else []
    )


def year_count(calendar: Distribution) -> int:
    return len(calendar.year) + calendar.unlisted.get("year", _ALL_LISTED).entries


def busiest_years(calendar: Distribution, limit: int) -> list[str]:
    """Returns the years with the most rows, in time order."""
    chosen = set(sorted(calendar.year, key=calendar.year.__getitem__)[-limit:])
    return [year for year in calendar.year if year in chosen]
