"""Models behind an OpenAI-compatible endpoint."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from bethink import telemetry
from bethink.arguments import Name, checked
from bethink.errors import BadReplyError, InvalidArgumentError, MissingExtraError, ModelUnavailableError

if TYPE_CHECKING:
    from openai import OpenAI

_ONE_REQUEST_REFUSED = (400, 413, 422)
_SECOND_CHANCE = 600  # seconds after which a refused setting is offered again, as the refusal may have been chance
_SETTINGS = ("response_format", "temperature", "max_tokens")


def client_for(base_url: str | None, api_key: str | None = None, **options: Any) -> "OpenAI":
    """A local endpoint needs no key, but the client insists on one."""
    from httpx2 import InvalidURL
    from openai import OpenAI

    try:
        return OpenAI(base_url=base_url, api_key=api_key or os.environ.get("OPENAI_API_KEY") or "none", **options)
    except InvalidURL as error:
        raise InvalidArgumentError(f"An endpoint's URL is malformed. {error}") from None


class _Endpoint:
    @checked
    def __init__(
        self,
        model: Name,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: Annotated[float, Field(gt=0, le=3600)] = 60,
    ) -> None:
        try:
            import openai
        except ImportError:
            raise MissingExtraError.of(type(self).__name__, "openai") from None
        self.name, self.timeout = model, timeout
        self._client = client_for(base_url, api_key, timeout=timeout, max_retries=0)
        self._failure = openai.APIError
        self._unsupported: frozenset[str] = frozenset()
        self._try_all_at = 0.0

    def _unavailable(self, error: Exception) -> ModelUnavailableError:
        cause = f"HTTP {status}" if (status := getattr(error, "status_code", None)) else type(error).__name__
        return ModelUnavailableError(f"The endpoint of {self.name} failed ({cause}).")


class OpenAIEmbedder(_Endpoint):
    """An embedder for `Memory(embedder=)`. It sends each passage and question to the endpoint.

    Args:
        model: The model's name at the endpoint.
        base_url: Defaults to `OPENAI_BASE_URL`, then to OpenAI's own.
        api_key: Defaults to `OPENAI_API_KEY`. Local servers need none.
        timeout: Seconds for one request.
    """

    def __call__(self, texts: Sequence[str]) -> list[list[float]]:
        try:
            reply = self._client.embeddings.create(model=self.name, input=list(texts), encoding_format="float")
        except self._failure as error:
            raise self._unavailable(error) from None
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]


class OpenAIModel(_Endpoint):
    """A chat model for `Memory(model=)`, with the arguments of `OpenAIEmbedder`. It is sent each turn."""

    def __call__(self, instructions: str, data: str, schema: Mapping[str, Any]) -> str:
        structured = {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}
        settings = dict(zip(_SETTINGS, (structured, 0, 2_000), strict=True))
        messages: Any = [{"role": "system", "content": instructions}, {"role": "user", "content": data}]
        unsupported = self._unsupported if time.monotonic() < self._try_all_at else frozenset()
        while True:
            request: dict[str, Any] = {name: value for name, value in settings.items() if name not in unsupported}
            try:
                reply = self._client.chat.completions.create(model=self.name, messages=messages, **request)
            except self._failure as error:
                if getattr(error, "status_code", None) not in _ONE_REQUEST_REFUSED:
                    raise self._unavailable(error) from None
                # Servers differ in what they accept. Drop the setting that this one names, or else the schema.
                blamed = {name for name in request if name in str(error)} or {"response_format"} - unsupported
                if not blamed:
                    raise BadReplyError(f"The endpoint of {self.name} refused the request.") from None
                unsupported |= blamed
            else:
                if unsupported and time.monotonic() >= self._try_all_at:
                    telemetry.log.info("%s is asked without %s", self.name, ", ".join(sorted(unsupported)))
                    self._try_all_at = time.monotonic() + _SECOND_CHANCE
                self._unsupported = unsupported
                try:
                    return str(reply.choices[0].message.content or "")
                except (AttributeError, IndexError, TypeError):
                    raise BadReplyError(f"The endpoint of {self.name} did not answer with a completion.") from None
