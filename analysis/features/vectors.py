"""The kind of array that every descriptor returns."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float32]  # [n]


def joined(*parts: ArrayLike) -> Vector:
    """Numbers and arrays, end to end."""
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)
