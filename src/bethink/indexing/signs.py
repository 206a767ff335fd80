"""Estimating cosines from how many of two vectors' signs differ, which reads an eighth as much as working them out."""

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.vectors import Floats

Signs = NDArray[np.uint64]
"""A column of 64-bit words for each vector."""

_AT_ONCE = 16_384  # columns, so that the work stays in the processor's cache


def signs_of(vectors: NDArray[np.signedinteger]) -> Signs:
    count, width = vectors.shape
    packed = np.zeros((count, -(-width // 64) * 8), np.uint8)
    packed[:, : -(-width // 8)] = np.packbits(vectors > 0, axis=1)
    return np.ascontiguousarray(packed.view(np.uint64).T)


def estimates(signs: Signs, vector: NDArray[np.int8]) -> Floats:
    """The cosine of each to `vector`, to within about 0.08 for the default embedder."""
    asked, cosines = signs_of(vector[None]), np.empty(signs.shape[1], np.float32)
    for start in range(0, len(cosines), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        cosines[part] = np.bitwise_count(signs[:, part] ^ asked).sum(axis=0, dtype=np.uint16)
    cosines *= -np.pi / len(vector)
    cosines += np.pi / 2  # near a right angle, a cosine is the angle by which it is missed
    return cosines
