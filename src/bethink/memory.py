"""Opening a memory."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field

from bethink import ledger, settings
from bethink.api.project import Project
from bethink.arguments import Flag, Location, checked
from bethink.errors import InvalidArgumentError
from bethink.facts.vocabulary import Predicate
from bethink.models.chat import ChatModel
from bethink.models.embedding import Embedder
from bethink.models.openai import OpenAIModel
from bethink.opening import open_runtime
from bethink.paths import expanded
from bethink.procedures.vetting import Guard, Judge, ModelJudge, Vetting
from bethink.remote import DEFAULT, Remote, is_url
from bethink.telemetry import operation
from bethink.turns.redaction import Redact, guarded

__all__ = ["Memory", "Project"]


class Memory(Project):
    """An open store, and its project `default`. Share one between threads, and keep it for the life of the process.

    Args:
        store: The path of an SQLite file, which is made if it is missing, a `postgresql://` URL, or a server's.
        embedder: Takes a list of texts and gives a vector for each. Defaults to MiniLM on this machine's CPU.
            Opening a store with another embedder embeds it again, in the background.
        model: A chat model, such as `OpenAIModel`, to find facts and write reports. Without one, facts come from
            patterns of English.
        predicates: Kinds of fact to add to the built-in ones.
        judge: Says whether a captured run worked: a function of a `Captured`, a `ModelJudge` or an `OpenAIModel`.
        guard: A function of a `Captured` that must give True for the run to be stored.
        review: Whether new procedures wait for `procedures.approve` before they are suggested.
        redact: Sees each text before it is stored, and returns what to store.
        cache_bytes: How much memory the indexes of recently read subjects may take.
        worker: Whether this process does background work. If not, another must.
        token: For a server: a token, or one for each project by name.
        timeout: For a server: the seconds that a call may take, retries included.
        http_client: For a server: an httpx or httpx2 client of your own, which is left open.
        allow_http: For a server: whether it may be reached unencrypted on another machine.

    Raises:
        StoreError: The store cannot be opened. The message says why.
    """

    @checked
    def __init__(
        self,
        store: Location,
        *,
        embedder: Embedder | None = None,
        model: ChatModel | None = None,
        predicates: Sequence[Predicate] = (),
        judge: Judge | OpenAIModel | None = None,
        guard: Guard | None = None,
        review: Flag = False,
        redact: Redact | None = None,
        cache_bytes: Annotated[int, Field(strict=True, ge=0)] = 256 * 2**20,
        worker: Flag = True,
        token: str | Mapping[str, str] | None = None,
        timeout: Annotated[float, Field(strict=True, gt=0, le=86_400)] = 30,
        http_client: Any = None,
        allow_http: Flag = False,
    ) -> None:
        if is_url(location := os.fspath(store)):
            if any((embedder, model, predicates, judge, guard, review)):
                raise InvalidArgumentError("embedder, model, predicates, judge, guard, review: set these on the server")
            super().__init__(Remote(location, token or "", timeout, http_client, allow_http, guarded(redact)), DEFAULT)
        elif token is not None or http_client is not None:
            raise InvalidArgumentError("token, http_client: these are for a server, whose URL starts with https://")
        else:
            vetting = Vetting(guard, ModelJudge(judge) if isinstance(judge, OpenAIModel) else judge, review)
            runtime = open_runtime(store, embedder, model, predicates, vetting, redact, cache_bytes, worker)
            super().__init__(runtime, DEFAULT)

    @classmethod
    def from_env(cls, **options: Any) -> Self:
        """Opens the store or server that `BETHINK_STORE` names, by the `BETHINK_*` variables and then `options`."""
        return cls(**settings.from_env(options))

    @operation("backup")
    @checked
    def backup(self, destination: Location) -> None:
        """Copies an SQLite store, with all its projects, to a new file that opens as a store. Writers go on."""
        database = self._runtime.database
        with database.read() as connection:
            database.dialect.back_up(connection, expanded(destination))
        with database.write(self.name) as connection:
            ledger.record(connection, self.name, "backup")

    def close(self) -> None:
        """Stops the worker and lets go of the store. Work that is still queued is done after the next open."""
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
