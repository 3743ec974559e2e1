"""Puts one load to every rule."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import get_args

from msgspec.structs import replace

from lakelore.model.loads import Days, Load, LoadColumn, Rule, Signal
from lakelore.monitoring.loads.baseline import Baseline, Context
from lakelore.monitoring.loads.column_rules import column_signals
from lakelore.monitoring.loads.date_rules import date_signals, goes_back_in
from lakelore.monitoring.loads.figures import NULLS, RATIO, SHARE, SIZE
from lakelore.monitoring.loads.row_rules import REWRITES, repeats_signal, rewrite_signal, volume_signal
from lakelore.monitoring.usual_range import FEWEST_FIGURES

_MAX_SIGNALS = 200
_ORDER = {rule: at for at, rule in enumerate(get_args(Rule))}


def judged(load: Load, earlier: Sequence[Load], context: Context) -> Load:
    signals = sorted(_signals(Baseline(load, earlier, context)), key=lambda signal: _ORDER[signal.rule])
    return replace(load, signals=tuple(signals[:_MAX_SIGNALS]))


def are_like_all(loads: Sequence[Load], earlier: Sequence[Load], context: Context) -> bool:
    """Returns whether loads differ so little from the known ones that no further history could make them unusual."""
    baselines = (Baseline(load, [*earlier, *loads[:at]], context, eager=True) for at, load in enumerate(loads))
    return all(
        each.alike
        and not goes_back_in(each.load, each.earlier)
        and all(signal.rule in REWRITES for signal in _signals(each))
        for each in baselines
    )


def are_like_table(loads: Sequence[Load], state: Load, context: Context) -> bool:
    """Returns whether loads look like the rows that the table had, and go on from their last day."""

    def at_end(column: LoadColumn) -> LoadColumn:
        days = column.days
        return replace(column, is_rough=False, days=days and Days(days.last, days.last, days.last, days.latest))

    columns = {name: at_end(column) for name, column in state.columns.items()}
    as_loads = [replace(state, mode=load.mode, added=load.added, repeated=0, columns=columns) for load in loads[:1]]
    return are_like_all(loads, as_loads, context)


def stand_out_from_table(loads: Sequence[Load], state: Load) -> bool:
    """Returns whether a column's median or its share of nulls is grossly unlike that of the rows that the table had."""

    def differ(*columns: LoadColumn) -> bool:
        ours, theirs = (SHARE.to(each.nulls / (each.nulls + each.values or 1)) for each in columns)
        medians = [RATIO.to(abs(each.deciles[1])) for each in columns if each.deciles and each.deciles[1]]
        return abs(ours - theirs) >= NULLS.gross or (bool(medians) and max(medians) - min(medians) >= SIZE.gross)

    shared = ((name, each) for load in loads for name, each in load.columns.items() if name in state.columns)
    return any(differ(each, state.columns[name]) for name, each in shared)


def _signals(baseline: Baseline) -> Iterator[Signal]:
    load = baseline.load
    yield from filter(None, (rewrite_signal(baseline), volume_signal(baseline)))
    # The rows that an update chose are like no other load's, unless updates are how the table is loaded.
    if not load.added or (load.mode == "update" and len(baseline.alike) < max(3, len(baseline.earlier) / 3)):
        return
    yield from filter(None, [repeats_signal(baseline)])
    growth = _growth(baseline)
    for name in load.columns:
        if load.mode != "update" or len(baseline.alike) >= FEWEST_FIGURES:
            yield from date_signals(baseline, name)
        if growth and name in growth.load.columns:
            yield from (replace(signal, in_growth=True) for signal in column_signals(growth, name))
        yield from column_signals(baseline, name)


def _growth(baseline: Baseline) -> Baseline | None:
    """A table that is rewritten but only gains rows is also judged by what it gained, which the old rows would hide."""
    states = [*baseline.alike, baseline.load]
    if baseline.load.mode != "whole" or len(states) <= FEWEST_FIGURES or states[-1].added <= states[-2].added:
        return None
    gains = [_gain(before, after) for before, after in pairwise(states) if after.added > before.added]
    if len(gains) < 0.9 * (len(states) - 1):
        return None
    *earlier, last = gains
    steady = (name for name in last.columns if sum(name in gain.columns for gain in earlier) >= 0.9 * len(earlier))
    last = replace(last, columns={name: last.columns[name] for name in steady})
    return Baseline(last, earlier, baseline.context, baseline.eager)


def _gain(before: Load, after: Load) -> Load:
    shared = (name for name in after.columns if name in before.columns)
    columns = {name: gained for name in shared if (gained := _less(after.columns[name], before.columns[name]))}
    return replace(after, added=after.added - before.added, columns=columns)


def _less(after: LoadColumn, before: LoadColumn) -> LoadColumn | None:
    """Returns the figures that subtract, or None if old rows must have changed."""

    def gained(name: str) -> int | None:
        now, then = getattr(after, name), getattr(before, name)
        return None if now is None or then is None else int(now - then)

    values, counts = after.values - before.values, {name: gained(name) for name in ("blanks", "zeros", "negatives")}
    if after.nulls < before.nulls or not all(0 <= (count or 0) <= values for count in counts.values()):
        return None
    size = None
    rows = [each.values - each.blanks - (each.zeros or 0) for each in (after, before)]
    if after.size and before.size and rows[0] > rows[1]:
        size = (after.size[0] * rows[0] - before.size[0] * rows[1]) / (rows[0] - rows[1]), after.size[1]
    nulls, blanks = after.nulls - before.nulls, counts["blanks"] or 0
    # How many different values the gain has is not known, so it counts as many.
    return LoadColumn(
        after.kind, values, nulls, blanks, values, zeros=counts["zeros"], negatives=counts["negatives"], size=size
    )
