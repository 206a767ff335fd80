"""Exact cosine search over 8-bit vectors."""

from collections.abc import Sequence
from typing import Any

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


class Vectors:
    """Row `i` is document `i`, once it has a vector.

    The rows are whole numbers held as floats. That lets BLAS do the work, and at the default width every sum
    is exact, so a ranking does not depend on the processor or on the order of rows.
    """

    def __init__(self) -> None:
        self._rows = np.zeros((0, 0), np.float32)
        self._scale = np.zeros(0, np.float32)  # one over the length; NaN for a vector of zeros, 0 for none yet

    @property
    def size(self) -> int:
        return self._rows.nbytes + self._scale.nbytes

    def put(self, documents: Sequence[int], vectors: Sequence[bytes]) -> None:
        if not documents:
            return
        rows = np.frombuffer(b"".join(vectors), np.int8).reshape(len(documents), -1).astype(np.float32)
        if not self._rows.size:
            self._rows = rows[:0].copy()
        self._rows = with_room(self._rows, max(documents) + 1)
        self._scale = with_room(self._scale, max(documents) + 1)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        self._rows[documents] = rows
        self._scale[documents] = 1 / np.where(lengths > 0, lengths, np.nan)

    def missing(self, count: int) -> NDArray[np.intp]:
        """Those of the first `count` documents that have no vector yet."""
        return np.flatnonzero(with_room(self._scale, count)[:count] == 0)

    def among(self, documents: Sequence[int]) -> Floats:
        """The cosines between these documents, NaN where one has no vector."""
        scale = with_room(self._scale, max(documents, default=0) + 1)[documents]
        rows = with_room(self._rows, max(documents, default=0) + 1)[documents]
        scale[scale == 0] = np.nan
        return np.asarray(rows @ rows.T * np.outer(scale, scale))

    def cosines(self, vector: bytes | None, count: int) -> Floats:
        """The cosine of `vector` to each of the first `count` documents, NaN where either side has nothing to say."""
        cosines = np.full(count, np.nan, np.float32)
        query = np.frombuffer(vector or b"", np.int8).astype(np.float32)
        # Not a matrix product, for which BLAS starts threads that spin on the other cores afterwards.
        if self._rows.size and (length := np.sqrt(query @ query)):
            scale = self._scale[:count]
            np.multiply(
                np.vecdot(self._rows[: len(scale)], query), scale / length, cosines[: len(scale)], where=scale != 0
            )
        return cosines
