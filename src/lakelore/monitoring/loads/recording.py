"""Adds a table's new loads to its record, fills a short record from the table's history, and has each load judged."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import median

from msgspec.structs import replace

from lakelore.engines.cache import engine as cache
from lakelore.engines.engine import Engine
from lakelore.errors import StorageError, TableError
from lakelore.model.documents import TableDoc
from lakelore.model.loads import Load, LoadColumn, LoadHistory, Position
from lakelore.monitoring.days import calendar_of, month_edge
from lakelore.monitoring.loads.baseline import Baseline, Context
from lakelore.monitoring.loads.date_rules import goes_back_in
from lakelore.monitoring.loads.deliveries import Deliveries, Delivery
from lakelore.monitoring.loads.hidden_sizes import HiddenSizes
from lakelore.monitoring.loads.judging import are_like_all, are_like_table, judged, stand_out_from_table
from lakelore.monitoring.loads.profiling import LoadProfiler
from lakelore.monitoring.volume import only_adds
from lakelore.privacy import log
from lakelore.privacy.load_gate import LoadGate
from lakelore.privacy.record_filter import VALUES
from lakelore.sources.table import Table

# Five weeks of daily loads show each weekday five times, and a month's first and last day.
BACKFILL_LOADS = 35
BACKFILL_VALUES = 40_000_000
MAX_RECENT_LOADS = 48
MAX_OLDER_LOADS = 12
# A wide table keeps fewer loads.
MAX_CELLS = 8_000
_FEWEST_KEPT = 8
_CALENDAR_DAYS = 400
_REWRITES = 3
# How many earlier loads are compared with the table for repeats, and searched for one that is on record.
_REPEATS_DEPTH = 8
_REREAD_DEPTH = 4


class Recorder:
    """One run's work on the loads of one table. `stored` is its document from the run before."""

    def __init__(
        self, engine: Engine, table: Table, deliveries: Deliveries | None, doc: TableDoc, stored: TableDoc | None
    ) -> None:
        self._deliveries, self._doc, self._stored = deliveries, doc, stored
        self._profiler, self._gate = LoadProfiler(engine, table, doc, stored), LoadGate.of(doc, stored)
        sizes = [size for commit in doc.commits if only_adds(commit) and (size := (commit.rows or {})["inserted"])]
        self._context = Context(doc.scan.options.timezone, median(sizes) if sizes else 0)
        # The cache spares such a table's old files, so they are read here only when a load is in doubt.
        self._is_large = (doc.table_profile.row_count or 0) >= cache.MIN_ROWS
        hidden = [name for name, allowed in self._gate.allowed.items() if allowed != VALUES]
        self._sizes = HiddenSizes([] if self._is_large else hidden)

    def extended(self, history: LoadHistory, position: Position, now_millis: int) -> LoadHistory:
        found = list(self._new_loads(history))
        known = self._sizes.resumed(history.loads, self._reread) if found else list(history.loads)
        new = [replace(self._admitted(load), seen_millis=now_millis) for load in found]
        is_backfilled = history.is_backfilled or len(known) >= BACKFILL_LOADS
        profiles = self._doc.table_profile.column_profile
        calendars = {each.name: days for each in profiles if new and (days := calendar_of(each, _CALENDAR_DAYS))}
        context = self._context._replace(calendars=calendars)
        if new and self._deliveries and not is_backfilled:
            known, is_backfilled = self._backfilled(known, new, context)
        if self._stored and any(load.mode == "whole" for load in new) and all(load.mode != "whole" for load in known):
            known.append(self._gate.load(self._profiler.state_of(self._stored)))
        for load in new:
            known.append(judged(self._with_replayed(load, known), known, context))
        return LoadHistory(position=position, loads=self._bounded(known), is_backfilled=is_backfilled)

    def _new_loads(self, history: LoadHistory) -> Iterator[Load]:
        recent = list(history.loads[-_REWRITES:])
        deliveries = self._deliveries.since(history.position) if self._deliveries else None
        is_rearranged = self._has_same_figures() and not (recent and recent[-1].mode == "whole")
        if deliveries is None:
            yield from [] if is_rearranged else [self._profiler.whole_table()]
        for delivery in deliveries or ():
            if delivery.lost_rows and is_rearranged:
                continue
            if load := self._profile(delivery, is_new=True, against_table=True, nets=_shares_rows(recent)):
                recent.append(load)
                yield load

    def _with_replayed(self, load: Load, known: Sequence[Load]) -> Load:
        if (load.repeated or 0) >= load.added / 10 or not (dates := goes_back_in(load, known)):
            return load
        replayed = self._profiler.repeats.replayed(load, dates)
        return replace(load, repeated=max(replayed, load.repeated or 0))

    def _has_same_figures(self) -> bool:
        """Tells plain files that were only compacted or copied."""
        before, now = (
            doc and [replace(each, timestamp="", distribution=None) for each in doc.table_profile.column_profile]
            for doc in (self._stored, self._doc)
        )
        return before == now

    def _profile(self, delivery: Delivery, *, is_new: bool, against_table: bool, nets: bool) -> Load | None:
        try:
            return self._profiler.profile(delivery, is_new=is_new, against_table=against_table, nets=nets)
        except (StorageError, TableError) as error:
            log.debug(f"A load of {self._doc.fully_qualified_name} cannot be read, as after a vacuum: {error}")
            is_whole = is_new and delivery.replaces_all and delivery.version == self._doc.version
            return self._profiler.whole_table() if is_whole else None

    def _admitted(self, load: Load) -> Load:
        return self._gate.load(self._sizes.added_to(load))

    def _reread(self, load: Load, names: Collection[str]) -> dict[str, LoadColumn]:
        with suppress(StorageError, TableError):
            for delivery in islice(self._deliveries.before(None) if self._deliveries else (), _REREAD_DEPTH):
                if (delivery.written_millis, delivery.version) == (load.written_millis, load.version):
                    columns = self._profiler.some_columns(delivery, load, names)
                    return {name: each for name, each in columns.items() if each.values == load.columns[name].values}
        return {}

    def _backfilled(self, known: list[Load], new: Sequence[Load], context: Context) -> tuple[list[Load], bool]:
        """Reads earlier loads only if a new one differs from what is at hand. Also returns whether it read them all."""
        assert self._deliveries
        first = known[0] if known else None
        may_be_routine = any(load.removed for load in new) and self._deliveries.removes_before(first)
        filling = [load for load in new if load.mode in ("append", "whole")]

        if not may_be_routine and are_like_all(filling, known, context):
            return known, False
        state = self._stored and self._gate.load(self._profiler.state_of(self._stored))
        if state and self._is_large and not may_be_routine and are_like_table(filling, state, context):
            return known, False
        earlier = self._earlier_loads(first, any(load.repeated for load in new))
        found = [] if any(load.added for load in known) else list(islice(earlier, 1))
        is_like_earlier = not may_be_routine and are_like_all(filling, [*found, *known], context)
        # The load before may have had the same fault.
        is_enough = is_like_earlier and not (state and stand_out_from_table(filling, state))
        if not is_enough:
            found += islice(earlier, BACKFILL_LOADS - len(found) - len(known))
        loads: list[Load] = []
        for load in reversed(found):
            loads.append(judged(load, loads, self._context))
        # What had nothing to be compared with may now prove faulty, and must then not count as usual.
        for load in known:
            loads.append(load if load.signals or not found else judged(load, loads, self._context))
        return loads, not is_enough

    def _earlier_loads(self, first: Load | None, against_table: bool) -> Iterator[Load]:
        assert self._deliveries
        values, later = 0, list[Load]()
        for count, delivery in enumerate(self._deliveries.before(first)):
            values += self._profiler.values_in(delivery)
            if values > BACKFILL_VALUES and (count >= 2 or values > 10 * BACKFILL_VALUES):
                return
            nets, is_recent = _shares_rows(later), count < _REPEATS_DEPTH
            if load := self._profile(delivery, is_new=False, against_table=against_table and is_recent, nets=nets):
                later.append(load)
                yield self._admitted(replace(load, repeated=None) if against_table and not is_recent else load)

    def _bounded(self, loads: Sequence[Load]) -> tuple[Load, ...]:
        """Keeps the latest loads, and of older ones those that may recur: removals, and a month's first and last."""
        if not loads:
            return ()
        affordable = max(MAX_CELLS // (len(self._doc.table_profile.column_profile) or 1), _FEWEST_KEPT)
        recent = min(MAX_RECENT_LOADS, affordable)
        baseline = Baseline(loads[-1], loads[:-1], self._context)
        older = [load for load in loads[:-recent] if load.mode == "delete" or month_edge(baseline.day_of(load))]
        room = min(MAX_OLDER_LOADS, affordable - recent)
        return (*older[max(len(older) - room, 0) :], *loads[-recent:])


def _shares_rows(loads: Sequence[Load]) -> bool:
    """Once some rewrites in a row have kept no row, matching the rows of the next is not worth its time."""
    return sum(load.mode == "whole" and not load.copied for load in loads[-_REWRITES:]) < _REWRITES
