"""The search on the pages."""

import re
import shutil
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

import lakelore
from lakelore.model.tracking import Edge, Exposure

from support.browser import back_a_page, search
from support.graphs import lineage_with, publish_with
from support.lakes import shared, write
from support.queries import QUERIES, UNTUNED_QUERIES, WITHHELD, write_catalog

PHONE = {"width": 390, "height": 844}
# Asks each query, and gives the links of its results. It is one call, since each takes longer than a search.
ASK = """async (queries) => {
  const input = document.querySelector(".search input");
  const found = [];
  for (const query of queries) {
    input.value = query;
    input.dispatchEvent(new Event("input"));
    await new Promise((done) => setTimeout(done));
    found.push([...document.querySelectorAll("[role=option]:not(.term)")].map((option) => option.href));
  }
  return found;
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return write_catalog(tmp_path_factory.mktemp("search"))


@pytest.fixture
def overview(page, site):
    page.goto((site / "index.html").as_uri())


def ask(page, text):
    page.wait_for_load_state()
    page.keyboard.press("Escape")
    return search(page, text)


def places_found(page, queries):
    """Returns the table and the column of each result of each query."""

    def place(link):
        path, _, column = unquote(link).partition("/out/")[2].partition("#column-")
        return re.sub(r"^\w+/|(-\w{10})?\.html$", "", path).replace("/", ".").replace("-", "."), column or None

    ask(page, queries[0]).first.wait_for()
    return {query: list(map(place, links)) for query, links in zip(queries, page.evaluate(ASK, queries), strict=True)}


def test_what_was_meant_comes_first(page, overview):
    found = places_found(page, list(QUERIES))
    assert {query: places[:1] for query, places in found.items()} == {q: [first] for q, first in QUERIES.items()}


def test_the_pages_and_the_command_rank_alike(page, site, overview):
    queries = [*QUERIES, "the revenue by country", "sales", "silver", "order id"]
    opened = lakelore.open_catalog(site)
    expected = {q: [(m.name, m.column) for m in opened.search(q).matches if m.kind != "term"] for q in queries}
    assert places_found(page, queries) == expected


def test_a_withheld_value_is_in_no_file_of_the_search(page, site, overview):
    for value in WITHHELD:
        assert value not in (site / "site/search.js").read_text()
        ask(page, value)
        expect(page.locator(".results > p")).to_have_text("Nothing matches.")


def test_a_result_says_why_it_matched(page, overview):
    for query, reason in {
        "hold": "value: On hold",
        "fulfilment": "owner: fulfilment",
        "certified": "tag: certified",
        "sales turnover": "revenue, a synonym of turnover",
    }.items():
        expect(ask(page, query).first.locator(".why")).to_have_text(reason)
    expect(ask(page, "contry").first.locator(".corrected")).to_have_text("contry → country")
    expect(ask(page, "contry checkout").filter(has_text="→")).to_have_count(1)
    expect(ask(page, "refund").first.locator("small mark")).to_have_text("refunds")
    expect(ask(page, "unitprices").first.locator("mark")).to_have_text(["unit", "Price"])
    ask(page, "the revenue by country")
    expect(page.locator(".results > p")).to_contain_text("Nothing has every word")


def test_a_term_and_a_failed_table_lead_to_what_is_said_of_them(page, overview):
    ask(page, "loyalty account").first.click()
    expect(page.locator(":target")).to_have_text("household")
    ask(page, "returns").filter(has_text="failed").click()
    expect(page.locator("h1")).to_have_text("bronze.returns")


def test_jobs_and_outside_datasets_are_found_with_their_columns(page, lake, out, tmp_path, monkeypatch):
    monkeypatch.setenv("LAKELORE_STORE", str(tmp_path / "runs"))
    with lakelore.tracked_run("load_parcels"):
        lakelore.log_dataset_op("https://carrier.example/scans", "read", data=[{"depotCode": 1}], with_schema=True)
        lakelore.log_dataset_op(write(lake / "stops", {"n": [1]}), "write")
    lakelore.generate(lake, out)
    page.goto((out / "index.html").as_uri())
    for query, title in {"parcel": "load_parcels", "carier": "https://carrier.example/scans"}.items():
        ask(page, query).first.click()
        expect(page.locator("h1")).to_have_text(title)
    ask(page, "depot").first.click()
    expect(page.locator(":target .name > b")).to_have_text("depotCode")


def test_nothing_of_the_search_loads_until_its_box_is_used(page, overview):
    page.locator(".tree a").first.wait_for()
    scripts = page.locator("script[src*='search.js'], script[src*='porter2.js']")
    expect(scripts).to_have_count(0)
    page.keyboard.press("/")
    expect(scripts).to_have_count(3)


def test_keys_that_come_before_the_index_lead_to_a_column_and_back(page, overview):
    page.keyboard.type("/orders.status\n")
    expect(page.locator("h1")).to_have_text("silver.orders")
    expect(page.locator("#column-status > summary")).to_be_focused()
    back_a_page(page)
    expect(ask(page, "order id").nth(1)).to_have_text("order_id in silver.orders")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#column-order_id > summary")).to_be_focused()


@pytest.mark.parametrize("width", [1280, 390])
def test_searching_keeps_the_reader_s_place(page, site, width):
    page.set_viewport_size({"width": width, "height": 400})
    page.goto((site / "tables/silver/order_lines.html").as_uri())
    page.evaluate("scrollTo(0, 400)")
    search(page, "order").first.wait_for()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Escape")
    page.mouse.click(width / 2, 26)
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("country")
    assert page.evaluate("scrollY") == 400
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("silver.customers")
    back_a_page(page)
    page.wait_for_function("scrollY === 400")


def test_a_phone_shows_what_tells_results_apart(page, lake, out):
    for region in ("north", "south"):
        name = f"enterprise_reporting_warehouse/monthly_subscription_revenue_by_market_{region}"
        write(lake / name, {"recognised_subscription_revenue_in_reporting_currency": [1]})
    lakelore.generate(lake, out, metadata_only=True)
    page.set_viewport_size(PHONE)
    page.goto((out / "index.html").as_uri())
    expect(search(page, "revenue")).to_have_count(4)
    is_whole = "(all) => all.every((each) => each.scrollWidth <= each.clientWidth)"
    assert page.locator("[role=option], [role=option] > span").evaluate_all(is_whole)
    assert page.locator(".results").bounding_box()["width"] <= PHONE["width"]


def test_any_text_is_words_and_no_syntax(page, overview):
    for query in ("(.*", "__proto__ constructor", "\\ud800", "z" * 500):
        ask(page, query)
        expect(page.locator(".results > p")).to_have_text("Nothing matches.")


def test_queries_that_nothing_was_tuned_on(page, out):
    lakelore.generate(shared("schemas"), out, relations=False)
    page.goto((out / "index.html").as_uri())
    opened, on_page = lakelore.open_catalog(out), places_found(page, list(UNTUNED_QUERIES))
    in_python = {query: [(m.name, m.column) for m in opened.search(query, 30).matches] for query in UNTUNED_QUERIES}
    assert {query: places[:1] for query, places in on_page.items()} == {q: [at] for q, at in UNTUNED_QUERIES.items()}
    assert {query: places[:1] for query, places in in_python.items()} == {q: [at] for q, at in UNTUNED_QUERIES.items()}


def test_a_dashboard_is_found_by_its_title(page, site, tmp_path):
    out = shutil.copytree(site, tmp_path / "out")
    board = Exposure(name="kpis", label="Weekly trading", kind="dashboard", sources=["gold.sales"])
    publish_with(out, lineage_with([Edge("silver.orders", "gold.sales", None, "", "dbt")], exposures=[board]))
    page.goto((out / "index.html").as_uri())
    ask(page, "trading").filter(has_text="title: Weekly trading").click()
    expect(page.locator(":target")).to_contain_text("Weekly trading")
