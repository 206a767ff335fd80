import json
import random
import tracemalloc

import pytest

from bethink import limits
from bethink.importers import import_files
from tests.importers.samples import CHAT, MARCH, contents, counts, lines, said, saved, turns
from tests.support import assistant, user


def long_chat(size):
    return [(assistant if number % 2 else user)(f"Message {number}.") for number in range(size)]


def test_an_interrupted_import_resumes(quick, tmp_path):
    chat = long_chat(2_400)
    file, seen = lines(tmp_path, chat), []

    def interrupt(tally):
        seen.append((tally.done, tally.total))
        if tally.new:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_files(quick, file, subject="ann", progress=interrupt)
    assert seen == [(0, 2_400), (2_000, 2_400)]
    assert counts(import_files(quick, file, subject="ann")) == (400, 2_000, 0, 0)
    assert said(quick) == contents(chat)


def test_what_was_erased_stays_out_and_the_rest_comes_in(memory, tmp_path):
    chat = long_chat(100)
    import_files(memory, saved(tmp_path, chat[:80]), subject="ann")
    memory.erase(turns=[turns(memory)[7].id])
    assert counts(import_files(memory, saved(tmp_path, chat), subject="ann")) == (20, 78, 2, 0)
    assert said(memory) == contents(chat[:14] + chat[16:])
    memory.erase(subject="ann")
    assert counts(import_files(memory, saved(tmp_path, chat), subject="ann")) == (0, 0, 100, 0)
    assert counts(import_files(memory, saved(tmp_path, chat), subject="bob")) == (100, 0, 0, 0)


def test_chats_without_ids_are_told_apart(quick, tmp_path):
    hello, hey = [user("hi"), assistant("Hello.")], [user("hi"), assistant("Hey.")]
    import_files(quick, saved(tmp_path, [hello, hello + CHAT]), subject="ann")
    assert len({turn.conversation for turn in turns(quick)}) == 2
    assert counts(import_files(quick, saved(tmp_path, [hey, hello + CHAT, hello]), subject="ann")) == (2, 10, 0, 0)


def test_logs_that_overlap_are_stored_once(quick, tmp_path):
    log = [message | {"timestamp": MARCH + second, "chat_id": 7} for second, message in enumerate(CHAT)]
    import_files(quick, [lines(tmp_path, log[:4], "a"), lines(tmp_path, log[2:], "b")], subject="ann")
    assert said(quick) == contents(CHAT)


@pytest.mark.parametrize("seed", range(3))
def test_growing_exports_leave_each_message_once_and_in_order(quick, tmp_path, seed):
    chance = random.Random(seed)
    for trial in range(8):
        subject, named, timed = f"person {trial}", trial % 2, trial % 4 > 1
        chats = [[user(f"Chat {number}"), assistant("Go on.")] for number in range(4)]
        for _ in range(4):
            for chat in chats:
                chat += [
                    chance.choice([user, assistant])(chance.choice(["yes", "no"])) for _ in range(chance.randrange(4))
                ]
            export = [
                {
                    "messages": [
                        message | {"time": timed and MARCH + 100 * number + at // 3} for at, message in enumerate(chat)
                    ]
                }
                | ({"id": number} if named else {})
                for number, chat in chance.sample(list(enumerate(chats)), 4)
            ]
            before = len(said(quick, subject))
            tally = import_files(quick, chance.choice([saved, lines])(tmp_path, export), subject=subject)
            assert counts(tally) == (sum(map(len, chats)) - before, before, 0, 0)
        held = {}
        for turn in turns(quick, subject):
            held.setdefault(turn.conversation, []).extend(message.content for message in turn.messages)
        assert sorted(held.values()) == [contents(chat) for chat in chats]


class Narrow:
    """Offers only the calls that an import may make, notes their size, and stores nothing."""

    def __init__(self, memory):
        self.freshness, self.largest = memory.freshness, 0
        self._turn = memory.observe([user("Hi")], subject="ann")

    def observe_many(self, turns):
        self.largest = max(self.largest, len(json.dumps(turns)))
        return [self._turn] * len(turns)


def test_a_message_above_the_limit_of_a_turn_is_split(quick, tmp_path):
    book = (" " * 5_000).join(f"Line {number}." for number in range(900))
    assert len(book) > limits.TURN_CHARACTERS
    file = saved(tmp_path, [user(book), assistant("Long.")])
    assert [counts(import_files(quick, file, subject="ann"))[:2] for _ in range(2)] == [(2, 0), (0, 2)]
    assert " ".join(said(quick)).split() == [*book.split(), "Long."]


def test_a_long_file_is_streamed_in_small_calls(quick, tmp_path):
    file, memory = tmp_path / "long.json", Narrow(quick)
    file.write_text(json.dumps({"messages": [user(f"{number} " + "word " * 2_000) for number in range(2_000)]}))
    tracemalloc.start()
    try:
        assert import_files(memory, file, subject="ann").done == 2_000
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < file.stat().st_size / 3
    assert memory.largest < 1_000_000
