"""The life of one request: whose it is, whether there is room, whether it is allowed, and its answer."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request

from bethink import tokens
from bethink.errors import AuthenticationError, ForbiddenError, LimitError, RateLimitedError
from bethink.remote import PROJECT_HEADER
from bethink.runtime import Runtime
from bethink.server.admission import Admission
from bethink.server.callers import Caller
from bethink.server.routes import Refusal, Route
from bethink.tokens import Access, Token

R = TypeVar("R")

SECONDS = 30
"""For a body to arrive, and for a request's turn to come."""

_SMALL_BODY = 2**16
_STRANGERS = 512  # requests that wait for their token to be checked
_TRUSTED = 1.0  # seconds for which a check of a token serves for admission. It never does for access
_KNOWN = 100_000


class Gateway:
    def __init__(self, runtime: Runtime, own_tokens: Mapping[str, Token] = {}) -> None:
        """`own_tokens`, by digest, are known to this process alone."""
        self.own_tokens = own_tokens
        self.runtime, self.admission = runtime, Admission()
        self._threads = ThreadPoolExecutor(64, "bethink-request")
        self._door = ThreadPoolExecutor(2, "bethink-door")
        self._strangers = 0
        self._projects: dict[str, tuple[str, float]] = {}  # by a token's digest, with when it was last checked

    def close(self) -> None:
        self._threads.shutdown()
        self._door.shutdown()

    async def answer(self, route: Route, request: Request) -> bytes:
        """A usual request costs one hand-over to a thread. A long body is read only once its token has passed."""
        digest, project = await self.identify(request)
        named, length = request.headers.get(PROJECT_HEADER), request.headers.get("Content-Length", "")

        def allowed() -> Caller:
            caller = self.caller(digest, route.access)
            if named not in (None, json.dumps(project)):
                raise ForbiddenError("This token is for another project.")
            return caller

        with self.admission.admitted(project, digest):
            if route.method == "POST" and not (length.isdecimal() and int(length) <= _SMALL_BODY):
                await self.in_lane(project, "read", allowed)
            async with self.body(request, project, route.limit, route.of_contract) as body:
                return await self.in_lane(project, route.lane, lambda: route.serve(allowed(), body))

    async def identify(self, request: Request) -> tuple[str, str]:
        """The digest of the request's token, and its project."""
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise _unauthenticated()
        return await self.recognise(secret.strip())

    async def recognise(self, secret: str) -> tuple[str, str]:
        digest = tokens.digest_of(secret)
        project, checked = self._projects.get(digest, ("", -math.inf))
        if time.monotonic() > checked + _TRUSTED:
            with self._as_stranger():
                project = (await asyncio.get_running_loop().run_in_executor(self._door, self.caller, digest)).project
        return digest, project

    def caller(self, digest: str, access: Access = "read_only") -> Caller:
        """Asks the store, so that a revocation anywhere counts at once."""
        with self.runtime.database.read() as connection:
            token = self.own_tokens.get(digest) or tokens.live(connection, digest)
        if token is None:
            self._projects.pop(digest, None)
            raise _unauthenticated()
        if len(self._projects) >= _KNOWN:
            self._projects.clear()
        self._projects[digest] = token.project, time.monotonic()
        caller = Caller(self.runtime, token)
        caller.require(access)
        return caller

    async def in_lane(self, project: str, lane: str, work: Callable[[], R]) -> R:
        loop = asyncio.get_running_loop()
        too_late = loop.time() + SECONDS
        async with self.admission.running(project, lane):
            if loop.time() > too_late:  # its client has given up
                raise RateLimitedError("This project's requests are waiting too long. Try again in a second.")
            return await loop.run_in_executor(self._threads, work)

    @asynccontextmanager
    async def body(self, request: Request, project: str, limit: int, of_contract: bool) -> AsyncIterator[bytes]:
        status, code = (400, "invalid_body") if of_contract else (413, LimitError.code)
        too_long = Refusal(status, code, f"The body is above the limit of {limit:,} bytes.")
        if (length := request.headers.get("Content-Length", "")).isdecimal() and int(length) > limit:
            raise too_long
        chunks, size = [], 0
        try:
            try:
                async with asyncio.timeout(SECONDS):
                    async for chunk in request.stream():
                        if size + len(chunk) > limit:
                            raise too_long
                        size += len(chunk)
                        self.admission.hold(project, len(chunk))
                        chunks.append(chunk)
            except (TimeoutError, ClientDisconnect):
                raise Refusal(408, "timeout", f"The body did not arrive in {SECONDS} s.") from None
            chunks = [b"".join(chunks)]
            yield chunks[0]
        finally:
            self.admission.hold(project, -size)

    @contextmanager
    def _as_stranger(self) -> Iterator[None]:
        if self._strangers >= _STRANGERS:
            raise RateLimitedError("Too many tokens are being checked. Try again in a second.")
        self._strangers += 1
        try:
            yield
        finally:
            self._strangers -= 1


def _unauthenticated() -> AuthenticationError:
    return AuthenticationError("The token is missing, unknown, expired or revoked.")
