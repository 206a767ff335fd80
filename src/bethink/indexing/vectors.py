"""Exact cosines between 8-bit vectors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numkong
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def with_room(array: NDArray[Any], length: int, axis: int = 0) -> NDArray[Any]:
    """`array`, or a zero-padded copy that is at least `length` long and has space to grow."""
    if array.shape[axis] >= length:
        return array
    shape = list(array.shape)
    shape[axis] = length + length // 4 + 8
    grown = np.zeros(shape, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown


def pairwise(rows: Floats) -> Floats:
    """Their dot products. Not a matrix product, for which BLAS starts threads that spin on other cores afterwards."""
    return np.asarray(np.vecdot(rows[:, None], rows))


class Rows(NamedTuple):
    """Some vectors. Their products are whole numbers, so no result depends on the processor."""

    values: NDArray[np.int8]
    scale: Floats
    """One over each one's length. NaN where there is no vector, or one of zeros."""

    @classmethod
    def of(cls, values: NDArray[np.int8]) -> "Rows":
        squares = _products(values, values)
        squares[squares == 0] = np.nan
        return cls(values, 1 / np.sqrt(squares))

    @classmethod
    def read(cls, vectors: Sequence[bytes]) -> "Rows":
        return cls.of(np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1))

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: NDArray[np.integer[Any]]) -> "Rows":
        return Rows(self.values.take(rows, axis=0), self.scale[rows])

    def centre(self) -> "Rows":
        """The one vector that points the way of their mean, from at most 64 of them."""
        total = self.values[:: 1 + len(self.values) // 64].sum(axis=0, dtype=np.int16, keepdims=True)
        return Rows.of((total * (127 / np.abs(total).max(initial=1))).astype(np.int8))

    def cosines(self, other: "Rows") -> Floats:
        """Of each to the same row of `other`, or to its only one."""
        cosines = _products(self.values, other.values)
        cosines *= self.scale
        cosines *= other.scale
        return cosines


class Vectors:
    """Row `i` is document `i`, once it has a vector."""

    def __init__(self) -> None:
        self._values = np.zeros((0, 0), np.int8)
        self._scale = np.zeros(0, np.float32)
        self._held = np.zeros(0, bool)

    @property
    def size(self) -> int:
        return self._values.nbytes + self._scale.nbytes + self._held.nbytes

    def put(self, documents: Sequence[int], vectors: Sequence[bytes]) -> None:
        if vectors:
            self._reach(max(documents) + 1, len(vectors[0]))
            rows = np.array(documents)
            self._values[rows], self._scale[rows] = Rows.read(vectors)
            self._held[rows] = True

    def missing(self, count: int) -> NDArray[np.intp]:
        """Those of the first `count` documents that have no vector yet."""
        return (~with_room(self._held, count)[:count]).nonzero()[0]

    def first(self, count: int, width: int) -> Rows:
        """The vectors of the first `count` documents, not copied."""
        self._reach(count, width)
        return Rows(self._values[:count], self._scale[:count])

    def among(self, documents: Sequence[int]) -> Floats:
        """The cosines between these documents, NaN where one has no vector."""
        values, scale = self.first(max(documents, default=0) + 1, self._values.shape[1]).take(np.array(documents, int))
        return np.asarray(pairwise(values.astype(np.float32)) * np.outer(scale, scale))

    def cosines(self, vector: bytes | None, count: int) -> Floats:
        """The cosine of `vector` to each of the first `count` documents, NaN where either side has nothing to say."""
        if vector is None:
            return np.full(count, np.nan, np.float32)
        return self.first(count, len(vector)).cosines(Rows.read([vector]))

    def _reach(self, count: int, width: int) -> None:
        if self._values.shape[1] != width:  # which is learnt from the first vector
            self._values = np.zeros((len(self._held), width), np.int8)
        if count > len(self._held):
            self._values, self._held = with_room(self._values, count), with_room(self._held, count)
            self._scale = np.where(self._held, with_room(self._scale, count), np.float32(np.nan))


def _products(first: NDArray[np.int8], second: NDArray[np.int8]) -> Floats:
    products = np.zeros(len(first), np.float32)
    if first.size:
        numkong.dot(first, second, out=products)
    return products
