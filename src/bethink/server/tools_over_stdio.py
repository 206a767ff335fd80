"""`bethink mcp`: the tools for one host, on a store that it can open itself."""

import asyncio

from bethink import tokens
from bethink.api.project import Project
from bethink.api.view import runtime_of
from bethink.server import calls, contract, tools
from bethink.server.callers import Caller


async def serve(memory: Project, subject: str, scope: str, read_only: bool) -> None:
    """Until the host closes standard input."""
    from mcp.server.stdio import stdio_server

    token = tokens.of_own("stdio", memory.name, "read_only" if read_only else "agent", subject)
    host = tools.Host(Caller(runtime_of(memory), token), scope, lambda _, work: asyncio.to_thread(work))
    server = tools.create_server([*contract.routes(), *calls.routes()], lambda _: host)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
