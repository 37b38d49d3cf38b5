"""A whole slide, built from real images and kept in the system's temporary folder for the next run.

Its red cells are a Hopkins field, with Barcelona's white cells laid on them as sparsely as in normal blood, so that
most of the monolayer has to be searched.
"""

import random
import tempfile
from pathlib import Path

import cv2
import numpy as np

from analysis.evaluation.classes import MATURE
from analysis.imaging.decoding import decode
from benchmarks.inputs.images import Images
from tests.support.pyramids import FIELD, MICRONS, feathered, glass_of, thick, write_slide

# By scale: the fields down, and those across that are thick, monolayer and feathered.
SHAPES = {1: (8, 2, 8, 1), 10: (24, 8, 28, 4)}
RED_CELLS, STOCK = "hopkins/train/fields/7e96faa705ca.webp", 150


def slide(images: Images, scale: int) -> Path:
    """Of 100 megapixels at scale 1, and a gigapixel at 10."""
    path = Path(tempfile.gettempdir()) / f"wbcportal-benchmark-{scale / 10:g}.svs"
    if not path.exists():
        write_slide(path.with_suffix(".part"), _fields(images, *SHAPES[scale])).replace(path)
    return path


def _read(path: Path, microns: float) -> np.ndarray:
    zoom = microns / MICRONS
    return cv2.resize(decode(path.read_bytes()).pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def _with_cell(field: np.ndarray, cell: np.ndarray, rng: random.Random) -> np.ndarray:
    side = min(cell.shape[:2])
    cell = cell[:side, :side] * (glass_of(field) / glass_of(cell))
    weight = ((13 - np.hypot(*np.mgrid[:side, :side] - side / 2) * MICRONS) / 2).clip(0, 1)[..., None]
    x, y = (rng.randrange(FIELD - side) for _ in "xy")
    under = field[y : y + side, x : x + side]
    under[:] = (weight * cell + (1 - weight) * under).clip(0, 255)
    return field


def _fields(images: Images, rows: int, thickened: int, monolayer: int, thinned: int) -> list[list[np.ndarray]]:
    rng, red, stock = random.Random(0), _read(images.data / RED_CELLS, 0.2), []
    for sample in [each for each in images.of("barcelona", 1000) if each.label in MATURE][:STOCK]:
        x, y = (rng.randrange(min(red.shape[:2]) - FIELD) for _ in "xy")
        stock.append(_with_cell(red[y : y + FIELD, x : x + FIELD].copy(), _read(sample.path, 0.1), rng))
    stock += [np.rot90(red[at : at + FIELD, :FIELD]).copy() for at in range(0, 1000, 20)]  # with no white cell
    ends = [thick(stock[0], 8 - column * 5 // thickened) for column in range(thickened)]
    edge = [feathered(stock[1], 0.3 * (1 - column / thinned)) for column in range(thinned + 1)]
    return [ends + rng.choices(stock, k=monolayer) + edge for _ in range(rows)]
