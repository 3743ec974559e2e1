"""Picks the figures that tell a column's story, and follows them from load to load."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from lakelore.model.loads import Load, LoadColumn, LoadHistory, Rule
from lakelore.model.timeline import Series, Timeline
from lakelore.monitoring.loads.baseline import Baseline, Context, day_in
from lakelore.monitoring.loads.column_rules import figures_of
from lakelore.monitoring.loads.figures import COMMONEST, NULLS, SIZE, Figure, unlisted_rows, value_figure

_Key = tuple[Rule, str | None]

# The rules that are drawn as the figure of another.
_DRAWN_AS: dict[Rule, Rule] = {"appeared": "share", "vanished": "share", "constant": "commonest"}
_DRAWN_AS |= dict.fromkeys(("future", "ahead", "missing"), "old")
_DATES: _Key = ("old", None)


def timeline(history: LoadHistory, timezone: str) -> Timeline:
    """Only loads of one mode are compared, so the series follow the mode that most have."""
    loads = history.loads
    if not (modes := Counter(load.mode for load in reversed(loads) if load.columns)):
        return Timeline(loads, [])
    mode = modes.most_common(1)[0][0]
    last = max(at for at, load in enumerate(loads) if load.mode == mode and load.columns)
    baseline = Baseline(loads[last], loads[:last], Context(timezone))
    unusual: defaultdict[str | None, dict[_Key, list[int]]] = defaultdict(dict)
    for at, load in enumerate(loads):
        # One incident moves many figures of a column. Its first signal is the likeliest cause, and speaks for them.
        first = {signal.column: signal for signal in reversed(load.signals) if load.mode == mode}
        for name, signal in first.items():
            rule = _DRAWN_AS.get(signal.rule, signal.rule)
            unusual[name].setdefault((rule, signal.subject if rule in ("share", "form") else None), []).append(at)
    series = [each for name in loads[last].columns for each in _series_of(baseline, loads, name, unusual[name])]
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
        usual = baseline.range_of(name, figure)
        if any(value is not None for value in values):
            yield Series(name, *key, values, usual and (usual.low, usual.high), unusual.get(key, []))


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
    earlier = [age for age in map(age_of, peers) if age is not None]
    return Series(name, *_DATES, list(map(age_of, loads)), (min(earlier), max(earlier)) if earlier else None, unusual)
