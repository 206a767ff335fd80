"""The commands with which an operator manages a store: its tokens, projects and jobs."""

from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bethink.cli.commands import Json, Yes, app, command, confirm
from bethink.cli.output import inert, print_json, print_table, say

if TYPE_CHECKING:
    from bethink.memory import Project

tokens_app = typer.Typer(no_args_is_help=True)
app.add_typer(tokens_app, name="tokens", help="Make, list and revoke a server's tokens.")
jobs_app = typer.Typer(no_args_is_help=True)
app.add_typer(jobs_app, name="jobs", help="See the background work that waits, and retry what is parked.")


@command("manages", group=tokens_app)
def create(
    memory: "Project",
    name: Annotated[str, typer.Option(help="What it is for.")] = "",
    access: Literal["read_only", "agent", "read_write"] = "agent",
    subject: Annotated[str | None, typer.Option(help="The one person whose memory it opens.")] = None,
    shared: Annotated[bool, typer.Option("--shared", help="Let it write to the shared pool.")] = False,
    everyone: Annotated[bool, typer.Option("--everyone", help="Let it read all subjects at once.")] = False,
    metrics: Annotated[bool, typer.Option("--metrics", help="Let it read /metrics.")] = False,
    days: Annotated[float, typer.Option(min=0, max=36_500, help="Until it expires; 0 for never.")] = 365,
    as_json: Json = False,
) -> None:
    """Make a token for a project, and print it. It is not shown again."""
    from bethink import tokens
    from bethink.api.view import runtime_of
    from bethink.arguments import PersonId, Text, check

    with runtime_of(memory).database.write(memory.name) as connection:
        token, secret = tokens.issue(
            connection,
            memory.name,
            name=check("--name", Text, name),
            access=access,
            subject=None if subject is None else check("--subject", PersonId, subject),
            writes_shared=shared,
            reads_everyone=everyone,
            reads_metrics=metrics,
            lifetime=timedelta(days),
        )
    if as_json:
        print_json(asdict(token) | {"token": secret})
    else:
        say(secret)


@command("manages", "list", tokens_app, whole_store=True)
def list_tokens(memory: "Project", as_json: Json = False) -> None:
    """List the tokens of every project."""
    from bethink import tokens
    from bethink.api.view import runtime_of

    with runtime_of(memory).database.read() as connection:
        held = tokens.listed(connection)
    if as_json:
        return print_json(held)
    rows = [
        (
            token.prefix,
            token.name,
            token.project,
            ", ".join([token.access, *(right for right in tokens.RIGHTS if getattr(token, right))]),
            token.subject,
            "revoked" if token.revoked_at else (token.expires_at or "never") if token.is_live else "expired",
        )
        for token in held
    ]
    return print_table(["Prefix", "Name", "Project", "Access", "Subject", "Expires"], rows, "There are no tokens.")


@command("manages", group=tokens_app, whole_store=True)
def revoke(
    memory: "Project",
    which: Annotated[str, typer.Argument(help="Its prefix, its id, or itself.")],
    as_json: Json = False,
) -> None:
    """Revoke a token. Every node refuses it from its next request."""
    from bethink import tokens
    from bethink.api.view import runtime_of

    with runtime_of(memory).database.write() as connection:
        token = tokens.revoke(connection, inert(which))
    return print_json(token) if as_json else say(f"Revoked {token.prefix}.")


@command("manages", whole_store=True)
def projects(memory: "Project", as_json: Json = False) -> None:
    """List the store's projects. One comes into being with its first token or turn."""
    from bethink import tokens
    from bethink.api.view import runtime_of
    from bethink.turns.listing import list_projects

    with runtime_of(memory).database.read() as connection:
        names = sorted({*list_projects(connection), *(token.project for token in tokens.listed(connection))})
    held = [memory.project(name).status() for name in names]
    rows = [(one.project, one.people, one.turns, one.freshness.pending, one.freshness.parked) for one in held]
    return (
        print_json(held)
        if as_json
        else print_table(["Project", "People", "Turns", "Pending", "Parked"], rows, "There are none.")
    )


@command("looks")
def retention(
    memory: "Project",
    days: Annotated[float | None, typer.Argument(min=0, max=36_500, help="The new age; 0 keeps everything.")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Show or set how long a project keeps what it stores."""
    if days:
        confirm(f"Erase, now and from now on, all that {memory.name} has held for over {days:g} days?", yes)
    erased = [] if days is None else memory.retention.set(timedelta(days) or None)
    age, turns = memory.retention.get(), sum(receipt.deleted["turns"] for receipt in erased)
    if as_json:
        return print_json({"days": age and age / timedelta(1), "erased": erased})
    return say(
        (f"Kept for {age / timedelta(1):g} days." if age else "Kept for ever.")
        + f" Erased {turns:,} turns." * bool(days)
    )


@command("looks", "list", jobs_app)
def list_jobs(memory: "Project", as_json: Json = False) -> None:
    """List a project's jobs that wait or are parked, with their errors."""
    jobs = memory.status().jobs
    rows = [(held.kind, held.pending, held.parked, held.error) for held in jobs]
    return (
        print_json(jobs)
        if as_json
        else print_table(["Kind", "Pending", "Parked", "Last error"], rows, "Nothing waits.")
    )


@command("looks", group=jobs_app)
def retry(memory: "Project", as_json: Json = False) -> None:
    """Give a project's parked jobs a new round of attempts."""
    count = memory.retry_parked()
    return print_json({"queued": count}) if as_json else say(f"Queued {count:,} jobs again.")
