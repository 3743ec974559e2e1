"""The wording of a table's changes and rhythm, which the pages and `check` share."""

from lakelore.model.checks import Unusual
from lakelore.model.trends import Change, Deadline
from lakelore.render.wording.figures import count, counted, duration, rounded, share

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def rhythm_text(deadline: Deadline) -> str:
    """Returns a clause like "usually written every day, except on Saturday and Sunday", or why there is no rhythm."""
    if deadline.reason or deadline.typical_seconds is None:
        return deadline.reason or ""
    every = duration(max(deadline.typical_seconds, 1)).removeprefix("1 ")
    hours = " at certain times of day" if deadline.rests_daily else ""
    if len(deadline.days_off) < 4:
        word, days = "except", [name for day, name in enumerate(_WEEKDAYS) if day in deadline.days_off]
    else:
        word, days = "only", [name for day, name in enumerate(_WEEKDAYS) if day not in deadline.days_off]
    listed = " and ".join(filter(None, [", ".join(days[:-1]), *days[-1:]]))
    on = f", {word} on {listed}" if days else ""
    return f"usually written every {every}{hours}{on}"


def change_text(change: Change) -> str:
    """Returns one sentence of plain text. Users' names and values in it are not escaped."""
    columns, before, after = ", ".join(change.columns), change.before, change.after
    if change.kind == "column_added":
        return f"Column {columns} was added ({after})."
    if change.kind == "column_dropped":
        return f"Column {columns} was dropped ({before})."
    if isinstance(before, str) or isinstance(after, str):
        return f"Column {columns} changed from {before} to {after}."
    if change.kind == "primary_key":
        cause = (
            f"{counted(int(after), 'row')} with a repeat or a null" if after else "it is no longer found to be unique"
        )
        return f"The primary key {columns} broke: {cause}."
    if change.kind == "foreign_key":
        found = "too many rows" if after is None else f"{share(after, 1)} of the rows"
        earlier = "" if before is None else f" ({share(before, 1)} before)"
        return f"The foreign key {columns} to {change.subject} broke: {found} find no parent{earlier}."
    assert after is not None
    if before is None:
        return f'"{change.subject}" became common in {columns}, with {share(after, 1)} of its values.'
    moved = "rose" if after > before else "fell"
    if change.kind == "rows":
        stated = "" if change.exact else ", as the metadata states them"
        return f"Rows {moved} from {count(before)} to {count(after)} ({after - before:+,}){stated}."
    if change.kind == "median":
        return f"The median of {columns} {moved} from {rounded(before)} to {rounded(after)}."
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
