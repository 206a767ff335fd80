"""The official client, over HTTP and over standard input and output."""

import json
import os
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support import CORK, WHERE, tell, user

pytestmark = pytest.mark.anyio
NAMES = "recall observe freshness context resolve_citation report_feedback find_procedure record_procedure"


@asynccontextmanager
async def over_http(server, token, query="", mode="auto"):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http,
        Client(streamable_http_client(f"{server.url}/mcp{query}", http_client=http), mode=mode) as client,
    ):
        yield client


def connect(server, how):
    if how == "stdio":
        arguments = ["-m", "bethink", "mcp", "--store", server.memory.location, "--subject", "ann"]
        return Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))
    if how == "bound token":
        return over_http(server, server.token(access="agent", subject="ann"), mode="legacy")
    return over_http(server, server.token(), "?subject=ann")


@pytest.mark.parametrize("how", ["stdio", "bound token", "url"])
async def test_the_tools_serve_the_hosts_subject_and_no_other(small, how):
    tell(small.memory, "I live in Quilmes.", subject="bob")
    (theirs,) = small.memory.facts.list(subject="bob")
    async with connect(small, how) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error or json.loads(result.content[0].text) == result.structured_content
            return result.content[0].text[:13] if result.is_error else result.structured_content

        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == NAMES.split()
        assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == [
            "observe",
            "report_feedback",
            "record_procedure",
        ]
        assert not any({"data_subject_id", "pool", "scope"} & set(tool.input_schema["properties"]) for tool in tools)
        await call("observe", messages=[user(CORK)])
        steps = [{"tool": "orders_get", "arguments": {"order_id": "A-1042"}}, {"tool": "refund"}]
        run = await call("record_procedure", request="Please refund my order A-1042", steps=steps)
        small.memory.settle()
        assert small.memory.procedures.run(run["run_id"], scope="mcp").subject == "ann"
        (match,) = (await call("find_procedure", question="Please refund my order B-7"))["procedures"]
        assert [step["tool"] for step in match["steps"]] == ["orders_get", "refund"]
        fact = (await call("recall", question=WHERE))["facts"][0]
        assert (await call("resolve_citation", id=fact["fact_id"]))["statement"] == "The user lives in Cork."
        assert (await call("report_feedback", record_id=fact["fact_id"], note="Moved."))["note"] == "Moved."
        assert ((await call("freshness"))["stored"], len((await call("context"))["turns"])) == (1, 1)
        assert await call("recall", question=WHERE, data_subject_id="bob") == "403 forbidden"
        assert await call("observe", messages=[user("Hi")], data_subject_id="bob") == "403 forbidden"
        assert await call("recall", question=WHERE, pool="everyone") == "400 invalid_b"
        assert await call("find_procedure", question=WHERE, scope="other") == "400 invalid_a"
        assert await call("resolve_citation", id=theirs.id) == await call("erase") == "404 not_found"


async def test_a_host_that_fixes_no_subject_has_the_contracts_arguments(small):
    tell(small.memory, CORK)
    async with over_http(small, small.token(access="read_only")) as client:
        assert "observe" not in [tool.name for tool in (await client.list_tools()).tools]
        assert (await client.call_tool("recall", {"question": WHERE, "data_subject_id": "ann"})).structured_content[
            "facts"
        ]
        refused = await client.call_tool("observe", {"messages": [user("Hi")]})
        assert (refused.is_error, refused.structured_content["status"]) == (True, 403)
    assert small.ask(small.token(subject="bob"), "/mcp?subject=ann", {}) == (403, "forbidden")
    assert (
        small.ask(small.token(), "/mcp?Subject=ann", {})
        == small.ask(small.token(), "/mcp?subject=", {})
        == (400, "invalid_argument")
    )
