"""Any mix of writes, edits, erasures and reopenings agrees with a list of turns."""

from dataclasses import dataclass
from datetime import timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from bethink import ErasedError, Memory
from tests.support import day, objects, stored_bytes, user

PEOPLE, CONVERSATIONS = st.sampled_from(["ann", "bob"]), st.sampled_from(["a", "b"])


@dataclass
class Said:
    id: str
    subject: str
    conversation: str | None
    city: str
    rank: int
    """In time."""
    believed: bool = True


@pytest.mark.parametrize("store", ["sqlite", "postgresql"], indirect=True)
def test_memory_agrees_with_a_list_of_turns(store):
    numbers = iter(range(10**6))

    def new_city():
        return "Quil" + "".join("abcdefghij"[int(digit)] for digit in f"{next(numbers):04}") + "x"

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.name, self.held, self.erased, self.keys = f"run {next(numbers)}", [], [], {}
            self.open()

        def open(self):
            self.opened = Memory(store)
            self.memory = self.opened.project(self.name)

        def teardown(self):
            self.opened.close()

        def home(self, subject):
            believed = [said for said in self.held if said.subject == subject and said.believed]
            return max(believed, key=lambda said: said.rank, default=None)

        def forget(self, receipt, doomed):
            assert (receipt.clean, receipt.deleted["turns"]) == (True, len(doomed))
            self.held, self.erased = [said for said in self.held if said not in doomed], self.erased + doomed
            held = stored_bytes(store)
            assert not any(said.city.lower().encode() in held for said in self.erased)

        @rule(subject=PEOPLE, conversation=CONVERSATIONS, month=st.integers(0, 11))
        def observe(self, subject, conversation, month):
            city, rank = new_city(), month * 10**6 + next(numbers)
            call = {
                "messages": [user(f"I live in {city}.")],
                "subject": subject,
                "key": city,
                "conversation": conversation,
            }
            turn = self.memory.observe(**call, occurred_at=day(2020, 1, 1) + timedelta(seconds=3 * rank))
            self.held.append(Said(turn.id, subject, conversation, city, rank))
            self.keys[turn.id] = call

        @rule(subject=PEOPLE, correct=st.booleans())
        def edit(self, subject, correct):
            if old := self.home(subject):
                (fact,) = self.memory.facts.list(subject=subject)
                which, old.believed = {"subject": subject, "expected_version": fact.version}, False
                if correct:
                    new = self.memory.facts.correct(fact.id, new_city(), **which)
                    turn = self.memory.facts.cite(new.id, subject=subject).evidence[0].turn_id
                    self.held.append(Said(turn, subject, None, new.object, old.rank))
                else:
                    self.memory.facts.retract(fact.id, **which)

        @precondition(lambda self: self.held)
        @rule(data=st.data())
        def erase_a_turn(self, data):
            said = self.held[data.draw(st.integers(0, len(self.held) - 1))]
            self.forget(self.memory.erase(turns=[said.id]), [said])

        @rule(subject=PEOPLE, conversation=st.none() | CONVERSATIONS)
        def erase(self, subject, conversation):
            receipt = self.memory.erase(subject=subject, **({"conversation": conversation} if conversation else {}))
            self.forget(
                receipt,
                [said for said in self.held if said.subject == subject and conversation in (None, said.conversation)],
            )

        @rule()
        def retry(self):
            for said in self.erased[-2:]:
                if said.id in self.keys:
                    with pytest.raises(ErasedError):
                        self.memory.observe(**self.keys[said.id])

        @rule()
        def reopen(self):
            self.opened.close()
            self.open()

        @invariant()
        def agrees(self):
            self.memory.settle()
            for subject in ("ann", "bob"):
                theirs, home = [said.id for said in self.held if said.subject == subject], self.home(subject)
                assert [turn.id for turn in self.memory.turns.list(subject=subject)] == theirs
                assert {found.turn_id for found in self.memory.search("live", subject=subject, limit=99)} == {*theirs}
                assert objects(self.memory, "lives_in", subject) == ([home.city] if home else [])

    run_state_machine_as_test(Machine, settings=settings(max_examples=12, stateful_step_count=25))
