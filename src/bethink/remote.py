"""The connection to a Bethink server."""

import asyncio
import inspect
import ipaddress
import json
import random
import re
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from bethink import errors, forks, limits
from bethink.errors import BethinkError, ClosedError, DeadlineError, InvalidArgumentError, StoreUnavailableError
from bethink.threads import Threads, calling_loop
from bethink.turns.redaction import Redact

DEFAULT = "default"
PROJECT_HEADER = "Bethink-Project"

_ATTEMPTS = 6  # to reach a server. One that answers "busy" is tried until the timeout
_FIRST_PAUSE = 0.05  # seconds
_NOT_SENT = ("ConnectError", "ConnectTimeout", "PoolTimeout")
_BY_CODE = {
    kind.code: kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, BethinkError)
}


def is_url(store: str) -> bool:
    return bool(re.match(r"\s*https?://", store, re.IGNORECASE))


class _Answer(NamedTuple):
    status_code: int
    retry_after: str
    content: bytes


class Remote(forks.Participant):
    """Sends a call again only where that cannot do it twice, and never for longer than `timeout` in all."""

    def __init__(
        self, url: str, token: str | Mapping[str, str], timeout: float, client: Any, allow_http: bool, redact: Redact
    ) -> None:
        self.location = _address(url.strip(), allow_http)
        self.redact, self.threads, self.timeout = redact, Threads(), timeout
        self.reads_answers: bool | None = None
        """Whether the server has a judge or a guard, once it has been asked."""
        self._tokens = {
            name: held.strip() for name, held in ({DEFAULT: token} if isinstance(token, str) else token).items()
        }
        if not self._tokens or not all(re.fullmatch(r"[!-~]+", held) for held in self._tokens.values()):
            raise InvalidArgumentError("token: a server needs one. `bethink tokens create` makes it.")
        if client is not None and not hasattr(client, "build_request"):
            raise InvalidArgumentError("http_client: must be an httpx or httpx2 client")
        self._given, self._closed = client, False
        super().__init__()

    def reset(self) -> None:
        import httpx2

        self._client = self._given or httpx2.Client(limits=httpx2.Limits(max_connections=None, keepalive_expiry=30))

    def close(self) -> None:
        self._closed = True
        self.threads.close()
        if self._given is None:
            self._client.close()

    def post(self, path: str, project: str, content: bytes, repeatable: bool) -> bytes:
        """Gives the body of the answer, or raises the error that the server did."""
        headers = self._headers(project)
        if len(content) > limits.LARGE_BODY:
            raise errors.LimitError(
                f"This call is above a server's limit of {limits.LARGE_BODY:,} bytes. Make several."
            )
        deadline, attempts, earlier = time.monotonic() + self.timeout, 0, None
        while True:
            pause = _FIRST_PAUSE * 2**attempts
            try:
                response = self._send(self.location + path, content, headers, deadline - time.monotonic())
            except BethinkError:
                raise
            except Exception as error:  # noqa: BLE001  # the client may be of either library
                failure, safe = self._unreachable(error), repeatable or type(error).__name__ in _NOT_SENT
                if repeatable and earlier and isinstance(failure, DeadlineError):
                    raise earlier from None  # which names the cause; this attempt had only the time that was left
            else:
                if response.status_code == 200:
                    return response.content
                failure = self._refusal(response)
                safe = response.status_code == 429 or (repeatable and isinstance(failure, StoreUnavailableError))
                if response.status_code == 429:
                    wait = response.retry_after
                    pause, attempts = int(wait) if wait.isdecimal() else 1, attempts - 1
            attempts, pause = attempts + 1, pause * random.uniform(1, 1.5)
            if not safe or attempts == _ATTEMPTS or time.monotonic() + pause >= deadline:
                raise failure
            earlier = failure if isinstance(failure, StoreUnavailableError) else None
            time.sleep(pause)

    def _headers(self, project: str) -> dict[str, str]:
        """A single token's project is this client's `default`, whatever the server calls it."""
        if (token := self._tokens.get(project) or self._tokens.get(DEFAULT)) is None:
            raise errors.ForbiddenError("token: there is none for this project.")
        named = {} if project == DEFAULT else {PROJECT_HEADER: json.dumps(project)}
        return {"Authorization": f"Bearer {token}", "Content-Type": "application/json"} | named

    def _send(self, url: str, content: bytes, headers: Mapping[str, str], seconds: float) -> _Answer:
        if self._closed:
            raise ClosedError
        deadline = time.monotonic() + seconds
        request = self._client.build_request("POST", url, content=content, headers=headers, timeout=seconds)
        if inspect.iscoroutinefunction(self._client.send):
            if (loop := calling_loop.get()) is None:
                raise InvalidArgumentError("http_client: an async client serves only the calls of an AsyncMemory")
            sending = asyncio.wait_for(self._client.send(request, follow_redirects=False), seconds)
            response = asyncio.run_coroutine_threadsafe(sending, loop).result()
            return _Answer(response.status_code, response.headers.get("Retry-After", ""), response.content)
        with closing(self._client.send(request, stream=True, follow_redirects=False)) as response:
            chunks = []
            for chunk in response.iter_bytes():  # the client's own timeout is for each read
                chunks.append(chunk)
                if time.monotonic() > deadline:
                    raise TimeoutError
            return _Answer(response.status_code, response.headers.get("Retry-After", ""), b"".join(chunks))

    def _unreachable(self, error: Exception) -> BethinkError:
        cause = type(error).__name__
        if "Timeout" in cause and cause not in _NOT_SENT:
            return DeadlineError(f"{self.location} did not answer in {self.timeout:g} s. It may still do the work.")
        return StoreUnavailableError(f"{self.location} cannot be reached ({cause}).")

    def _refusal(self, response: _Answer) -> BethinkError:
        with suppress(ValueError, LookupError, TypeError):
            told = json.loads(response.content)["error"]
            return _BY_CODE.get(told["code"], errors.StoreError)(told["message"])
        kind = {413: errors.LimitError, 429: errors.RateLimitedError}.get(response.status_code, errors.StoreError)
        kind = StoreUnavailableError if response.status_code in (502, 503, 504) else kind
        return kind(f"{self.location} answered HTTP {response.status_code}, and not as a Bethink server does.")


def _address(url: str, allow_http: bool) -> str:
    try:
        parts = urlsplit(url)
        sound = parts.hostname and parts.port != 0 and not (parts.username or parts.password or parts.query)
    except ValueError:
        sound = False
    if not sound:
        raise InvalidArgumentError("store: expected https://host:port, with the token passed as token=")
    if parts.scheme == "http" and not (allow_http or is_loopback(parts.hostname or "")):
        raise InvalidArgumentError(
            "store: http:// would send the token in the clear. Use https://, or allow_http=True."
        )
    return url.rstrip("/")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
