"""The options that say whose memory a command is about."""

import os
from typing import Annotated, Any

import typer

from bethink.errors import InvalidArgumentError
from bethink.subjects import ANONYMOUS, EVERYONE, SHARED

Person = Annotated[str | None, typer.Option("--subject", "-s", help="The person's id. By default BETHINK_SUBJECT.")]
Shared = Annotated[bool, typer.Option("--shared", help="The project's common pool, in place of a person.")]
Anonymous = Annotated[bool, typer.Option("--anonymous", help="The turns that a server got without a subject.")]
Everyone = Annotated[bool, typer.Option("--everyone", help="All subjects at once.")]


def whose(subject: str | None, shared: bool = False, anonymous: bool = False, everyone: bool = False) -> Any:
    """The environment counts only where no flag is given."""
    pools = [pool for pool, named in ((SHARED, shared), (ANONYMOUS, anonymous), (EVERYONE, everyone)) if named]
    if len(pools) + (subject is not None) > 1:
        flags = ["--subject"] * (subject is not None) + [f"--{pool.value}" for pool in pools]
        raise InvalidArgumentError(f"Pass only one of {' and '.join(flags)}.")
    if subject is None and not (pools or (subject := os.environ.get("BETHINK_SUBJECT"))):
        raise InvalidArgumentError("Say whose memory this is, with --subject ID.")
    return pools[0] if pools else subject
