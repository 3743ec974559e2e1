"""`lakelore search`, and the search of an open catalog."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lakelore

from support.lakes import write
from support.output import run
from support.queries import QUERIES, WITHHELD, write_catalog


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return write_catalog(tmp_path_factory.mktemp("search"))


@pytest.fixture(scope="module")
def opened(site):
    return lakelore.open_catalog(site)


def places(found):
    return [(match.name, match.column) for match in found.matches if match.kind != "term"]


@pytest.mark.parametrize(("query", "first"), QUERIES.items())
def test_what_was_meant_comes_first(opened, query, first):
    found = opened.search(query)
    assert places(found)[0] == first
    assert found.has_every_word


@pytest.mark.parametrize("value", WITHHELD)
def test_a_withheld_value_is_not_found(opened, value):
    assert opened.search(value).matches == []


def test_a_match_gives_a_value_s_exact_spelling(opened):
    assert opened.search("hold").matches[0].values == ("On hold",)


def test_a_match_gives_the_label_that_was_found(opened):
    assert opened.search("fulfilment").matches[0].labels == ("owner: fulfilment",)
    assert "tag: certified" in str(opened.search("certified"))


def test_a_table_that_failed_gives_the_cause(opened):
    assert "could not be read" in str(opened.search("returns"))


def test_a_description_is_searched_as_it_is_shown(opened):
    assert opened.search("ledger").matches[0].description.startswith("Net of refunds, as the ledger has it")
    assert opened.search("handbook").matches == []


def test_a_table_s_name_does_not_find_each_of_its_columns(opened):
    assert places(opened.search("sales")) == [("gold.sales", None)]


def test_a_question_finds_each_of_its_things(opened):
    found = opened.search("the revenue by country")
    assert set(places(found)) == {("gold.sales", "revenue"), ("silver.customers", "country")}
    assert "Nothing has every word" in str(found)


def test_a_term_gives_its_definition(opened):
    assert ("household", "A loyalty account") in [(m.name, m.description) for m in opened.search("customer").matches]


def test_a_deprecated_table_is_marked(opened):
    assert "deprecated" in str(opened.search("bronze.orders", 1))


@settings(max_examples=100)
@given(st.text(max_size=30) | st.text('o.*+?()[]\\^:"~ -', max_size=12))
def test_any_text_is_words_and_no_syntax(opened, query):
    try:
        found = opened.search(query, 3)
    except lakelore.InputError as error:
        assert "letters or digits" in str(error)  # noqa: PT017
    else:
        assert len(found.matches) == min(found.total, 3)


def test_the_command(site):
    found = json.loads(run("search", "order", "id", "-o", site, "--limit", 1, "--json").stdout)
    assert [match["column"] for match in found["matches"]] == ["order_id"]
    assert found["total"] > 1
    missing = run("search", "order", "-o", site / "tables", "--json")
    assert missing.returncode == 2
    assert "holds no catalog" in json.loads(missing.stdout)["error"]["message"]


def test_a_table_is_found_by_the_end_of_its_name(opened, site):
    page = opened.table("Order_Lines")
    assert page.markdown == (site / "tables/silver/order_lines.md").read_text()
    assert page.to_dict()["tableProfile"]["rowCount"] == 600
    with pytest.raises(lakelore.TableNotFoundError, match="could be"):
        opened.table("orders")


def test_an_open_catalog_follows_generate_and_its_policy(lake, out):
    write(lake / "orders", {"status": ["shipped"] * 50})
    lakelore.generate(lake, out)
    opened = lakelore.open_catalog(out)
    assert (opened.search("shipped").total, opened.search("refunds").total) == (1, 0)
    write(lake / "refunds", {"n": [1]})
    lakelore.generate(lake, out, values="none")
    assert (opened.search("shipped").total, opened.search("refunds").total) == (0, 1)
