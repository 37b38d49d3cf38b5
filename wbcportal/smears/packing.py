"""Outlines and probabilities as bytes, at a tenth of the size of JSON. These layouts are a stored format."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from analysis.results import Box, Ring


def pack_rings(rings: Sequence[Ring], box: Box) -> bytes:
    """Little-endian int16: for each ring its number of points, then their x and y from the box's corner."""
    parts = [np.append(len(ring), np.reshape(ring, (-1, 2)) - box[:2]) for ring in rings]
    return np.concatenate(parts).astype("<i2").tobytes()


def unpack_rings(packed: bytes | memoryview, box: Sequence[int]) -> list[list[list[int]]]:
    numbers, rings = np.frombuffer(packed, "<i2").astype(int), []
    while len(numbers):
        end = 1 + 2 * numbers[0]
        rings.append((numbers[1:end].reshape(-1, 2) + box[:2]).tolist())
        numbers = numbers[end:]
    return rings


def pack_floats(values: ArrayLike) -> bytes:
    """Little-endian float16."""
    return np.asarray(values, "<f2").tobytes()


def unpack_floats(packed: bytes | memoryview) -> list[float]:
    return np.frombuffer(packed, "<f2").tolist()
