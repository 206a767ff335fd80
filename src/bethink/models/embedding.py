"""Any embedder, made safe to use: checked, quantized, recognised and put on one scale."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bethink import forks, telemetry
from bethink.errors import ModelUnavailableError, describe
from bethink.indexing.signs import estimates, signs_of
from bethink.indexing.vectors import Rows

Embedder = Callable[[list[str]], ArrayLike]
"""Takes texts and gives one vector for each. It is called from several threads."""

# Pairs that belong together, and have nothing to do with any other pair. Stores keep the first text's vector.
_PROBES = [
    *("My daughter takes the early train to school every day.", "How does my daughter get to school?"),
    *("The invoice was paid twice, so please refund one payment.", "Which invoice needs a refund?"),
    *("We baked sourdough bread with rye flour.", "What kind of bread did we bake?"),
    *("A comet will pass close to Jupiter in autumn.", "When is the comet coming?"),
]
_UNRELATED, _RELATED = 0.034, 0.683
"""The default embedder's mean cosines on the probes: the scale of every weight and threshold."""

_questions: ContextVar[dict[str, bytes] | None] = ContextVar("questions", default=None)


@dataclass(frozen=True, slots=True)
class Space:
    """The vectors that one embedder makes."""

    id: int
    width: int
    unrelated: float
    related: float
    signs_tell: bool
    """Whether a cosine can be estimated from signs. Not if the vectors are short, sparse or all much alike."""

    def similarity(self, cosines: NDArray[Any]) -> NDArray[Any]:
        """Makes `cosines` what the default embedder would give. Some models put all texts between 0.7 and 0.9."""
        if self.related - self.unrelated >= 0.02:
            gain = (_RELATED - _UNRELATED) / (self.related - self.unrelated)
            cosines *= gain
            cosines += _UNRELATED - self.unrelated * gain
        return cosines


class Embedding(forks.Participant):
    """One memory's embedder. `register` gives the store's id for an embedder's name and probe vector."""

    def __init__(self, embedder: Embedder, register: Callable[[str, bytes], int]) -> None:
        self._embedder = embedder
        self._register = register
        self._space: Space | None = None
        self._width: int | None = None
        self._tried = False
        super().__init__()

    def reset(self) -> None:
        self._lock = threading.Lock()

    @property
    def loaded(self) -> bool:
        return self._space is not None

    def load(self) -> Space:
        """Tries the embedder and records it in the store, unless that is done. May download a model."""
        with self._lock:
            if self._space is None:
                try:
                    probes = self.probe()
                except ModelUnavailableError:
                    self._tried = True
                    raise
                name = str(getattr(self._embedder, "name", "callable"))
                self._space = Space(self._register(name, probes[0]), len(probes[0]), *_character(probes))
            return self._space

    def probe(self) -> list[bytes]:
        """Raises `ModelUnavailableError` if the fault is the embedder's, whatever the text."""
        return self.texts(_PROBES)

    def texts(self, texts: list[str]) -> list[bytes]:
        """An 8-bit vector for each text."""
        try:
            vectors = np.asarray(self._embedder(texts), np.float32)
        except ModelUnavailableError:
            raise
        except Exception as error:  # an application's code, which must not break a read
            raise ModelUnavailableError(f"The embedder raised {describe(error)}.") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise ModelUnavailableError("The embedder must return one vector of finite numbers for each text.")
        self._width = self._width or vectors.shape[1]
        if vectors.shape[1] != self._width:
            raise ModelUnavailableError(f"The embedder's width changed from {self._width} to {vectors.shape[1]}.")
        peaks = np.abs(vectors).max(axis=1, keepdims=True)
        return [row.tobytes() for row in np.rint(vectors / np.where(peaks > 0, peaks, 1) * 127).astype(np.int8)]

    def question(self, text: str) -> tuple[Space, bytes] | tuple[None, None]:
        """A question's vector, or None if the embedder is down. After a failed load, only the worker tries again."""
        if self._space is None and self._tried:
            return None, None
        known = _questions.get()
        if known is None:
            known = {}
        try:
            space = self._space or self.load()
            if text not in known:
                known[text] = self.texts([text])[0]
        except ModelUnavailableError as error:
            telemetry.report("embedder", error)
            return None, None
        return space, known[text]


@contextmanager
def embedding_once(known: dict[str, bytes]) -> Iterator[None]:
    """Within the block, questions' vectors are kept in `known` and taken from it."""
    token = _questions.set(known)
    try:
        yield
    finally:
        _questions.reset(token)


def unit(vector: bytes) -> NDArray[Any]:
    values = np.frombuffer(vector, np.int8).astype(np.float64)
    return values / (np.linalg.norm(values) or 1)


def _character(probes: Sequence[bytes]) -> tuple[float, float, bool]:
    """The mean cosines of unrelated and of related texts, and whether estimates err by little beside the gap."""
    told, asked = Rows.read(probes[::2]), [Rows.read([probe]) for probe in probes[1::2]]
    cosines = np.nan_to_num([told.cosines(question) for question in asked])
    guesses = np.array([estimates(signs_of(told.values), question.values[0]) for question in asked])
    paired = np.eye(len(asked), dtype=bool)
    unrelated, related = float(cosines[~paired].mean()), float(cosines[paired].mean())
    return unrelated, related, bool(np.abs(guesses - cosines)[~paired].mean() < 0.15 * (related - unrelated))
