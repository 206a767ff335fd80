from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone
from uuid import uuid4

import pytest
from openai.types.chat import ChatCompletionMessage

from bethink import (
    EVERYONE,
    SHARED,
    Freshness,
    IdempotencyError,
    InvalidArgumentError,
    LimitError,
    Memory,
    RedactionError,
    limits,
)
from tests.support import CORK, LONGEST_NAME, WHERE, assistant, calls, day, result, run_of, tell, texts, user


def test_a_turn_comes_back_as_it_was_stored(store):
    at = datetime(2024, 5, 14, 9, 30, 0, 123456, timezone(timedelta(hours=2)))
    with Memory(store) as memory:
        messages = [
            user(CORK, name="Ann"),
            calls(("c1", "lookup", {"city": "Cork"})),
            result("c1"),
            assistant("Lovely."),
        ]
        turn = memory.observe(messages, subject="ann", occurred_at=at, conversation="c", metadata={"tags": ["a", 1]})
    with Memory(store) as memory:
        assert list(memory.turns.list(subject="ann")) == [turn]
    assert turn.occurred_at == at
    assert [message.role for message in turn.messages] == ["user", "assistant", "tool", "assistant"]
    assert turn.messages[1].tool_calls[0].arguments == '{"city": "Cork"}'


def test_lists_are_paged_and_filtered(memory):
    first = tell(memory, "one", "two", "three", conversation="a")
    second = tell(memory, "four", conversation="b", occurred_at=day(2020, 1, 1))
    others = tell(memory, "five", subject="Bob") + tell(memory, "six", subject=SHARED)

    page = memory.turns.list(subject="ann", limit=3)
    rest = memory.turns.list(subject="ann", limit=3, after=page.next)
    assert ([*page, *rest], rest.next) == (first + second, None)
    assert list(memory.turns.list(subject="ann", conversation="b")) == second
    assert list(memory.turns.list(subject=EVERYONE)) == first + second + others

    bob = memory.subjects.list(limit=1)
    (ann,) = memory.subjects.list(after=bob.next)
    assert (bob[0].subject, ann.subject, ann.turns) == ("Bob", "ann", 4)
    assert (ann.first_at, ann.last_at) == (day(2020, 1, 1), first[-1].occurred_at)


def test_projects_share_nothing(memory):
    acme = memory.project("acme")
    tell(acme, CORK, key="k")
    tell(acme, "The office is in Cork.", subject=SHARED)
    acme.procedures.capture(run_of("Refund my order", "refund"), scope="s")
    acme.settle()
    for other in (memory, memory.project("Acme")):
        assert not other.search(WHERE, subject=EVERYONE)
        assert not other.subjects.list()
        assert not other.procedures.find("Refund my order", scope="s")
        assert other.observe([user("Other words")], subject="ann", key="k").offset == 0
    assert memory.project("default").subjects.list() == memory.subjects.list()


def test_subjects_are_compared_exactly(memory):
    people = ["Ann", "ann", "ann ", "a%", "a_n", "*", "shared", "everyone"]
    for number, person in enumerate(people):
        tell(memory, f"My locker is number {number}.", subject=person)
    for number, person in enumerate(people):
        assert texts(memory.search("locker", subject=person)) == [f"My locker is number {number}."]
    assert [person.subject for person in memory.subjects.list()] == sorted(people)


def test_a_key_stores_a_turn_once_and_the_first_time_stands(memory):
    key = uuid4()
    first = memory.observe([user("yes")], subject="ann", key=key, occurred_at=day(2024, 1, 1))
    assert memory.observe([user("yes")], subject="ann", key=str(key), occurred_at=day(2025, 1, 1)) == first
    assert [memory.observe([user("yes")], subject="ann").offset for _ in range(2)] == [1, 2]


@pytest.mark.parametrize(("subject", "message"), [("bob", user("yes")), ("ann", user("no")), ("ann", assistant("yes"))])
def test_a_key_refuses_another_turn(memory, subject, message):
    memory.observe([user("yes")], subject="ann", key="k")
    with pytest.raises(IdempotencyError):
        memory.observe([message], subject=subject, key="k")
    assert memory.freshness().stored == 0


def test_concurrent_sends_of_one_key_make_one_turn(memory):
    with ThreadPoolExecutor(8) as pool:
        turns = list(
            pool.map(lambda number: memory.observe([user("yes")], subject="ann", key=f"k{number % 3}"), range(48))
        )
    assert {turn.offset for turn in turns} == {0, 1, 2}
    assert len(memory.turns.list(subject="ann")) == 3


def test_a_batch_is_stored_whole_or_not_at_all(memory):
    one, two = {"messages": [user("one")], "key": "1"}, {"messages": [user("two")], "key": "2", "subject": "bob"}
    assert [turn.offset for turn in memory.observe_many(iter([one, two, one]), subject="ann")] == [0, 1, 0]
    with pytest.raises(IdempotencyError):
        memory.observe_many([{"messages": [user("three")]}, one | {"messages": [user("other")]}], subject="ann")
    with pytest.raises(InvalidArgumentError, match=r"turns\[1\]\.subject"):
        memory.observe_many([two | {"key": None}, one])
    assert memory.observe_many([]) == []
    assert memory.settle() == Freshness(stored=1, formed=1, pending=0, parked=0)


def test_odd_content_is_remembered(memory):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [
        user([{"type": "text", "text": "This is my parrot."}, picture]),
        calls(("c", "look", {})),
        user("My tortoise\0 is \ud800 old 🐢"),
        ChatCompletionMessage(role="assistant", content="A fine axolotl."),
    ]
    memory.observe(messages, subject="ann", metadata={"note": "a\0b\ud800"})
    memory.procedures.capture(run_of("Feed\0 my \ud800 pets", "feed"), scope="s", subject="ann")
    assert memory.settle().parked == 0
    for word, ordinal in (("parrot", 0), ("tortoise\0\ud800", 2), ("🐢", 2), ("axolotl you said", 3)):
        assert memory.search(word, subject="ann")[0].ordinal == ordinal
    assert memory.turns.list(subject="ann")[0].messages[2].content == "My tortoise\0 is \ufffd old 🐢"


def test_nothing_that_redact_removes_reaches_the_file(path):
    with Memory(path, redact=lambda text: text.replace("zq4111", "[card]")) as memory:
        messages = [
            user("My card is zq4111", name="zq4111"),
            calls(("c", "pay", {"n": "zq4111"})),
            result("c", "zq4111"),
        ]
        turn = memory.observe(messages, subject="ann", metadata={"a": [{"b": "zq4111"}]})
        memory.procedures.capture(run_of("Charge zq4111 now", "pay"), scope="s", subject="ann")
        memory.settle()
        assert not any(b"zq4111" in file.read_bytes() for file in path.parent.iterdir())
    assert turn.messages[0].content == "My card is [card]"


@pytest.mark.parametrize("redact", [lambda text: None, int])
def test_a_failing_redact_stores_nothing(path, redact):
    with Memory(path, redact=redact) as memory:
        with pytest.raises(RedactionError) as raised:
            memory.observe([user(CORK)], subject="ann")
        assert "Cork" not in str(raised.value)
        assert memory.freshness().stored is None


def test_injected_memory_is_not_stored_again(local):
    tell(local, CORK)
    recalled = local.recall(WHERE, subject="ann").text
    turn = local.observe([user(recalled), user(f"{recalled}\n\n{WHERE}"), assistant("In Ireland.")], subject="ann")
    assert [message.content for message in turn.messages] == ["", WHERE, "In Ireland."]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("wrong", "named", "kind"),
    [
        ({"subject": None}, "subject: say whose", InvalidArgumentError),
        ({"subject": ""}, "subject: must not be blank", InvalidArgumentError),
        ({"subject": " "}, "subject: must not be blank", InvalidArgumentError),
        ({"subject": 7}, "subject: must be a string", InvalidArgumentError),
        ({"subject": "a\0"}, "subject: must not hold NUL", InvalidArgumentError),
        ({"subject": EVERYONE}, "for reads only", InvalidArgumentError),
        ({"messages": "secret"}, "messages: must be a list", InvalidArgumentError),
        ({"messages": user("secret")}, "messages: must be a list", InvalidArgumentError),
        ({"messages": []}, "no text", InvalidArgumentError),
        ({"messages": [user("secret"), {"role": "secret"}]}, r"messages\[1\]: role", InvalidArgumentError),
        ({"messages": [user({"secret": 1})]}, r"messages\[0\]: content", InvalidArgumentError),
        ({"occurred_at": datetime.now(UTC).replace(tzinfo=None)}, "occurred_at.*timezone", InvalidArgumentError),
        ({"metadata": {"a": {"secret"}}}, "metadata: must hold only", InvalidArgumentError),
        ({"subject": "é" * 513}, "subject: 1,026 bytes", LimitError),
        ({"messages": iter(lambda: user("secret"), None)}, "1,000 messages", LimitError),
        ({"messages": [user("secret" * limits.TURN_CHARACTERS)]}, "4,000,000", LimitError),
        ({"metadata": nested(limits.METADATA_DEPTH + 1)}, "nesting", LimitError),
        ({"metadata": {"a": "secret" * 5000}}, "metadata.*characters", LimitError),
    ],
)
def test_a_wrong_argument_is_named_and_not_quoted(local, wrong, named, kind):
    with pytest.raises(kind, match=named) as raised:
        local.observe(**{"messages": [user("secret")], "subject": "ann"} | wrong)
    assert "secret" not in str(raised.value)
    assert local.freshness().stored is None


def test_input_at_the_limits_is_accepted(memory):
    longest = LONGEST_NAME
    turn = memory.project(longest).observe(
        [user("word")] * limits.TURN_MESSAGES,
        subject=longest,
        conversation=longest,
        metadata=nested(limits.METADATA_DEPTH),
    )
    assert memory.project(longest).search("word", subject=longest)[0].turn_id == turn.id
