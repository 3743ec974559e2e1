"""What the pages say of a table that arrives, or comes back."""

import os
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakelore
from lakelore.render.wording.figures import moment


def copy_in(folder):
    """Writes a plain table whose newest file is from 2020."""
    folder.mkdir(parents=True)
    for year in (2019, 2020):
        pq.write_table(pa.table({"n": [year]}), folder / f"part-{year}.parquet")
        os.utime(folder / f"part-{year}.parquet", (datetime(year, 5, 6, tzinfo=UTC).timestamp(),) * 2)


def test_plain_files_are_dated_by_their_own_time_until_a_run_sees_them_arrive(lake, out):
    copy_in(lake / "old")
    lakelore.generate(lake, out)
    assert "2020-05-06 00:00 UTC" in (out / "tables/old.html").read_text()
    copy_in(lake / "new")
    arrived = moment(lakelore.generate(lake, out).catalog.generated_at)
    assert "2020-05-06 00:00 UTC, the time of its newest file" in (out / "tables/old.md").read_text()
    assert f"no later than {arrived}" in (out / "tables/new.md").read_text()
    assert (out / "index.html").read_text().count("2020-05-06 00:00 UTC") == 1
    (lake.parent / "limits.yaml").write_text("defaults: {late_after: 1d}")
    assert lakelore.check(out, thresholds=lake.parent / "limits.yaml").findings == []


@pytest.mark.parametrize("values", ["safe", "none"])
def test_a_table_that_comes_back_is_a_change_that_tells_of_its_drop(lake, out, tmp_path, values):
    def generate():
        return lakelore.generate(lake, out, values=values).catalog.generated_at

    for name in ("away", "other"):
        copy_in(lake / name)
    generate()
    (lake / "away").rename(tmp_path / "away")
    sentence = f"The table is back, after the run of {moment(generate())} found it dropped."
    (tmp_path / "away").rename(lake / "away")
    for is_news in (True, False):
        generate()
        assert ('data-views="changed"' in (out / "index.html").read_text()) == is_news
        for page in ("index.html", "tables/away.html", "tables/away.md"):
            assert sentence in (out / page).read_text()
    assert lakelore.check(out).findings == []
