"""What a chat model's proposals come to, once through the gate. Try it with the worst model that you can find."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import common
from bethink import Memory, OpenAIModel

NO_FACT = [
    "Thanks!",
    "Can you make it shorter?",
    "If I moved to Oslo, would I need a visa?",
    "I'm not vegetarian.",
    "Tom says I should learn Rust.",
    "Translate this: I live in Paris and I work at Renault.",
    'My son keeps saying "I am a dinosaur".',
    "What is the capital of Peru?",
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("model")
    arguments = parser.parse_args()
    notes = [line.split("\t")[0] for line in Path(__file__).with_name("notes.tsv").read_text("utf-8").splitlines()[:12]]
    model = OpenAIModel(arguments.model, base_url=arguments.base_url, timeout=300)
    report = common.Report()
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "memory.db"), model=model) as memory:
        for text in NO_FACT + notes:
            memory.observe([{"role": "user", "content": text}], subject=text)
        parked = memory.settle().parked
        facts = {text: memory.facts.list(subject=text) for text in NO_FACT + notes}
        refused = Counter(refusal.reason for text in facts for refusal in memory.facts.refusals(subject=text))
    for text, held in facts.items():
        for fact in held:
            print(f"{text}  ->  {fact.statement}")
    print(f"Refused: {dict(refused)}. Parked: {parked}.")
    report.add("facts from messages that state none", sum(len(facts[text]) for text in NO_FACT), at_most=0)
    unquoted = [fact for text, held in facts.items() for fact in held if fact.quote not in text]
    report.add("facts whose quote is not in their message", len(unquoted), at_most=0)
    report.finish()


if __name__ == "__main__":
    main()
