"""The commands that keep running: a node, a worker, and the tools for an MCP host."""

import gc
import logging
import signal
import socket
import sys
import threading
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bethink.cli.commands import command
from bethink.cli.output import complain, say
from bethink.errors import InvalidArgumentError

if TYPE_CHECKING:
    from bethink.memory import Memory, Project

Host = Annotated[str, typer.Option(envvar="BETHINK_HOST", help="The address to listen on.")]
Port = Annotated[int, typer.Option(envvar="BETHINK_PORT", min=0, max=65_535, help="0 takes any that is free.")]
Quiet = Annotated[bool, typer.Option("--quiet", envvar="BETHINK_QUIET", help="Log no line for each request.")]

_GRACE = 30  # seconds for the requests in flight at a shutdown


@command("serves")
def serve(
    memory: "Memory",
    host: Host = "127.0.0.1",
    port: Port = 8080,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave background work to `bethink worker`.")] = False,
    quiet: Quiet = False,
) -> None:
    """Serve a store over HTTP and MCP. The first start prints a token."""
    from bethink import tokens
    from bethink.api.view import runtime_of
    from bethink.server.app import create_app

    application, database = create_app(memory), runtime_of(memory).database
    with listening(host, port) as listener:
        with database.write("default") as connection:
            database.dialect.lock_store(connection)  # of nodes that start together, one makes it
            first = not tokens.listed(connection) and tokens.issue(
                connection, "default", name="first", access="read_write", reads_metrics=True
            )
        if first:
            say(f"token: {first[1]}")
            complain("That token has full access to the project `default` for a year, and is not shown again.")
        run(application, listener, quiet, f"Serving {memory.location} at {address_of(listener)}")


def listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2_048
        )
    except OSError as error:
        raise InvalidArgumentError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def run(application: Any, listener: socket.socket, quiet: bool, notice: str) -> None:
    import uvicorn

    _log(quiet)
    complain(notice)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn passes the signal on once it has finished
    config = uvicorn.Config(
        application,
        log_config=None,
        access_log=False,  # whose paths may have a subject
        server_header=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE,
    )
    config.load()
    gc.freeze()  # else each full collection walks all the libraries, and stops every request meanwhile
    uvicorn.Server(config).run([listener])


@command("edits")
def ui(
    memory: "Project", port: Annotated[int, typer.Option(min=0, max=65_535, help="By default, any that is free.")] = 0
) -> None:
    """Open the console on this machine, with a link that signs you in."""
    from bethink.remote import is_url

    if is_url(memory.location):
        raise InvalidArgumentError(f"A server has its own console: open {memory.location}/console")
    from bethink.server.app import create_console

    application, secret = create_console(memory)
    with listening("127.0.0.1", port) as listener:
        say(f"{address_of(listener)}/console/sign-in?token={secret}")
        run(application, listener, True, "Open that link. It works until you stop this with Ctrl-C.")


@command("serves")
def worker(memory: "Memory") -> None:
    """Do a store's background work until stopped. Run as many as you like."""
    _log(quiet=False)
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    complain(f"Working on {memory.location}")
    stopping.wait()


@command("writes")
def mcp(
    memory: "Project",
    subject: Annotated[str, typer.Option(envvar="BETHINK_SUBJECT", help="Whose memory the model uses.")],
    scope: Annotated[str, typer.Option(envvar="BETHINK_SCOPE", help="Whose procedures it uses.")] = "mcp",
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer no tool that writes.")] = False,
) -> None:
    """Give an MCP host one person's memory, over standard input and output."""
    import asyncio

    from bethink.arguments import Name, PersonId, check
    from bethink.server import tools_over_stdio

    asyncio.run(
        tools_over_stdio.serve(memory, check("--subject", PersonId, subject), check("--scope", Name, scope), read_only)
    )


def _log(quiet: bool) -> None:
    """Other libraries may log what they were sent, so of theirs only the server's own failures are shown."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.getLogger().addHandler(logging.NullHandler())
    for name, level in (("bethink", logging.WARNING if quiet else logging.INFO), ("uvicorn", logging.ERROR)):
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(level)
