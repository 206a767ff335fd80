"""Real conversations with tools, from tau2-bench: what is joined, what data flow is found, and what is kept."""

import json
import random
import re
import tempfile
from pathlib import Path

from benchmarks import common
from bethink import Memory
from bethink.procedures.calls import leaves
from bethink.procedures.transcript import reduce
from bethink.turns.messages import read_messages


def at_each_reply(messages):
    """The transcript as an application has it each time that the agent hands the turn back."""
    for end, message in enumerate(messages, 1):
        if message["role"] == "assistant" and not message.get("tool_calls"):
            yield messages[:end]
    if messages[-1]["role"] == "tool":
        yield messages


def runs_with_calls(messages):
    count, called = 0, False
    for message in messages:
        called = called and message["role"] != "user"
        count += bool(message.get("tool_calls")) and not called
        called = called or bool(message.get("tool_calls"))
    return count


def private_words(messages):
    """Each request's start, and each argument value or word of a result that has a digit and six characters."""
    arguments = [call["function"]["arguments"] for message in messages for call in message.get("tool_calls") or ()]
    values = [leaf for text in arguments for leaf in leaves(json.loads(text))]
    values += [
        word for message in messages if message["role"] == "tool" for word in re.findall(r"\w+", message["content"])
    ]
    requests = [message["content"][:24] for message in messages if message["role"] == "user" and message["content"]]
    # A value that is a hexadecimal number turns up in ids and digests by chance.
    distinctive = {
        value for value in values if len(value) >= 6 and re.search(r"\d", value) and re.search(r"[^\da-f-]", value)
    }
    return distinctive | {request for request in requests if len(request) == 24}


def edges(messages):
    steps = reduce(read_messages(messages, 50_000), str).steps
    return [f"{step.tool}({name}) <- {steps[source - 1].tool}" for step in steps for name, source in step.sources]


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--sample", type=int, default=0, help="print this many data-flow edges, to check by reading")
    arguments = parser.parse_args()
    conversations = [row["messages"] for row in common.rows(arguments.data, "transcripts/tau2")]
    with tempfile.TemporaryDirectory() as folder:
        with Memory(Path(folder, "memory.db")) as memory:
            for number, messages in enumerate(conversations):
                for transcript in at_each_reply(messages):
                    memory.procedures.capture(transcript, scope=str(number))
            memory.settle()
            held = [memory.procedures.list(scope=str(number)) for number in range(len(conversations))]
        stored = b"".join(file.read_bytes() for file in Path(folder).iterdir())
    counts = [
        (runs_with_calls(messages), sum(found.runs for found in page))
        for messages, page in zip(conversations, held, strict=True)
    ]
    found = [(number, edge) for number, messages in enumerate(conversations) for edge in edges(messages)]
    for number, edge in random.Random(1).sample(found, arguments.sample):
        print(number, edge)
    report = common.Report()
    report.add("conversations", len(conversations))
    report.add("  that give a procedure", sum(runs > 0 for _, runs in counts))
    report.add("  whose calls span several runs", sum(spans > 1 for spans, _ in counts))
    report.add("    of which give a joined procedure", sum(0 < runs < spans for spans, runs in counts))
    report.add("    and give exactly one", sum(runs == 1 < spans for spans, runs in counts))
    report.add("data-flow edges", len(found))
    private = set().union(*map(private_words, conversations))
    private -= {
        name for page in held for found in page for step in found.steps for name in step.arguments
    }  # "address1"
    report.add(
        f"of {len(private):,} values and requests, in the file",
        sum(word.encode() in stored for word in private),
        at_most=0,
    )
    report.finish()


if __name__ == "__main__":
    main()
