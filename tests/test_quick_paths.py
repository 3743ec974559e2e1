"""Shortcuts that must not change a result, and imports that a run must be spared."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

import lakelore

from support.lakes import write
from support.output import without_clock


def test_samples_and_correlations_do_not_import_pandas(lake):
    write(lake / "t", {"a": range(50), "b": [1.5, None] * 25})
    code = f"import lakelore, sys; lakelore.profile({str(lake / 't')!r}, sample_rows=9, correlations=True)"
    assert subprocess.check_output([sys.executable, "-c", f"{code}; print('pandas' in sys.modules)"]) == b"False\n"


def test_tiny_row_groups_give_what_one_large_one_does(tmp_path):
    numbers = range(9000)
    rows = pa.table(
        {"n": numbers, "word": [f"w{n % 7}" for n in numbers], "list": [[n % 3] * (n % 4) for n in numbers]}
    )
    found = []
    for size in (37, len(rows)):
        pq.write_table(rows, path := tmp_path / f"{size}.parquet", row_group_size=size)
        assert lakelore.read_table(path).to_pydict() == rows.to_pydict()
        assert lakelore.read_table(path, columns=["n", "word"]).to_pydict() == rows.drop("list").to_pydict()
        found.append(without_clock(lakelore.profile(path).to_dict()["tableProfile"]))
    assert found[0] == found[1]
