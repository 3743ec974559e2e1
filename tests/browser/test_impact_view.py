"""The view of all that is downstream or upstream."""

from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

import lakelore
from lakelore.model.tracking import Edge

from support.browser import back_a_page
from support.graphs import COLUMNS, lineage_with, publish_with, shop_catalog, tangled_lineage

AXE = Path(__file__).parents[2] / ".venv/node_modules/axe-core/axe.min.js"
# Shows each view in turn, and reads its list. Laying out the diagrams would take most of the time.
READ_VIEWS = """async (views) => {
  dagre.layout = (graph) => {
    for (const part of [...graph.nodes().map((id) => graph.node(id)), ...graph.edges().map((id) => graph.edge(id))]) {
      Object.assign(part, { x: 0, y: 0, points: [] });
    }
  };
  document.body.hidden = true;
  const lists = [];
  for (const view of views) {
    history.replaceState(null, "", `?${new URLSearchParams(view)}`);
    dispatchEvent(new PopStateEvent("popstate"));
    while (document.querySelector("[aria-busy=true]")) await new Promise((resume) => setTimeout(resume));
    lists.push([...document.querySelectorAll(".affected li")].map((row) => {
      const text = (selector) => row.querySelector(selector)?.textContent ?? "";
      return [row.dataset.key, text(".badge.plain") || "depends", text(".owner"), parseInt(text(".steps")),
              text("small").split(" · via ")[0], text(".reached").split(", ").filter(Boolean).sort()];
    }));
  }
  return lists;
}"""


@pytest.fixture(scope="module")
def tangled(tmp_path_factory):
    out, tables = shop_catalog(tmp_path_factory.mktemp("tangled"))
    publish_with(out, lineage := tangled_lineage(3, tables))
    return out, lineage


def settled(page):
    page.locator("#impact[aria-busy=false]").wait_for(state="attached")


def rows_of(result):
    maybe = {each.name for each in result.affected if each.kind == "column" and each.certainty != "depends"}
    return [
        [
            *(f"{each.kind}:{each.name}", each.certainty, each.owner or "", each.distance, each.how),
            sorted(column + " (maybe)" * (f"{each.name}.{column}" in maybe) for column in each.columns),
        ]
        for each in result.affected
        if each.kind != "column"
    ]


def views_that_differ(page, out, lineage):
    subjects = [{"job": job.name} for job in lineage.jobs] + [{"dashboard": each.name} for each in lineage.exposures]
    for name in (dataset.name for dataset in lineage.datasets):
        named = {step.column for each in lineage.datasets if each.name == name for step in each.column_lineage}
        subjects += [{"table": name}]
        subjects += [
            {"table": name, "column": each} for each in (COLUMNS if name.startswith("shop") else sorted(named))
        ]
    views = [subject | {"direction": way} for subject in subjects for way in ("downstream", "upstream")]
    page.goto(f"{(out / 'impact.html').as_uri()}?table=shop.orders&column=amount")
    settled(page)
    catalog, kinds, different = lakelore.open_catalog(out), set(), []
    for view, shown in zip(views, page.evaluate(READ_VIEWS, views), strict=True):
        *name, direction = view.values()
        result = catalog.impact(".".join(name), upstream=direction == "upstream")
        kinds |= {(each.kind, each.certainty) for each in result.affected}
        if shown != rows_of(result):
            different.append((view, shown, rows_of(result)))
    return different, kinds


def test_every_view_of_a_tangled_graph_is_what_impact_says(page, tangled):
    different, kinds = views_that_differ(page, *tangled)
    assert different[:1] == []
    assert len(kinds) == 14  # Each kind, both certain and not.


def test_one_click_leads_to_the_view_and_back_retraces_the_choices(page, tangled):
    page.goto((tangled[0] / "tables/shop/orders.html").as_uri())
    page.locator("#lineage").get_by_role("link", name="All downstream").click()
    settled(page)
    expect(page.locator("h1")).to_have_text("Downstream of shop.orders")
    expect(page.get_by_role("group", name="Diagram of all that is downstream").locator(".centre b")).to_have_text(
        "orders"
    )
    page.get_by_label("Column", exact=True).select_option("place.zip")
    page.get_by_role("button", name="Upstream").click()
    page.reload()
    settled(page)
    expect(page.locator("h1")).to_have_text("Upstream of shop.orders.place.zip")
    for title in ("Downstream of shop.orders.place.zip", "Downstream of shop.orders", "shop.orders"):
        page.go_back()
        expect(page.locator("h1")).to_have_text(title)
    for address, problem in (("table=gone", "no lineage of gone"), ("table=shop.orders&column=x", "has no column x")):
        page.goto(f"{(tangled[0] / 'impact.html').as_uri()}?{address}")
        expect(page.locator(".notice")).to_contain_text(problem)


def test_a_columns_row_leads_to_what_it_reaches(page, tangled):
    page.goto(f"{(tangled[0] / 'tables/shop/orders.html').as_uri()}#column-Amount")
    page.locator("#column-Amount").get_by_role("link", name="All upstream").click()
    settled(page)
    expect(page.locator("h1")).to_have_text("Upstream of shop.orders.Amount")
    expect(page.locator(".centre .reached")).to_have_text("Amount")


def test_the_view_fits_a_phone_and_axe_finds_nothing(page, tangled):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{(tangled[0] / 'impact.html').as_uri()}?table=shop.orders&column=place")
    settled(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    if not AXE.exists():
        pytest.skip("axe-core is not installed; `make test` installs it where npm is present")
    page.add_script_tag(path=AXE)
    assert (
        page.evaluate("axe.run({ preload: false }).then((r) => r.violations.map((v) => [v.id, v.nodes[0].html]))") == []
    )


def test_a_long_list_is_whole_and_keeps_the_readers_place(page, tmp_path):
    out, _ = shop_catalog(tmp_path)
    names = ["shop.orders", *(f"s3://b/t{at}" for at in range(1, 365))]
    edges = [Edge(names[(at - 1) // 3], name, None, None, "dbt") for at, name in enumerate(names) if at]
    publish_with(out, lineage_with([*edges, Edge(names[-1], names[0], None, None, "dbt")]))
    page.goto(f"{(out / 'impact.html').as_uri()}?table=shop.orders")
    settled(page)
    expect(page.locator(".summary")).to_contain_text("364 other datasets")
    expect(page.locator(".legend")).to_contain_text("the nearest 3 steps of 6")
    link = page.locator('[data-key="dataset:s3://b/t255"] a')
    link.scroll_into_view_if_needed()
    page.wait_for_url("**at=*")
    link.hover()
    place = link.bounding_box()["y"]
    link.click()
    expect(page.locator("h1")).to_have_text("s3://b/t255")
    for come_back in (back_a_page, Page.reload):
        come_back(page)
        settled(page)
        assert link.bounding_box()["y"] == pytest.approx(place, abs=2)
    copied = page.url
    page.goto("about:blank")
    page.goto(copied)
    expect(link).to_be_in_viewport()
    page.get_by_label("Filter the list").fill("t29")
    page.reload()
    expect(page.locator(".affected li")).to_have_count(11)
