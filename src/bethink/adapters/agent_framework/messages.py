"""Agent Framework's messages, as ours."""

import json
from collections.abc import Iterable
from typing import Any

import agent_framework as af

from bethink import limits
from bethink.adapters.compaction import Outline
from bethink.arguments import well_formed
from bethink.turns.messages import Message, ToolCall

_REJECTED = "_approval_rejection_result"  # the only sign: a rejected call's result has no exception
_CALLS = ("function_call", "function_approval_request")
_LIMIT_NOTICE = "Function invocation limit reached before a final answer"


def memory_message(text: str) -> af.Message:
    return af.Message("user", [text], author_name="bethink", additional_properties={"bethink.untrusted": True})


def translate(messages: Iterable[af.Message]) -> list[Message]:
    """What the person, the model and the tools said, without what the framework made up."""
    translated = []
    for message in messages:
        if _is_summary(message):
            continue
        calls = []
        for content in message.contents:
            if content.type == "function_call":
                calls.append(_call(content))
            elif content.type == "function_result":
                failed = content.exception is not None or is_rejection(content)
                translated.append(Message("tool", str(content.result), tool_call_id=content.call_id, is_error=failed))
        text = text_of(message)
        if message.role == "user" and (text or not answered_calls([message])):  # a picture alone begins a turn too
            translated.append(Message("user", text, (message.author_name or "")[: limits.NAME] or None))
        elif message.role == "assistant" and (calls or text) and not text.startswith(_LIMIT_NOTICE):
            translated.append(Message("assistant", text, tool_calls=tuple(calls)))
    return translated


def said(messages: Iterable[af.Message]) -> list[Message]:
    """The words alone, which is quick however large the tools' results."""
    return [
        Message("user" if message.role == "user" else "assistant", text)
        for message in messages
        if message.role in ("user", "assistant") and (text := text_of(message))
    ]


def outlines(messages: Iterable[af.Message]) -> list[Outline]:
    found = []
    for message in messages:
        calls = [part.function_call or part for part in message.contents if part.type in _CALLS]
        results = [part for part in message.contents if part.type == "function_result"]
        size = sum(len(str(call.arguments)) for call in calls) + sum(len(str(part.result)) for part in results)
        made = [call.call_id or "" for call in calls if not call.informational_only]
        text = text_of(message)
        found.append(Outline(message.role, text, size + len(text), made, [part.call_id or "" for part in results]))
    return found


def text_of(message: af.Message) -> str:
    text = "\n".join(content.text for content in message.contents if content.type == "text" and content.text)
    return well_formed(text) if text.strip() else ""


def is_rejection(content: af.Content) -> bool:
    return bool(content.additional_properties.get(_REJECTED))


def answered_calls(messages: Iterable[af.Message]) -> set[str]:
    """The ids of the calls for which these messages bring a result or a decision."""
    return {
        call.call_id
        for message in messages
        for content in message.contents
        if content.type in ("function_result", "function_approval_response")
        and (call := content.function_call or content).call_id
    }


def open_calls(response: af.AgentResponse) -> list[str]:
    """The ids of the calls on which a run has paused, for the caller to approve or to answer."""
    asked = [request.function_call or request for request in response.user_input_requests]
    if replies := [message for message in response.messages if message.role == "assistant"]:
        done = answered_calls(response.messages[response.messages.index(replies[-1]) :])
        asked += [
            content
            for content in replies[-1].contents
            if content.type == "function_call" and not content.informational_only and content.call_id not in done
        ]
    return sorted({content.call_id for content in asked if content.call_id})


def definitions(tools: Iterable[object]) -> list[dict[str, Any]]:
    """The function tools among these, in OpenAI's format."""
    return [{"name": tool.name, "parameters": tool.parameters()} for tool in tools if isinstance(tool, af.FunctionTool)]


def _is_summary(message: af.Message) -> bool:
    return af.SUMMARY_OF_MESSAGE_IDS_KEY in (message.additional_properties.get(af.GROUP_ANNOTATION_KEY) or ())


def _call(content: af.Content) -> ToolCall:
    given = content.arguments or ""
    arguments = given if isinstance(given, str) else json.dumps(dict(given), default=str)
    return ToolCall(content.call_id or "", content.name or "", arguments)
