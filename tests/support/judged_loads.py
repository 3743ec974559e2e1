"""Made-up days, measured and judged as loads without a table."""

from datetime import UTC, datetime, time, timedelta
from functools import cache

import pyarrow as pa
from hypothesis import strategies as st

from lakelore.engines.chunks import Chunk
from lakelore.engines.measures import ColumnValues, CounterPlan
from lakelore.model.loads import Load, LoadHistory, Position
from lakelore.monitoring.loads.baseline import Context
from lakelore.monitoring.loads.column_figures import measured
from lakelore.monitoring.loads.judging import judged

from support.sales import FIRST_DAY, sales

DAYS = 20


def load_of(rows, number, mode="append"):
    def figures(field):
        counter = ColumnValues((field.name,), field.type).counter(CounterPlan(len(rows)))
        counter.add(Chunk(rows.to_batches(), 0))
        return measured("UTC", counter.finish(len(rows))).figures

    written = int(datetime.combine(FIRST_DAY + timedelta(number + 1), time(2), UTC).timestamp() * 1000)
    columns = {field.name: figures(field) for field in rows.schema}
    return Load(
        written_millis=written, seen_millis=written, version=number, mode=mode, added=len(rows), columns=columns
    )


def after(earlier, days, mode="append"):
    """Judges the days in turn. Each is its number and its rows."""
    loads = list(earlier)
    for number, rows in days:
        loads.append(judged(load_of(rows, number, mode), loads, Context("UTC")))
    return loads


@cache
def ordinary():
    return after([], ((number, sales(number)) for number in range(DAYS)))


def record(loads):
    return LoadHistory(position=Position(0), loads=tuple(loads))


ANY_COLUMNS = st.sampled_from(
    [
        (pa.float64(), st.floats()),
        (pa.int64(), st.integers(-(2**63), 2**63 - 1) | st.integers(0, 2)),
        (pa.decimal128(38, 2), st.decimals(-(10**35), 10**35, places=2)),
        (pa.string(), st.text(max_size=3) | st.dates().map(str)),
        (pa.date32(), st.integers(-(2**31), 2**31 - 1) | st.integers(20_000, 20_030)),
        (pa.bool_(), st.booleans()),
    ]
).flatmap(
    lambda column: st.lists(
        st.lists(column[1] | st.none(), min_size=1, max_size=4).map(lambda values: pa.array(values * 12, column[0])),
        min_size=2,
        max_size=9,
    )
)
