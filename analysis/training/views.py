"""A cell as another laboratory might have stained and photographed it, so that a model does not learn the camera."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from analysis.imaging.arrays import GLASS, Mask, Plane
from analysis.imaging.colour import density
from analysis.methods.window import MICRONS_PER_PIXEL, PIXELS, Window, from_middle
from analysis.training.specimens import Specimen

_SIZE = (PIXELS, PIXELS)
_SCALE_ERROR = 0.11  # the standard deviation of the zoom's logarithm: about as much as a smear's scale may be out
_QUICK_STAINS = 0.08  # the share of views with faded red cells, a deep, warm cytoplasm and little detail
_GREY = np.full((3, 3), 1 / 3)
_MIDDLE = (PIXELS - 1) / 2


def view(
    specimen: Specimen,
    rng: Generator,
    *,
    off_centre: float = 1.0,
    scale_error: float = _SCALE_ERROR,
    quick_stains: float = _QUICK_STAINS,
    beside: Sequence[Specimen] = (),
) -> Specimen:
    """A random view, up to `off_centre` µm from the middle, and with any other cells pressed against it."""
    strength = rng.uniform(0.3, 1.2)
    densities, cell, nucleus, lit = _moved(specimen, rng, rng.uniform(0, off_centre), scale_error)
    for neighbour in beside:
        apart = (_radius(specimen.body) + _radius(neighbour.body)) * rng.uniform(0.85, 1.2)
        other, body, *_ = _moved(neighbour, rng, apart)
        densities += (other - densities) * (body * (1 - cell))[..., None]
    quick = rng.random() < quick_stains
    densities = stained(densities, cell, nucleus, rng, strength, quick)
    light = photographed(densities, rng, strength, least_blur=1.2 if quick else 0.2)
    lit &= _frame(specimen.body, rng)
    light[~lit] = GLASS
    window = Window(light, lit, specimen.window.glass)
    return Specimen(window, lit & (cell > 0.5), lit & (nucleus > 0.5))


def _radius(body: Mask) -> float:
    return float(np.sqrt(np.count_nonzero(body) / np.pi)) * MICRONS_PER_PIXEL


def _moved(
    specimen: Specimen, rng: Generator, microns: float, spread: float = _SCALE_ERROR
) -> tuple[Plane, Plane, Plane, Mask]:
    """Turned, zoomed and shifted: the densities, how much of each pixel is cell and nucleus, and what is lit."""
    matrix = cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), rng.uniform(0, 360), float(np.exp(rng.normal(-0.03, spread))))
    heading = rng.uniform(0, 2 * np.pi)
    matrix[:, 2] += np.array([np.cos(heading), np.sin(heading)]) * microns / MICRONS_PER_PIXEL
    pixels = cv2.warpAffine(specimen.window.pixels, matrix, _SIZE, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    cell, nucleus, unlit = (
        cv2.warpAffine(mask.astype(np.float32), matrix, _SIZE)
        for mask in (specimen.body, specimen.nucleus, ~specimen.window.lit)
    )
    return (
        density(np.asarray(pixels, np.uint8)),
        np.asarray(cell, np.float32),
        np.asarray(nucleus, np.float32),
        unlit < 0.5,
    )


def stained(
    densities: Plane, cell: Plane, nucleus: Plane, rng: Generator, strength: float, quick: bool = False
) -> Plane:
    """Red cells, cytoplasm and nucleus each take up the dyes in their own measure; then the whole stain shifts."""
    if quick or rng.random() < 0.4:  # some stains and cameras show little of the chromatin's pattern
        smooth = cv2.blur(densities * nucleus[..., None], (7, 7)) / (cv2.blur(nucleus, (7, 7)) + 1e-3)[..., None]
        densities = densities + (smooth - densities) * (nucleus * rng.uniform(0, 1 if quick else 0.7))[..., None]
    shares = cv2.GaussianBlur(cv2.merge([1 - cell, cell - nucleus, nucleus]), (3, 3), 0)
    depths = rng.normal([-0.2, -0.2, 0.1], [0.45, 0.33, 0.17])[:, None] + rng.normal(0, [[0.14], [0.08], [0.1]], (3, 3))
    uptake = np.exp(strength * depths)
    if quick:
        uptake[1] *= np.exp(rng.normal([0, 0, 0.3], 0.2))
        uptake *= np.array([[0.4 * rng.random() ** 2], [rng.uniform(0.9, 2)], [1]])
    densities = densities * cv2.transform(shares, uptake.T)
    turn = cv2.Rodrigues(np.full(3, rng.normal(0, 0.15) * strength / np.sqrt(3)))[0]
    mixing = _GREY + turn @ (np.eye(3) - _GREY) * np.exp(rng.normal(0.1, 0.25) * strength)
    gains = np.exp(strength * (rng.normal(-0.15, 0.33) + rng.normal([-0.13, 0.05, -0.1], 0.13)))
    return np.asarray(cv2.transform(densities, gains[:, None] * mixing), np.float32)


def photographed(densities: Plane, rng: Generator, strength: float, least_blur: float = 0.2) -> np.ndarray:
    """Through other optics: focus, sharpening, saturation, black level, white point, noise and JPEG."""
    light = np.asarray(cv2.exp(-densities), np.float32)
    soft = cv2.GaussianBlur(light, (0, 0), least_blur + 2.2 * min(strength, 1) * rng.random() ** 1.5)
    light = np.asarray(2 * light - soft if rng.random() < 0.1 else soft, np.float32)
    flare = np.clip(rng.normal(0, 0.1) * strength, -0.2, 0.25)
    white = GLASS * np.exp(strength * (rng.normal(0, 0.015, 3) + rng.normal(-0.01, 0.025)))
    vivid = _GREY + (np.eye(3) - _GREY) * np.exp(rng.normal(0.1, 0.2) * strength)
    camera = white[:, None] * np.column_stack([vivid * (1 - flare), np.full(3, flare)])
    light = np.asarray(cv2.transform(light, camera), np.float32)
    if rng.random() < 0.4:
        light += rng.standard_normal((*_SIZE, 1), np.float32) * np.float32(rng.uniform(0, 4))
    pixels = (light + 0.5).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        jpeg = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 96))])[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
    return pixels


def _frame(body: Mask, rng: Generator) -> Mask:
    """What the image covers: mostly the whole window, but at times a tight crop, or a field's edge through the cell."""
    radius, chance = _radius(body), rng.random()
    across = from_middle(PIXELS)[PIXELS // 2] * np.sign(np.arange(PIXELS) - _MIDDLE)
    if chance < 0.12:
        inside = np.abs(across) < radius + rng.uniform(0.5, 5)
        return inside[:, None] & inside
    edge = radius * rng.uniform(0.3, 1.5) if chance < 0.2 else np.inf
    return np.ascontiguousarray(np.rot90(np.tile(across < edge, (PIXELS, 1)), int(rng.integers(4))))
