"""The wording of a table's changes and rhythm, which the pages and `check` share."""

from datetime import datetime

from lakelore.model.checks import Unusual
from lakelore.model.trends import Change, Deadline
from lakelore.render.wording.figures import count, counted, duration, in_prose, moment, rounded, share
from lakelore.render.wording.values import is_label

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def rhythm_text(deadline: Deadline) -> str:
    """Returns a clause like "usually written every day, except on Saturday and Sunday", or why there is no rhythm."""
    if deadline.reason or deadline.typical_seconds is None:
        return deadline.reason or ""
    if deadline.month_days:
        return f"usually written on the {in_prose(deadline.month_days)} of the month"
    every = duration(max(deadline.typical_seconds, 1)).removeprefix("1 ")
    hours = " at certain times of day" if deadline.rests_daily else ""
    if len(deadline.days_off) < 4:
        word, days = "except", [name for day, name in enumerate(WEEKDAYS) if day in deadline.days_off]
    else:
        word, days = "only", [name for day, name in enumerate(WEEKDAYS) if day not in deadline.days_off]
    on = f", {word} on {in_prose(days)}" if days else ""
    idle = f", but not on the {in_prose(deadline.month_days_off)} of the month" if deadline.month_days_off else ""
    return f"usually written every {every}{hours}{on}{idle}"


def not_written_text(last_write: str, now: str) -> str:
    age = datetime.fromisoformat(now) - datetime.fromisoformat(last_write)
    return f"Not written for {duration(age.total_seconds())}, since {moment(last_write)}."


def change_text(change: Change) -> str:
    """Returns one sentence of plain text. Users' names and values in it are not escaped."""
    columns, before, after = ", ".join(change.columns), change.before, change.after
    if change.kind == "restored":
        return f"The table is back, after the run of {moment(str(before))} found it dropped."
    if change.kind == "column_renamed":
        old, new = change.columns
        left = "" if before else " The old one is still there, but is null in the new rows."
        return f"Column {old} seems to have been renamed to {new} ({after}).{left}"
    if change.kind == "column_added":
        return f"Column {columns} was added ({after})."
    if change.kind == "column_dropped":
        return f"Column {columns} was dropped ({before})."
    if isinstance(before, str) or isinstance(after, str):
        return f"Column {columns} changed from {before} to {after}."
    if change.kind == "primary_key" and before and after:
        more = counted(int(after - before), "more row")
        return f"The primary key {columns} broke again: {more} with a repeat or a null, {count(int(after))} in all."
    if change.kind == "primary_key":
        cause = f"{counted(int(after), 'row')} with a repeat or a null" if after else "it is no longer unique"
        return f"The primary key {columns} broke: {cause}."
    if change.kind == "foreign_key":
        found = "too many rows" if after is None else f"{share(after, 1)} of the rows"
        earlier = "" if before is None else f" ({share(before, 1)} before)"
        return f"The foreign key {columns} to {change.subject} broke: {found} have no match there{earlier}."
    assert after is not None
    if before is None:
        return f'"{change.subject}" became common in {columns}, with {share(after, 1)} of its values.'
    moved = "rose" if after > before else "fell"
    if change.kind == "rows":
        stated = "" if change.exact else ", as the metadata states them"
        return f"Rows {moved} from {count(before)} to {count(after)} ({after - before:+,}){stated}."
    if change.kind == "median":
        is_grouped = not is_label(columns, *sorted((before, after)))
        old, new = (rounded(each, abs(after - before), is_grouped) for each in (before, after))
        return f"The median of {columns} {moved} from {old} to {new}."
    what = "Nulls" if change.kind == "nulls" else f'The share of "{change.subject}"'
    return f"{what} in {columns} {moved} from {share(before, 1)} to {share(after, 1)}."


def unusual_text(unusual: Unusual, column: str = "") -> str:
    value, low, high = unusual.value, unusual.low, unusual.high
    if unusual.figure in ("nulls", "new_nulls"):
        rows = "rows" if unusual.figure == "nulls" else "new rows"
        return (
            f"{column} is null in {share(value, 1)} of the {rows}; {share(low, 1)} to {share(high or 0, 1)} is usual."
        )
    verb = {"rows": "It has", "inserted": "A write added", "deleted": "A write deleted", "gained": "It gained"}
    found = f"{'It lost' if value < 0 else verb[unusual.figure]} {counted(abs(int(value)), 'row')}"
    usual = f"at least {count(low)}" if high is None else f"{count(low)} to {count(high)}"
    if value < 0:
        usual = f"a gain of {usual}"
    return f"{found}; {usual} would be usual."
