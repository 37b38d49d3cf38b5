"""Samples of any depth to 8 bits."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def eight_bit(samples: NDArray, profile: bytes | None) -> Image.Image:
    """Grey or RGB, with or without alpha, scaled by the bits in use.

    Cameras store 10, 12 or 14 bits in a 16-bit word and do not say so.
    """
    samples = samples.reshape(*samples.shape[:2], -1)
    if samples.dtype.kind != "u":
        samples = np.nan_to_num(samples, posinf=0).clip(min=0)
    if samples.dtype != np.uint8:
        colours = 3 if samples.shape[-1] >= 3 else 1
        result = np.empty(samples.shape, np.uint8)
        for part in (slice(colours), slice(colours, None)):  # alpha has a range of its own
            top = float(samples[..., part].max(initial=0))
            full = max(top, 1) if top < 2 else 2 ** math.ceil(math.log2(top + 1)) - 1
            np.multiply(samples[..., part], np.float32(255.99 / full), out=result[..., part], casting="unsafe")
        samples = result
    image = Image.fromarray(samples.squeeze(axis=2) if samples.shape[-1] == 1 else samples)
    image.info["icc_profile"] = profile
    return image
