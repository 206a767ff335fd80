"""One run of the Agents SDK."""

import asyncio
import inspect
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agents import Agent, FunctionTool, RunResult, RunResultStreaming, RunState, ToolCallItem
from agents.run import CallModelData, CallModelInputFilter, ModelInputData

from bethink.adapters.chains import Chain
from bethink.adapters.lifecycle import Lifecycle
from bethink.adapters.openai_agents import notes
from bethink.adapters.openai_items import is_refusal, listed, plain, translate, user_item
from bethink.adapters.prompts import Prompt, is_outgrown, joined
from bethink.adapters.transcripts import as_text, substantial, unanswered
from bethink.adapters.turn import Turn, in_tool, tool_running
from bethink.turns.messages import Message


class Run:
    """Its state is kept with its `Chain`, and that of a pause also in the `RunState`: see `notes`."""

    def __init__(
        self,
        lifecycle: Lifecycle,
        agent: Agent[Any],
        input: Any,
        asked: Mapping[str, Any],
        taken: Collection[str],
        theirs: CallModelInputFilter | None,
    ) -> None:
        self.receipt: dict[str, str] = {}
        self.start_anew = False
        self._lifecycle, self._agent, self._is_nested = lifecycle, agent, in_tool.get()
        self._theirs = theirs
        self._lock = asyncio.Lock()
        self._begun: tuple[Turn, Prompt[Any]] | None = None
        self._calls, self._taken = 0, taken

        self._resumes = isinstance(input, RunState)
        paused = input.to_json(context_serializer=lambda _: {}) if self._resumes else {}
        self._input = listed(paused.get("original_input", input))
        given = {
            name: asked.get(name) or paused.get(name)
            for name in ("previous_response_id", "conversation_id", "auto_previous_response_id")
        }
        self._is_chained = any(given.values())
        self._conversation = given["conversation_id"] or getattr(asked.get("session"), "session_id", None)
        tip = given["previous_response_id"]
        if self._resumes and self._is_chained and paused["model_responses"]:
            tip = paused["model_responses"][-1]["response_id"]
        self._chain = Chain.at(self._key(tip)) if self._conversation or tip else Chain()
        self._answered, state = notes.read(paused)
        if self._answered:
            self._chain = replace(self._chain, state=state)
        elif given["previous_response_id"] and self._chain.is_whole and not self._resumes:
            read = [*self._chain.read, *translate(self._input)]
            self.start_anew = is_outgrown(lifecycle.settings, self._chain.state, read)

    async def begin(self, context: object) -> tuple[Turn, Prompt[Any]]:
        """At the first need of it, since a streamed run starts in a call that cannot wait."""
        async with self._lock:
            if self._begun is None:
                given = substantial(translate(self._input))
                begun = await self._lifecycle.begin(
                    given, self._agent, context, agent=self._agent.name, conversation=self._conversation
                )
                with tool_running(self._is_nested):
                    turn = Turn(begun, self._chain.state, answered=self._answered)
                turn.leave(self._taken)
                self._begun = turn, Prompt(turn, user_item)
        return self._begun

    async def filter(self, call: CallModelData[Any]) -> ModelInputData:
        """The application's own filter goes first, so that it neither sees memory nor drops it."""
        data = self._theirs(call) if self._theirs else call.model_data
        data = await data if inspect.isawaitable(data) else data
        turn, prompt = await self.begin(call.context)
        first, self._calls = not (self._calls or self._resumes), self._calls + 1
        if self._is_chained and not (first and self.start_anew):
            items = await prompt.continued(data.input, translate(data.input), self._chain.read)
        else:
            whole: list[Any] = [*self._chain.items, *data.input] if self.start_anew else data.input
            items = await prompt.whole(whole, translate(whole), kept=self._is_chained or not self._conversation)
        functions = (tool for tool in call.agent.tools if isinstance(tool, FunctionTool))
        turn.define({"name": tool.name, "parameters": tool.params_json_schema} for tool in functions)
        return ModelInputData(items, joined(data.instructions, await turn.suggestion()) or data.instructions)

    async def end(self, result: RunResult | RunResultStreaming) -> None:
        """`new_items` goes back to the start of the turn, so a pause needs to keep none of them."""
        wrapper = result.context_wrapper
        turn, _ = await self.begin(wrapper.context)
        waiting_on = [item.call_id or "" for item in result.interruptions]
        items = [] if waiting_on else result.new_items
        new = [item.to_input_item() for item in items if item.type != "tool_approval_item"]
        replies = substantial(translate(new))
        made = [call for message in replies for call in message.tool_calls]
        rejected = {call.id for call in made if call.id and wrapper.is_tool_approved(call.name, call.id) is False}
        last = list(map(plain, result.raw_responses[-1].output)) if result.raw_responses else []
        # A handler of `max_turns` writes a reply of its own.
        stopped = bool(unanswered(translate(last)) and replies) and replies[-1].role == "assistant"
        turn.define(_from_servers(result))
        try:
            await turn.end(
                [_judged(message, rejected) for message in (replies[:-1] if stopped else replies)],
                result,
                self.receipt,
                waiting_on=waiting_on,
                failed=stopped or is_refusal(last) or bool(rejected),
                output="" if stopped else as_text(result.final_output),
            )
        finally:
            self._keep(result, waiting_on, new)

    def _keep(self, result: RunResult | RunResultStreaming, waiting_on: list[str], new: list[Any]) -> None:
        chain = self._chain
        notes.write(result, waiting_on, chain.state)
        if not waiting_on and (self._is_chained or not self._conversation):  # a session has its own history
            chain = chain.adding([*self._input, *new])
        if self._conversation or result.last_response_id:
            chain.keep(self._key(result.last_response_id))

    def _key(self, response_id: str | None) -> object:
        return self._lifecycle.memory.location, self._conversation or response_id


def _judged(message: Message, rejected: set[str]) -> Message:
    return replace(message, is_error=True) if message.tool_call_id in rejected else message


def _from_servers(result: RunResult | RunResultStreaming) -> list[dict[str, Any]]:
    """The definitions of MCP tools are not at hand, so their calls stand for them."""
    found = []
    for item in result.new_items:
        if isinstance(item, ToolCallItem) and item.tool_origin and item.tool_origin.mcp_server_name:
            call = plain(item.raw_item)
            with suppress(ValueError, TypeError):
                arguments = {**json.loads(call.get("arguments") or "{}")}
                found.append({"name": call.get("name"), "parameters": {"properties": arguments}})
    return found
