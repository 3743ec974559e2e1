import subprocess
import sys
from datetime import UTC, datetime

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

from lakelore.model.events import Event
from lakelore.run_store.event_files import as_parquet

TIMES = st.datetimes(datetime(1900, 1, 1), timezones=st.just(UTC))
EVENTS = st.builds(
    Event,
    started_at=TIMES,
    ended_at=st.none() | TIMES,
    error=st.none() | st.text(),
    row_count=st.none() | st.integers(0, 2**63 - 1),
    has_contents=st.booleans(),
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(EVENTS, min_size=1, max_size=20))
def test_events_are_read_back_as_they_were(events):
    assert pq.read_table(pa.BufferReader(as_parquet(events))).to_pylist() == list(map(msgspec.structs.asdict, events))


def test_logging_does_not_import_pandas():
    script = "import sys, lakelore; lakelore.log_dataset_op('d', 'write'); assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
