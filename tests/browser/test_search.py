"""The search on the pages."""

import re

from playwright.sync_api import expect

from support.browser import search


def test_search_goes_from_the_keyboard_to_a_column_and_back(demo, page):
    demo()
    expect(search(page, "customer_id").first).to_have_text("customer_id in bronze.web_events")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("gold.customer_value")
    expect(page.locator("#column-customer_id > summary")).to_be_focused()
    expect(page.get_by_role("img", name="Histogram")).to_have_count(1)
    page.go_back()
    expect(page.locator("h1")).to_have_text("Data catalog")


def test_search_ranks_names_before_descriptions_and_tags(page, demo_site):
    page.goto((demo_site / "index.html").as_uri())
    for query, best in {
        "ORDERS": "^silver.orders",
        "orders.total": "^total in silver.orders",
        "orders status": "^status in silver.orders",
        "paymentMethod": "^payment_method in",
        "plätform": "^device.platform in",
        "outage": "^bronze.web_events",
        "page usable": "^load_ms in",
        "pii": "^loyalty_code in",
        "count_stock": "^count_stock$",
    }.items():
        expect(search(page, query).first).to_have_text(re.compile(best))
        page.keyboard.press("Escape")
    search(page, "(.*")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
