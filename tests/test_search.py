"""`lakelore search`, and the search of an open catalog."""

import json
import shutil
import subprocess
import sys
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lakelore
from lakelore.catalog.pages import Pages
from lakelore.search.data import search_data
from lakelore.search.entries import Entry, Subject
from lakelore.search.index import SearchIndex
from lakelore.search.words import words_of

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


@pytest.mark.parametrize("script", [None, b"", b'lakelore.search = JSON.parse("{'])
def test_without_the_pages_file_the_documents_give_the_same_answers(opened, site, tmp_path, script):
    copy = shutil.copytree(site, tmp_path / "copy")
    (copy / "site/search.js").unlink()
    if script is not None:
        (copy / "site/search.js").write_bytes(script)
    slow = lakelore.open_catalog(copy)
    assert [slow.search(query) for query in QUERIES] == [opened.search(query) for query in QUERIES]


def test_a_run_that_ends_early_has_already_withheld_its_values(lake, out):
    write(lake / "orders", {"status": ["shipped"] * 50})
    lakelore.generate(lake, out)
    with patch.object(Pages, "write_all", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        lakelore.generate(lake, out, values="none")
    assert lakelore.open_catalog(out).search("shipped").matches == []


def test_the_pages_file_is_built_only_when_something_has_changed(lake, out, tmp_path):
    write(lake / "orders", {"status": ["shipped"] * 50})
    lakelore.generate(lake, out)
    with patch("lakelore.catalog.pages.search_script", side_effect=AssertionError):
        lakelore.generate(lake, out)
    (tmp_path / "lakelore.yaml").write_text("glossary: {order: {synonyms: [purchase]}}")
    lakelore.generate(lake, out, config=tmp_path / "lakelore.yaml")
    assert ("orders", None) in places(lakelore.open_catalog(out).search("purchases"))


def test_generate_does_not_import_tantivy():
    code = "import sys, lakelore.catalog.api, lakelore.catalog.pages; sys.exit('tantivy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@settings(max_examples=40)
@given(st.text(max_size=12) | st.text("aAB1_. ßİΣς\u0301表", max_size=8))
def test_any_name_finds_itself(name):
    if words_of(name):
        index = SearchIndex(search_data([Entry("job", Subject("job", name), name)], ()))
        assert [match.name for match in index.search(name, 1).matches] == [name]
