"""The memory tools, beside an agent's own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic_ai import FunctionToolset, RunContext, Tool, WrapperToolset
from pydantic_ai.toolsets import ToolsetTool

from bethink.adapters import tools
from bethink.adapters.transcripts import as_text
from bethink.adapters.turn import Turn


@dataclass
class WithMemoryTools(WrapperToolset[Any]):
    """Only a wrapper sees all the other tools, and so can leave a name that is taken to its owner."""

    turn: Callable[[], Turn | None]

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        theirs, turn = await super().get_tools(ctx), self.turn()
        if turn is None:
            return theirs
        turn.leave(theirs)
        return theirs | await FunctionToolset([_tool(tool) for tool in turn.tools.values()]).get_tools(ctx)

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        turn = self.turn()
        owner = tool.toolset if turn and name in turn.tools else self.wrapped
        return await owner.call_tool(name, tool_args, ctx, tool)


def _tool(tool: tools.Tool) -> Tool[Any]:
    async def call(**arguments: Any) -> str:
        return await tools.use(tool, as_text(arguments))

    told = tools.definition(tool.__name__)
    return Tool.from_schema(call, told["name"], told["description"], told["parameters"])
