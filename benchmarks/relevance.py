"""How often `recall` keeps quiet when it should, and speaks when it should.

The questions and notes beside this file are model-written. Thresholds were chosen on the notes and on the odd
lines of the questions, so the target is measured on the even lines.
"""

import tempfile
from pathlib import Path
from statistics import mean

from benchmarks import common
from bethink import Memory


def lines(name):
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()


def main():
    arguments = common.parser(__doc__).parse_args()
    general, notes = lines("general_questions.txt")[1::2], [line.split("\t") for line in lines("notes.tsv")]
    chats = common.rows(arguments.data, "recall/locomo")
    report = common.Report()
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "memory.db")) as memory:
        for chat in chats:
            memory.observe_many(common.turns(chat), subject=chat["subject"])
        for note, _ in notes:
            exchange = [{"role": "user", "content": note}, {"role": "assistant", "content": "Noted."}]
            memory.observe_many([{"subject": "all"}, {"subject": note}], messages=exchange)
        memory.settle()

        quiet = [not memory.recall(question, subject=chat["subject"]) for chat in chats for question in general]
        report.add("general questions of a LoCoMo chat: nothing injected", mean(quiet), at_least=0.8)
        recalled = [memory.recall(question, subject="all") for question in general]
        quiet = [not found.passages and all(fact.standing for fact in found.facts) for found in recalled]
        report.add("general questions of 40 notes: only standing facts injected", mean(quiet))
        for label, subject in (("that note alone", None), ("40 notes", "all")):
            found = [note in memory.recall(question, subject=subject or note).text for note, question in notes]
            report.add(f"a note's own question, of {label}: the note is injected", mean(found))
    report.finish()


if __name__ == "__main__":
    main()
