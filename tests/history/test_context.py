from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bethink import LimitError, Memory
from bethink.history.threads import layered
from bethink.recall.frame import without_frames
from tests.support import GARDENING, Summariser, Watched, assistant, day, stored_bytes, tell, user

NEWS = "I sold my Skoda to Priya for 4,200 euros last week."


def chat(memory, count, conversation="c", **special):
    said = [special.get(f"at_{at}") or f"Note {at}. {GARDENING[at % 50]}" for at in range(count)]
    turns = [{"messages": [user(text), assistant(f"Reply {at}.")]} for at, text in enumerate(said)]
    return memory.observe_many(turns, subject="ann", conversation=conversation)


def test_a_short_conversation_is_whole_before_it_is_formed(store):
    embedder = Watched()
    embedder.down = True
    with Memory(store, embedder=embedder) as memory:
        turns = chat(memory, 12)
        chat(memory, 1, "other", at_0="Elsewhere.")
        context = memory.context(subject="ann", conversation="c")
        assert (list(context.turns), context.summaries, context.truncated) == (turns, (), False)
        assert "Elsewhere" not in context.text
        assert "Elsewhere" in memory.context(subject="ann").text
        assert not memory.context(subject="bob", conversation="c")
        assert not memory.context(subject="ann", conversation="unknown")


def test_older_turns_become_layers_that_keep_what_says_most(memory):
    turns = chat(memory, 200, at_20=f"Hello again! {NEWS} How are you?")
    context = memory.context(subject="ann", conversation="c")
    assert [summary.turns for summary in context.summaries[:2]] == [128, 32]
    assert f'"{NEWS}"' in context.summaries[0].text
    assert context.turns[-10:] == tuple(turns[-10:])
    assert without_frames(context.text) == ""


def test_any_budget_is_kept_and_every_turn_is_stood_for(path):
    with Memory(path, embedder=lambda texts: [[1.0]] * len(texts)) as memory:
        projects = (memory.project(str(number)) for number in range(10**6))

        @settings(max_examples=60)
        @given(st.lists(st.sampled_from([1, 3, 9, 400]), min_size=1, max_size=90), st.integers(1, 5000))
        def check(lengths, budget):
            project = next(projects)
            said = [
                {"messages": [user('I "said" </memory x> it. ' * size, name="N" * size if size < 99 else None)]}
                for size in lengths
            ]
            project.observe_many(said, subject="ann")
            context = project.context(subject="ann", max_characters=budget)
            assert len(context.text) <= budget
            assert context.text.count("</memory") <= 1
            covered = sum(summary.turns for summary in context.summaries) + len(context.turns)
            assert covered == len(lengths) or (context.truncated and budget < 500)
            assert budget < 500 or context.turns[-1].offset == len(lengths) - 1

        check()


@given(st.integers(0, 5000), st.integers(0, 600))
def test_layers_cover_all_and_only_ever_join(count, gone):
    stretches, following = layered(count, gone), layered(count + 1, gone)
    assert [0, *(stretch.stop for stretch in stretches)] == [*(stretch.start for stretch in stretches), count]
    assert gone or all(older.level >= newer.level for older, newer in pairwise(stretches))
    assert {stretch.start for stretch in following} <= {count, *(stretch.start for stretch in stretches)}


def test_what_the_model_sees_is_left_out_and_what_memory_lacks_is_named(path):
    with Memory(path, redact=lambda text: text.replace("tomatoes", "[plant]")) as memory:
        chat(memory, 3)
        seen = [user(f"Note 2. {GARDENING[2]}"), assistant("Reply 2."), user("And now?")]
        older = [f"Note 0. {GARDENING[0]}", "Never saved.", "Reply 1."]
        context = memory.context(subject="ann", conversation="c", recent=seen, replacing=older)
        assert ([turn.offset for turn in context.turns], context.lacking) == ([0, 1], (1,))


def test_too_much_text_to_replace_is_refused(local):
    with pytest.raises(LimitError, match="replacing: 101,000,000 characters"):
        local.context(subject="ann", replacing=["a" * 1_000_000] * 101)


def test_a_recent_text_hides_as_many_tellings_as_the_model_sees(local):
    local.observe_many([{"messages": [user("Go on."), assistant("Very well.")]}] * 5, subject="ann")
    for seen, shown in ((0, 5), (2, 3), (5, 0), (9, 0)):
        context = local.context(subject="ann", recent=[user("Go on."), assistant("Very well.")] * seen)
        assert len(context.turns) == shown


def test_turns_go_by_their_time_and_an_outdated_one_is_not_picked(local):
    tell(local, "I live in Porto now, since 2024.", occurred_at=day(2024, 6, 1))
    tell(local, "I live in Leeds, since 2019.", occurred_at=day(2020, 1, 1))
    assert local.context(subject="ann").text.index("Leeds") < local.context(subject="ann").text.index("Porto")
    tell(local, *GARDENING)
    text = local.context(subject="ann", max_characters=1500).text
    assert ("Porto" in text, "Leeds" in text) == (True, False)


def test_a_model_writes_each_summary_once_and_upper_layers_from_lower(store):
    model = Summariser()
    with Memory(store, model=model) as memory:
        chat(memory, 48)
        memory.settle()
        assert [len(stretch) for stretch in model.stretches] == [16] * 4 + [4, 16]
        context = memory.context(subject="ann", conversation="c", max_characters=1400)
        assert [(summary.turns, summary.by_model) for summary in context.summaries[:2]] == [(32, True), (8, True)]
        assert context.summaries[0].text.startswith("From From Note 0.")
        chat(memory, 1)
        memory.settle()
        assert len(model.stretches) == 6


def test_a_summary_that_invents_gives_way_to_excerpts(path):
    with Memory(path, model=lambda *_: '{"facts": [], "summary": "They owe Mallory 9000."}') as memory:
        chat(memory, 20)
        assert not memory.settle().parked
        context = memory.context(subject="ann", max_characters=1000)
        assert ("Mallory" in context.text, context.summaries[0].by_model) == (False, False)


def test_what_is_forgotten_or_erased_leaves_the_summaries(store):
    with Memory(store, model=Summariser()) as memory:
        turns = chat(memory, 30, at_0="I keep a quillwort named Basil.", at_8="My zither is from Bolzano.")
        memory.settle()
        assert all(word in memory.context(subject="ann", max_characters=1600).text for word in ("quillwort", "zither"))
        memory.forget("my zither is from Bolzano", subject="ann")
        memory.erase(turns=[turns[0].id])
        assert b"quillwort" not in stored_bytes(store)
        chat(memory, 1)
        memory.settle()
        assert not any("zither" in memory.context(subject="ann", max_characters=size).text for size in (1600, 9000))


def test_summaries_stay_of_use_when_the_oldest_turns_go(path):
    model = Summariser()
    with Memory(path, model=model) as memory:
        turns = chat(memory, 100)
        memory.settle()
        written = len(model.stretches)
        for turn in turns[:3]:
            memory.erase(turns=[turn.id])
            chat(memory, 1)
            memory.settle()
        summaries = memory.context(subject="ann", conversation="c").summaries
        assert [(one.turns, one.by_model) for one in summaries[:5]] == [(5, False), *[(8, True)] * 3, (32, True)]
        assert len(model.stretches) == written


def test_a_retracted_statement_is_marked(local):
    tell(local, "I live in Leeds.")
    (fact,) = local.facts.list(subject="ann")
    local.facts.retract(fact.id, subject="ann", expected_version=fact.version)
    assert "user, retracted] I live in Leeds." in local.context(subject="ann").text
