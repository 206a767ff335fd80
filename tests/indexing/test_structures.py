from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bethink.indexing.cache import Cache, Index
from bethink.indexing.postings import Postings
from bethink.indexing.signs import estimates, signs_of
from bethink.indexing.vectors import Vectors
from bethink.indexing.words import TERM

term = st.sampled_from([0, 1, 7, 2**31, 2**32 - 1])


@given(st.lists(st.lists(st.lists(term, max_size=30), max_size=6), max_size=8), st.sets(term))
def test_postings_count_what_a_scan_would(batches, wanted):
    postings, documents = Postings(), []
    for batch in batches:
        postings.add(len(documents), [np.array(document, TERM).tobytes() for document in batch])
        documents += batch
    terms = sorted(wanted)
    hits = postings.find(np.array(terms, TERM))
    scanned = Counter(
        (terms.index(held), number) for number, found in enumerate(documents) for held in found if held in wanted
    )
    assert list(zip(zip(hits.term, hits.document, strict=True), hits.count, strict=True)) == sorted(scanned.items())


def test_the_cache_drops_the_least_recently_used_and_the_outdated():
    cache, held = Cache(limit=100), {}
    for key in "abac":
        held[key] = cache.get(Index, key, "epoch")
        cache.weigh(held[key], key, 40)
    assert [cache.get(Index, key, "epoch") is held[key] for key in "acb"] == [True, True, False]
    assert cache.get(Index, "a", "later epoch") is not held["a"]


@given(st.integers(1, 130), st.lists(st.sets(st.integers(0, 40)), max_size=4), st.integers(0, 2**32))
def test_vectors_give_the_cosines_that_floats_would(width, batches, seed):
    values = np.random.default_rng(seed).integers(-127, 128, (46, width)).astype(np.int8)
    values[3] = 0
    vectors, floats = Vectors(), np.full((45, width), np.nan)
    for batch in map(list, batches):
        vectors.put(batch, [values[row].tobytes() for row in batch])
        floats[batch] = values[batch]
    asked = values[45].astype(float)
    with np.errstate(invalid="ignore"):
        expected = floats @ asked / np.linalg.norm(floats, axis=1) / np.linalg.norm(asked)
    assert np.allclose(vectors.cosines(asked.astype(np.int8).tobytes(), 45), expected, atol=1e-5, equal_nan=True)
    differing = ((values > 0) != (asked > 0)).mean(axis=1)
    assert np.allclose(estimates(signs_of(values), values[45]), np.pi * (0.5 - differing), atol=1e-5)
