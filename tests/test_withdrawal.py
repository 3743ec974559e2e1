"""A stricter run takes back what it withholds at once, since it may never finish."""

import re

import pytest

import lakelore
from lakelore.catalog.progress import Progress

from support.lakes import write
from support.output import all_text, contents, read_docs, read_json, without_clock


class StopBeforeReading(Progress):
    def found(self, count):
        raise KeyboardInterrupt


@pytest.fixture
def published(lake, out):
    """Three runs, so that the trends and the loads hold values too."""
    for night in range(3):
        ids = range(200 * night, 200 * night + 200)
        write(lake / "orders", {"id": ids, "status": ["zebra"] * 200, "memo": [f"okapi {n}" for n in ids]})
        write(lake / "shops", {"id": ids, "kind": ["giraffe"] * 200})
        lakelore.generate(lake, out, values="all", sample_data_count=2)
    assert all(word in all_text(out) for word in ("zebra", "okapi", "giraffe"))
    return {"values": "all", "sample_data_count": 2}


def stopped(lake, out, **options):
    with pytest.raises(KeyboardInterrupt):
        lakelore.generate(lake, out, progress=StopBeforeReading(), **options)
    return all_text(out)


@pytest.mark.parametrize(
    ("options", "gone", "left"),
    [
        ({"values": "safe"}, "okapi", "orders"),
        ({"values": "none"}, "zebra", "orders"),
        ({"exclude": "orders"}, "zebra", "giraffe"),
        ({"sample_data_exclude_tables": "orders"}, "zebra", "giraffe"),
    ],
)
def test_a_run_that_is_stopped_leaves_nothing_that_it_would_withhold(lake, out, published, options, gone, left):
    text = stopped(lake, out, **published | options)
    assert (gone in text, left in text) == (False, True)
    links = re.findall(r'href="(tables/[^"#]+)', (out / "index.html").read_text())
    assert links
    assert all((out / link).exists() for link in links)


def test_a_column_that_is_newly_called_personal_goes_at_once_and_the_rest_comes_back(lake, out, published, tmp_path):
    (config := tmp_path / "settings.yaml").write_text("tables: {orders: {columns: {status: {personal: true}}}}")
    lakelore.generate(lake, out)
    assert "zebra" not in stopped(lake, out, config=config)
    for folder in (out, tmp_path / "fresh"):
        lakelore.generate(lake, folder, config=config)
    assert without_clock(read_docs(out)) == without_clock(read_docs(tmp_path / "fresh"))
    assert len(read_json(out / "loads/orders.json")["loads"]) >= 2


def test_samples_that_were_withdrawn_come_back_when_they_are_asked_for(lake, out, published):
    stopped(lake, out, values="all")
    assert not read_docs(out)["orders"]["sampleData"]
    lakelore.generate(lake, out, **published)
    assert len(read_docs(out)["orders"]["sampleData"]["rows"]) == 2


def test_a_stopped_run_with_the_same_policy_leaves_the_pages_alone(lake, out, published):
    before = contents(out / "tables")
    stopped(lake, out, **published)
    assert contents(out / "tables") == before
