"""The options that say whose memory a command is about."""

from typing import Annotated, Any

import typer

from bethink.errors import InvalidArgumentError
from bethink.subjects import ANONYMOUS, EVERYONE, SHARED

Person = Annotated[str | None, typer.Option("--subject", "-s", envvar="BETHINK_SUBJECT", help="The person's id.")]
Shared = Annotated[bool, typer.Option("--shared", help="The project's common pool, in place of a person.")]
Anonymous = Annotated[bool, typer.Option("--anonymous", help="The turns that a server got without a subject.")]
Everyone = Annotated[bool, typer.Option("--everyone", help="All subjects at once.")]


def whose(subject: str | None, shared: bool = False, anonymous: bool = False, everyone: bool = False) -> Any:
    """A pool's flag goes before `--subject`, which may be from the environment."""
    pools = [pool for pool, named in ((SHARED, shared), (ANONYMOUS, anonymous), (EVERYONE, everyone)) if named]
    if len(pools) > 1 or (subject is None and not pools):
        raise InvalidArgumentError("Say whose memory this is, with one of --subject ID and --shared.")
    return pools[0] if pools else subject
