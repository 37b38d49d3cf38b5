"""Spreads cells on glass and photographs them."""

import io
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from analysis.labels import Label
from analysis.results import Layout
from analysis.synthetic.appearance import APPEARANCES, PLATELET
from analysis.synthetic.cells import RED_CELL_DIAMETER, paint_cell, paint_red_cell
from analysis.synthetic.textures import Pixels, Points

Placed = tuple[Label, tuple[float, float]]  # a label and its cell's centre, as [x, y] pixels

_GLASS = (249, 241, 234)
_PLATELET_SHARE = 0.06  # of everything that is dropped around the white cells
_CELLS_PER_FIELD = 9


@dataclass(frozen=True, eq=False)
class Drawing:
    pixels: Pixels  # [height, width, 3], RGB
    cells: list[Placed]
    microns_per_pixel: float

    def jpeg(self) -> bytes:
        file = io.BytesIO()
        Image.fromarray(self.pixels).save(file, "JPEG", quality=92, subsampling="4:4:4")
        return file.getvalue()


def draw_smear(
    counts: Mapping[Label, int], *, layout: Layout = Layout.SINGLE_CELLS, seed: int = 0
) -> Iterator[Drawing]:
    """Draw these cells in a shuffled order, as an analyser's exports or as camera fields. A seed fixes every pixel."""
    if unknown := [label for label in counts if label not in APPEARANCES]:
        raise ValueError(f"Cannot draw {', '.join(unknown)}: choose from {', '.join(APPEARANCES)}")
    if any(count < 0 for count in counts.values()):
        raise ValueError("Cannot draw a negative number of cells")
    if layout == Layout.AUTO:
        raise ValueError(f"Choose the layout to draw: {Layout.SINGLE_CELLS} or {Layout.FIELDS}")
    labels = [label for label, count in counts.items() for _ in range(count)]
    # The counts join the seed, so that two different smears never share an image.
    rng = np.random.default_rng([seed, *(counts.get(label, 0) for label in APPEARANCES)])
    labels = [labels[index] for index in rng.permutation(len(labels))]
    if layout == Layout.SINGLE_CELLS:
        film = _Film(360, 360, 0.1, rng)
        return (film.photograph([(label, (180.0, 180.0))]) for label in labels)
    film = _Film(1280, 960, 0.125, rng)
    fields = math.ceil(len(labels) / _CELLS_PER_FIELD)
    return (film.photograph(film.scatter(labels[field::fields])) for field in range(fields))


def draw_unusable(seed: int = 0) -> Iterator[Drawing]:
    """Three fields in which no cell can be read: badly out of focus, blank glass, and colourless."""
    film = _Film(1280, 960, 0.125, np.random.default_rng(seed))
    labels = [Label.SEGMENTED_NEUTROPHIL, Label.LYMPHOCYTE] * 3
    yield film.photograph(film.scatter(labels), softness=1.5)
    yield Drawing(film.expose(np.full((film.height, film.width, 3), 255, np.uint8)), [], film.microns_per_pixel)
    field = film.photograph(film.scatter(labels))
    yield replace(field, pixels=np.array(Image.fromarray(field.pixels).convert("L").convert("RGB")))


class _Film:
    """One slide under one camera: its images share the tint of the glass and a stock of red cells and platelets."""

    def __init__(self, width: int, height: int, microns_per_pixel: float, rng: np.random.Generator) -> None:
        self.width, self.height, self.microns_per_pixel, self.rng = width, height, microns_per_pixel, rng
        self.red_cells = [paint_red_cell(microns_per_pixel, rng) for _ in range(64)]
        self.platelets = [paint_cell(PLATELET, microns_per_pixel, rng) for _ in range(12)]
        y, x = np.ogrid[-height / 2 : height / 2, -width / 2 : width / 2]
        vignette = 1 - 0.03 * (x**2 + y**2) * (microns_per_pixel / 100) ** 2
        self.glass = (vignette[..., None] * (_GLASS + rng.uniform(-1, 1, 3))).astype(np.uint8)
        # Each image takes its sensor noise from a window of this, since fresh noise would cost more than its cells.
        self.grain = rng.normal(0, 1.3, (height + 64, width + 64, 3)).round().astype(np.int8)

    def scatter(self, labels: Sequence[Label]) -> list[Placed]:
        """Give each cell its own square of a 4 × 3 grid, which keeps it from the others and from the edge."""
        rows, columns = np.divmod(self.rng.permutation(12)[: len(labels)], 4)
        x = (columns + 0.6 + self.rng.uniform(-0.2, 0.2, len(labels))) * self.width / 4.2
        y = (rows + 0.6 + self.rng.uniform(-0.2, 0.2, len(labels))) * self.height / 3.2
        return [(label, (float(round(x[i])), float(round(y[i])))) for i, label in enumerate(labels)]

    def photograph(self, cells: list[Placed], softness: float = 0.075) -> Drawing:
        """The white cells, with red cells and platelets dropped wherever there is room. `softness` is µm of blur."""
        light = np.full((self.height, self.width, 3), 255, np.uint8)
        tries = round(0.1 * (self.width + 60) * (self.height + 60) * self.microns_per_pixel**2)
        free = self.rng.uniform(-30, self.width + 30, tries) + 1j * self.rng.uniform(-30, self.height + 30, tries)
        for label, centre in cells:
            sprite = paint_cell(APPEARANCES[label], self.microns_per_pixel, self.rng)
            _lay(light, sprite.light, complex(*centre))
            free = self._clear_of(free, complex(*centre), sprite.diameter, spacing=1.04)
        while len(free):
            stock = self.platelets if self.rng.random() < _PLATELET_SHARE else self.red_cells
            sprite = stock[self.rng.integers(len(stock))]
            _lay(light, np.rot90(sprite.light, int(self.rng.integers(4))), free[0])
            free = self._clear_of(free, free[0], sprite.diameter, spacing=0.96)  # red cells may overlap a little
        return Drawing(self.expose(light, softness), cells, self.microns_per_pixel)

    def expose(self, light: Pixels, softness: float = 0.075) -> Pixels:
        soft = cv2.GaussianBlur(light, (0, 0), softness / self.microns_per_pixel)
        top, left = self.rng.integers(64, size=2)
        grain = self.grain[top : top + self.height, left : left + self.width]
        return np.asarray(cv2.add(cv2.multiply(soft, self.glass, scale=1 / 255), grain, dtype=cv2.CV_8U), np.uint8)

    def _clear_of(self, points: Points, centre: complex, diameter: float, spacing: float) -> Points:
        """The points at which a red cell would leave room for this cell. A spacing of 1 lets them just touch."""
        return points[abs(points - centre) * self.microns_per_pixel > spacing * (diameter + RED_CELL_DIAMETER) / 2]


def _lay(light: Pixels, sprite: Pixels, centre: complex) -> None:
    """Darken `light` by a sprite, which may hang over its edge."""
    left, top = round(centre.real) - len(sprite) // 2, round(centre.imag) - len(sprite) // 2
    under = light[max(top, 0) : max(top + len(sprite), 0), max(left, 0) : max(left + len(sprite), 0)]
    if under.size:
        over = sprite[max(-top, 0) :, max(-left, 0) :][: under.shape[0], : under.shape[1]]
        under[:] = cv2.multiply(under, over, scale=1 / 255)
