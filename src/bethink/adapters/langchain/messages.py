"""LangChain's messages, as ours."""

from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool

from bethink import limits
from bethink.adapters.prompts import joined
from bethink.adapters.transcripts import as_text
from bethink.turns.messages import Message, ToolCall

_ENDINGS = ("finish_reason", "stop_reason", "done_reason", "status")  # each vendor has its own word
_CUT_OFF = ("length", "max_tokens", "content_filter", "refusal", "safety", "incomplete")


def translate(message: BaseMessage) -> Message:
    text = as_text(str(message.text))
    if isinstance(message, AIMessage):
        made = [*message.tool_calls, *message.invalid_tool_calls]
        calls = tuple(ToolCall(call["id"] or "", call["name"] or "", as_text(call["args"])) for call in made)
        return Message("assistant", text, tool_calls=calls)
    if isinstance(message, ToolMessage):
        return Message("tool", text, tool_call_id=message.tool_call_id, is_error=message.status == "error")
    if isinstance(message, HumanMessage):
        return Message("user", text, (message.name or "")[: limits.NAME] or None)
    return Message("system", text)


def memory_message(text: str) -> AnyMessage:
    return HumanMessage(text)


def is_made_up(message: BaseMessage) -> bool:
    """Whether a middleware wrote it in the person's role, as it does a summary."""
    return isinstance(message, HumanMessage) and "lc_source" in message.additional_kwargs


def is_setback(message: BaseMessage) -> bool:
    """Whether it is a reply that was cut off, or the result of a call that a reviewer rejected."""
    if isinstance(message, ToolMessage):
        return message.status == "error" and message.additional_kwargs.get("lc_source") == "hitl_interrupt_decision"
    return any(str(message.response_metadata.get(name)).lower() in _CUT_OFF for name in _ENDINGS)


def after(id: str | None, messages: Sequence[AnyMessage]) -> Sequence[AnyMessage]:
    """The messages since one, which are all of them if it has been removed."""
    return messages[next((at + 1 for at in reversed(range(len(messages))) if messages[at].id == id), 0) :]


def unchained(message: AnyMessage) -> AnyMessage:
    """A reply from which a model cannot go on by its response id."""
    metadata = {name: value for name, value in message.response_metadata.items() if name != "id"}
    return message.model_copy(update={"response_metadata": metadata})


def instructed(system: SystemMessage | None, suggestion: str) -> SystemMessage:
    """Blocks stay as they are, since they may be marked for a vendor's cache."""
    system = system or SystemMessage("")
    if isinstance(system.content, str):
        return system.model_copy(update={"content": joined(system.content, suggestion)})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": suggestion}]})


def definitions(tools: Iterable[BaseTool | dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"name": tool.name, "parameters": {"properties": dict.fromkeys(_arguments(tool))}}
        if isinstance(tool, BaseTool)
        else tool.get("function", tool)
        for tool in tools
    ]


def _arguments(tool: BaseTool) -> Iterable[str]:
    """`tool.args` builds a JSON schema, which takes a millisecond."""
    return getattr(tool.args_schema, "model_fields", None) or tool.args
