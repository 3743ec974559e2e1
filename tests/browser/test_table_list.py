"""Finding a table in the overview's list, on a desk and on a phone."""

import pytest
from playwright.sync_api import expect

from support.browser import back_a_page, listed, search
from support.eventful import LONG_LAYER

PHONE = {"width": 390, "height": 740}


def test_the_list_filters_by_owner_tag_and_finding(eventful, page):
    eventful()
    page.get_by_label("Owner").select_option("sales")
    expect(listed(page)).to_have_text(["gold.totals"])
    page.get_by_label("Owner").select_option("")
    page.get_by_label("Tag").select_option("finance")
    expect(listed(page)).to_have_text(["gold.totals"])
    page.get_by_label("Tag").select_option("core")
    page.get_by_role("button", name="Findings").click()
    with_findings = ["silver.cents", "silver.holes", "silver.short", "silver.steady"]
    expect(listed(page)).to_have_text(with_findings)
    listed(page).first.click()
    expect(page.locator("h1")).to_have_text(with_findings[0])
    back_a_page(page)
    expect(listed(page)).to_have_text(with_findings)
    expect(page.get_by_label("Tag")).to_have_value("core")


@pytest.mark.parametrize("link", ["sales team", "core"])
def test_a_table_s_owner_and_tags_lead_to_the_others_that_have_them(eventful, page, link):
    eventful("tables/silver/cents.html")
    page.locator("main > .facts").get_by_role("link", name=link).click()
    expect(listed(page)).to_have_count(5)


def test_a_copied_link_opens_at_the_sorted_list(eventful, page):
    eventful()
    page.get_by_role("button", name="Size").click()
    largest, copied = listed(page).first.inner_text(), page.url
    for address in (copied, copied.partition("#")[0]):
        page.goto("about:blank")
        page.goto(address)
        expect(listed(page).first).to_have_text(largest)
        expect(listed(page).first).to_be_in_viewport()


def test_a_dot_in_a_name_is_no_folder(eventful, page):
    eventful("tables/ref/v1/2.html")
    expect(page.get_by_label("Breadcrumbs").get_by_role("link")).to_have_text(["Overview", "ref"])
    expect(page.locator(".tree [aria-current]")).to_have_text("v1.2")
    assert "v1" not in page.locator(".tree summary span").all_text_contents()
    page.locator(".tree a[title='raw.v2.orders']").click()
    page.get_by_label("Breadcrumbs").get_by_role("link", name="raw.v2").click()
    expect(listed(page)).to_have_text(["raw.v2.orders"])


def test_a_phone_shows_sizes_and_sorts_by_them(eventful, page):
    page.set_viewport_size(PHONE)
    eventful()
    page.get_by_role("button", name="Size").click()
    sizes = page.locator("table.tables td:nth-child(5)[data-value]")
    expect(sizes.first).to_be_visible()
    values = sizes.evaluate_all("cells => cells.map((cell) => Number(cell.dataset.value))")
    assert values == sorted(values, reverse=True)


def test_a_long_name_or_comment_leaves_room_on_a_phone(eventful, page):
    page.set_viewport_size(PHONE)
    for path in (f"index.html?group={LONG_LAYER}", f"tables/{LONG_LAYER}/t.html"):
        eventful(path)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    expect(page.locator(".tile").first).to_be_in_viewport()
    page.get_by_role("button", name="Show all").click()
    expect(page.locator(".tile").first).not_to_be_in_viewport()


def test_each_of_several_owners_is_a_link_and_a_choice(eventful, page):
    eventful("tables/gold/totals.html")
    page.get_by_role("link", name="Finance, EU", exact=True).click()
    expect(listed(page)).to_have_text(["gold.totals"])
    choices = page.get_by_label("Owner").locator("option")
    expect(choices).to_have_text(["Any owner", "Finance, EU", "sales", "sales team"])


def test_a_filter_that_finds_nothing_hands_its_words_to_the_search(eventful, page):
    eventful("index.html?q=stocks")
    page.get_by_role("button", name="Search the catalog for “stocks”").click()
    expect(page.locator(".results").get_by_role("option").first).to_contain_text("stock")


def test_a_column_s_tag_is_said_once(eventful, page):
    eventful("tables/gold/totals.html")
    expect(page.locator("#column-total .note")).to_have_text("tag: money")
    expect(result := search(page, "money").first).to_contain_text("tag: money")
    assert result.inner_text().count("money") == 1
