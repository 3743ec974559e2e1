"""The rules on a load's rows: how many came, how many are repeats, and how many old ones were removed or replaced."""

from itertools import pairwise
from statistics import median

from lakelore.model.loads import Load, Signal
from lakelore.monitoring.loads.baseline import Baseline, days_in, signal_beyond
from lakelore.monitoring.loads.figures import SHARE, Figure, Reading, share
from lakelore.monitoring.usual_range import FEWEST_FIGURES
from lakelore.monitoring.volume import LOAD, WHOLE, if_unusual
from lakelore.render.wording.loads import changed_columns

_REPEATS = Figure("repeats", lambda _: None, SHARE, 0.12, 0.3)
_HANDFUL = 5
# Of the rows of a usual load.
_NOTABLE_SHARE = 0.05
_TIMES_USUAL = 3
# Mending one of the last few loads is no incident of its own.
_REPAIRED_WITHIN = 3
REWRITES = ("deleted", "restated")


def repeats_signal(baseline: Baseline) -> Signal | None:
    def read(load: Load) -> Reading | None:
        return share(load.repeated, load.added)

    load, peers = baseline.load, baseline.peers(None, lambda signal: signal.rule == "repeats")
    if not load.repeated or not (reading := read(load)):
        return None
    known = list(map(read, peers))
    if load.repeated >= load.added / 2 and sum(peer.added for peer in peers if peer.repeated == 0) >= 4 * _HANDFUL:
        # However small the load, so many repeats are no chance.
        known, reading = [each and each._replace(chance=0) for each in known], reading._replace(chance=0)
    signal = signal_beyond(baseline.range_among(known, reading, _REPEATS), reading.value, _REPEATS, None)
    return signal if signal and reading.value > (signal.high or 0) else None


def judges_volume(baseline: Baseline) -> bool:
    """Returns whether these loads say more about volume than the table's commits and its row counts do.

    They do if their rows tell the day that each is for, or if the commits' counts include rows that were only copied.
    """
    loads = [*baseline.alike, baseline.load]
    if len(loads) <= 2 * FEWEST_FIGURES or baseline.load.mode not in ("append", "whole") or not baseline.clock:
        return False
    days = list(map(baseline.day_of, loads))
    return sum(later > day for day, later in pairwise(days)) >= 0.8 * len(days) and baseline.load.commits <= 2


def volume_signal(baseline: Baseline) -> Signal | None:
    load = baseline.load
    tolerance = WHOLE if load.mode == "whole" else LOAD
    if baseline.eager:
        is_like = [2 / 3 <= (load.added + 1) / (other.added + 1) <= 1.5 for other in baseline.alike]
        return None if all(is_like) else Signal("volume")
    if load.copied and not load.added and not load.removed:
        return _stale_rebuild(baseline)
    if not judges_volume(baseline):
        return None
    today = baseline.day_of(load)
    rows = {day: other.added for other in baseline.alike if (day := baseline.day_of(other)) < today}
    series = [((day + 0.5) * 86400, count) for day, count in (*sorted(rows.items()), (today, load.added))]
    if not (found := if_unusual("inserted", series, tolerance)):
        return None
    return Signal("volume", None, found.value, found.low, found.high, gross=not found.low / 2 < found.value)


def _stale_rebuild(baseline: Baseline) -> Signal | None:
    """Judges a table that was written anew with the same rows."""
    gains = [other.added for other in baseline.alike[-2 * FEWEST_FIGURES :] if other.copied]
    is_unusual = len(gains) >= FEWEST_FIGURES and min(gains) >= _HANDFUL
    return Signal("volume", None, 0, min(gains), max(gains), gross=True) if is_unusual else None


def rewrite_signal(baseline: Baseline) -> Signal | None:
    """Judges the rows that a load removed, by their number and by how far back they reach."""
    load, earlier = baseline.load, baseline.earlier
    sizes = [other.added for other in earlier if other.added and other.mode == "append"]
    usual_load = median(sizes) if sizes else baseline.context.usual_rows
    if load.removed < max(_HANDFUL, _NOTABLE_SHARE * usual_load) or not (usual_load or earlier):
        return None
    if any(other.signals and takes_back(load, other) for other in earlier[-_REPAIRED_WITHIN:]):
        return None
    if load.added == load.removed and load.columns.keys() != load.removed_columns.keys() and not changed_columns(load):
        return None  # The rows only gained or lost a column.
    is_young = max(len(earlier), load.version or 0) < FEWEST_FIGURES
    if load.mode == "whole" and (is_young or sum(other.mode == "whole" for other in earlier) >= 2):
        return None
    is_delete = load.mode == "delete" or load.added < load.removed / 2
    removing = [other for other in earlier if other.removed]
    flagged = [other for other in removing if any(signal.rule in REWRITES for signal in other.signals)]
    # The third of a kind is a routine, such as the expiry of old days.
    alike = [other for other in flagged if _is_like(load, other) and _is_routine(baseline, other)]
    precedents = [other for other in removing if other not in flagged] + (alike if len(alike) >= 2 else [])
    if is_young and not (is_delete and load.removed >= usual_load / 2):
        return None
    most = max((other.removed for other in precedents), default=0)
    if load.removed <= _TIMES_USUAL * most and not _reaches_further(baseline, precedents):
        return None
    return Signal("deleted" if is_delete else "restated", None, load.removed, 0, most, gross=True)


def takes_back(load: Load, earlier: Load) -> bool:
    """Returns whether the rows that a load removed are those that an earlier one added, as far as can be told."""
    if earlier.mode != "append" or not earlier.added / 10 <= load.removed <= 2 * earlier.added:
        return False
    pairs = ((gone.days, days_in(earlier, name)) for name, gone in load.removed_columns.items())
    return all(days.early <= gone.median <= days.late for gone, days in pairs if gone and days)


def _is_like(load: Load, other: Load) -> bool:
    return (load.mode == "delete") == (other.mode == "delete") and load.removed <= _TIMES_USUAL * other.removed


def _is_routine(baseline: Baseline, other: Load) -> bool:
    """An expiry moves on through the days, whereas accidents strike anywhere."""
    pairs = ((column.days, other.removed_columns.get(name)) for name, column in baseline.load.removed_columns.items())
    moves = [days.median - before.days.median for days, before in pairs if days and before and before.days]
    return not moves or max(moves) > 0


def _reaches_further(baseline: Baseline, precedents: list[Load]) -> bool:
    """Returns whether the removed rows are of quite another age than those that earlier loads removed."""
    loads = [*baseline.earlier, baseline.load]
    for name, column in baseline.load.removed_columns.items():
        ages, today = {}, None
        for load in loads if column.days else ():
            if load.mode == "append" and (days := days_in(load, name)):
                today = days.median
            if today is not None and (gone := load.removed_columns.get(name)) and gone.days:
                ages[id(load)] = today - gone.days.median
        usual = [ages[id(load)] for load in precedents if id(load) in ages]
        if len(usual) >= 3 and (age := ages.get(id(baseline.load))) is not None:
            slack = 3 + 2 * (max(usual) - min(usual))
            if not min(usual) - slack <= age <= max(usual) + slack:
                return True
    return False
