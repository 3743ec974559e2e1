"""A column's figures and charts, in a browser."""

import re
from urllib.parse import quote

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

import lakelore

from support.browser import next_frames
from support.odd_figures import COMMENT, odd_site, odd_table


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
    page.locator("#results").get_by_role("option").first.click()
    expect(page.locator("#column-c99 .figures")).to_be_visible()


def test_charts_tell_their_figures(awkward, page):
    awkward("tables/shop/orders.html")
    heatmap, tip = page.get_by_role("img", name="Rows per day in 2024"), page.locator(".tip")
    assert heatmap.locator(".gap").get_attribute("d").count("M") == 5
    heatmap.scroll_into_view_if_needed()
    gaps = heatmap.locator(".gap").bounding_box()
    next_frames(page)  # Scrolling hides the tip.
    page.mouse.move(gaps["x"] + gaps["width"] - 5, gaps["y"] + 5)
    expect(tip).to_have_text("0 rows 2024-03-11")
    heatmap.press("ArrowDown")
    expect(tip).to_have_text("4 rows 2024-03-01")
    page.locator("#column-order_id summary").click()
    histogram = page.get_by_role("img", name="Histogram")
    histogram.focus()
    next_frames(page)
    histogram.press("ArrowRight")
    low, high = map(int, re.findall(r"\d+", tip.inner_text())[1:])
    expect(tip).to_have_text(f"{high - low + 1} rows 0 to {high}")


@pytest.fixture(scope="session")
def odd_out(sites):
    return odd_site(sites / "odd")


@pytest.fixture
def odd(page, odd_out):
    """Opens a column of the table of odd figures, and returns its box."""
    page.goto(f"{odd_out.as_uri()}/tables/odd.html")

    def opened(name):
        box = page.locator(f"[id='column-{quote(name)}']")
        box.locator("summary").click()
        return box

    return opened


def tip_of(chart, bar):
    chart.focus()
    # Scrolling hides the tip, so let the page come to rest.
    chart.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    for _ in range(bar + 1):
        chart.press("ArrowRight")
    return chart.page.locator(".tip").inner_text()


def test_outliers_stand_outside_the_axis(odd):
    box = odd("amount")
    expect(box.locator(".axis span")).to_have_text(["0.5", "224.9375"])
    expect(box.locator(".outliers")).to_have_text("2 outliers up to 990,000,000")
    for chart in (".spark", ".bars"):
        usual, outlier = (box.locator(f"{chart} {bar}") for bar in ("path:not([class])", ".outlier"))
        assert len({bar.evaluate("(bar) => getComputedStyle(bar).fill") for bar in (usual, outlier)}) == 2
    axis, bar = box.locator(".axis").bounding_box(), box.locator(".bars .outlier").bounding_box()
    assert bar["x"] == pytest.approx(axis["x"] + axis["width"], abs=4)
    assert tip_of(box.get_by_role("img"), 19) == "2 rows 224.9375 to 990,000,000 (outliers)"


def test_a_bound_is_exact_or_marked_and_never_cut(odd, page):
    ranges = {
        "tight": "123.456 to 123.458",
        "third": "≈0.3333 to ≈0.6667",
        "single": "0.1 to 9.7",
        "limits": "-9,223,372,036,854,775,808 to 9,223,372,036,854,775,807",
        "digits": " to ".join(f"12,345,678,901,234,567,890,123,456.12345678901{last}" for last in "12"),
        "took": "1.5 s to 19,990 days 50 s",
        "clock": "01:02:03.456789 to 23:59:59.999999",
    }
    for name, text in ranges.items():
        glance = page.locator(f"#column-{name} .glance")
        expect(glance).to_have_text(text)
        assert glance.evaluate("(cell) => cell.clientWidth > 0 && cell.scrollWidth <= cell.clientWidth"), name
    expect(odd("third").locator(".figures")).to_contain_text("Min0.3333333333333333")
    expect(odd("tight").locator(".figures")).to_contain_text("Median123.457")


def test_shares_say_what_they_are_of(odd):
    flag = odd("flag")
    expect(flag.locator(".nulls")).to_have_text("25.0% of rows")
    expect(flag.locator("figcaption span")).to_have_text("% of 300 non-null rows")
    expect(odd("tags[]").locator(".nulls")).to_have_text("25.0% of list members")


def test_shares_of_a_sample_say_so(page, lake, out):
    pq.write_table(odd_table().select(["flag"]), lake / "t.parquet", row_group_size=40)
    lakelore.generate(lake, out, sample_rows=100)
    page.goto(f"{next(out.glob('tables/*.html')).as_uri()}#column-flag")
    expect(page.locator(".nulls")).to_contain_text("% of sampled rows")
    expect(page.locator("#column-flag figcaption span")).to_contain_text("non-null sampled rows")


def test_times_are_in_the_catalog_s_zone(odd, page):
    for place in ("#column-at .glance", "#time-column-at summary .muted"):
        expect(page.locator(place)).to_have_text("2024-03-02 08:30:00 to 2024-03-18 23:30:00 Asia/Tokyo")
    expect(odd("at").locator(".figures")).to_contain_text("Min2024-03-02 08:30:00 Asia/Tokyo")
    expect(page.locator("#samples")).to_contain_text("2024-03-02 08:30:00 Asia/Tokyo")
    expect(odd("stops[].at").locator(".glance")).to_have_text("2024-03-02 08:30:00 Asia/Tokyo")


def test_a_placeholder_date_is_named_apart(odd, page):
    expect(odd("valid_to").locator(".glance")).to_have_text("2024-01-01 to 2024-01-09 and 9999-12-31")
    calendar = page.locator("#time-column-valid_to")
    expect(calendar).to_contain_text("Far from the rest9999-12-31 (50 rows)")
    expect(calendar).to_contain_text("7 days with rows, 2 missing")
    expect(calendar.locator(".heatmap")).to_have_count(1)


def test_blank_values_can_be_seen_and_told_apart(odd, page):
    shown = ['"" (empty)', '"␣"', "(blank)", "a", r'"a\tb"', r'"a\nb"', '"a␣"', r'"a\u200b"', '"null"', r'"\u00a0"']
    assert odd("label").locator(".common span").all_inner_texts() == shown
    assert set(shown) <= set(page.locator("#samples td").all_inner_texts())


def test_every_corner_figure_has_a_label(odd, page):
    expect(odd("order_id").locator("figcaption span")).to_have_text("tallest bar: 20 rows")
    corners = page.locator("figcaption span").all_text_contents()
    assert [text for text in corners if not re.match("tallest bar: |% of ", text)] == []


def test_amounts_have_separators_but_ids_and_years_do_not(odd):
    revenue, ids = odd("revenue"), odd("order_id")
    expect(revenue.locator(".axis span")).to_have_text(["0", "3,990,000"])
    expect(revenue.locator(".figures")).to_contain_text("Max3,990,000Mean1,995,000")
    assert tip_of(revenue.get_by_role("img"), 1) == "20 rows 200,000 to 399,999"
    assert tip_of(ids.get_by_role("img"), 0) == "20 rows 1000000 to 1000019"
    expect(odd("built").locator(".glance")).to_have_text("1990 to 2024")


def test_many_paths_are_folded_and_can_be_linked_and_found(odd, page):
    path = page.locator("[id='column-payload.p_count']")
    expect(page.locator(".folded > summary")).to_have_text("16 paths in payload")
    expect(path).to_be_hidden()
    page.goto(f"{page.url}#column-payload.p_count")
    expect(path.locator(".figures")).to_be_visible()
    page.locator(".folded > summary").click()
    page.get_by_label("Filter columns").fill("c_count")
    expect(page.locator(".columns .name > b:visible")).to_have_text(["payload.c_count"])


def test_a_personal_column_says_why(odd, page):
    expect(page.locator("#column-email summary")).to_contain_text("because its name suggests e-mail addresses")


def test_a_column_with_an_open_finding_is_marked(eventful, page):
    eventful("tables/silver/holes.html#column-channel")
    expect(page.locator(".columns summary:has(.finding) b")).to_have_text(["channel"])
    expect(page.locator("#column-channel .notice")).to_contain_text("null")


def test_on_a_phone_a_comment_is_short_and_nothing_widens_the_page(odd, page):
    page.set_viewport_size({"width": 390, "height": 800})
    box = odd("amount")
    assert box.locator("summary").bounding_box()["height"] < 130
    assert box.locator(".comment").bounding_box()["height"] < 200
    expect(box.locator(".comment")).to_have_text(COMMENT)
    page.add_style_tag(content="* { content-visibility: visible !important }")
    page.evaluate("document.querySelectorAll('.columns details').forEach((box) => (box.open = true))")
    widths = page.evaluate("[document.documentElement, document.querySelector('.columns')].map((e) => e.scrollWidth)")
    assert max(widths) <= 390
