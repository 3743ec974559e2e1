"""`impact`, on records that no run wrote."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lakelore
from lakelore.lineage.impact import ImpactGraph
from lakelore.model.annotations import Annotations, ContractUse
from lakelore.model.documents import Catalog
from lakelore.model.tracking import ColumnSource, ColumnUse, Dataset, Edge, Lineage

from support.graphs import lineage_with
from support.knowledge import affected
from support.lakes import write
from support.output import run

NO_TABLES = Catalog(generated_at="", complete=True, sources=[], base_url=None, tables=[], failures=[])


def graph_of(links, contracts=None):
    """A link is a source, its column, a target and its column. Without a source's column, it is between tables."""
    names = sorted({name for link in links for name in link[::2]})
    datasets = [
        Dataset.named(
            name,
            column_lineage=[ColumnSource(to, s, c, "copied") for s, c, t, to in links if t == name and c and to],
            column_uses=[ColumnUse(s, c, "filter") for s, c, t, to in links if t == name and c and not to],
        )
        for name in names
    ]
    edges = [Edge(s, t, f"job {at}", "", "openlineage", bool(c)) for at, (s, c, t, _) in enumerate(links) if s != t]
    annotations = Annotations(contracts=contracts or {})
    graph = ImpactGraph(NO_TABLES, Lineage(jobs=[], datasets=datasets, edges=edges), None, annotations)
    return lambda name, upstream=False: graph.impact(name, None, upstream)


def test_a_doubtful_step_makes_all_after_it_doubtful_unless_a_sure_path_leads_there():
    impact = graph_of([("a", None, "b", None), ("b", "x", "c", "x"), ("b", "x", "d", "x"), ("a", "x", "d", "y")])
    assert affected(impact("a.x")) == {"b?", "c?", "d", "d.y"}
    assert affected(impact("a")) == {"b", "c", "d"}
    assert [(each.path, each.columns) for each in impact("a").affected if each.name == "d"] == [(("a", "d"), ("y",))]


def test_a_contract_is_affected_by_the_columns_that_it_names():
    uses = {"b": (ContractUse("on x", ("X",), "sales"), ContractUse("on y", ("y",)))}
    impact = graph_of([("a", "x", "b", "x"), ("a", "z", "b", None)], uses)
    assert [(each.name, each.owner) for each in impact("a.x").affected if each.kind == "contract"] == [
        ("on x", "sales")
    ]
    assert affected(impact("a.z"), "contract") == {"on x", "on y"}


def test_what_uses_a_struct_may_use_its_field():
    assert affected(graph_of([("a", "place", "b", "city")])("a.place.zip")) == {"b?", "b.city?"}


def test_what_uses_a_field_uses_its_struct():
    assert affected(graph_of([("a", "place.zip", "b", "zip")])("a.place")) == {"b", "b.zip"}


def test_a_column_that_chooses_its_own_tables_rows_reaches_all_that_reads_them():
    impact = graph_of([("a", "x", "b", None), ("b", "y", "a", "y"), ("a", "z", "c", "z")])
    assert affected(impact("a.x")) == {"b", "c"}


def test_the_distance_is_the_shortest_also_of_what_is_doubtful():
    links = [("a", None, "b", None), ("b", None, "c", None), ("c", None, "d", None), ("a", "x", "e", "x")]
    found = graph_of([*links, ("e", None, "d", None)])("a.x").affected
    assert {each.name: each.distance for each in found} == {"e": 1, "e.x": 1, "b": 1, "c": 2, "d": 2}


def test_a_job_is_found_by_its_name_or_with_a_prefix_if_a_table_has_it():
    edges = [Edge("a", "b", "b", ""), Edge("b", "c", "dag.sum", "")]
    graph = ImpactGraph(NO_TABLES, lineage_with(edges), None, None)
    assert affected(graph.impact("b", None)) == {"c", "dag.sum"}
    assert affected(graph.impact("job:b", None)) == {"b", "c", "dag.sum"}
    assert [(e.kind, e.name) for e in graph.impact("SUM", None, True).affected] == [
        ("dataset", "b"),
        ("dataset", "a"),
        ("job", "b"),
    ]


def test_a_long_chain_is_followed_to_its_end_with_paths_of_bounded_length():
    found = graph_of([(f"t{at}", "x", f"t{at + 1}", "x") for at in range(1500)])("t0.x").affected
    assert (found[-1].path[0], found[-1].path[-1], max(len(each.path) for each in found)) == ("t0.x", "t1500.x", 64)


@given(st.lists(st.tuples(*[st.sampled_from("abcd"), st.sampled_from("xy")] * 2), min_size=1, max_size=8))
def test_upstream_is_downstream_the_other_way_even_in_circles(links):
    impact, columns = graph_of(links), {f"{link[at]}.{link[at + 1]}" for link in links for at in (0, 2)}
    down = {(start, end) for start in columns for end in affected(impact(start), "column")}
    assert down == {(start, end) for end in columns for start in affected(impact(end, upstream=True), "column")}
    assert down >= {(f"{s}.{c}", f"{t}.{to}") for s, c, t, to in links if (s, c) != (t, to)}


def test_joins_names_and_mistakes_in_a_catalog_without_lineage(lake, out):
    write(lake / "shop/customers", {"customer_id": range(30)})
    write(lake / "shop/orders", {"order_id": range(60), "customer_id": [*range(30)] * 2, "a.b": [1] * 60})
    lakelore.generate(lake, out)
    found = json.loads(run("impact", "customers.CUSTOMER_ID", "-o", out, "--json").stdout)
    assert [each["name"] for each in found["affected"]] == ["shop.orders.customer_id = shop.customers.customer_id"]
    assert "has no lineage" in found["notes"][0]
    catalog = lakelore.open_catalog(out)
    assert (catalog.impact("orders.a.b").column, catalog.impact("orders.a.b").affected) == ("a.b", [])
    for name, hint in (
        ("ordrs.order_id", "mean shop.orders.order_id"),
        ("orders.ordr_id", "mean order_id"),
        (" ", "Name a"),
    ):
        with pytest.raises(lakelore.InputError, match=hint):
            catalog.impact(name)
