"""Paints one cell. Stains mix as optical densities, [3, side, side], so that a thicker layer is a deeper colour."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.synthetic.appearance import Appearance, Body, Chromatin, Colour, Nucleus
from analysis.synthetic.textures import Canvas, Pixels, Plane, ramp

_HAEMOGLOBIN = (212, 162, 182)
_RIBOSOMES = (104, 96, 190)
_NUCLEOLUS = (146, 122, 198)


@dataclass(frozen=True)
class Sprite:
    light: Pixels  # [side, side, 3]: what the cell lets through, 255 around it
    diameter: float  # µm


def paint_red_cell(microns_per_pixel: float, rng: np.random.Generator) -> Sprite:
    diameter = rng.normal(7.2, 0.35)
    canvas = Canvas(round(1.25 * diameter / microns_per_pixel), microns_per_pixel, rng)
    depth = canvas.depth(canvas.blob(diameter, ruffle=0.015))
    dimple = canvas.blur(canvas.blob(diameter * rng.uniform(0.3, 0.44), ruffle=0.04), 0.55)
    dimple = np.roll(dimple, rng.normal(0, 0.2 / microns_per_pixel, 2).astype(int), axis=(0, 1))
    thickness = ramp(depth, 0, 0.2) * (0.75 + 0.25 * ramp(depth, 0, 0.8)) * (1 - rng.uniform(0.55, 0.85) * dimple)
    thickness *= rng.normal(1, 0.07) + 0.04 * canvas.noise(2.5)
    return _sprite(_density(_HAEMOGLOBIN, rng) * thickness, diameter)


def paint_cell(look: Appearance, microns_per_pixel: float, rng: np.random.Generator) -> Sprite:
    """A white cell, a nucleated red cell or a platelet."""
    diameter = rng.uniform(*look.body.diameter)
    canvas = Canvas(round((1.15 + 3 * look.body.ruffle) * diameter / microns_per_pixel), microns_per_pixel, rng)
    body = canvas.blob(diameter, look.body.ruffle)
    depth = canvas.depth(body)
    inner_depth = canvas.depth(_nucleus(canvas, look.nucleus, diameter, depth))
    nucleus = ramp(inner_depth, 0, 0.18)

    density = _cytoplasm(canvas, look.body, depth)
    density = _mix(density, _chromatin(canvas, look.chromatin, inner_depth), nucleus)
    for granules in look.granules:
        specks = canvas.specks(granules.size, rng.uniform(*granules.per_square_micron))
        specks *= ramp(canvas.noise(3), -3, 0.5) * (1 - (1 - granules.over_nucleus) * nucleus)
        density = _mix(density, np.maximum(density, _density(granules.colour, rng)), specks)
    if count := round(rng.uniform(*look.body.vacuoles)):
        vacuoles = _spots(canvas, (depth > 0.8) & (inner_depth == 0), rng.uniform(0.4, 1.2, count))
        density *= 1 - 0.8 * canvas.blur(vacuoles, 0.12) * (1 - nucleus)
    return _sprite(density * body * rng.uniform(0.94, 1.06), diameter)


def _nucleus(canvas: Canvas, shape: Nucleus, diameter: float, depth: Plane) -> Plane:
    rng = canvas.rng
    along = np.linspace(0, 1, 48)
    heading = rng.uniform(0, 2 * np.pi) + rng.uniform(*shape.bend) * along ** rng.uniform(0.8, 1.25)
    spine = np.cumsum(np.exp(1j * heading)) * rng.uniform(*shape.length) * diameter / len(along)
    widths = np.full_like(along, rng.uniform(*shape.width) * diameter)
    if (lobes := rng.choice(shape.lobes)) > 1:
        uneven = along ** rng.uniform(0.85, 1.18)
        swell = np.abs(np.sin(np.pi * lobes * uneven)) ** 3
        widths = np.maximum(
            widths * swell * np.interp(along, np.linspace(0, 1, lobes), rng.uniform(0.9, 1.1, lobes)), 0.45
        )
    elif shape.length[0] > shape.width[1]:
        widths *= 1 + 0.12 * np.cos(rng.uniform(5, 10) * (along - rng.uniform(0, 0.2)))
    spine -= (spine.mean() + (spine[0] + spine[-1]) / 6) / (4 / 3)
    room = max(0, diameter / 2 - (np.abs(spine) + widths / 2).max())
    spine += shape.offset * room * rng.uniform(0.6, 1.2) * np.exp(1j * (heading[24] - np.pi / 2 + rng.normal(0, 0.5)))
    # Rounding the mask together with the cell's edge moulds the nucleus to the cell, instead of cutting it.
    mask = canvas.blur(canvas.discs(spine, widths) * ramp(depth, 0.1, 0.5), 0.3)
    return ((mask + 0.11 * canvas.noise(1.5) > 0.45) & (mask > 0.12) & (depth > 0.12)).astype(np.float32)


def _cytoplasm(canvas: Canvas, body: Body, depth: Plane) -> Plane:
    rim = body.rim * np.exp(-depth / 0.55) * ramp(canvas.noise(4), -2, 1.5)
    density = _mix(_density(body.colour, canvas.rng), _density(_RIBOSOMES, canvas.rng), rim * min(1, 1.6 * body.rim))
    return density * (1 + 0.08 * canvas.noise(2.5) + 0.07 * canvas.noise(0.45))


def _chromatin(canvas: Canvas, chromatin: Chromatin, depth: Plane) -> Plane:
    rng = canvas.rng
    grain = 0.8 * canvas.noise(chromatin.clump) + 0.4 * canvas.noise(0.28) + 0.35 * canvas.noise(2)
    pale = ramp(grain + 4 * (chromatin.openness - 0.5), -1.5, 1.5)
    pale *= 0.25 + 0.75 * ramp(depth, 0.15, 0.6)  # heterochromatin lines the nuclear membrane
    density = _mix(_density(chromatin.dark, rng), _density(chromatin.pale, rng), pale)
    if count := round(rng.uniform(*chromatin.nucleoli)):
        spots = canvas.blur(_spots(canvas, depth > 2, rng.uniform(1.4, 2.6, count)), 0.3) * (1 + 0.15 * grain)
        density *= 1 + 0.3 * spots * (1 - spots)
        density = _mix(density, _density(_NUCLEOLUS, rng), 0.6 * ramp(spots, 0.4, 1))
    return density


def _spots(canvas: Canvas, allowed: np.ndarray, diameters: np.ndarray) -> Plane:
    y, x = np.divmod(canvas.rng.choice(np.flatnonzero(allowed), len(diameters)), canvas.side)
    return canvas.discs((x + 1j * y - canvas.side * (0.5 + 0.5j)) * canvas.microns_per_pixel, diameters)


def _density(colour: Colour, rng: np.random.Generator) -> Plane:
    """A colour's optical density, [3, 1, 1], with the slight change of hue between one cell and the next."""
    return (-np.log(np.array(colour) / 255) * rng.normal(1, 0.025, 3)).astype(np.float32)[:, None, None]


def _mix(under: Plane, over: Plane, share: Plane) -> Plane:
    return under + (over - under) * share


def _sprite(density: Plane, diameter: float) -> Sprite:
    light = cv2.merge([cv2.convertScaleAbs(cv2.exp(-channel), alpha=255) for channel in density])
    return Sprite(np.asarray(light, np.uint8), diameter)
