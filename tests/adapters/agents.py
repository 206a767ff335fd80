"""An agent with memory, and the ways to look at what it did."""

from unittest.mock import patch

from agent_framework import Agent, tool

from bethink import Project, StoreUnavailableError
from bethink.adapters.agent_framework import MemoryProvider
from bethink.testing import ScriptedModel, call

ASK = "Refund the order for my move to Cork"
BOTH = "orders_get", "payments_refund"
REFUND, SIMILAR = "How do I refund an order?", "How do I refund an order for a customer?"


def orders_get(order_id: str) -> str:
    """Looks up an order."""
    return "paid with pay_993"


def payments_refund(payment_id: str) -> str:
    """Refunds a payment."""
    return "refunded"


GUARDED = [orders_get, tool(payments_refund, approval_mode="always_require")]


def refund_script():
    return [call("orders_get", order_id="A-17"), call("payments_refund", payment_id="pay_993"), "It is refunded."]


def agent_with(memory, *script, subject="ann", agent=None, **options):
    settings = {"client": ScriptedModel(*script), "name": "support", "tools": [orders_get, payments_refund]} | (
        agent or {}
    )
    providers = [
        *settings.pop("before", []),
        MemoryProvider(memory, subject=subject, **options),
        *settings.pop("after", []),
    ]
    return Agent(context_providers=providers, **settings)


async def run(agent, words, *, stream=False, **options):
    if not stream:
        return await agent.run(words, **options)
    updates = agent.run(words, stream=True, **options)
    async for _ in updates:
        pass
    return await updates.get_final_response()


def store_down(name):
    """Makes one of memory's calls fail within the block."""
    return patch.object(Project, name, side_effect=StoreUnavailableError("down"))


def saved(memory, subject="ann"):
    return [[message.content for message in turn.messages] for turn in memory.turns.list(subject=subject)]


def memories(request):
    return [message for message in request.messages if message.text.startswith("<memory")]


def recalled(request):
    """The texts of the memory messages in a request of any but Agent Framework's own scripted model."""
    return [
        message.content
        for message in request.messages
        if message.role == "user" and message.content.startswith("<memory")
    ]


def history(session):
    return [message.text for message in session.state["in_memory"]["messages"] if message.text]


def procedures(memory, request=SIMILAR):
    memory.settle()
    return [(match.tools, match.runs) for match in memory.procedures.find(request, scope="support")]
