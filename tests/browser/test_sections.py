"""Loads, contracts and personal columns on the pages."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import back_a_page, next_frames, search
from support.eventful import DAYS
from support.output import read_docs, read_json


def test_an_unusual_figure_heads_the_timeline_beside_its_usual_range(eventful, page):
    eventful("tables/silver/cents.html#loads")
    row = page.locator("#loads li").first
    expect(row.get_by_role("link")).to_have_text("amount")
    expect(row.locator(".last .badge")).to_have_text("unusual")
    low, high = map(float, row.locator(".range").inner_text().split(" to "))
    last = float(row.locator(".last b").inner_text().replace(",", ""))
    assert 5 < low < high < 50 < 100 * low * 0.8 < last
    chart = row.get_by_role("img")
    chart.focus()
    next_frames(page)  # Scrolling hides the tip.
    for _ in range(DAYS + 1):
        chart.press("ArrowRight")
    expect(page.locator(".tip")).to_have_text(re.compile(rf"^{row.locator('.last b').inner_text()} .*version {DAYS}$"))


def test_the_timeline_has_every_column_and_marks_only_what_was_reported(eventful, page):
    eventful("tables/silver/holes.html#load-figures")
    assert set(page.locator("#loads li a").all_text_contents()) == set(page.locator(".name > b").all_text_contents())
    expect(page.locator("#loads li", has_text="unusual")).to_have_text(
        re.compile(r"^channelrows that are nullunusual 92.0%0%$")
    )


def test_a_contract_leads_from_the_overview_to_its_broken_rule(eventful, page, eventful_out):
    (results,) = (each["results"] for each in read_json(eventful_out / "contracts.json")["contracts"])
    eventful()
    expect(page.locator("#contracts li")).to_contain_text(
        f"{len(results) - 1} of {len(results)} rules passed; 1 failed."
    )
    page.locator("#contracts").get_by_role("link", name="silver.cents").click()
    expect(page.locator("#contracts li:visible")).to_have_text(re.compile("^failedamount must be at most 500"))
    page.locator("#contracts summary").click()
    expect(page.locator("#contracts li:visible")).to_have_count(len(results))


def test_one_page_lists_the_personal_columns_with_their_reasons(eventful, page, eventful_out):
    eventful()
    page.locator(".tree").get_by_role("link", name="Personal data").click()
    rows = page.locator("#personal tbody tr:visible")
    expected = [
        [profile["name"], name, profile["reason"].lower(), "counts only"]
        for name, doc in sorted(read_docs(eventful_out).items())
        for profile in doc["tableProfile"]["columnProfile"]
        if profile["personal"]
    ]
    assert {"handler", "email", "extra.phone"} <= {name for name, *_ in expected}
    expect(rows).to_have_count(len(expected))
    assert [[cell.lower() for cell in row.locator("td").all_text_contents()] for row in rows.all()] == expected
    assert "example.com" not in page.content()
    page.locator("#personal").get_by_label("Filter columns").fill("settings")
    rows.get_by_role("link", name="handler").click()
    expect(page.locator("#column-handler .detail")).to_be_visible()


@pytest.mark.parametrize("width", [1280, 390])
def test_back_finds_the_page_as_it_was_left(eventful, page, width):
    def place():
        return page.evaluate("""() => [
            [...document.querySelectorAll("details")].map((box) => box.open && !box.hidden),
            Math.round(document.getElementById("column-amount").getBoundingClientRect().top / 4),
        ]""")

    page.set_viewport_size({"width": width, "height": 600})
    eventful("tables/silver/steady.html")
    page.locator(".tree summary").first.dispatch_event("click")
    for box in ("#load-figures", ".calendar", *(f"#column-{name}" for name in ("sale", "day", "channel", "amount"))):
        page.locator(f"{box} > summary").first.click()
    search(page, "totals").first.wait_for()
    before = place()
    page.keyboard.press("Enter")
    page.wait_for_url("**/totals.html")
    back_a_page(page)
    page.locator(".node").first.wait_for()
    next_frames(page)  # Rows that come into sight take their size.
    assert place() == before
