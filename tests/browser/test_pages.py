"""The overview, the tree, and what holds for every page."""

import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

import lakelore

from support.browser import back_a_page, listed, search
from support.lakes import data_files, write
from support.output import read_json
from support.sites import CLOSERS, FEED, HOSTILE, JOB, TABLE

AXE = Path(__file__).parents[2] / ".venv/node_modules/axe-core/axe.min.js"
PHONE = {"width": 360, "height": 740}


def each_kind_of_page(demo, awkward):
    tables = ["silver/supplier_prices", "bronze/web_events", "bronze/payments"]
    return [
        *(demo / name for name in ("index.html", "lineage.html", *(f"tables/{table}.html" for table in tables))),
        demo / "personal.html",
        *awkward.glob("failed/*.html"),
        *demo.glob("jobs/count*.html"),
        *demo.glob("datasets/s3*.html"),
        awkward / "index.html",
        *awkward.glob("jobs/*.html"),
        *awkward.glob("tables/shop/*img*.html"),
    ]


def open_fully(page, file):
    page.goto(file.as_uri())
    page.locator(".tree a").first.wait_for(state="attached")
    expect(page.locator(".diagram:empty")).to_have_count(0)
    page.evaluate("for (const box of document.querySelectorAll('main details')) box.open = true")


def test_the_table_list_sorts_filters_and_goes_back(demo, page, demo_site):
    entries = read_json(demo_site / "catalog.json")["tables"]
    demo()
    page.get_by_role("button", name="Rows").click()
    by_rows = [entry["fullyQualifiedName"] for entry in sorted(entries, key=lambda entry: -entry["rowCount"])]
    expect(listed(page)).to_have_text(by_rows)
    page.locator(".layers").get_by_role("link", name="silver").click()
    page.get_by_label("Filter tables").fill("ORD")
    expect(listed(page)).to_have_text(["silver.order_items", "silver.orders"])
    listed(page).last.click()
    expect(page.locator("h1")).to_have_text("silver.orders")
    back_a_page(page)
    expect(listed(page)).to_have_text(["silver.order_items", "silver.orders"])
    page.go_back()
    expect(listed(page)).to_have_text(by_rows)
    page.get_by_role("link", name="1 late").click()
    expect(listed(page)).to_have_text(["bronze.stock_counts"])


def test_the_tree_and_the_breadcrumbs_lead_around(demo, page):
    demo("tables/silver/orders.html")
    tree = page.get_by_role("navigation", name="Catalog")
    expect(tree.locator("[aria-current]")).to_have_text("orders")
    tree.get_by_title("gold.daily_sales").click()
    page.get_by_label("Breadcrumbs").get_by_role("link", name="gold").click()
    expect(listed(page)).to_have_text(["gold.customer_value", "gold.daily_sales", "gold.stock_value"])


def test_what_changed_leads_from_the_overview_to_the_trends(awkward, page):
    awkward()
    expect(page.locator("#attention > .feed .badge")).to_have_text(["table", "run", "late", "schema", "nulls"])
    page.get_by_role("link", name="2 changed").click()
    expect(listed(page)).to_have_text([TABLE, "shop.orders"])
    page.locator("#changes").get_by_role("link", name="shop.orders").click()
    expect(page.locator("#trends")).to_contain_text(f"Column {HOSTILE} was added")
    expect(page.get_by_role("img", name="Rows, from 81 to 162")).to_be_in_viewport()


def test_markup_stays_text_on_every_page(awkward, page):
    def arrived(title):
        expect(page.locator("h1")).to_have_text(title)
        expect(page.locator(".diagram:empty")).to_have_count(0)
        assert (page.locator("img, body script").count(), page.evaluate("window.hit")) == (0, None)

    awkward()
    arrived("Data catalog")
    expect(page.locator("#attention li a").first).to_have_text("broken <i>")
    search(page, "tagged-value").first.click()
    arrived(TABLE)
    expect(page.locator(".columns details:target .name > b")).to_have_text(HOSTILE)
    expect(page.locator(".samples td").first).to_have_text(HOSTILE)
    search(page, "deep inside").first.click()
    expect(page.locator(".columns details:target ol.common span")).to_have_text(CLOSERS)
    page.locator(".diagram .label a").click()
    arrived(JOB)
    assert page.title() == f"{JOB} · Data catalog"
    page.locator(".diagram .node.dataset a").click()
    arrived(FEED)
    page.get_by_title(TABLE).first.click()
    arrived(TABLE)


def test_ages_are_those_of_the_day_the_page_is_read(demo, page):
    demo("tables/silver/orders.html")
    expect(page.get_by_text("may be late")).to_be_hidden()
    written = datetime.fromisoformat(page.locator(".tiles time").get_attribute("datetime"))
    page.clock.install(time=written.astimezone(UTC) + timedelta(days=30))
    page.reload()
    expect(page.locator(".tiles time")).to_have_text("30 days ago")
    expect(page.get_by_text("may be late")).to_be_visible()


def test_the_chosen_theme_lasts(demo, page):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    demo()
    light = background()
    page.get_by_label("Switch between light and dark").click()
    demo("tables/silver/orders.html")
    assert background() != light


def test_a_phone_has_the_tree_in_a_drawer_and_never_scrolls_sideways(page, demo_site, awkward_out):
    page.set_viewport_size(PHONE)
    for file in each_kind_of_page(demo_site, awkward_out):
        open_fully(page, file)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], file
    expect(page.locator(".tree")).to_be_hidden()
    page.get_by_label("Browse tables").click()
    page.get_by_title("shop.order_lines").first.click()
    expect(page.locator("h1")).to_have_text("shop.order_lines")


@pytest.mark.parametrize(("theme", "size"), [("light", {"width": 1280, "height": 900}), ("dark", PHONE)])
def test_axe_finds_nothing(page, demo_site, awkward_out, theme, size):
    if not AXE.exists():
        pytest.skip("axe-core is not installed; `make test` installs it where npm is present")
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size(size)
    found = []
    for file in each_kind_of_page(demo_site, awkward_out):
        open_fully(page, file)
        if file.name == "index.html":
            search(page, "order").first.wait_for()
        page.add_style_tag(content="* { content-visibility: visible !important }")
        page.add_script_tag(path=AXE)
        violations = page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] }).then((r) => r.violations)")
        found += [(file.name, rule["id"], rule["nodes"][0]["html"][:200]) for rule in violations]
    assert not found, "\n".join(map(str, found))


def test_pages_are_readable_without_scripts(browser, awkward_out):
    page = browser.new_page(java_script_enabled=False)
    page.goto((awkward_out / "index.html").as_uri())
    page.get_by_role("link", name="constructor.wide").click()
    page.locator("#column-c205 summary").click()
    assert "411" in page.locator("#column-c205 .figures").inner_text()
    assert page.get_by_role("img", name="Histogram").is_visible()
    page.close()


def test_a_large_lake_comes_a_part_at_a_time(page, tmp_path):
    for source, tables in (("east", 160), ("west", 1)):
        first = write(tmp_path / source / "db/t0", {"n": [1]})
        for number in range(1, tables):
            shutil.copytree(first, first.with_name(f"t{number}"))
    lakelore.generate([tmp_path / "east", tmp_path / "west"], tmp_path / "out", metadata_only=True)
    page.goto((tmp_path / "out/index.html").as_uri())
    expect(listed(page)).to_have_count(100)
    page.get_by_role("button", name="Show more (61 left)").click()
    expect(listed(page)).to_have_count(161)
    expect(page.locator(".tree summary")).to_have_text([f"{tmp_path}/east160", f"{tmp_path}/west1"])
    page.locator(".tree summary").first.click()
    page.locator(".tree").get_by_role("button", name="10 more").click()
    expect(page.locator(".tree a.table")).to_have_count(160)
    expect(search(page, "t1")).to_have_count(30)
    expect(page.locator("#results").get_by_role("option").first).to_have_text("db.t1")


def test_every_link_leads_to_a_file_and_a_place_in_it(demo_site, awkward_out):
    for file in (*demo_site.rglob("*.html"), *awkward_out.rglob("*.html")):
        for link in set(re.findall(r' (?:href|src)="([^"]*)"', file.read_text())):
            if (url := urlsplit(link)).scheme:
                continue
            target = file.parent / unquote(url.path) if url.path else file
            assert target.is_file(), (file, link)
            assert not url.fragment or f' id="{url.fragment}"' in target.read_text(), (file, link)


def test_a_table_that_is_out_of_date_is_marked_in_the_tree_and_the_search(page, lake, out):
    for name in ("lost", "sound"):
        write(lake / name, {"price": [1]})
    lakelore.generate(lake, out)
    data_files(lake / "lost")[0].unlink()
    lakelore.generate(lake, out, full=True)
    page.goto((out / "tables/lost.html").as_uri())
    expect(page.locator(".notice.bad")).to_contain_text("Out of date since")
    expect(page.locator("#tree a.table")).to_have_text(["lostout of date", "sound"])
    expect(search(page, "price").filter(has_text="out of date")).to_have_text(["price in lostout of date"])


def test_the_chosen_library_s_code_is_shown_and_survives_back(demo, page):
    demo("tables/silver/orders.html")
    code = page.locator("#read code").locator("visible=true")
    expect(code).to_contain_text("import pyarrow")
    page.get_by_role("group", name="Library").get_by_role("button", name="Polars").click()
    expect(code).to_contain_text("import polars")
    page.locator("a[href$='index.html']").first.click()
    page.wait_for_url("**/index.html")
    back_a_page(page)
    expect(code).to_contain_text("import polars")


def test_one_library_s_code_is_shown_while_the_page_loads(demo, page):
    page.add_init_script("""document.addEventListener("readystatechange", () => {
        window.shown = [...document.querySelectorAll("#read code")].map((code) => code.checkVisibility());
    }, { once: true })""")
    demo("tables/silver/orders.html")
    assert page.evaluate("shown") == [True, False, False, False]
