"""Paints one cell. Stains mix as optical densities, [3, side, side], so that a thicker layer is a deeper colour."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.synthetic.appearance import Appearance, Body, Chromatin, Colour, Nucleus
from analysis.synthetic.textures import Canvas, Pixels, Plane, ramp

RED_CELL_DIAMETER = 7.2  # µm
_HAEMOGLOBIN = (212, 167, 186)
_RIBOSOMES = (104, 96, 190)
_NUCLEOLUS = (152, 128, 200)


@dataclass(frozen=True)
class Sprite:
    light: Pixels  # [side, side, 3]: what the cell lets through, 255 around it
    diameter: float  # µm


def paint_red_cell(microns_per_pixel: float, rng: np.random.Generator) -> Sprite:
    diameter = rng.normal(RED_CELL_DIAMETER, 0.35)
    canvas = Canvas(round(1.25 * diameter / microns_per_pixel), microns_per_pixel, rng)
    body = canvas.blob(diameter, ruffle=rng.uniform(0.004, 0.026))
    dimple = canvas.blur(canvas.blob(diameter * rng.uniform(0.34, 0.48), ruffle=0.07), 0.42)
    dimple = np.roll(dimple, rng.normal(0, 0.2 / microns_per_pixel, 2).astype(int), axis=(0, 1))
    thickness = body * (0.7 + 0.3 * canvas.blur(body, 0.4)) * (1 - rng.uniform(0.45, 0.82) * dimple)
    thickness *= rng.normal(1, 0.07) + 0.04 * canvas.noise(2.5) + 0.02 * canvas.noise(0.5)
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
    density *= 1 - 0.5 * canvas.blur(nucleus, 0.7) * ramp(canvas.noise(7), -1, 1.5)  # the clear zone by the nucleus
    density = _mix(density, _chromatin(canvas, look.chromatin, inner_depth), nucleus)
    for granules in look.granules:
        specks = canvas.specks(granules.size, rng.uniform(*granules.per_square_micron))
        specks *= ramp(canvas.noise(3), -4, 0.3) * (1 - (1 - granules.over_nucleus) * nucleus)
        density = _mix(density, np.maximum(density, _density(granules.colour, rng)), specks)
    if count := round(rng.uniform(*look.body.vacuoles)):
        vacuoles = _spots(canvas, (depth > 0.8) & (inner_depth == 0), rng.uniform(0.4, 1.2, count))
        density *= 1 - 0.8 * canvas.blur(vacuoles, 0.12) * (1 - nucleus)
    return _sprite(density * canvas.blur(body, 0.07) * rng.uniform(0.94, 1.06), diameter)


def _nucleus(canvas: Canvas, shape: Nucleus, diameter: float, depth: Plane) -> Plane:
    """The nucleus's mask: discs strung along a curved spine, whose points are x + iy."""
    rng = canvas.rng
    along = np.linspace(0, 1, 64)
    length, lobes = rng.uniform(*shape.length) * diameter, rng.choice(shape.lobes)
    heading = rng.uniform(0, 2 * np.pi) + rng.uniform(*shape.bend) * along ** rng.uniform(0.8, 1.25)
    spine = np.cumsum(np.exp(1j * heading)) * length / len(along)
    widths = rng.uniform(*shape.width) * diameter * np.interp(along, np.linspace(0, 1, 5), rng.uniform(0.88, 1.08, 5))
    for lobe in range(1, lobes):
        neck = (lobe - 0.3 + rng.uniform(-0.1, 0.1)) / (lobes - 0.6)  # an end lobe reaches beyond the spine
        widths = np.clip(1.9 * abs(along - neck) * length - rng.uniform(0.3, 0.9), 0, widths)

    spine -= (6 * spine.mean() + spine[0] + spine[-1]) / 8
    outwards = np.exp(1j * (heading.mean() - np.pi / 2 + rng.normal(0, 0.5)))
    room = diameter / 2 - ((spine / outwards).real + widths / 2).max()
    spine += shape.offset * room * rng.uniform(0.5, 1) * outwards

    # Rounding the mask together with the cell's edge moulds the nucleus to the cell, instead of cutting it.
    mask = canvas.blur(canvas.discs(spine, widths) * ramp(depth, 0.1, 0.5), 0.25)
    filament = canvas.discs(spine, np.full_like(widths, 0.42))
    return canvas.crumple(np.maximum(mask, filament), shape.crumple) * (depth > 0.12)


def _cytoplasm(canvas: Canvas, body: Body, depth: Plane) -> Plane:
    rim = body.rim * np.exp(-depth / 0.55) * ramp(canvas.noise(4), -2, 1.5)
    density = _mix(_density(body.colour, canvas.rng), _density(_RIBOSOMES, canvas.rng), rim * min(1, 1.6 * body.rim))
    return density * (1 + 0.09 * canvas.noise(3) + 0.05 * canvas.noise(1) + 0.08 * canvas.noise(0.4))


def _chromatin(canvas: Canvas, chromatin: Chromatin, depth: Plane) -> Plane:
    rng = canvas.rng
    fissures = 1.3 - 1.65 * abs(canvas.noise(2 * chromatin.clump))  # pale lines that part the clumps
    grain = 0.7 * canvas.noise(chromatin.clump) + 0.4 * fissures + 0.35 * canvas.noise(0.28) + 0.35 * canvas.noise(2)
    pale = ramp(grain + 4 * (chromatin.openness - 0.5), -1.5, 1.5)
    pale *= 0.2 + 0.8 * ramp(depth, 0.15, 0.5)  # heterochromatin lines the nuclear membrane
    density = _mix(_density(chromatin.dark, rng), _density(chromatin.pale, rng), pale)
    creases = np.exp(-((canvas.noise(6) / 0.15) ** 2))
    density *= 1 + 0.035 * canvas.noise(3.5) + 0.1 * chromatin.folds * creases
    if count := round(rng.uniform(*chromatin.nucleoli)):
        spots = canvas.blur(_spots(canvas, depth > 2, rng.uniform(1.7, 2.9, count)), 0.3) * (1 + 0.15 * grain)
        density *= 1 + 0.6 * spots * (1 - spots)  # condensed chromatin rings a nucleolus
        density = _mix(density, _density(_NUCLEOLUS, rng), 0.7 * ramp(spots, 0.45, 1))
    return density


def _spots(canvas: Canvas, allowed: NDArray[np.bool_], diameters: NDArray[np.float64]) -> Plane:
    """The mask of discs whose centres fall anywhere that is allowed."""
    y, x = np.divmod(canvas.rng.choice(np.flatnonzero(allowed), len(diameters)), canvas.side)
    return canvas.discs((x + 1j * y - canvas.side * (0.5 + 0.5j)) * canvas.microns_per_pixel, diameters)


def _density(colour: Colour, rng: np.random.Generator) -> Plane:
    """A colour's optical density, [3, 1, 1], with the slight change of hue between one cell and the next."""
    return (-np.log(np.array(colour) / 255) * rng.normal(1, 0.014, 3)).astype(np.float32)[:, None, None]


def _mix(under: Plane, over: Plane, share: Plane) -> Plane:
    return under + (over - under) * share


def _sprite(density: Plane, diameter: float) -> Sprite:
    light = cv2.merge([cv2.convertScaleAbs(cv2.exp(-channel), alpha=255) for channel in density])
    return Sprite(np.asarray(light, np.uint8), diameter)
