"""The diagrams of relations and of lineage."""

import json
import re

import pytest
from playwright.sync_api import Page, expect

import lakelore
from lakelore.monitoring.incidents import finding_id

from support.browser import back_a_page
from support.knowledge import dataset, event, node, write_events, write_manifest
from support.lakes import write


def test_a_diagram_shows_one_hop_and_expands(demo, page):
    demo("tables/silver/orders.html")
    drawing = page.get_by_role("group", name="Diagram of relations")
    expect(drawing.locator(".node b")).to_have_text(["orders", "payments", "order_items", "customers"])
    expect(drawing.locator("path.inferred")).to_have_count(3)
    expect(drawing.locator(".label", has_text="order_id").last).to_contain_text("N:1 · 100% overlap")
    drawing.get_by_role("button", name="around silver.order_items").press("Enter")
    drawing.get_by_title("silver.products").click()
    expect(page.locator("h1")).to_have_text("silver.products")


def test_lineage_leads_to_jobs_datasets_and_columns(demo, page):
    demo("tables/bronze/stock_counts.html")
    expect(page.locator(".label", has_text="count_stock")).to_contain_text("failed")
    page.get_by_role("group", name="Diagram of lineage").get_by_role("link", name="count_stock").click()
    expect(page.locator("#findings")).to_contain_text("PermissionError")
    page.get_by_role("group", name="Diagram of the job").get_by_role("link", name="sftp://").click()
    expect(page.locator("#operations")).to_contain_text("failed")
    demo("tables/silver/supplier_prices.html")
    page.get_by_role("group", name="Column lineage").get_by_role("link", name="bronze.supplier_prices.").first.click()
    expect(page.locator(".columns details[open] .detail")).to_contain_text("Goes into")


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """`load` has failed, and `first` has never written its table. The settings ignore `noisy` and accept `known`."""
    folder = tmp_path_factory.mktemp("troubled")
    lake, out = folder / "lake", folder / "out"
    for name in ("raw/orders", "mart/sales.v2", "mart/new", "mart/calm"):
        write(lake / name, {"n": [1]})
    raw, sales, new, calm = (
        dataset("file", lake / name) for name in ("raw/orders", "mart/sales.v2", "mart/new", "mart/calm")
    )
    feed, export = dataset("s3://feeds", "orders"), dataset("s3://exports", "sales")
    events = [
        event("load", inputs=[feed], outputs=[raw]),
        event("load", "FAIL", [feed], [raw], run="2", minute=5),
        event("sum", inputs=[raw], outputs=[sales]),
        event("export", inputs=[sales], outputs=[export]),
        event("first", "FAIL", outputs=[new]),
        *(event(job, "FAIL", [feed], [calm]) for job in ("noisy", "known")),
    ]
    board = {"name": "board", "type": "dashboard", "depends_on": {"nodes": ["source.p.s.orders"]}}
    manifest = write_manifest(
        folder / "manifest.json", node("source.p.s.orders", "raw.orders"), exposures={"exposure.p.board": board}
    )
    settings = {
        "ignore_jobs": ["noisy"],
        "accept": {finding_id("job", "known"): "Being mended"},
        "tables": {"mart.sales.v2": {"min_rows": 5}},
    }
    (folder / "lakelore.yaml").write_text(json.dumps(settings))
    lakelore.generate(
        lake, out, openlineage=write_events(folder / "events", *events), dbt=manifest, config=folder / "lakelore.yaml"
    )
    return out


def visit(page, out, pattern):
    page.goto(next(out.glob(pattern)).as_uri())
    expect(page.locator(".diagram:empty")).to_have_count(0)


def test_a_failed_job_marks_its_arrow_and_all_that_is_behind_it(page, troubled):
    visit(page, troubled, "tables/raw/orders.html")
    drawing = page.get_by_role("group", name="Diagram of lineage")
    expect(drawing.locator(".label")).to_have_text(["sum", "load failed"])
    expect(drawing.locator("path.solid.failed")).to_have_count(1)
    marked = ["raw orders job failed", "mart sales.v2 1 finding job failed", "dashboard board job failed"]
    expect(drawing.locator(".node.marked > :first-child")).to_have_text(marked)
    expect(page.locator("#lineage .sides .badge.bad")).to_have_text(
        ["failed", "failed", "1 finding", "job failed", "job failed"]
    )
    page.locator("#lineage").get_by_role("link", name="All downstream").click()
    page.locator(".summary", has_text="job failed: 3").wait_for()
    visit(page, troubled, "tables/mart/new.html")
    expect(drawing.locator(".node.marked > a")).to_have_text(["mart new job failed", "job first failed"])
    expect(page.locator("#lineage")).to_contain_text("A write was tried by first failed")


def test_the_pages_of_pipelines_show_the_findings_of_check(page, troubled):
    assert sorted(each.job for each in lakelore.check(troubled).findings if each.job) == ["first", "load"]
    visit(page, troubled, "lineage.html")
    expect(page.locator(".tile.bad b")).to_have_text("2")
    expect(page.locator("#findings li > div > a")).to_have_text(["first", "load"])
    expect(page.locator("#jobs tr:has(.badge.bad) a")).to_have_text(["first", "load"])
    for job, why in (("noisy", "ignored in the settings"), ("known", "accepted in the settings")):
        visit(page, troubled, f"jobs/{job}-*.html")
        expect(page.locator("main > .notice")).to_contain_text(why)
        expect(page.locator("#findings, .node.marked")).to_have_count(0)
    expect(page.locator("#past-findings")).to_contain_text("Being mended")
    visit(page, troubled, "jobs/load-*.html")
    expect(page.locator("#findings .sides li")).to_have_text(
        ["raw.orders", "mart.sales.v2", "s3://exports/sales", re.compile("board")]
    )
    page.get_by_role("link", name="See all that is downstream").click()
    page.locator(".summary", has_text="2 tables, 1 other dataset, 2 jobs, 1 dashboard.").wait_for()
    page.locator(".affected").get_by_role("link", name="s3://exports/sales").click()
    expect(page.locator("#findings")).to_contain_text("Upstream, job load")
    assert all(
        "job load: " in next(troubled.glob(name)).read_text()
        for name in ("lineage.md", "jobs/load*.md", "datasets/*exports*.md")
    )


def test_opened_boxes_survive_back_reload_and_a_copied_link(page, troubled):
    page.set_viewport_size({"width": 390, "height": 700})
    visit(page, troubled, "tables/raw/orders.html")
    page.get_by_role("button", name="around mart.sales.v2").click()
    box = page.locator(".diagram").get_by_title("s3://exports/sales")
    box.hover()
    place, copied = box.bounding_box(), page.url
    box.click()
    expect(page.locator("h1")).to_have_text("s3://exports/sales")
    for come_back in (back_a_page, Page.reload):
        come_back(page)
        expect(box).to_be_in_viewport()
        assert box.bounding_box() == pytest.approx(place, abs=2)
    page.goto("about:blank")
    page.goto(copied)
    expect(box).to_be_attached()
    expect(page.locator("#lineage .diagram")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("button", name="Reset").click()
    expect(box).to_have_count(0)
