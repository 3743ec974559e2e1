"""The MCP server, driven by the official client."""

import asyncio
import os
import shutil
from contextlib import asynccontextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

import lakelore
from lakelore.mcp import server

from support.lakes import write
from support.output import COMMAND
from support.queries import WITHHELD, write_lake


@asynccontextmanager
async def started(out):
    command = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", str(out)], env=dict(os.environ))
    async with Client(command) as client:
        yield client


async def reply(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    (content,) = result.content
    return f"Failed: {content.text}" if result.is_error else content.text


def ask(out, tool, **arguments):
    async def asked():
        async with Client(server.server_for(lakelore.open_catalog(out))) as client:
            return await reply(client, tool, **arguments)

    return asyncio.run(asked())


def test_a_client_uses_every_tool_over_stdio_with_the_lake_gone(lake, out):
    write_lake(lake)
    lakelore.generate(lake, out)
    write(lake / "gold/sales", {"revenue": [3.5], "branch": ["web"]}, schema_mode="merge")
    lakelore.generate(lake, out)
    shutil.rmtree(lake)

    async def converse():
        async with started(out) as client:
            tools = (await client.list_tools()).tools
            assert all(tool.description and tool.annotations.read_only_hint for tool in tools)
            replies = {
                "search": await reply(client, "search", query="shipped"),
                "describe_table": await reply(client, "describe_table", table="silver.orders"),
                "join_path": await reply(client, "join_path", tables=["order_lines", "customers"]),
                "impact": await reply(client, "impact", name="customers.customer_id"),
                "findings": await reply(client, "findings"),
            }
            assert "No findings" in await reply(client, "findings", table="customers")
            assert replies.keys() == {tool.name for tool in tools}
            return replies

    replies = asyncio.run(converse())
    assert "silver.orders  status" in replies["search"]
    assert "One row for each order_id." in replies["describe_table"]
    assert "JOIN silver.orders AS orders ON order_lines.order_id = orders.order_id" in replies["join_path"]
    assert "silver.orders.customer_id = silver.customers.customer_id" in replies["impact"]
    (finding,) = lakelore.check(out).findings
    assert finding.message in replies["findings"]
    assert finding.message in (out / "tables/gold/sales.md").read_text().partition("## Schema")[0]
    assert [value for value in WITHHELD if value in str(replies)] == []


def test_it_follows_a_regenerated_catalog_and_outlives_a_missing_one(lake, out):
    write(lake / "orders", {"n": [1]})
    lakelore.generate(lake, out)

    async def converse():
        async with started(out) as client:
            assert "Nothing matches" in await reply(client, "search", query="refunds")
            shutil.rmtree(out)
            assert "holds no catalog" in await reply(client, "search", query="refunds")
            write(lake / "refunds", {"n": [1, 2]})
            lakelore.generate(lake, out)
            assert "1 match" in await reply(client, "search", query="refunds")
            assert "Rows: 2" in await reply(client, "describe_table", table="refunds")

    asyncio.run(converse())


@pytest.mark.parametrize(
    ("table", "cause"), [("ordrs", "Did you mean orders?"), ("../catalog", "No table is named ../catalog.")]
)
def test_a_wrong_name_gets_its_cause(lake, out, table, cause):
    write(lake / "orders", {"n": [1]})
    lakelore.generate(lake, out)
    answer = ask(out, "describe_table", table=table)
    assert answer.startswith("Failed: ")
    assert cause in answer


def test_a_wide_table_comes_in_pages(lake, out):
    write(lake / "wide", {f"measure_{at}": [at] for at in range(400)})
    lakelore.generate(lake, out, relations=False)
    first = ask(out, "describe_table", table="wide")
    assert len(first) <= server.MAX_REPLY
    assert first.endswith("Ask for page 2 to read on.]")
    assert "The last page is" in ask(out, "describe_table", table="wide", page=99)


@given(st.lists(st.integers(0, 45_000), max_size=5))
def test_pages_are_bounded_and_lose_nothing(lengths):
    text = "\n".join("x" * length for length in lengths)
    pages = server.pages_of(text)
    assert "".join(pages) == text
    assert max(map(len, pages)) < server.MAX_REPLY
