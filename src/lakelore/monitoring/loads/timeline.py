"""Picks the figures that tell a column's story, and follows them from load to load."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from lakelore.model.loads import Load, LoadColumn, LoadHistory, Rule
from lakelore.model.timeline import Series, Timeline
from lakelore.monitoring.loads.alerts import reported_signals
from lakelore.monitoring.loads.baseline import Baseline, Context, day_in
from lakelore.monitoring.loads.column_rules import figures_of
from lakelore.monitoring.loads.figures import COMMONEST, NULLS, RATIO, SIZE, Figure, unlisted_rows, value_figure

_Key = tuple[Rule, str | None]

# The rules that are drawn as the figure of another.
_DRAWN_AS: dict[Rule, Rule] = {"appeared": "share", "vanished": "share", "constant": "commonest"}
_DRAWN_AS |= dict.fromkeys(("future", "ahead"), "old")
_DATES: _Key = ("old", None)


def timeline(history: LoadHistory, timezone: str) -> Timeline:
    """Only loads of one mode are compared, so the series follow the mode that most have."""
    loads = tuple(load for load in history.loads if not load.is_baseline)
    if not (modes := Counter(load.mode for load in reversed(loads) if load.columns)):
        return Timeline(loads, [])
    mode = modes.most_common(1)[0][0]
    last = max(at for at, load in enumerate(history.loads) if load.mode == mode and load.columns)
    baseline = Baseline(history.loads[last], history.loads[:last], Context(timezone))
    unusual: defaultdict[str | None, dict[_Key, list[int]]] = defaultdict(dict)
    for at, load in enumerate(loads):
        for signal in reported_signals(load):
            # The figures of the rows that a rewritten table gained are not drawn.
            if load.mode == mode and not signal.in_growth:
                rule = _DRAWN_AS.get(signal.rule, signal.rule)
                key = rule, signal.subject if rule in ("share", "form") else None
                unusual[signal.column].setdefault(key, []).append(at)
    series = [each for name in baseline.load.columns for each in _series_of(baseline, loads, name, unusual[name])]
    return Timeline(loads, series)


def _series_of(
    baseline: Baseline, loads: tuple[Load, ...], name: str, unusual: dict[_Key, list[int]]
) -> Iterator[Series]:
    column = baseline.load.columns[name]
    columns = [load.columns.get(name) if load.mode == baseline.load.mode else None for load in loads]
    columns = [each if each and each.kind == column.kind else None for each in columns]
    if column.days:
        yield _ages(baseline, loads, name, unusual.get(_DATES, []))
    for figure in _figures(baseline, name, unusual):
        key = figure.rule, figure.subject
        values = [_value_of(figure, each) if each else None for each in columns]
        if any(value is not None for value in values):
            readings = (figure.read(load.columns[name]) for load in baseline.peers_for(name, figure))
            series = Series(name, *key, values, _ends(each.value for each in readings if each), unusual.get(key, []))
            yield _as_multiples(series) if figure.rule == "relative_size" else series


def _ends(values: Iterable[float | None]) -> tuple[float, float] | None:
    known = [value for value in values if value is not None]
    return (min(known), max(known)) if known else None


def _as_multiples(series: Series) -> Series:
    """A hidden size is stored as a ratio to that of an arbitrary load. Scales it so that the usual size is 1."""
    ends = series.usual or _ends(series.values) or (1, 1)
    unit = math.fsum(map(math.log, ends)) / 2

    def scaled(size: float) -> float:
        return RATIO.back(math.log(size) - unit)

    values = [size and scaled(size) for size in series.values]
    return series._replace(values=values, usual=series.usual and (scaled(ends[0]), scaled(ends[1])))


def _figures(baseline: Baseline, name: str, unusual: Collection[_Key]) -> list[Figure]:
    """Returns the figures that have been unusual, or else one for the column's values, and its nulls if it has any."""
    column, earlier = baseline.load.columns[name], baseline.columns(name)
    filled = [each for each in (*earlier, column) if each.values]
    judged = {(each.rule, each.subject): each for each in figures_of(baseline, name, filled)} if filled else {}
    judged |= {(rule, value): value_figure(value) for rule, value in unusual if rule == "share" and value is not None}
    judged["commonest", None] = COMMONEST
    figures = [judged[key] for key in unusual if key in judged]
    if not figures:
        # The size of a column that grows, such as an id, has wider limits and says little.
        size = SIZE if judged.get(("size", None)) is SIZE else None
        common = filled[0].common if filled and column.kind != "number" and not column.days else None
        commonest = value_figure(max(common, key=common.__getitem__)) if common else None
        choices = (judged.get(("median", None)), size, commonest, judged.get(("length", None)))
        figures = [each for each in choices if each and any(map(each.read, filled))][:1]
    has_nulls = any(load.columns[name].nulls for load in (*baseline.alike, baseline.load) if name in load.columns)
    return [*figures, NULLS] if has_nulls or not (figures or column.days) else figures


def _value_of(figure: Figure, column: LoadColumn) -> float | None:
    """The rules take a value that is not listed to have the most rows that it may. That is no figure to show."""
    if figure.rule == "share" and figure.subject not in (column.common or ()) and unlisted_rows(column):
        return None
    return reading.value if (reading := figure.read(column)) else None


def _ages(baseline: Baseline, loads: tuple[Load, ...], name: str, unusual: list[int]) -> Series:
    def age_of(load: Load) -> float | None:
        day = day_in(load, name) if load.mode == baseline.load.mode else None
        return None if day is None else baseline.day_written(load) - day

    peers = baseline.peers(name, lambda signal: signal.column == name)
    ages = list(map(age_of, loads))

    def stands_out(at: int) -> bool:
        """A finding may be about a few stray dates, which leave the age of the load as it was."""
        age, ends = ages[at], _ends(ages[before] for before in range(at) if before not in unusual)
        return age is not None and not (ends and ends[0] <= age <= ends[1])

    return Series(name, *_DATES, ages, _ends(map(age_of, peers)), list(filter(stands_out, unusual)))
