"""The commands that tell memory something about a person, and ask what it knows."""

import sys
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bethink.cli.commands import Json, command, settling
from bethink.cli.output import complain, print_json, print_table, say
from bethink.cli.subjects import Everyone, Person, Shared, whose

if TYPE_CHECKING:
    from bethink.memory import Project
    from bethink.recall.results import Recall

_FORMING = 20  # seconds that `remember` waits to show its facts


def _time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)  # in which dates are shown
    except ValueError:
        raise typer.BadParameter("write it as 2024-03-31, or as 2024-03-31T14:30:00Z") from None


def _when(help: str) -> Any:
    return typer.Option(parser=_time, metavar="DATE", help=f"{help} In UTC, unless it has a zone.")


AsOf = Annotated[datetime | None, _when("As things were then.")]


@command("writes")
def remember(
    memory: "Project",
    words: Annotated[list[str], typer.Argument(help='What they said, or "-" to read it from standard input.')],
    subject: Person = None,
    shared: Shared = False,
    at: Annotated[datetime | None, _when("When they said it.")] = None,
    conversation: str | None = None,
    as_json: Json = False,
) -> None:
    """Store something that a person said, and show the facts in it."""
    owner, text = whose(subject, shared), sys.stdin.read() if words == ["-"] else " ".join(words)
    before = {fact.version for fact in memory.facts.list(subject=owner, include_ended=True)}
    turn = memory.observe([{"role": "user", "content": text}], subject=owner, occurred_at=at, conversation=conversation)
    for _ in islice(settling(memory), 2 * _FORMING):
        pass
    changed = [fact for fact in memory.facts.list(subject=owner, include_ended=True) if fact.version not in before]
    if as_json:
        return print_json({"turn": turn, "facts": changed})
    say(f"Remembered, as turn {turn.id}.")
    for fact in changed:
        say(f"  {'No longer: ' if fact.valid_until else ''}{fact.statement}")
    return None


@command("searches")
def recall(
    memory: "Project",
    question: Annotated[list[str], typer.Argument(help="What the person says or asks.")],
    subject: Person = None,
    shared: Shared = False,
    everyone: Everyone = False,
    max_characters: Annotated[int, typer.Option(help="The budget.")] = 4_000,
    as_of: AsOf = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each passage was chosen or left out.")] = False,
    as_json: Json = False,
) -> None:
    """Print exactly what a model would be given for a question."""
    audience = whose(subject, shared, everyone=everyone)
    recalled = memory.recall(
        " ".join(question), subject=audience, max_characters=max_characters, as_of=as_of, explain=explain
    )
    if as_json:
        return print_json(recalled)
    say(recalled.text) if recalled else complain("Nothing relevant is remembered.")
    if recalled.degraded:
        complain("Some passages were matched by their words alone, since they have no vectors yet.")
    return _explain(recalled) if explain else None


def _explain(recalled: "Recall") -> None:
    from bethink.recall.results import Passage

    if (why := recalled.explanation) is None:
        return
    say(f"\nThe nearest passage is {why.closeness:.2f} close, and {why.needed:.2f} is needed.\n")
    rows = [
        (
            f"{item.score:.1f}",
            outcome,
            item.text if len(item.text) <= 120 else f"{item.text[:119]}…",
            ", ".join(f"{name} {part:+.1f}" for name, part in (item.signals or {}).items() if abs(part) >= 0.05),
        )
        for outcome, item in (*(("given", passage) for passage in recalled.passages), *why.left_out)
        if isinstance(item, Passage)
    ]
    print_table(["Score", "Outcome", "Passage", "Signals"], rows, "There are no passages.")


@command("looks")
def facts(
    memory: "Project",
    subject: Person = None,
    shared: Shared = False,
    as_of: AsOf = None,
    past: Annotated[bool, typer.Option("--all", help="The whole timeline, with what has ended.")] = False,
    as_json: Json = False,
) -> None:
    """List a person's facts, with the words that they rest on."""
    held = memory.facts.list(subject=whose(subject, shared), as_of=as_of, include_ended=past)
    rows = [
        (fact.statement, fact.valid_from.date(), fact.valid_until and fact.valid_until.date(), fact.quote)
        for fact in held
    ]
    return (
        print_json(held)
        if as_json
        else print_table(["Fact", "From", "Until", "Because they said"], rows, "There are no facts.")
    )
