"""The pages show what `check` reports, and their counts agree with their lists."""

import json
import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

import lakelore

from support.browser import listed
from support.lakes import add, commit, create, field, write
from support.output import run
from support.sales import sales


def tile(page, label):
    return page.locator(".tile", has=page.get_by_role("term").get_by_text(label, exact=True)).locator("b")


@pytest.fixture(scope="module")
def reported(eventful_out):
    return json.loads(run("check", "-o", eventful_out, "--json", cwd=eventful_out.parent).stdout)["findings"]


def test_the_overview_lists_exactly_the_findings_of_check(eventful, page, reported):
    eventful()
    shown = page.locator("#attention li").all_text_contents()
    assert sorted(re.search(r"f-\w{10}", item)[0] for item in shown) == sorted(each["id"] for each in reported)
    assert all(any(each["message"] in item for item in shown) for each in reported)
    expect(tile(page, "Findings")).to_have_text(str(len(reported)))


@pytest.mark.parametrize(("table", "kind"), [("short", "volume"), ("holes", "nulls"), ("cents", "values")])
def test_an_odd_load_comes_first_on_its_table_s_page(eventful, page, reported, table, kind):
    (finding,) = [each for each in reported if (each["table"], each["kind"]) == (f"silver.{table}", kind)]
    eventful(f"tables/silver/{table}.html")
    expect(page.locator("main > section").first).to_contain_text(finding["message"])
    expect(page.locator(f".tree a[title='silver.{table}'] .badge")).to_contain_text("finding")


def test_an_odd_load_is_not_forgotten_once_its_finding_has_closed(page, lake, out):
    for day in range(12):
        write(lake / "t", sales(day))
    lakelore.generate(lake, out)
    write(lake / "t", sales(12, rows=5))
    lakelore.generate(lake, out)
    (finding,) = lakelore.check(out).findings
    write(lake / "t", sales(13))
    lakelore.generate(lake, out)
    page.goto((out / "index.html").as_uri())
    expect(tile(page, "Findings")).to_have_text("0")
    page.get_by_text("Closed in the last 7 days: 1 finding").click()
    expect(page.get_by_text(finding.message)).to_be_visible()
    page.locator("#closed").get_by_role("link", name="t").click()
    expect(page.locator("#past-findings")).to_contain_text(finding.message)
    assert page.locator("#loads .bars .backdrop").get_attribute("d").count("M") == 1


def test_a_late_table_of_plain_files_is_counted_dated_and_sorted(eventful, page, reported):
    assert [each["table"] for each in reported if each["kind"] == "late"] == ["files.stock"]
    eventful()
    tile(page, "Late").get_by_role("link", name="1 late").click()
    expect(listed(page)).to_have_text(["files.stock"])
    eventful("index.html?sort=written")
    dates = page.locator("table.tables time").evaluate_all("times => times.map((time) => time.dateTime)")
    assert dates == sorted(dates)
    assert listed(page).all_text_contents().index("files.stock") < len(dates) - 1
    eventful("tables/files/stock.html")
    expect(tile(page, "Last write")).to_contain_text("late")


@pytest.mark.parametrize("table", ["silver.steady", "gold.totals"])
def test_a_failed_job_marks_the_table_that_it_writes_and_those_downstream(eventful, page, table):
    eventful()
    expect(page.locator("table.tables tr", has_text=table)).to_contain_text("job failed")
    page.locator("#attention small", has_text="Affects").get_by_role("link", name=table).click()
    page.locator("#findings").get_by_role("link", name="load").click()
    expect(page.locator("h1")).to_have_text("load")


@pytest.mark.parametrize("table", ["bronze/stock_counts", "gold/stock_value"])
def test_the_demo_s_late_table_names_its_failed_job(page, demo_site, table):
    page.goto((demo_site / f"tables/{table}.html").as_uri())
    expect(page.locator("#findings")).to_contain_text("Upstream, job count_stock.")


def test_of_many_failed_jobs_upstream_a_page_lists_the_nearest(page, lake, out):
    names = [*(f"s3://steps/{step}" for step in range(13)), write(lake / "t", {"n": [1]})]
    for step in range(13):
        with lakelore.tracked_run(f"job{step}"):
            lakelore.log_dataset_op(names[step], "read")
            lakelore.log_dataset_op(names[step + 1], "write")
        with pytest.raises(TimeoutError), lakelore.tracked_run(f"job{step}"):
            raise TimeoutError
    lakelore.generate(lake, out)
    page.goto((out / "tables/t.html").as_uri())
    expect(page.locator("#findings li a")).to_have_text([f"job{step}" for step in range(12, 2, -1)])
    page.get_by_role("link", name="3 more jobs failed further upstream").click()
    expect(page.locator("#findings li")).to_have_count(len(lakelore.open_catalog(out).findings("t").findings))


def test_new_dropped_and_updated_tables_are_changes(eventful, page):
    eventful()
    changes = page.locator("#changes li")
    for table, word in {"first": "new", "second": "new", "dropped": "dropped", "updated": "written"}.items():
        expect(changes.filter(has_text=f"ref.{table}").locator(".badge")).to_have_text(word)
    expect(tile(page, "Changed")).to_have_text("8")
    tile(page, "Changed").get_by_role("link").click()
    expect(page.locator("table.tables tbody tr:visible")).to_have_count(8)
    expect(page.locator("table.tables tbody tr:visible").last).to_contain_text("ref.dropped dropped")
    page.get_by_role("button", name="All", exact=True).click()
    expect(page.locator("table.tables")).not_to_contain_text("ref.dropped")


def test_a_table_that_breaks_stays_in_the_list_and_the_tree(eventful, page):
    eventful()
    tile(page, "Failed").get_by_role("link", name="2 failed").click()
    expect(listed(page)).to_have_text(["ref.breaks", "ref.broken"])
    expect(page.locator(".tree a[title='ref.breaks']")).to_have_text("breaksout of date")
    page.locator(".tree a[title='ref.broken']").click()
    expect(page.locator("h1")).to_have_text("ref.broken")
    expect(page.locator("main > .notice")).to_contain_text("could not be read")


def test_each_layer_s_card_counts_what_its_filter_lists(eventful, page):
    eventful()
    expect(tile(page, "Tables")).to_have_text(str(listed(page).count()))
    counts = {}
    for card in page.locator(".layers a").all():
        card.click()
        counts[card.locator("b").inner_text()] = listed(page).count()
        expect(card.locator("small")).to_contain_text(f"{listed(page).count()} table")
    assert (counts["silver"], counts["raw"], counts["raw.v2"], counts["ref"]) == (5, 1, 1, 6)


def test_counts_cover_the_tables_that_are_not_drawn(page, lake, out):
    create(lake / "t0", [field("n", "long")])
    for days_ago in range(8, -1, -1):
        commit(lake / "t0", add(lake / "t0", {"n": [days_ago]}), seconds_ago=days_ago * 86_400)
    lakelore.generate(lake, out, metadata_only=True)
    for number in range(1, 111):
        shutil.copytree(lake / "t0", lake / f"t{number}")
    lakelore.generate(lake, out, metadata_only=True)
    page.clock.install(time=datetime.now(UTC) + timedelta(days=30))
    page.goto((out / "index.html").as_uri())
    expect(listed(page)).to_have_count(100)
    expect(page.locator("#tile-late small")).to_have_text("111 may have become so")
    expect(page.locator("#changes .heading")).to_contain_text("the latest 100 of 110 tables")
    page.locator("#changes .heading a").click()
    expect(page.locator("#tables [role=status]")).to_have_text("110 of 111 tables")
