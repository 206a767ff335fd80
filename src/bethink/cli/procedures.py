"""`bethink procedures`."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from bethink.cli.commands import Json, app, command
from bethink.cli.output import complain, print_json, print_table, say
from bethink.errors import InvalidArgumentError, NotFoundError

if TYPE_CHECKING:
    from bethink.memory import Project
    from bethink.procedures.results import Procedure

group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="procedures", help="List, show and review what agents have learned to do.")

Scope = Annotated[str | None, typer.Option(envvar="BETHINK_SCOPE", help="By default, all of them.")]
Ids = list[str] | None


@command("looks", "list", group)
def listed(memory: "Project", scope: Scope = None, as_json: Json = False) -> None:
    """List procedures, the most used first."""
    _print(_held(memory, scope), as_json, "There are no procedures.")


@command("looks", group=group)
def show(
    memory: "Project",
    id: Annotated[str, typer.Argument(help="Its id, or the start of it.")],
    scope: Scope = None,
    as_json: Json = False,
) -> None:
    """Show a procedure's steps and record."""
    name, procedure = _one(_held(memory, scope), id)
    return print_json(_with_scope(name, procedure)) if as_json else _describe(name, procedure)


@command("looks", group=group)
def review(
    memory: "Project",
    approve: Annotated[Ids, typer.Option(metavar="ID", help="Let this one be suggested.")] = None,
    reject: Annotated[Ids, typer.Option(metavar="ID", help="Delete this one, with its runs.")] = None,
    scope: Scope = None,
    as_json: Json = False,
) -> None:
    """Go through the procedures that wait for review. Asks about each, unless it is told which or run from a script."""
    pending = [(name, one) for name, one in _held(memory, scope) if one.status == "pending_review"]
    verdicts = {"approve": memory.procedures.approve, "reject": memory.procedures.reject}
    told = [
        (verdict, *_one(pending, id)) for verdict, ids in (("approve", approve), ("reject", reject)) for id in ids or ()
    ]
    for verdict, name, procedure in told:
        verdicts[verdict](procedure.id, scope=name)
    for name, procedure in pending if sys.stdin.isatty() and not (told or as_json) else ():
        _describe(name, procedure)
        while (answer := typer.prompt("approve, reject or skip", "skip", err=True).lower()) not in (*verdicts, "skip"):
            complain("Type one of those three words.")
        if answer in verdicts:
            verdicts[answer](procedure.id, scope=name)
    _print(
        [(name, one) for name, one in _held(memory, scope) if one.status == "pending_review"],
        as_json,
        "Nothing waits for review.",
    )


def _held(memory: "Project", scope: str | None) -> list[tuple[str, "Procedure"]]:
    held = []
    for name in [scope] if scope else memory.procedures.scopes():
        pages = [memory.procedures.list(scope=name, limit=1_000)]
        while pages[-1].next:
            pages.append(memory.procedures.list(scope=name, after=pages[-1].next, limit=1_000))
        held += [(name, procedure) for page in pages for procedure in page]
    return sorted(held, key=lambda pair: (pair[0], -pair[1].runs))


def _one(held: list[tuple[str, "Procedure"]], id: str) -> tuple[str, "Procedure"]:
    found = [pair for pair in held if id and pair[1].id.startswith(id)]
    if len(found) > 1:
        raise InvalidArgumentError(f"Several procedures' ids start with {id}. Give more of it.")
    if not found:
        raise NotFoundError(f"No such procedure has an id that starts with {id}.")
    return found[0]


def _print(held: list[tuple[str, "Procedure"]], as_json: bool, empty: str) -> None:
    rows = [
        (one.id[:8], scope, one.name, one.runs, f"{one.success_rate:.0%}", one.status.replace("_", " "))
        for scope, one in held
    ]
    if as_json:
        return print_json([_with_scope(*pair) for pair in held])
    return print_table(["Id", "Scope", "Tools", "Runs", "Success", "Status"], rows, empty)


def _describe(scope: str, procedure: "Procedure") -> None:
    from bethink.procedures.graph import numbered

    say(f"{procedure.id} in {scope}, version {procedure.version}, {procedure.status.replace('_', ' ')}")
    say(f"Runs: {procedure.runs}, of which {procedure.judged_runs} judged. Success: {procedure.success_rate:.0%}.")
    say("".join(f"  {line}\n" for line in numbered(procedure.steps)))


def _with_scope(scope: str, procedure: "Procedure") -> dict[str, object]:
    return {"scope": scope} | asdict(procedure)
