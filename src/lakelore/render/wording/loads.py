"""The sentences about an unusual load. Users' names and values in them are not escaped."""

import math
from datetime import date, timedelta

from lakelore.model.loads import Load, LoadColumn, Rule, Signal
from lakelore.model.record import from_millis, iso_time
from lakelore.render.wording.figures import count, counted, moment, share, shortened
from lakelore.render.wording.values import is_label

_LISTED_COLUMNS = 4
_SHARES = {
    "nulls": "is null in {} of the {rows}",
    "blanks": "is blank or not a number in {} of the {rows}",
    "negatives": "is negative in {} of the {rows}",
    "zeros": "is zero in {} of the {rows}",
    "commonest": "has the same value in {} of the {rows}",
    "share": 'is "{subject}" in {} of the {rows}',
}
_AMOUNTS = {
    "size": "the typical size of {} in the {rows} is",
    "median": "the median of {} in the {rows} is",
    "spread": "the middle 80% of {} in the {rows} spans",
    "low": "the 10th percentile of {} in the {rows} is",
    "high": "the 90th percentile of {} in the {rows} is",
    "deviation": "the standard deviation of {} in the {rows} is",
    "length": "the mean length of {} in the {rows} is",
}
_WITHOUT_VALUES = {
    "future": "{} has dates in the future",
    "old": "the dates in {} are older than usual",
    "ahead": "the dates in {} lie further ahead than usual",
    "missing": "a day is missing from {}",
    "constant": "{} has a single value, where it usually has several",
    "zeros": "the share of zeros in {} is unusual",
    "size": "the values of {} are of an unusual size",
    "appeared": "a new value is common in {}",
    "share": "the share of one value of {} is unusual",
    "vanished": "a common value is gone from {}",
    "median": "the median of {} is unusual",
    "spread": "the spread of {} is unusual",
    "low": "the low values of {} are unusual",
    "high": "the high values of {} are unusual",
    "deviation": "the spread of {} is unusual",
}


def signal_text(load: Load, signal: Signal, with_values: bool = True) -> str:
    """Returns what was seen, what is usual, and in which load."""
    if load.version is None:
        when = f"the load of {moment(iso_time(from_millis(load.written_millis)))}"
    else:
        when = f"the {load.commits:,} writes up to version" if load.commits > 2 else "version"
        when += f" {load.version}"
    if signal.rule in ("deleted", "restated"):
        return f"In {when}, {_rewrite(load, signal, with_values)}."
    if signal.value is None or (not with_values and signal.rule in _WITHOUT_VALUES):
        return f"In {when}, {_WITHOUT_VALUES[signal.rule].format(signal.column)}."
    return f"In {when}, {_clause(load, signal, signal.value, signal.low or 0, signal.high or 0)}."


def _clause(load: Load, signal: Signal, value: float, low: float, high: float) -> str:
    rule, name, subject = signal.rule, signal.column, shortened(signal.subject or "", 60)
    rows = "rows" if load.mode == "whole" and not signal.in_growth else "new rows"
    shares = f"{_between(share(low, 1), share(high, 1))} is usual"
    if rule == "volume":
        seen = "the table has {}" if load.mode == "whole" else "{} came"
        return f"{seen.format(counted(load.added, 'row'))}; {_between(count(low), count(high))} would be usual"
    if rule == "repeats":
        return f"{count(load.repeated)} of the {count(load.added)} {rows} repeat another row of the table; {shares}"
    if rule in _SHARES:
        return f"{name} {_SHARES[rule].format(share(value, 1), rows=rows, subject=subject)}; {shares}"
    if rule in _AMOUNTS:
        gap = max(low - value, value - high)
        seen, *ends = (amount(each, gap, is_amount(name or "", rule, low, high)) for each in (value, low, high))
        return f"{_AMOUNTS[rule].format(name, rows=rows)} {seen}; {_between(*ends)} is usual"
    if rule == "relative_size":
        times = amount(float(f"{value / math.sqrt(low) / math.sqrt(high):.2g}"))
        return f"the values of {name} in the {rows} are about {times} times their usual size"
    if rule == "form":
        return f"{share(value, 1)} of the values of {name} in the {rows} {subject}; {shares}"
    if rule == "constant":
        single = f'is "{subject}"' if signal.subject is not None else "has one value"
        return f"{name} {single} in all the {rows}; {_between(count(low), count(high))} different values are usual"
    if rule == "appeared":
        usual = f"at most {share(high, 1)} is usual" if high else "it usually does not occur"
        return f'"{subject}" appears in {name}, in {share(value, 1)} of the {rows}; {usual}'
    if rule == "vanished":
        seen = f"in at most {share(value, 1)}" if value else "in none"
        return f'{name} is "{subject}" {seen} of the {rows}; {shares}'
    days = _between(_day(low), _day(high))
    if rule == "missing":
        return f"{name} has few or no rows for {days}; about {counted(round(value), 'row')} a day are usual"
    if rule == "future":
        return f"{name} has dates up to {_day(value)}, in the future; dates up to {_day(high)} are usual"
    seen = f"5% or more of the {rows} have {name}" if subject else f"the {rows} have {name}"
    place = ("on or before" if rule == "old" else "on or after") if subject else "around"
    if load.mode == "whole":
        seen, place = f"{name} reaches", "up to"
    return f"{seen} {place} {_day(value)}; {days} would be usual"


def _rewrite(load: Load, signal: Signal, with_values: bool) -> str:
    rows = f"{counted(load.removed, 'old row')} {'was' if load.removed == 1 else 'were'}"
    text = f"{rows} {'deleted' if signal.rule == 'deleted' else 'restated'}"
    if load.partitions:
        labels = ["/".join(f"{name}={value}" for name, value in each.items()) for each in load.partitions]
        more = load.partition_count - len(labels)
        listed = ", ".join(labels) + (f" and {more:,} more" if more else "")
        text += f" in {counted(load.partition_count, 'partition')}" + (f" ({listed})" if with_values else "")
    elif with_values and (dated := dated_column(load)) and (days := load.removed_columns[dated].days):
        text += f", with {dated} mostly {_between(_day(days.early), _day(days.late))}"
    if signal.rule == "restated" and (changed := changed_columns(load)):
        more = len(changed) - _LISTED_COLUMNS
        text += f", which changed {', '.join(changed[:_LISTED_COLUMNS])}" + (f" and {more:,} more" if more > 0 else "")
    if not signal.high:
        return f"{text}; loads usually leave old rows as they are"
    if load.removed <= 3 * signal.high:
        return f"{text}; loads usually remove rows of other dates"
    return f"{text}; up to {count(signal.high)} are usual"


def dated_column(load: Load) -> str | None:
    return next((name for name, column in load.removed_columns.items() if column.days), None)


def changed_columns(load: Load) -> list[str]:
    """Returns the columns whose figures differ between the rows that an update removed and those that it added."""
    pairs = [(name, old, load.columns.get(name, old)) for name, old in load.removed_columns.items()]
    if load.added != load.removed:
        return [name for name, old, new in pairs if _is_far_apart(old, new)]

    def exact(column: LoadColumn) -> object:
        counts = column.nulls, column.blanks, column.distinct, column.commonest, column.zeros, column.negatives
        return counts, column.deciles, column.deviation, column.common, column.kind == "time" and column.days

    return [name for name, old, new in pairs if exact(new) != exact(old)]


def _is_far_apart(old: LoadColumn, new: LoadColumn) -> bool:
    """Where new rows came with the updated ones, only numbers of a quite different size prove a change."""
    return bool(old.size and new.size and abs(old.size[0] - new.size[0]) > max(math.log(5), 2 * old.size[1]))


def _between(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def is_amount(column: str, rule: Rule, low: float, high: float) -> bool:
    """Returns whether a figure with these ends is an amount. The median of an id, a year or a date is not."""
    is_level = rule in ("size", "median", "low", "high") and math.isfinite(high - low)
    # The geometric mean of whole numbers is no whole number.
    return not (is_level and is_label(column, *(round(end) if rule == "size" else end for end in (low, high))))


def amount(value: float, spread: float = 0, is_grouped: bool = True) -> str:
    """Has four digits, or as many as keep figures apart that differ by `spread`."""
    digits = 4
    if value and 0 < spread < math.inf and math.isfinite(value):
        digits = min(max(digits, 2 + math.floor(math.log10(abs(value))) - math.floor(math.log10(spread))), 17)
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.{max(digits - len(str(int(abs(value)))), 0)}f}" if is_grouped else f"{value:.0f}"
    return f"{value:.{digits}g}"


def _day(day: float) -> str:
    try:
        return str(date(1970, 1, 1) + timedelta(days=day))
    except OverflowError:
        return f"the year {1970 + day / 365.2425:,.0f}"
