import os

import numpy as np
import pytest

from bethink import Memory, ModelUnavailableError, OpenAIEmbedder
from bethink.models.embedding import Embedding
from bethink.models.minilm import MiniLM
from tests.support import CORK, GARDENING, WHERE, Watched, connect, endpoint, output, python, run_of, tell, texts, user

REFUND, SIMILAR = "Refund my order", "Please refund this order"


def reversed_axes(texts):
    return MiniLM()(texts)[:, ::-1]


def rolled_axes(texts):
    return np.roll(MiniLM()(texts), 1, axis=1)


def narrower(texts):
    return MiniLM()(texts)[:, :200]


@pytest.mark.parametrize(("first", "second"), [(None, narrower), (reversed_axes, rolled_axes)])
def test_another_embedder_embeds_the_store_again(store, first, second):
    with Memory(store, embedder=first) as memory:
        for scope, subject in (("kept", "ann"), ("words only", None)):
            memory.procedures.capture(run_of(REFUND, "refund"), scope=scope, subject=subject)
        tell(memory, *GARDENING, CORK, " ".join(GARDENING * 3))
    with Memory(store, embedder=second) as memory, connect(store) as connection:
        assert memory.search("Cork", subject="ann")[0].text == CORK
        memory.settle()
        recalled = memory.recall(WHERE, subject="ann")
        assert (recalled.passages[0].text, recalled.degraded) == (CORK, ())
        assert connection.execute("SELECT DISTINCT embedder FROM bethink_passages").fetchall() == [(2,)]
        assert connection.execute("SELECT embedder FROM bethink_requests ORDER BY scope").fetchall() == [(2,), (1,)]
        assert all(memory.procedures.find(SIMILAR, scope=scope) for scope in ("kept", "words only"))


def test_the_same_embedder_embeds_nothing_again(path):
    with Memory(path) as memory:
        tell(memory, CORK)
    embedder = Watched()
    with Memory(path, embedder=embedder) as memory:
        memory.settle()
    assert CORK not in [text for _, text in embedder.seen]


def test_a_process_with_the_old_embedder_stands_down(store):
    with Memory(store) as old:
        tell(old, CORK)
        with Memory(store, embedder=narrower) as new:
            new.settle()
        old.observe([user("I keep bees.")], subject="ann")
        with pytest.raises(ModelUnavailableError, match="another embedder"):
            old.settle()
        assert old.search("bees", subject="ann")[0].text == "I keep bees."


def test_an_embedder_with_another_scale_still_knows_what_is_irrelevant(path):
    def crowded(texts):
        vectors = MiniLM()(texts)
        return np.c_[vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.full((len(texts), 100), 0.2)]

    with Memory(path, embedder=crowded) as memory:
        tell(memory, *GARDENING, CORK)
        assert CORK in memory.recall(WHERE, subject="ann").text
        assert not memory.recall("What is 17 times 23?", subject="ann")


@pytest.mark.parametrize("vectors", [None, [], [[1.0]], [[np.nan]] * 8, "abc"])
def test_an_embedder_that_returns_rubbish_leaves_recall_by_words(path, vectors):
    with Memory(path, embedder=lambda texts: vectors) as memory:
        memory.observe([user(CORK)], subject="ann")
        memory.procedures.capture(run_of(REFUND, "refund"), scope="s")
        with pytest.raises(ModelUnavailableError):
            memory.settle()
        recalled = memory.recall("Which job do I have?", subject="ann")
        assert (texts(recalled.passages), recalled.degraded) == ([CORK], ("embedder",))
        assert memory.procedures.find(SIMILAR, scope="s")[0].tools == ("refund",)


def test_without_the_model_or_a_network_recall_works_by_words(path, tmp_path):
    script = f"""
        import sys, bethink
        memory = bethink.Memory(sys.argv[1])
        memory.observe([{user(CORK)}], subject="ann")
        recalled = memory.recall("When did I move?", subject="ann")
        print(len(recalled.passages), *recalled.degraded)
    """
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    assert output(python(script, path, env=offline)) == "1 embedder"


def test_a_text_has_one_vector_whatever_is_embedded_beside_it():
    assert (MiniLM()([CORK])[0] == MiniLM()([" ".join(GARDENING), CORK])[1]).all()


def test_an_openai_compatible_endpoint_embeds(path):
    refusals = []

    def answer(body):
        if refusals:
            return 429, {"error": {"message": "slow down"}}
        vectors = enumerate(MiniLM()(body["input"]).tolist())
        return {"data": [{"index": index, "embedding": vector} for index, vector in vectors][::-1]}

    with endpoint(answer) as url, Memory(path, embedder=OpenAIEmbedder("mini", base_url=url)) as memory:
        tell(memory, *GARDENING[:9], CORK)
        assert memory.search(WHERE, subject="ann")[0].text == CORK
        refusals.append(True)
        with pytest.raises(ModelUnavailableError, match="HTTP 429"):
            tell(memory, "More")


@pytest.mark.parametrize(
    ("bend", "tells"), [(lambda v: v, True), (lambda v: v + 1, False), (lambda v: v * (v > 0.4), False)]
)
def test_cosines_are_estimated_only_for_an_embedder_whose_signs_tell(bend, tells):
    assert Embedding(lambda texts: bend(MiniLM()(texts)), lambda *_: 1).load().signs_tell == tells
