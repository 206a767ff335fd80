"""Models behind an OpenAI-compatible endpoint."""

import os
from collections.abc import Sequence

from bethink.errors import MissingExtraError, ModelUnavailableError


class OpenAIEmbedder:
    """An embedder for `Memory(embedder=)`. It sends each passage and question to the endpoint.

    Args:
        model: The model's name at the endpoint.
        base_url: Defaults to `OPENAI_BASE_URL`, then to OpenAI's own.
        api_key: Defaults to `OPENAI_API_KEY`. Local servers need none.
        timeout: Seconds for one request.
    """

    def __init__(
        self, model: str, *, base_url: str | None = None, api_key: str | None = None, timeout: float = 10
    ) -> None:
        try:
            import openai
        except ImportError:
            raise MissingExtraError.of("OpenAIEmbedder", "openai") from None
        self.name = model
        key = api_key or os.environ.get("OPENAI_API_KEY") or "none"
        self._client = openai.OpenAI(base_url=base_url, api_key=key, timeout=timeout, max_retries=0)

    def __call__(self, texts: Sequence[str]) -> list[list[float]]:
        import openai

        try:
            reply = self._client.embeddings.create(model=self.name, input=list(texts), encoding_format="float")
        except openai.APIError as error:
            cause = f"HTTP {error.status_code}" if isinstance(error, openai.APIStatusError) else type(error).__name__
            raise ModelUnavailableError(f"The embedding endpoint failed for {self.name} ({cause}).") from None
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
