"""Precision and recall of the default extractor, against the model-labelled samples in `labels/`."""

import json
import re
from collections import Counter
from pathlib import Path

from benchmarks import common
from bethink.facts.patterns import extract

SETS = {"persona": "facts/persona", "longmemeval": "recall/longmemeval"}
FUNCTION_WORDS = {"a", "an", "the", "my", "our", "of", "to", "in", "on", "at", "for", "with", "and", "s"}


def labelled(data, name, half):
    """Each message of a sample with its labels."""
    rows = common.rows(data, SETS[name])
    for line in (Path(__file__).parent / "labels" / f"{name}-{half}.jsonl").read_text().splitlines():
        label = json.loads(line)
        match label["at"]:
            case [row]:
                yield rows[row]["text"], label["facts"]
            case [row, session, message]:
                yield rows[row]["sessions"][session]["messages"][message]["content"], label["facts"]


def content_words(text):
    return {word.removesuffix("s") for word in re.findall(r"\w+", text.lower()) if word not in FUNCTION_WORDS}


def matches(proposal, fact):
    said = content_words(f"{proposal.object} {proposal.detail}")
    return (
        content_words(proposal.subject) == content_words(fact["subject"])
        and proposal.predicate in fact["predicates"]
        and any(said and words and (words <= said or said <= words) for words in map(content_words, fact["objects"]))
    )


def score(extractor, messages):
    counts = Counter()
    for text, facts in messages:
        asserted = [proposal for proposal in extractor(text) if proposal.polarity == "asserted"]
        stated = [fact for fact in facts if fact["stated"]]
        counts["proposed"] += len(asserted)
        counts["right"] += sum(any(matches(proposal, fact) for fact in facts) for proposal in asserted)
        counts["stated"] += len(stated)
        counts["found"] += sum(any(matches(proposal, fact) for proposal in asserted) for fact in stated)
    return counts


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--half", choices=("dev", "test"), default="test", help="tune on dev only")
    arguments = parser.parse_args()
    report = common.Report()
    for name in SETS:
        counts = score(extract, labelled(arguments.data, name, arguments.half))
        for measure, part, whole, target in (
            ("precision", counts["right"], counts["proposed"], 0.9),
            ("recall of stated facts", counts["found"], counts["stated"], 0.55),
        ):
            label = f"{name}, {arguments.half}: {measure} ({part} of {whole})"
            report.add(label, part / max(whole, 1), at_least=target)
    report.finish()


if __name__ == "__main__":
    main()
