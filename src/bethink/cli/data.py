"""The commands that bring data in, take it out, and erase it."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bethink.cli.commands import Json, Yes, command, confirm, settling
from bethink.cli.output import complain, print_json, print_table, progress_bar, say
from bethink.cli.subjects import Anonymous, Person, Shared, whose
from bethink.errors import InvalidArgumentError, StoreError
from bethink.paths import expanded

if TYPE_CHECKING:
    from bethink.importers import Progress, Tally
    from bethink.memory import Memory, Project

Paths = Annotated[list[Path], typer.Argument(show_default=False)]
NoWait = Annotated[bool, typer.Option("--no-wait", help="End once the words can be found, and leave the rest queued.")]


@command("writes")
def ingest(
    memory: "Project",
    paths: Paths,
    subject: Person = None,
    shared: Shared = False,
    restore: Annotated[bool, typer.Option("--restore", help="Store files again that were erased.")] = False,
    no_wait: NoWait = False,
    as_json: Json = False,
) -> None:
    """Store text and Markdown files and folders. Run it again to resume, or after edits."""
    from bethink import importers

    owner = whose(subject, shared)
    _bring_in(
        memory,
        "files",
        lambda told: importers.ingest(memory, paths, subject=owner, restore=restore, progress=told),
        no_wait,
        as_json,
    )


@command("writes", "import")
def import_(
    memory: "Project",
    paths: Paths,
    subject: Annotated[
        str | None, typer.Option("--subject", "-s", help="Whose it all becomes. By default, the file must say.")
    ] = None,
    shared: Shared = False,
    format: Annotated[
        Literal["transcript", "chatgpt", "mem0", "bethink"] | None,
        typer.Option(help="By default, told from the content."),
    ] = None,
    no_wait: NoWait = False,
    as_json: Json = False,
) -> None:
    """Store transcripts, a ChatGPT export, mem0's memories or Bethink's own export. Run it again to resume."""
    from bethink import importers

    owner = whose(subject, shared) if shared else subject
    _bring_in(
        memory,
        "messages",
        lambda told: importers.import_files(memory, paths, subject=owner, format=format, progress=told),
        no_wait,
        as_json,
    )


def _bring_in(
    memory: "Project", unit: str, work: Callable[["Progress"], "Tally"], no_wait: bool, as_json: bool
) -> None:
    with progress_bar(f"Storing {unit}") as show:
        tally = work(lambda so_far: show(so_far.done, so_far.total))
    for warning in tally.warnings:
        complain(warning)
    if as_json:
        print_json(tally)
    else:
        others = {
            "held already": tally.held,
            "erased earlier": tally.erased,
            "skipped": tally.skipped,
            "old versions removed": tally.replaced,
        }
        say(
            ", ".join(
                [f"New {unit}: {tally.new:,}", *(f"{name}: {count:,}" for name, count in others.items() if count)]
            )
        )
    if not no_wait:
        _wait(memory)


def _wait(memory: "Project") -> None:
    """Until the work is done, or stands still. What is left is done when the store is next open."""
    total = left = memory.freshness().pending
    with progress_bar("Embedding and finding facts") as show:
        stalled = 0
        for _ in settling(memory):
            before, left = left, memory.freshness().pending
            show(max(0, total - left), total)
            stalled = stalled + 1 if left >= before else 0
            if stalled == 120:
                complain(f"{left:,} jobs are not moving, and stay queued. `bethink jobs list` shows them.")
                return


@command("looks")
def export(
    memory: "Project",
    subject: Person = None,
    shared: Shared = False,
    anonymous: Anonymous = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new file, in place of standard output.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write all that is held of a person as JSON, which `import` reads."""
    held = memory.export(subject=whose(subject, shared, anonymous))
    if output is None:
        return print_json(held)
    with open(expanded(output), "x", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        json.dump(held, file, ensure_ascii=False, indent=1)
    return print_json(held["rows"]) if as_json else say(f"Wrote {output}. Turns: {held['rows']['turns']:,}")


@command("looks")
def erase(
    memory: "Project",
    subject: Annotated[
        str | None, typer.Option("--subject", "-s", help="The person's id. Never from the environment.")
    ] = None,
    shared: Shared = False,
    anonymous: Anonymous = False,
    conversation: Annotated[str | None, typer.Option(help="Only this conversation.")] = None,
    turn: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only these turns.")] = None,
    scope: Annotated[str | None, typer.Option(help="Only this scope's procedures.")] = None,
    everything: Annotated[bool, typer.Option("--everything", help="The whole project.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete a person, a conversation, turns, a scope or a project for good."""
    owner = whose(subject, shared, anonymous) if shared or anonymous else subject
    given = {
        "conversation": conversation,
        "turns": turn or None,
        "scope": scope,
        "subject": owner,
        "everything": everything or None,
    }
    which: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if not which:
        raise InvalidArgumentError("Say what to erase: --subject, --conversation, --turn, --scope or --everything.")
    if everything and len(which) > 1:
        raise InvalidArgumentError("--everything is the whole project, and goes with no other choice.")
    named = " of ".join("everything" if value is True else f"{name} {value!r}" for name, value in which.items())
    confirm(f"Erase {named} in the project {memory.name!r} of {memory.location}, for good?", yes)
    receipt = memory.erase(**which)
    rows = [
        (kind, receipt.deleted.get(kind, 0), left)
        for kind, left in receipt.residual.items()
        if left or receipt.deleted.get(kind)
    ]
    print_json(asdict(receipt) | {"clean": receipt.clean}) if as_json else print_table(
        ["Kind", "Deleted", "Left"], rows, "Nothing was held."
    )
    if not receipt.clean:
        raise StoreError("Something is left. Close other programs that have the store open, and erase again.")


@command("looks", whole_store=True)
def backup(
    memory: "Memory", destination: Annotated[Path, typer.Argument(help="A new file.")], as_json: Json = False
) -> None:
    """Copy an SQLite store, with all its projects, while it is in use."""
    memory.backup(destination := expanded(destination))
    size = destination.stat().st_size
    return (
        print_json({"path": str(destination), "bytes": size})
        if as_json
        else say(f"Wrote {destination}, {size / 2**20:.1f} MiB.")
    )


@command("looks")
def status(memory: "Project", as_json: Json = False) -> None:
    """Show how much a project holds, and how far background work has come."""
    held = memory.status()
    if as_json:
        return print_json(held)
    lines = {
        "Store": memory.location,
        "Project": held.project,
        "People": f"{held.people:,}",
        "Turns": f"{held.turns:,}",
    }
    lines |= {
        "Embedder": held.embedder or "none yet",
        "Jobs": f"{held.freshness.pending:,} pending, {held.freshness.parked:,} parked",
    }
    return say("\n".join(f"{name:<10}{value}" for name, value in lines.items()))
