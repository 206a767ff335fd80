"""Long conversations: whether a turn's cost stays flat, and how much evidence the model still reads."""

import asyncio
import itertools
import json
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import mean, median

from agent_framework import Agent

from benchmarks import common
from bethink import Memory
from bethink.adapters.agent_framework import Compaction, MemoryProvider, SessionStore
from bethink.testing import ScriptedModel, call

BUDGET = 8_000


async def converse(memory, exchanges):
    """For each turn: the characters that the model read, the bytes of the saved session, and the milliseconds."""

    def lookup(topic: str) -> str:
        return json.dumps({"topic": topic, "results": ["Nothing new."] * 20})

    model, sessions = ScriptedModel(), SessionStore(memory, subject="talker")
    provider = MemoryProvider(memory, subject="talker")
    agent = Agent(
        model, name="long", tools=[lookup], context_providers=[provider], compaction_strategy=Compaction(trim=True)
    )
    figures = []
    for number, (said, reply) in enumerate(exchanges):
        model.script += [call("lookup", topic=f"topic {number}"), reply["content"]]
        started = time.perf_counter()
        session = await sessions.get("chat") or agent.create_session()
        await agent.run(said["content"], session=session)
        await sessions.set("chat", session)
        took = (time.perf_counter() - started) * 1000
        results = (str(part.result or "") for message in model.requests[-1].messages for part in message.contents)
        read = len(model.requests[-1].text) + sum(map(len, results))
        figures.append((read, memory.sessions.load("chat", subject="talker").size, took))
        model.requests.clear()
        memory.settle()  # as while the person reads and types
    return figures


def evidence(memory, history):
    """The share of each question's evidence that is read: with compaction and recall, and in a sliding window."""
    subject = history["subject"]
    memory.observe_many([turn | {"conversation": "all"} for turn in common.turns(history)], subject=subject)
    memory.settle()
    context = memory.context(subject=subject, conversation="all", max_characters=BUDGET // 2)
    seen = [message for turn in context.turns for message in turn.messages]
    said = [message for session in history["sessions"] for message in session["messages"]]
    window = "\n".join(message["content"] for message in said)[-BUDGET:]
    for question in history["questions"]:
        asked_at, room = datetime.fromisoformat(question["asked_at"]), BUDGET - len(context.text)
        recalled = memory.recall(
            question["question"], subject=subject, asked_at=asked_at, recent=seen, max_characters=room
        )
        assert len(context.text + recalled.text) <= BUDGET
        wanted = [
            history["sessions"][session]["messages"][at]["content"].strip() for session, at in question["evidence"]
        ]
        yield [
            mean(hits(text, words) for words in wanted) for text in (context.text + recalled.text, context.text, window)
        ]


def hits(text, words):
    return any(words[start : start + 150] in text for start in range(max(1, len(words) - 149)))


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--turns", type=int, default=1_000)
    arguments = parser.parse_args()
    chats, report = common.rows(arguments.data, "recall/locomo"), common.Report()
    exchanges = [turn["messages"] for turn in common.exchanges(chats)]
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "memory.db")) as memory:
        figures = asyncio.run(converse(memory, itertools.islice(itertools.cycle(exchanges), arguments.turns)))
        for column, (measure, unit) in enumerate((("read by the model", "ch"), ("saved session", "B"), ("time", "ms"))):
            early, late = (median(row[column] for row in part) for part in (figures[100:200], figures[-100:]))
            report.add(f"{measure}, turns 101 to 200: p50", early, unit)
            report.add("  the last 100, as a multiple", late / early, at_most=1.2)
        both, alone, window = map(mean, zip(*(row for chat in chats for row in evidence(memory, chat)), strict=True))
    report.add("locomo: evidence in compaction and recall, 8,000 characters", both, at_least=0.82)
    report.add("  in the compacted half alone", alone)
    report.add("  in a sliding window of 8,000 characters", window)
    report.finish()


if __name__ == "__main__":
    main()
