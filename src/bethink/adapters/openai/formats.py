"""How Chat Completions and Responses differ: where a request has its instructions, and how a reply comes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bethink.adapters.openai_items import Item, is_refusal, plain
from bethink.adapters.prompts import joined


@dataclass(frozen=True)
class Reply:
    items: Sequence[Item]
    failed: bool
    id: str | None = None
    """By which a later request can go on from it."""


class ChatCompletions:
    """An instance follows one call. Of several choices it reads the first."""

    history = "messages"

    def __init__(self) -> None:
        self._text: list[str] = []
        self._calls: dict[object, dict[str, Any]] = {}
        self._refused = False

    def instructed(self, request: dict[str, Any], suggestion: str) -> dict[str, Any]:
        """Within the first system message, since some models take only one."""
        messages = request["messages"]
        first = plain(messages[0])
        if first.get("role") not in ("system", "developer"):
            return {"messages": [{"role": "system", "content": suggestion}, *messages]}
        held = first.get("content") or ""
        content = joined(held, suggestion) if isinstance(held, str) else [*held, {"type": "text", "text": suggestion}]
        return {"messages": [{**first, "content": content}, *messages[1:]]}

    def tool(self, definition: dict[str, Any]) -> dict[str, Any]:
        return {"type": "function", "function": definition}

    def result(self, call_id: str, text: str) -> dict[str, Any]:
        return {"role": "tool", "tool_call_id": call_id, "content": text}

    def reply(self, response: Any) -> Reply | None:
        choices = getattr(response, "choices", None)
        return self._reply(plain(choices[0].message), choices[0].finish_reason) if choices else None

    def add(self, chunk: Any) -> Reply | None:
        """Gives the reply once a chunk completes it."""
        choice = next((choice for choice in getattr(chunk, "choices", None) or () if not choice.index), None)
        if choice is None:
            return None
        delta = plain(choice.delta)
        self._text.append(delta.get("content") or "")
        self._refused |= bool(delta.get("refusal"))
        older = [
            {"index": 0, "id": call.get("name"), "function": call} for call in [delta.get("function_call")] if call
        ]
        for piece in delta.get("tool_calls") or older:
            call = self._calls.setdefault(piece.get("index", piece.get("id")), {"function": {}})
            call["id"] = piece.get("id") or call.get("id")
            for name, text in piece.get("function", {}).items():
                call["function"][name] = call["function"].get(name, "") + str(text)
        if not choice.finish_reason:
            return None
        message = {"content": "".join(self._text), "tool_calls": list(self._calls.values()), "refusal": self._refused}
        return self._reply(message, choice.finish_reason)

    def _reply(self, message: Item, ending: str | None) -> Reply:
        return Reply(
            [{**message, "role": "assistant"}], ending in ("length", "content_filter") or is_refusal([message])
        )


class Responses:
    history = "input"

    def instructed(self, request: dict[str, Any], suggestion: str) -> dict[str, Any]:
        return {"instructions": joined(request.get("instructions") or None, suggestion)}

    def tool(self, definition: dict[str, Any]) -> dict[str, Any]:
        return {"type": "function", "strict": False, **definition}

    def result(self, call_id: str, text: str) -> dict[str, Any]:
        return {"type": "function_call_output", "call_id": call_id, "output": text}

    def reply(self, response: Any) -> Reply | None:
        status = getattr(response, "status", None) or "completed"
        if status not in ("completed", "incomplete") or getattr(response, "output", None) is None:
            return None
        items = list(map(plain, response.output))
        return Reply(items, status == "incomplete" or is_refusal(items), response.id)

    def add(self, event: Any) -> Reply | None:
        return (
            self.reply(event.response)
            if getattr(event, "type", None) in ("response.completed", "response.incomplete")
            else None
        )


Format = ChatCompletions | Responses
