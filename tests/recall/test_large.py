"""What holds when there are more passages than are scored in full."""

import random

import pytest

from bethink import SHARED, Memory
from bethink.recall import shortlist
from tests.support import CORK, GARDENING, WHERE, assistant, day, tell, texts, user

ADVICE = "Use 600 g of spaghetti, 300 g of guanciale and six egg yolks."
QUESTIONS = [WHERE, "What happened to my roses in the rain?", "How is the pond?", "What is the dog called?"]


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    chance = random.Random(0)
    with Memory(tmp_path_factory.mktemp("large") / "memory.db") as memory:
        for subject in ("ann", SHARED):
            turns = [
                {"messages": [user(" ".join(chance.sample(GARDENING, 2)))], "metadata": {"plot": number % 100}}
                for number in range(700)
            ]
            memory.observe_many(turns, subject=subject, occurred_at=day(2024, 5, 1))
        memory.observe([assistant("What is your dog called?"), user("Biscuit")], subject="ann", conversation="dog")
        memory.observe([user("And for six?"), assistant(ADVICE)], subject="ann", conversation="dinner")
        tell(memory, CORK, conversation="news")
        yield memory


@pytest.fixture(params=["exact", "estimated"])
def large(request, crowded, monkeypatch):
    monkeypatch.setattr(shortlist, "EXACT_UP_TO", 10**6 if request.param == "exact" else 0)
    return crowded


def test_a_paraphrase_and_a_bare_answer_are_found_in_a_crowd(large):
    assert large.search(WHERE, subject="ann")[0].text == CORK
    assert "Biscuit" in texts(large.search("What is the dog called?", subject="ann", limit=3))


def test_what_only_the_assistant_said_is_found_in_a_crowd(large):
    assert ADVICE in large.recall("How much pasta goes in the carbonara?", subject="ann").text


def test_a_filter_finds_all_that_it_matches_however_far_off(large):
    found = large.search("How is the pond?", subject="ann", where={"plot": 7}, limit=100)
    assert [passage.metadata["plot"] for passage in found] == [7] * 14


def test_a_long_list_and_a_large_budget_are_filled(large):
    assert len(large.search("How is the pond?", subject="ann", limit=1000)) == 1000
    assert len(large.recall("What happened in my garden?", subject="ann", max_characters=60_000).passages) > 300


@pytest.mark.parametrize("question", QUESTIONS)
def test_estimates_keep_the_best_passage_and_give_exact_similarities(crowded, monkeypatch, question):
    def best(limit):
        return {passage.text: passage.similarity for passage in crowded.search(question, subject="ann", limit=limit)}

    exact = best(10)
    monkeypatch.setattr(shortlist, "EXACT_UP_TO", 0)
    estimated = best(3)  # near ties may change places, as a score depends a little on the rest of the shortlist
    assert next(iter(estimated)) == next(iter(exact))
    assert estimated == pytest.approx({text: exact[text] for text in estimated})


@pytest.mark.parametrize("exact_up_to", [10**6, 0])
@pytest.mark.parametrize(
    ("repeated", "question", "answer"),
    [
        ("Where is the spare key?", "Where is the spare key?", "The spare key is under the blue flowerpot."),
        ("Run the backup.", "What happened with my backup?", "The night backup failed because the disk was full."),
    ],
)
def test_a_message_sent_again_and_again_hides_no_other(local, monkeypatch, exact_up_to, repeated, question, answer):
    monkeypatch.setattr(shortlist, "EXACT_UP_TO", exact_up_to)
    tell(local, answer, conversation="once")
    tell(local, *[repeated] * 850)
    assert answer in texts(local.recall(question, subject="ann").passages)


def test_forgetting_by_meaning_does_not_go_by_estimates(local, monkeypatch):
    monkeypatch.setattr(shortlist, "EXACT_UP_TO", 0)
    tell(local, *["The physician prescribed tablets for migraines."] * 900)
    assert local.forget("doctor gave headache pills", subject="ann").passages == 900
    assert not local.search("migraines", subject="ann")
