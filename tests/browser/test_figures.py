"""A column's figures and charts, in a browser."""

import re

from playwright.sync_api import expect


def test_columns_filter_open_and_can_be_linked(demo, page):
    demo("tables/bronze/web_events.html")
    page.get_by_label("Filter columns").fill("platf")
    expect(page.locator(".columns .name > b:visible")).to_have_text(["device", "platform"])
    page.locator("[id='column-device.platform'] summary").press("Enter")
    assert page.url.endswith("#column-device.platform")
    page.reload()
    expect(page.locator("ol.common:visible")).to_contain_text("android")
    page.locator("[id='column-device.client_ip'] summary").click()
    expect(page.locator("[id='column-device.client_ip'] .detail")).to_contain_text("personal")


def test_a_wide_table_s_rows_are_built_when_opened(awkward, page):
    awkward("tables/constructor/wide.html#column-c205")
    expect(page.locator(".detail")).to_have_count(1)
    expect(page.locator("#column-c205 .figures")).to_contain_text("Max411")
    expect(page.locator("#column-c205 summary")).to_be_in_viewport()
    page.get_by_label("Filter columns").fill("c7")
    page.keyboard.press("Control+k")
    page.keyboard.insert_text("c99")
    page.get_by_role("option").first.click()
    expect(page.locator("#column-c99 .figures")).to_be_visible()


def test_charts_tell_their_figures(awkward, page):
    awkward("tables/shop/orders.html")
    heatmap, tip = page.get_by_role("img", name="Rows per day in 2024"), page.locator(".tip")
    assert heatmap.locator(".gap").get_attribute("d").count("M") == 5
    heatmap.scroll_into_view_if_needed()
    gaps = heatmap.locator(".gap").bounding_box()
    page.wait_for_timeout(100)  # Scrolling hides the tip.
    page.mouse.move(gaps["x"] + gaps["width"] - 5, gaps["y"] + 5)
    expect(tip).to_have_text("0 rows 2024-03-11")
    heatmap.press("ArrowDown")
    expect(tip).to_have_text("4 rows 2024-03-01")
    page.locator("#column-order_id summary").click()
    histogram = page.get_by_role("img", name="Histogram")
    histogram.focus()
    page.wait_for_timeout(100)
    histogram.press("ArrowRight")
    low, high = map(int, re.findall(r"\d+", tip.inner_text())[1:])
    expect(tip).to_have_text(f"{high - low + 1} rows 0 to {high}")
