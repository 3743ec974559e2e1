"""The earlier loads that one load is compared with, and the range that they give each figure."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from lakelore.lazy import lazy
from lakelore.model.loads import Days, Load, LoadColumn, Signal
from lakelore.monitoring.days import month_edge
from lakelore.monitoring.lateness import on_wall_clock
from lakelore.monitoring.loads.figures import Figure, Reading
from lakelore.monitoring.usual_range import FEWEST_FIGURES

# A fault that has lasted so many loads or half of the record, or has come back so many times, is how the table is.
_LASTING = 7
_RECURRING = 3


class Range(NamedTuple):
    low: float
    high: float
    """With `low`, what the earlier loads had."""
    least: float
    most: float
    """With `least`, the limits beyond which a figure is unusual."""


class Context(NamedTuple):
    timezone: str
    usual_rows: float = 0
    """The rows that the table's commits usually add, for as long as no load is on record."""
    calendars: Mapping[str, Mapping[int, int]] = {}
    """The whole table's rows by day, for each column. Only a new load has them."""


class Baseline:
    """An `eager` one takes any notable difference for unusual. It tells whether more history is worth reading."""

    def __init__(self, load: Load, earlier: Sequence[Load], context: Context, eager: bool = False) -> None:
        self.load, self.earlier, self.context, self.eager = load, earlier, context, eager
        self.alike = [other for other in earlier if other.mode == load.mode]
        self._has_gross = any(signal.gross for other in self.alike for signal in other.signals)
        self._columns: dict[str, list[Load]] = {}

    @lazy
    def clock(self) -> str | None:
        """The column that tells which day a load is for."""
        loads = [*self.alike[-14:], self.load]

        def days_told(name: str) -> int:
            days = [day for load in loads if (day := day_in(load, name)) is not None]
            falls = sum(later < day for day, later in pairwise(days))
            return len(set(days)) if len(days) > len(loads) / 2 and falls <= 1 + len(days) // 7 else 0

        told = {name: days_told(name) for name, column in self.load.columns.items() if column.days}
        return max(told, key=told.__getitem__) if any(days > 1 for days in told.values()) else None

    def day_of(self, load: Load) -> int:
        day = day_in(load, self.clock) if self.clock else None
        return self.day_written(load) if day is None else day

    def day_written(self, load: Load) -> int:
        return int(on_wall_clock(load.written_millis / 1000, self.context.timezone) // 86400)

    @lazy
    def _edges(self) -> dict[int, str | None]:
        return {id(load): month_edge(self.day_of(load)) for load in (*self.alike, self.load)}

    def peers(self, name: str | None, is_about: Callable[[Signal], bool]) -> list[Load]:
        """Returns the loads that set the norm for a column, without those that had a gross signal of this sort.

        A month's first or last day counts only for another such day, and then whatever it had.
        """
        loads, edge = self._with_column(name), self._edges[id(self.load)]
        if not self._has_gross:
            return loads
        faulty = [any(signal.gross and is_about(signal) for signal in load.signals) for load in loads]
        episodes = sum(now and not before for before, now in pairwise([False, *faulty]))
        is_norm = episodes >= _RECURRING or sum(faulty) >= min(_LASTING, len(faulty) - sum(faulty))
        return [
            load
            for load, is_faulty in zip(loads, faulty, strict=True)
            if is_norm or not is_faulty or (edge and self._edges[id(load)] == edge and not faulty[-1])
        ]

    def columns(self, name: str) -> list[LoadColumn]:
        """Returns a column's figures in the loads in which nothing was gross about it."""
        return [load.columns[name] for load in self.peers(name, lambda signal: signal.column == name)]

    def _with_column(self, name: str | None) -> list[Load]:
        if (key := name or "") not in self._columns:
            loads = self.alike
            if name is not None:
                kind = self.load.columns[name].kind
                loads = [load for load in loads if name in load.columns and load.columns[name].kind == kind]
            in_season = [load for load in loads if self._edges[id(load)] in (None, self._edges[id(self.load)])]
            self._columns[key] = in_season if len(in_season) >= 2 * FEWEST_FIGURES else loads
        return self._columns[key]

    def peers_for(self, name: str, figure: Figure) -> list[Load]:
        return self.peers(name, lambda signal: (signal.column, signal.rule) == (name, figure.rule))

    def range_of(self, name: str, figure: Figure) -> Range | None:
        if not (reading := figure.read(self.load.columns[name])):
            return None
        peers = self.peers_for(name, figure)
        if edge := self._edges[id(self.load)]:
            # If such a day has stood out before, the few of them give no range of their own.
            alike = (load for load in peers if self._edges[id(load)] == edge)
            if any(signal.column == name for load in alike for signal in load.signals):
                figure = figure._replace(least=figure.gross)
        return self.range_among([figure.read(load.columns[name]) for load in peers], reading, figure)

    def range_among(self, readings: Sequence[Reading | None], reading: Reading, figure: Figure) -> Range | None:
        """The limits lie further beyond the earlier figures than those lie apart, so steady growth stays within them.

        The odd figure at either end is within them too, but does not widen them.
        """
        if not (known := [each for each in readings if each]):
            return None
        values = sorted(each.value for each in known)
        odd = len(values) // 12
        low, inner_low, inner_high, high = (figure.scale.to(values[at]) for at in (0, odd, -1 - odd, -1))
        margin = max(figure.least, reading.chance + min(each.chance for each in known) / len(known))
        reach = 0 if self.eager else (1.2 + 12 / len(values)) * (inner_high - inner_low)
        if len(values) < FEWEST_FIGURES and not self.eager:
            margin, reach = max(figure.gross, margin), 2 * (high - low)
        least, most = min(inner_low - reach, low - margin), max(inner_high + reach, high + margin)
        return Range(values[0], values[-1], figure.scale.back(least), figure.scale.back(most))

    def signal(self, name: str, figure: Figure) -> Signal | None:
        reading = figure.read(self.load.columns[name])
        signal = reading and signal_beyond(self.range_of(name, figure), reading.value, figure, name)
        return signal if signal and (signal.gross or not self._has_seen_worse(signal)) else None

    def _has_seen_worse(self, signal: Signal) -> bool:
        """A column that has had a wild day is not reported for a milder one. A fault that goes on still is."""
        value, is_rise = signal.value or 0, (signal.value or 0) > (signal.high or 0)
        return any(
            (other.column, other.rule, other.subject) == (signal.column, signal.rule, signal.subject)
            and other.value is not None
            and (other.value > value) == is_rise
            for load in self.alike[:-1]
            for other in load.signals
        )


def signal_beyond(usual: Range | None, value: float, figure: Figure, column: str | None) -> Signal | None:
    if not usual or usual.least <= value <= usual.most or usual.low <= value <= usual.high:
        return None
    to = figure.scale.to
    edge, limit = (usual.high, usual.most) if value > usual.high else (usual.low, usual.least)
    is_gross = abs(to(value) - to(edge)) >= max(figure.gross, 1.5 * abs(to(limit) - to(edge)))
    return Signal(figure.rule, column, value, usual.low, usual.high, figure.subject, is_gross)


def days_in(load: Load, name: str) -> Days | None:
    return load.columns[name].days if name in load.columns else None


def day_in(load: Load, name: str) -> int | None:
    if not (days := days_in(load, name)):
        return None
    return days.last if load.mode == "whole" else days.median
