"""What differs between laboratories beyond the stain and optics of `views`: film, dyes and camera software."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d

from analysis.imaging.arrays import GLASS, Mask, Plane, Rgb
from analysis.imaging.colour import density
from analysis.imaging.shapes import grown
from analysis.methods.scene import SEARCH_MICRONS
from analysis.methods.window import MICRONS_PER_PIXEL, PIXELS
from analysis.training.neural import dirt
from analysis.training.specimens import Specimen
from analysis.training.views import view

_CRUDE = 0.25  # the share of views with all the faults of a cheap phone at once, as they come in practice
_EOSIN = np.array([0.25, 1.0, 0.55], np.float32)  # its densities in red, green and blue
_RAYS = 72
_OFFSETS = np.indices((PIXELS, PIXELS), np.float32)[::-1] - PIXELS / 2  # x and y from the middle
_HEADINGS = np.arctan2(_OFFSETS[1], _OFFSETS[0]) * _RAYS / (2 * np.pi)


def altered(specimen: Specimen, ground: Specimen, beside: Sequence[Specimen], rng: Generator) -> Specimen:
    """A cell as another laboratory might show it: often among the red cells of `ground`, with others `beside` it."""
    specimen, crude = turned(specimen, rng), rng.random() < _CRUDE
    if specimen.body.any():
        if crude or rng.random() < 0.6:
            specimen = _regrounded(_respread(specimen, rng) if rng.random() < 0.8 else specimen, ground)
        specimen = _redyed(specimen, rng, crude)
    if rng.random() < (0.06 if specimen.body.any() else 0.55):
        specimen = _soiled(specimen, rng)
    quick_stains = 0 if crude else 0.08
    seen = view(specimen, rng, off_centre=2, quick_stains=quick_stains, beside=beside if specimen.body.any() else ())
    pixels = _coarsened(seen.window.pixels, rng) if rng.random() < (0.7 if crude else 0.06) else seen.window.pixels
    return _with(seen, _processed(pixels, rng, crude) if crude or rng.random() < 0.3 else pixels)


def turned(specimen: Specimen, rng: Generator) -> Specimen:
    """One of the eight turns and mirror images that lose no detail."""
    turns, side = int(rng.integers(4)), int(rng.choice((1, -1)))

    def turn(plane: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.rot90(plane[::side], turns))

    window = replace(specimen.window, pixels=turn(specimen.window.pixels), lit=turn(specimen.window.lit))
    return Specimen(window, turn(specimen.body), turn(specimen.nucleus))


def _with(specimen: Specimen, pixels: Rgb) -> Specimen:
    return replace(specimen, window=replace(specimen.window, pixels=pixels))


def _respread(specimen: Specimen, rng: Generator) -> Specimen:
    """The cell as it would lie in a thicker film: smaller, rounder and darker. Or, less often, in a thinner one.

    All the blasts come from one laboratory, whose films spread them wide. Its surroundings are left distorted.
    """
    spread = float(np.exp(np.clip(rng.normal(-0.06, 0.13), -0.3, 0.2)))
    middle = (PIXELS / 2, PIXELS / 2)
    rays = cv2.warpPolar(specimen.body.view(np.uint8), (PIXELS // 2, _RAYS), middle, PIXELS / 2, cv2.WARP_FILL_OUTLIERS)
    reach = uniform_filter1d(rays.sum(axis=1, dtype=np.float32), 9, mode="wrap").clip(min=8)
    rounding = np.clip(3.5 * (1 - spread) + rng.uniform(-0.2, 0.8), 0, 0.95)
    stretch = (reach / reach.mean()) ** rounding / spread
    stretch = np.interp(_HEADINGS, np.arange(_RAYS), stretch, period=_RAYS).astype(np.float32)
    across, down = _OFFSETS * stretch + PIXELS / 2
    pixels = cv2.remap(specimen.window.pixels, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    body, nucleus = (
        cv2.remap(m.view(np.uint8), across, down, cv2.INTER_NEAREST) > 0 for m in (specimen.body, specimen.nucleus)
    )
    darker = GLASS * (np.arange(256) / GLASS) ** (1 / spread)
    pixels = np.asarray(cv2.LUT(pixels, darker.clip(0, 255).astype(np.uint8)), np.uint8)
    return Specimen(replace(specimen.window, pixels=pixels), body, nucleus) if body.any() else specimen


def _regrounded(specimen: Specimen, other: Specimen) -> Specimen:
    """The cell among another smear's red cells, which cannot give away its laboratory, and with that its class."""
    ground = other.window.pixels.copy()
    ground[grown(other.body, 4)] = GLASS
    if other.body.any():  # or there would always be a hole around the cell
        ground = np.pad(ground, ((0, 50), (0, 30), (0, 0)), "reflect")[50:, 30:]
    own = cv2.blur(grown(specimen.body, 1).astype(np.float32), (3, 3))
    pixels = np.asarray(cv2.blendLinear(specimen.window.pixels, np.ascontiguousarray(ground), own, 1 - own), np.uint8)
    return _with(specimen, pixels)


def _redyed(specimen: Specimen, rng: Generator, crude: bool) -> Specimen:
    """Paler or pinker cytoplasm, its hue drawn towards the nucleus's or the red cells', and a paler nucleus.

    Rapid stains make a neutrophil pink and phones make an eosinophil purple, so the granules have to tell them apart.
    """
    stain = density(specimen.window.pixels)
    grey = np.asarray(cv2.transform(stain, np.full((1, 3), 1 / 3)), np.float32)
    cytoplasm = cv2.blur((specimen.body & ~specimen.nucleus).astype(np.float32), (3, 3))
    model = specimen.nucleus if rng.random() < 0.55 else ~specimen.body & (grey > 0.1)
    if (crude or rng.random() < 0.4) and model.any():
        hue = np.array(cv2.mean(stain, model.view(np.uint8))[:3], np.float32)
        share = np.float32(rng.uniform(0.6, 1.1) if crude else rng.uniform(0.2, 0.9))
        where = share * (cytoplasm if rng.random() < 0.6 else np.ones_like(cytoplasm))
        stain += (grey[..., None] * (hue / max(hue.mean(), 0.01)) - stain) * where[..., None]
    depth = np.exp(np.float32(rng.normal(0, 0.2)) * np.log(grey.clip(0.05, 2) / 0.6))  # the camera's tone curve
    if rng.random() < 0.5:
        depth *= 1 - cytoplasm * np.float32(rng.uniform(0, 0.65))
    if rng.random() < 0.2:
        depth *= 1 - cv2.blur(specimen.nucleus.astype(np.float32), (3, 3)) * np.float32(rng.uniform(0, 0.35))
    if rng.random() < (0.8 if crude else 0.2):
        depth *= _mottling(grey, specimen.nucleus, rng)
    stain *= depth[..., None]
    if rng.random() < 0.15:
        stain += cytoplasm[..., None] * (_EOSIN * np.float32(rng.uniform(0, 0.25)))
    return _with(specimen, _light(stain))


def _soiled(specimen: Specimen, rng: Generator) -> Specimen:
    """An empty window gets something in its middle that is no white cell. A cell gets deposit on it or beside it."""
    stain, zoom, kind = density(specimen.window.pixels), SEARCH_MICRONS / MICRONS_PER_PIXEL, rng.random()
    if specimen.body.any():
        stain += dirt.deposit(
            PIXELS / 2 + rng.uniform(35, 70) * cv2.normalize(rng.normal(size=2), None).ravel(), rng, zoom
        )
    elif kind < 0.35:
        stain += dirt.deposit(PIXELS / 2, rng, zoom)
    elif kind < 0.55:
        stain += dirt.clot(PIXELS / 2, rng.uniform(6, 18), rng, zoom)
    else:
        stain = dirt.with_young_red_cell(stain, rng)
    return _with(specimen, _light(stain))


def _light(stain: Plane) -> Rgb:
    return (GLASS * np.exp(-stain)).clip(0, 255).astype(np.uint8)


def _mottling(grey: Plane, nucleus: Mask, rng: Generator) -> Plane:
    """Gains that coarsen the chromatin, as some stains and lenses do; or a mottled lymphocyte passes for a basophil."""
    inner = cv2.blur(cv2.erode(nucleus.view(np.uint8), np.ones((5, 5), np.uint8)).astype(np.float32), (3, 3))
    grain = rng.uniform(1, 2.5)
    own = cv2.GaussianBlur(grey, (0, 0), grain) / (cv2.GaussianBlur(grey, (0, 0), 2 * grain).clip(min=0.1)) - 1
    clumps = cv2.GaussianBlur(rng.standard_normal(grey.shape, np.float32), (0, 0), grain)
    return np.exp(
        inner * (own * rng.uniform(0, 2.5) + clumps * (rng.uniform(0.02, 0.26) / clumps.std())).clip(-0.7, 0.4)
    )


def _processed(pixels: Rgb, rng: Generator, crude: bool) -> Rgb:
    """As a phone leaves it: fine grain smoothed away, edges sharpened, and colour blurred and made vivid."""
    light, *colours = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))
    if rng.random() < 0.5:
        light = cv2.bilateralFilter(light, 5, rng.uniform(5, 30), 2)
    if rng.random() < 0.7:
        amount = rng.uniform(0.2, 1.5)
        light = cv2.addWeighted(light, 1 + amount, cv2.GaussianBlur(light, (0, 0), rng.uniform(1, 3.5)), -amount, 0)
    blur, vivid = rng.uniform(0.3, 3.5 if crude else 2), np.exp(rng.normal(0.3 if crude else 0.05, 0.22))
    colours = [cv2.addWeighted(cv2.GaussianBlur(c, (0, 0), blur), vivid, c, 0, 128 * (1 - vivid)) for c in colours]
    return np.asarray(cv2.cvtColor(cv2.merge([light, *colours]), cv2.COLOR_YCrCb2RGB), np.uint8)


def _coarsened(pixels: Rgb, rng: Generator) -> Rgb:
    """As a weak objective or a wide photograph has it, down to 0.55 µm a pixel, and compressed at that size."""
    side = int(rng.integers(55, 110))
    small = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 100))])[1]
    small = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
    return np.asarray(cv2.resize(small, (PIXELS, PIXELS), interpolation=cv2.INTER_CUBIC), np.uint8)
