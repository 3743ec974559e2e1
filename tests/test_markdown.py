"""The Markdown through a real parser, its SQL through a real engine, and the JSON against its schema."""

import json
import re
from datetime import UTC, date, datetime, timedelta
from html.parser import HTMLParser
from urllib.parse import unquote

import duckdb
import jsonschema
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

import lakelore
from lakelore.output.catalog_files import CatalogReader
from lakelore.output.folder import OutputFolder
from lakelore.render.html.markup import tag
from lakelore.render.markdown.llms import llms_files
from lakelore.render.markdown.markup import text
from lakelore.render.site import Site

from support import schema
from support.lakes import write
from support.output import contents, read_json
from support.sites import FEED, HOSTILE, JOB, awkward_site

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return awkward_site(tmp_path_factory.mktemp("awkward"))


def inline(markdown):
    return [child for token in MARKDOWN.parse(markdown) for child in token.children or ()]


def lines(file):
    """As a reader sees them."""
    return [
        "".join(part.content for part in token.children) for token in MARKDOWN.parse(file.read_text()) if token.children
    ]


def links(markdown):
    return [unquote(token.attrs["href"]) for token in inline(markdown) if token.type == "link_open"]


def test_markdown_has_no_markup_but_ours_and_its_links_lead_somewhere(site):
    pages = [site / "llms.txt", *site.rglob("*.md")]
    assert len(pages) == 9
    for file in pages:
        markdown = file.read_text()
        assert {token.type for token in inline(markdown)} == {"text", "link_open", "link_close"}
        assert "<img" not in markdown
        assert all((file.parent / link).is_file() for link in links(markdown))


def test_a_table_s_markdown_has_its_sections(site):
    markdown = (site / "tables/shop/orders.md").read_text()
    assert re.findall("^## (.*)", markdown, re.MULTILINE) == [
        "Schema",
        "Keys and joins",
        "Statistics",
        "Time distribution",
        "Trends and changes",
        "Sample rows",
        "Recent history",
        "Reading it",
        "See also",
    ]
    assert "- Gaps: 2024-03-10 to 2024-03-14 (5 days)" in markdown
    assert f"Column {HOSTILE} was added (bigint)." in lines(site / "tables/shop/orders.md")


def test_lineage_is_in_the_markdown(site):
    (table,), (job,), (dataset,) = (
        site.glob(f"{pattern}.md") for pattern in ("tables/shop/*img*", "jobs/*", "datasets/*")
    )
    assert any(line.startswith(f"Upstream: {FEED} (outside the lake), by {JOB} on") for line in lines(table))
    assert {f"Reads: {FEED}", "failed"} <= set(lines(job))
    assert {f"Read by: {JOB} (failed)", HOSTILE} <= set(lines(dataset))


def test_publish_rebuilds_every_page_and_drops_those_no_longer_wanted(tmp_path):
    out = awkward_site(tmp_path)
    before = contents(out)
    for name in ("lake", "runs"):
        (tmp_path / name).rename(tmp_path / f"{name}-gone")
    for name in before:
        if not name.endswith((".json", ".lock")):
            (out / name).unlink()
    lakelore.publish(out)
    assert contents(out) == before
    (out / "lineage.json").unlink()
    (out / "jobs/notes.md").write_text("mine")
    lakelore.publish(out)
    assert [name for name in contents(out) if name.startswith(("jobs", "datasets", "lineage"))] == ["jobs/notes.md"]


def test_the_joins_and_time_filters_run_as_written(lake, out):
    start = datetime(2024, 2, 25, tzinfo=UTC)
    moments = [start + timedelta(hours=step) for step in range(300)]
    times = {
        "sent at": moments,
        "local": [at.replace(tzinfo=None) for at in moments],
        "end": [at.date() for at in moments],
    }
    tables = {"order": pa.table({'the "id"': range(300), **times}), "line items": pa.table({"group": [7, 7, 299]})}
    database = duckdb.connect()
    for name, rows in tables.items():
        write(lake / name, rows)
        database.register(name, rows)
    keys = lake.parent / "keys.yaml"
    keys.write_text(
        """foreign_keys: [{table: line items, columns: group, parent: order, parent_columns: 'the "id"'}]"""
    )
    lakelore.generate(lake, out, timezone="Asia/Tokyo", keys=keys)
    page = "\n".join(lines(out / "tables/order.md"))

    def count(source):
        return database.sql(f"SELECT count(*) FROM {source}").fetchall()[0][0]

    (condition,) = re.findall(r"^line items: (.*) \(N:1", page, re.MULTILINE)
    assert count(f'"line items" JOIN "order" ON {condition}') == 3
    in_march = sum(at.date() >= date(2024, 3, 1) for at in moments)
    filters = re.findall("^To select 2024-03: (.*)", page, re.MULTILINE)
    assert [count(f'"order" WHERE {where}') for where in filters] == [in_march + 9, in_march, in_march]


@pytest.mark.parametrize("groups", [1, 12, 5000])
def test_llms_txt_stays_small_and_reaches_every_table(site, groups):
    catalog = CatalogReader(OutputFolder(site)).require_catalog()
    names = [(f"g{number % groups}", f"t{number}") for number in range(5000)]
    entries = [
        replace(catalog.tables[0], fully_qualified_name=f"{g}.{t}", doc_path=f"tables/{g}/{t}.json") for g, t in names
    ]
    files = {path: data.decode() for path, data in llms_files(Site(replace(catalog, tables=entries), {})).items()}
    llms = files.pop("llms.txt")
    assert max(len(llms) * 5, *map(len, files.values())) < 60_000
    assert re.fullmatch(r"# .+\n\n> .+\n\n[^#\n].+\n(\n## .+\n\n(- \[.+\]\(.+\): .+\n)+)+", llms)
    assert [link for link in links(llms) if link.startswith("llms/")] == list(files)
    reached = re.findall(r"\(\.\./(tables/.+?)\)", "".join(files.values()))
    assert sorted(reached) == sorted(entry.path(".md") for entry in entries)


def test_the_json_follows_the_published_schema(site):
    published = read_json(schema.PATH)
    assert published == json.loads(json.dumps(schema.output_schema())), "Run `make schema`."
    kinds = {"catalog": "Catalog", "relations": "Relations", "lineage": "Lineage", "trends": "Trends"}
    files = {site / f"{name}.json": kind for name, kind in kinds.items()}
    for file, kind in (files | dict.fromkeys(site.glob("tables/shop/*.json"), "TableDoc")).items():
        jsonschema.validate(read_json(file), {"$ref": f"#/$defs/{kind}", "$defs": published["$defs"]})
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(read_json(site / "catalog.json") | {"tables": [{}]}, published)


@given(st.text("ab1_*`[]()<>&#;!|~\\-+=.: ", min_size=1).map(str.strip).filter(bool))
def test_any_text_comes_back_from_markdown_unchanged(value):
    for frame, position in (("{}", 1), ("# {}", 1), ("| {} |\n| --- |", 4)):
        tokens = MARKDOWN.parse(frame.format(text(value)))[position].children
        assert [(token.type, token.content) for token in tokens] == [("text", value)]


@given(st.text("ab<>/&#;\"'= !-", min_size=1))
def test_any_text_comes_back_from_html_unchanged(value):
    parser, seen = HTMLParser(), []
    parser.handle_starttag, parser.handle_data = lambda *start: seen.append(start), seen.append
    parser.feed(tag("p", tag("b", value), [None, [value]], title=value))
    assert seen == [("p", [("title", value)]), ("b", []), value, value]
