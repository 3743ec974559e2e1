"""Descriptions, owners, tags, links, deprecation and the glossary in `lakelore.yaml`."""

import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import lakelore
from lakelore.annotations.statements import Statement, merged_tables, weakest_first
from lakelore.model.annotations import TableAnnotation
from lakelore.render.html import annotations as html
from lakelore.render.markdown import annotations as markdown

from support.knowledge import Warnings
from support.lakes import create, field, write
from support.output import all_text, profiles, read_docs, read_json, without_clock

SETTINGS = """\
glossary:
  household: {description: A loyalty account, synonyms: [customer, family]}
  SKU: A thing that we sell
tables:
  orders:
    description: |
      One row for each **order**. See [the guide](https://example.com/guide).
    owner: [sales, finance]
    tags: core, daily
    links: {Runbook: "https://example.com/run"}
    terms: [Customer]
    columns:
      STATUS: {description: Where the `order` stands, tags: [state], owner: support}
      legacy: {deprecated: Use status.}
      address.city: {description: Where it goes}
      lines.sku: {description: What was sold}
  "silver.*": {owner: platform, tags: [clean], deprecated: true}
  shops: {deprecated: false}
"""


@pytest.fixture
def generate(lake, out, tmp_path):
    nested = {"address": [{"city": "Oslo"}] * 40, "lines": [[{"sku": 1}]] * 40}
    write(lake / "silver/orders", {"status": ["open", "paid"] * 20, "legacy": [1] * 40} | nested, description="*own*")
    write(lake / "silver/shops", {"shop_id": [7, 8]})

    def run(settings):
        (tmp_path / "lakelore.yaml").write_text(settings)
        progress = Warnings()
        return lakelore.generate(lake, out, config=tmp_path / "lakelore.yaml", progress=progress), progress.messages

    return run


def test_they_reach_every_output_without_a_scan_and_come_off_again(generate, out):
    generate("")
    before = read_docs(out)
    result, warnings = generate(SETTINGS)
    assert (result.scanned, warnings) == ([], [])
    orders, shops = read_docs(out).values()
    assert (orders["owner"], orders["annotations"]["tags"]) == ("sales, finance", ["clean", "core", "daily"])
    assert (orders["annotations"]["deprecated"], orders["annotations"]["terms"]) == (True, ["household"])
    assert (shops["owner"], shops["annotations"].get("deprecated")) == ("platform", None)
    status, _, address, lines = orders["columns"]
    assert (status["description"], status["tags"]) == ("Where the `order` stands", {"state": True})
    assert address["children"][0]["description"] == "Where it goes"
    assert lines["children"][0]["children"][0]["description"] == "What was sold"
    assert read_json(out / "annotations.json")["glossary"][0]["synonyms"] == ["customer", "family"]

    page, text = ((out / f"tables/silver/orders.{suffix}").read_text() for suffix in ("html", "md"))
    for shown in ("<strong>order</strong>", "<code>order</code>", ">Runbook</a>", "Use status.", "support"):
        assert shown in page
    for shown in ("**order**. See [the guide](https://example.com/guide)", "[Runbook](https", "Use status.", "support"):
        assert shown in text
    for path in ("index.html", "llms.txt"):
        assert "One row for each order. See the guide" in (out / path).read_text()
        assert "A loyalty account" in (out / path).read_text()
    assert "Where the order stands" in (out / "site/search.js").read_text()
    lakelore.publish(out)
    assert "A loyalty account" in (out / "index.html").read_text()

    assert generate("")[0].scanned == []
    assert without_clock(read_docs(out)) == without_clock(before)
    assert not re.search("loyalty|Runbook|finance", all_text(out))
    assert "*own*" in (out / "tables/silver/orders.html").read_text()


def test_a_name_that_matches_nothing_is_reported_with_the_nearest(generate):
    _, warnings = generate(
        "glossary: {household: x}\ntables:\n  ordres: {owner: a}\n"
        "  orders: {terms: houshold, columns: {statsu: {description: b, personal: true}}}"
    )
    assert warnings == [
        "The glossary has no term houshold. Did you mean household?",
        "No table is named ordres, so its settings have no effect. Did you mean silver.orders?",
        "orders has no column statsu. Did you mean status?",
        "To be safe, what the settings withhold of statsu is withheld of status.",
    ]


@pytest.mark.parametrize(
    ("settings", "is_withheld"),
    [
        ("tables: {orders: {columns: {statsu: {personal: true}}}}", True),
        ("tables: {silver.orders: {columns: {Stauts: {values: none}}}}", True),
        ("tables: {silver.ordres: {columns: {status: {personal: true}}}}", True),
        ("tables: {order: {values: none}}", True),
        ("sample_data_exclude_tables: [ordrs]", True),
        ("tables: {orders: {columns: {remark: {personal: true}}}}", False),
        ("tables: {'silver.*': {columns: {statsu: {personal: true}}}}", False),
        ("tables: {invoices: {values: none}}", False),
    ],
)
def test_a_slip_in_a_name_does_not_publish_what_was_to_be_withheld(generate, out, settings, is_withheld):
    _, warnings = generate(settings)
    assert bool(profiles(read_docs(out)["silver.orders"])["status"]["withheld"]) == is_withheld
    assert any("To be safe" in each for each in warnings) == is_withheld


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_tag_that_says_personal_takes_back_what_was_published(generate, lake, out, is_readable):
    generate("")
    assert '"paid"' in all_text(out)
    if not is_readable:
        shutil.rmtree(lake / "silver/orders/_delta_log")
        Path(lake / "silver/orders/_delta_log").mkdir()
        Path(lake / f"silver/orders/_delta_log/{0:020}.json").write_text("{")
    generate("tables: {orders: {columns: {status: {tags: [PII]}}}}")
    assert "paid" not in all_text(out)
    assert not is_readable or profiles(read_docs(out)["silver.orders"])["status"]["personal"]


def test_a_delta_tables_owner_property_is_its_owner_unless_the_settings_name_one(generate, lake, out):
    create(lake / "silver/own", [field("n", "long")], configuration={"owner": "ingestion"})
    for settings, owner in (("tables: {own: {owner: sales}}", "sales"), ("", "ingestion")):
        generate(settings)
        assert read_docs(out)["silver.own"]["owner"] == owner


def test_a_link_must_be_a_web_address(generate):
    with pytest.raises(lakelore.LakeloreError, match="at tables, orders, links: a link must start with https://"):
        generate("tables: {orders: {links: 'javascript:alert(1)'}}")


def test_the_settings_win_over_a_contract_and_that_over_dbt():
    said = [
        Statement("settings", "", [], TableAnnotation(owners=("settings",), tags=("a",))),
        Statement("contract", "", [], TableAnnotation(owners=("contract",), description="contract", tags=("b", "a"))),
        Statement("dbt", "", [], TableAnnotation(owners=("dbt",), description="dbt", primary_key=("id",))),
    ]
    merged = merged_tables([each.annotation for each in weakest_first(said)])
    assert merged == TableAnnotation(owners=("settings",), description="contract", tags=("b", "a"), primary_key=("id",))


PIECES = [
    *("<script>x</script>", "<img src=x onerror=y>", "[a](javascript:x)", "![a](https://example.com/i.png)", "<", "!"),
    *("[a](https://example.com)", "`", "```", "\n", "\n\n", "# ", "- ", "> ", "**", "word", " ", "\\", "&lt;b&gt;"),
    *("| a |\n| - |\n| `<b>` |", "    ", "[", "](", "<https://example.com>", "~~~", "1. ", "===", "[r]: data:x"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_markdown_runs_and_loads_nothing_and_stays_in_its_place(written):
    with_html = MarkdownIt("commonmark").enable("table")
    again = with_html.render(f"{markdown.prose(written)}\n\n## Next")
    assert again.endswith("<h2>Next</h2>\n")
    for page in (html.prose(written), again.removesuffix("<h2>Next</h2>\n")):
        assert not re.search(r"<(?:script|img|b\b|h1|h2)|href=\"(?!https://)", page)


def test_markdown_keeps_its_meaning_when_it_is_written_again():
    written = "### A\n\n1. *b* `c` d_e\n   - [f](https://e.org/?a&b)\n\n```sql\nx < 1\n```\n\n| g |\n|-|\n| h |"
    shown = str(html.prose(markdown.prose(written))).replace("h6>", "h5>")
    assert re.sub(r"</?p>|\n", "", shown) == re.sub(r"</?p>|\n", "", html.prose(written))
