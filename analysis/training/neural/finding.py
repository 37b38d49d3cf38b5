"""The finder's course: real fields, with cells pasted in singly and in clumps, and platelets and deposit to ignore."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from analysis.imaging.arrays import GLASS, Plane
from analysis.imaging.colour import density
from analysis.imaging.rendering import reduced
from analysis.labels import Label
from analysis.methods.neural.finder import STRIDE, Finder, peaks
from analysis.methods.scene import SEARCH_MICRONS
from analysis.methods.window import MICRONS_PER_PIXEL, PIXELS
from analysis.training.neural import dirt
from analysis.training.neural.fitting import Batch
from analysis.training.neural.material import Material, Overview
from analysis.training.views import photographed, stained

_SIZE = (PIXELS, PIXELS)
_SPREAD = 1.9 / SEARCH_MICRONS  # of a cell's peak, in pixels


class Finding:
    def __init__(self, material: Material, images: Sequence[int], cells: Sequence[int], teacher: Finder) -> None:
        self._material, self._images = material, list(images)
        self._shares = _evened([material.images[image].source for image in images])
        self._cells = [row for row in cells if material.cells[row].label is not Label.ARTEFACT]
        self._cell_shares = _evened([material.cells[row].source for row in self._cells])
        self._platelets = [row for row in cells if material.cells[row].label is Label.PLATELET]
        self._overviews = {image: material.overview(image) for image in images}
        self._decoys = {image: _decoys(overview, teacher) for image, overview in self._overviews.items()}

    def lesson(self, rng: Generator) -> dict[str, np.ndarray]:
        field, zoom = _Field(), float(np.exp(rng.normal(0, 0.16)))
        self._lay_ground(field, zoom, rng)
        if rng.random() < 0.4:
            field.mottle(rng)
        for _ in range(rng.integers(1, 4) if rng.random() < 0.4 else 0):
            field.add_dirt(rng)
        for _ in range(rng.integers(6) if self._platelets and rng.random() < 0.4 else 0):
            self._paste(field, rng.choice(self._platelets), zoom * rng.uniform(0.4, 1), rng)
        depth = rng.uniform(0.4, 1) if rng.random() < 0.4 else 1  # some stains leave nuclei no darker than red cells
        for row in rng.choice(self._cells, rng.choice([0, 1, 1, 2, 4, 12]), p=self._cell_shares):
            self._paste(field, row, zoom, rng, depth)
        strength, centres = rng.uniform(0, 1.3), np.array(field.centres).reshape(-1, 2)
        axis, edge = int(rng.integers(2)), int(rng.integers(60, PIXELS)) if rng.random() < 0.3 else None
        if edge and rng.random() < 0.6:
            field.add_fringe(axis, edge, rng)
        pixels = photographed(stained(field.stain, field.cell, field.nucleus, rng, strength), rng, 0.5 * strength)
        if rng.random() < 0.15:  # a weak objective
            pixels = np.asarray(cv2.resize(reduced(pixels, PIXELS / rng.uniform(1.1, 2.2)), _SIZE))
        if edge:  # of the image, or of the eyepiece
            np.swapaxes(pixels, 0, 1 - axis)[edge:] = GLASS
            centres = centres[centres[:, axis] < edge + 4]
            centres[:, axis] = centres[:, axis].clip(max=edge - 2)
        return {"overview": pixels, "peaks": _peaks(centres)}

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        """A focal loss on soft targets (Li et al. 2020), since nearly every place is plainly empty."""
        logits, wanted = network(batch["overview"]).float(), batch["peaks"]
        wrong = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        return 100 * (wrong * (logits.sigmoid() - wanted).abs().clamp(min=1e-4) ** 1.5).mean()

    def _lay_ground(self, field: "_Field", zoom: float, rng: Generator) -> None:
        """A real image, mirrored at its edges to fill the view."""
        image = self._images[rng.choice(len(self._images), p=self._shares)]
        overview = self._overviews[image]
        size = np.array(overview.pixels.shape[1::-1])
        notable = self._decoys[image] if len(self._decoys[image]) and rng.random() < 0.45 else overview.centres
        middle = (
            rng.choice(notable) + rng.normal(0, 25, 2) if len(notable) and rng.random() < 0.8 else rng.random(2) * size
        )
        matrix = _turning(middle, zoom, (PIXELS / 2, PIXELS / 2), rng)
        mirrored = size.min() > 100 or rng.random() < 0.5
        border = cv2.BORDER_REFLECT if mirrored else cv2.BORDER_CONSTANT
        pixels = cv2.warpAffine(overview.pixels, matrix, _SIZE, borderMode=border, borderValue=(GLASS,) * 3)
        field.stain = density(np.asarray(pixels, np.uint8))
        for centre in overview.centres:
            across, down = (_reflections(centre[axis], size[axis]) if mirrored else [centre[axis]] for axis in (0, 1))
            for x, y in cv2.transform(np.stack(np.meshgrid(across, down), -1).reshape(1, -1, 2), matrix)[0]:
                if min(x, y) > -4 and max(x, y) < PIXELS + 4:
                    field.centres.append((x, y))
                    field.radii.append(6.5 / SEARCH_MICRONS * zoom)

    def _paste(self, field: "_Field", row: int, zoom: float, rng: Generator, depth: float = 1) -> None:
        specimen, shrink = self._material.specimen(row), MICRONS_PER_PIXEL / SEARCH_MICRONS * zoom
        radius = float(np.sqrt(specimen.body.sum() / np.pi)) * shrink
        if not radius or (place := field.free_place(radius, rng)) is None:
            return
        parts = np.dstack([specimen.window.pixels, specimen.body * np.uint8(255)])
        layers = [
            cv2.resize(layer, None, None, 0.5, 0.5, cv2.INTER_AREA)
            for layer in (parts, specimen.nucleus * np.uint8(255))
        ]
        matrix = _turning(np.argwhere(specimen.body).mean(axis=0)[::-1] / 2, 2 * shrink, place, rng)
        parts, nucleus = (cv2.warpAffine(layer, matrix, _SIZE) for layer in layers)
        body = parts[..., 3] * (1 - field.cell) / np.float32(255)
        field.stain += (np.float32(depth) * density(np.ascontiguousarray(parts[..., :3])) - field.stain) * body[
            ..., None
        ]
        field.cell, field.nucleus = field.cell + body, field.nucleus + body * nucleus / np.float32(255)
        if self._material.cells[row].label is not Label.PLATELET:
            field.centres.append(place)
            field.radii.append(radius)


class _Field:
    def __init__(self) -> None:
        self.stain = np.zeros((*_SIZE, 3), np.float32)
        self.cell, self.nucleus = np.zeros(_SIZE, np.float32), np.zeros(_SIZE, np.float32)  # of what was pasted
        self.centres: list[tuple[float, float]] = []
        self.radii: list[float] = []

    def free_place(self, radius: float, rng: Generator) -> tuple[float, float] | None:
        """Often pressed against a cell that is there already, but never on top of one."""
        place = rng.uniform(-3, PIXELS + 3, 2)
        if self.centres and rng.random() < 0.55:
            other, heading = rng.integers(len(self.centres)), rng.uniform(0, 2 * np.pi)
            apart = (radius + self.radii[other]) * rng.uniform(0.82, 1.1)
            place = self.centres[other] + apart * np.array([np.cos(heading), np.sin(heading)])
        gaps = np.linalg.norm(np.reshape(self.centres, (-1, 2)) - place, axis=1) / (radius + np.array(self.radii))
        return (place[0], place[1]) if (gaps > 0.8).all() and place.min() > -4 and place.max() < PIXELS + 4 else None

    def add_dirt(self, rng: Generator) -> None:
        if rng.random() < 0.4:
            self.stain += dirt.deposit(rng.uniform(0, PIXELS, 2), rng)
        elif place := self.free_place(1.5 * (radius := rng.uniform(5, 20)), rng):
            self.stain += dirt.clot(np.array(place), radius, rng)

    def mottle(self, rng: Generator) -> None:
        """Some red cells are darker than their neighbours, and young ones are bluer."""
        bluer = (
            1
            + np.array([rng.uniform(0, 2), 1, rng.uniform(-0.3, 1)], np.float32)
            * (dirt.noise(rng, 12, 0.2) - 1)[..., None]
        )
        self.stain *= bluer.clip(min=0.6)

    def add_fringe(self, axis: int, edge: int, rng: Generator) -> None:
        """The dim, coloured rim of an eyepiece."""
        depth = np.exp((np.arange(PIXELS) - edge).clip(max=0) / rng.uniform(4, 25)) * rng.uniform(0.2, 1)
        np.swapaxes(self.stain, 0, 1 - axis)[:] += depth[:, None, None] * rng.uniform([0.5, 0.6, -0.1], [1.2, 1.1, 0.9])


def _evened(sources: list[str]) -> np.ndarray:
    """The chance of drawing each item, such that a small source is seen nearly as often as a large one."""
    sizes = Counter(sources)
    weights = np.array([sizes[source] ** -0.85 for source in sources])
    return weights / weights.sum()


def _decoys(overview: Overview, teacher: Finder) -> np.ndarray:
    """Places with no cell at which the teacher is tempted, and which are therefore worth seeing most often."""
    places = np.reshape(peaks(teacher.map(overview.pixels), 0.25), (-1, 3))[:, :2]
    return places[(np.linalg.norm(places[:, None] - overview.centres, axis=2) > 4 * _SPREAD).all(axis=1)]


def _turning(pivot: np.ndarray, zoom: float, to: tuple[float, float], rng: Generator) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D(pivot.tolist(), rng.uniform(0, 360), zoom)
    matrix[:, 2] += np.subtract(to, pivot)
    return matrix


def _reflections(place: float, size: int) -> list[float]:
    """Where a place recurs along an axis that is mirrored at both ends. At an end, a cell and its image are one."""
    place = 0 if place < 7 else size if place > size - 7 else place
    return sorted({side * place + 2 * size * turn for side in (1, -1) for turn in (-1, 0, 1, 2)})


def _peaks(centres: np.ndarray) -> Plane:
    line = np.arange(0, PIXELS, STRIDE) + (STRIDE - 1) / 2
    across, down = (np.exp(-((line - centres[:, [axis]].clip(0, PIXELS)) ** 2) / (2 * _SPREAD**2)) for axis in (0, 1))
    return (down[:, :, None] * across[:, None]).max(axis=0, initial=0).astype(np.float32)
