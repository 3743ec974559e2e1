"""The diagrams of relations and of lineage."""

from playwright.sync_api import expect


def test_a_diagram_shows_one_hop_and_expands(demo, page):
    demo("tables/silver/orders.html")
    drawing = page.get_by_role("group", name="Diagram of relations")
    expect(drawing.locator(".node b")).to_have_text(["orders", "order_items", "customers"])
    expect(drawing.locator("path.inferred")).to_have_count(2)
    expect(drawing.locator(".label", has_text="order_id")).to_contain_text("N:1 · 100% overlap")
    drawing.get_by_role("button", name="around silver.order_items").press("Enter")
    drawing.get_by_title("silver.products").click()
    expect(page.locator("h1")).to_have_text("silver.products")


def test_lineage_leads_to_jobs_datasets_and_columns(demo, page):
    demo("tables/bronze/stock_counts.html")
    page.get_by_role("group", name="Diagram of lineage").get_by_role("link", name="count_stock").click()
    expect(page.locator("main > .notice")).to_contain_text("PermissionError")
    page.get_by_role("group", name="Diagram of the job").get_by_role("link", name="sftp://").click()
    expect(page.locator("#operations")).to_contain_text("failed")
    demo("tables/silver/supplier_prices.html")
    page.get_by_role("group", name="Column lineage").get_by_role("link", name="bronze.supplier_prices.").first.click()
    expect(page.locator(".columns details[open] .detail")).to_contain_text("Goes into")
