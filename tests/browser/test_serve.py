"""What `serve` shows in place of a page that is not there, and of a copy without dotfiles."""

import shutil

import pytest
from playwright.sync_api import expect

import lakelore

from support.browser import search
from support.lakes import write
from support.preview import get, served, without_dotfiles

DROPPED = "sales.<b>orders"


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    for name in ("sales/<b>orders", "archive/<b>orders", "sales/customers", "sales/stock"):
        write(folder / "lake" / name, {"id": [1, 2, 3]})
    lakelore.generate(folder / "lake", folder / "out")
    shutil.rmtree(folder / "lake/sales/<b>orders")
    lakelore.generate(folder / "lake", folder / "out")
    (folder / "out/tables/sales/stock.html").unlink()
    return without_dotfiles(folder / "out")


@pytest.fixture(scope="module")
def url(copy):
    with served(copy) as url:
        yield url


@pytest.fixture
def missing(browser, url):
    """Opens a page that is not there. The browser reports that, but all that the page needs must load."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("response", lambda reply: reply.ok or reply.request.is_navigation_request() or faults.append(reply.url))

    def go(path):
        assert page.goto(url + path).status == 404
        return page

    yield go
    page.close()
    assert faults == []


def test_a_dropped_table_says_when_it_went_and_leads_on(missing, copy):
    page = missing("tables/sales/_b_orders.html")
    expect(page.locator("h1")).to_have_text(f"{DROPPED} was dropped")
    day = lakelore.check(copy).generated_at[:10]
    expect(page.locator(".notice")).to_contain_text(day)
    expect(page.locator(".notice")).to_contain_text("It had 3 rows")
    page.locator("#similar a").first.click()
    expect(page.locator("h1")).to_have_text("archive.<b>orders")


def test_a_mistyped_address_offers_near_names_the_search_and_the_overview(missing, url):
    page = missing("tables/sales/custmers.html")
    expect(page.locator("h1")).to_have_text("There is no such page")
    expect(page.locator("#similar a").first).to_have_text("sales.customers")
    search(page, "customers").first.click()
    expect(page).to_have_url(f"{url}tables/sales/customers.html")
    missing("a/b/c/%3Cscript%3E").get_by_role("link", name="the overview").click()
    expect(page).to_have_url(f"{url}index.html")
    expect(missing("tables/sales/").locator("#similar a").nth(1)).to_have_text("sales.stock")


def test_a_lost_file_says_how_to_restore_it(missing, copy, url):
    expect(missing("tables/sales/stock.html").locator(".notice")).to_contain_text("Run lakelore publish")
    lakelore.publish(shutil.copytree(copy, again := copy.with_name("again")))
    with served(again) as other:
        assert get(other, "tables/sales/stock.html")[0] == 200


def test_a_long_address_does_not_widen_the_page(missing):
    page = missing(f"tables/{'x' * 3000}.html")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
