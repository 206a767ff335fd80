"""What the commands share: the application, the options that say which memory, and opening it."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer

from bethink.cli.output import complain
from bethink.errors import InvalidArgumentError, ModelUnavailableError, NotFoundError
from bethink.paths import expanded

if TYPE_CHECKING:
    from bethink.memory import Memory, Project

app = typer.Typer(
    help="Long-term memory for AI agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Use = Literal["looks", "searches", "manages", "edits", "writes", "serves"]
"""What a command does with its store. See `_CREATING` and `_WORKING`."""
_CREATING = ("writes", "serves")  # a file that is missing
_WORKING = ("edits", "writes", "serves")  # off the queue

Json = Annotated[bool, typer.Option("--json", help="Print JSON, for a program to read.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def _option(name: str, help: str, default: Any = None, kind: Any = str | None) -> inspect.Parameter:
    declared = typer.Option(f"--{name.replace('_', '-')}", envvar=f"BETHINK_{name.upper()}", help=help)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declared]
    )


_STORE = _option("store", "A file, a postgresql:// URL, or a server's URL.", "memory.db")
_PROJECT = _option("project", "The tenant.", "default")
_TOKEN = _option("token", "For a server.")
_EMBEDDER = [
    _option("embedder", 'An OpenAI-compatible embedding model, or "default" for the local one.'),
    _option("embedder_url", "Its endpoint."),
]
_MODELS = [
    _option("model", "An OpenAI-compatible chat model, to find facts and write summaries."),
    _option("model_url", "Its endpoint."),
]
_VETTING = [
    _option("judge", "A chat model that says whether a captured run worked."),
    _option("judge_url", "Its endpoint."),
    _option("review", "Make new procedures wait for approval.", False, bool),
]
_OPTIONS = {
    "looks": [_STORE, _PROJECT, _TOKEN],
    "manages": [_STORE, _PROJECT],
    "searches": [_STORE, _PROJECT, _TOKEN, *_EMBEDDER],
    "edits": [_STORE, _PROJECT, *_EMBEDDER, *_MODELS],
    "writes": [_STORE, _PROJECT, _TOKEN, *_EMBEDDER, *_MODELS],
    "serves": [_STORE, *_EMBEDDER, *_MODELS, *_VETTING],
}


def command(
    use: Use, name: str | None = None, group: typer.Typer = app, whole_store: bool = False
) -> Callable[[Callable[..., None]], Any]:
    """Declares a command whose first argument is an open project, and gives it the options that choose that."""

    options = [option for option in _OPTIONS[use] if not (whole_store and option is _PROJECT)]

    def declare(function: Callable[..., None]) -> Any:
        @functools.wraps(function)
        def run(**given: Any) -> None:
            flags = {option.name: given.pop(option.name) for option in options}
            project = flags.get("project", "default")
            with opened(use, flags, worker=use in _WORKING and not given.get("no_worker")) as memory:
                function(memory if project == "default" else memory.project(project), **given)

        own = list(inspect.signature(function).parameters.values())[1:]
        run.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        run.__annotations__ = {option.name: option.annotation for option in (*own, *options)}
        del run.__wrapped__
        return group.command(name)(run)

    return declare


@contextmanager
def opened(use: Use, flags: dict[str, Any], **options: Any) -> Iterator["Memory"]:
    """Opening a store with another embedder embeds it all again, which no command does unless it is told to."""
    from bethink import settings
    from bethink.memory import Memory
    from bethink.models.minilm import MiniLM
    from bethink.remote import is_url

    store = flags["store"]
    for name in ("store", "project"):  # an unset variable in a script must not lead to the environment's store
        if not flags.get(name, name).strip():
            raise InvalidArgumentError(f"--{name}: must not be blank.")
    if "://" not in store and not expanded(store).exists() and use not in _CREATING:
        raise NotFoundError(f"There is no store at {store}. Name one with --store or BETHINK_STORE.")
    if use in ("manages", "serves") and is_url(store):
        raise InvalidArgumentError("--store: this needs the store itself, and not a server's URL.")
    arguments = settings.from_env(options, flags)
    if use not in ("looks", "manages") and not is_url(store) and not flags.get("embedder"):
        with Memory(store, worker=False) as looking:
            current = looking.status().embedder
        if current not in (None, MiniLM.name):
            advice = f'This store was embedded by {current}. Pass it as --embedder, or "default" to embed it again.'
            if use == "serves":
                raise InvalidArgumentError(advice)
            complain(f"{advice} Going on by words alone.")
            arguments |= {"embedder": _absent, "worker": False}
    with Memory(**arguments) as memory:
        yield memory


def _absent(texts: list[str]) -> NoReturn:
    raise ModelUnavailableError("The store's embedder was not named.")


def settling(memory: "Project") -> Iterator[None]:
    """Ticks twice a second while background work goes on. It does not wait for a model that is down."""
    through = None
    try:
        while through := memory._settle(0.5, False, through):
            yield
    except ModelUnavailableError as error:
        complain(str(error))


def confirm(question: str, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise InvalidArgumentError(f"{question} Pass --yes to go ahead.")
    if not yes:
        typer.confirm(question, abort=True, err=True)
