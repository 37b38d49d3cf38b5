"""The cell network's course: name, score and outline the central cell, whatever the stain and the camera."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d
from torch import Tensor, nn
from torch.nn import functional

from analysis.imaging.arrays import GLASS
from analysis.imaging.colour import density
from analysis.imaging.shapes import grown
from analysis.labels import BLASTS, NEUTROPHILS, Label
from analysis.methods.neural.network import Network
from analysis.methods.window import PIXELS
from analysis.training.neural.cellnet import CLASSES
from analysis.training.neural.fitting import Batch
from analysis.training.neural.material import Material
from analysis.training.specimens import Specimen
from analysis.training.views import view

# Mistakes among the first three are those that hide a blast or invent one.
_EMPHASIS = {Label.BLAST: 1.5, Label.LYMPHOCYTE: 1.5, Label.MONOCYTE: 1.5, Label.EOSINOPHIL: 1.3}
_EMPHASIS |= dict.fromkeys((Label.PLATELET, Label.NRBC, Label.SMUDGE), 0.5) | {Label.ARTEFACT: 0.7}
_TEACHERS_SAY = 0.5  # routine labels are noisy, and the teacher's view of the clean window evens that out
_RAYS = 72
_OFFSETS = np.indices((PIXELS, PIXELS), np.float32)[::-1] - PIXELS / 2  # x and y from the middle
_HEADINGS = np.arctan2(_OFFSETS[1], _OFFSETS[0]) * _RAYS / (2 * np.pi)


def fitting_classes(label: Label | None) -> np.ndarray:
    """Which of the network's classes a label allows."""
    if label is Label.UNCLASSIFIED:
        return np.array([each not in (Label.PLATELET, Label.ARTEFACT) for each in CLASSES])
    meant = {Label.BLAST} if label in BLASTS else NEUTROPHILS if label is Label.NEUTROPHIL else {label}
    return np.array([each in meant for each in CLASSES])


class Naming:
    def __init__(self, material: Material, rows: Sequence[int], teacher: Network) -> None:
        self._material, self._teacher = material, teacher
        self._rows = [row for row in rows if fitting_classes(material.cells[row].label).any()]
        cells = [material.cells[row] for row in self._rows]
        kinds = [(CLASSES[fitting_classes(cell.label).argmax()], cell.source) for cell in cells]
        sizes, strata = Counter(kind for kind, _ in kinds), Counter(kinds)
        # Classes in proportion to count^0.6; within one, sources to count^0.5, since variety matters most.
        spread = {kind: sum(n**0.5 for (each, _), n in strata.items() if each == kind) for kind in sizes}
        weights = [_EMPHASIS.get(k, 1) * sizes[k] ** 0.6 / spread[k] / strata[k, source] ** 0.5 for k, source in kinds]
        self._shares = np.cumsum(weights) / np.sum(weights)
        empty = [row for row, (kind, _) in zip(self._rows, kinds, strict=True) if kind is Label.ARTEFACT]
        self._grounds = empty or self._rows
        self._taught: dict[int, np.ndarray] = {}

    def altered(self, specimen: Specimen, rng: Generator) -> Specimen:
        """A cell as another laboratory might show it."""
        if not specimen.body.any():
            return view(specimen, rng, quick_stains=0)
        if rng.random() < 0.65:
            specimen = _respread(specimen, rng) if rng.random() < 0.75 else specimen
            ground = self._grounds[rng.integers(len(self._grounds))] if rng.random() < 0.5 else self.draw(rng)
            specimen = _regrounded(specimen, self._material.specimen(ground))
        beside = [self._material.specimen(self.draw(rng))] if rng.random() < 0.25 else []
        seen = view(
            _redyed(specimen, rng),
            rng,
            off_centre=2,
            quick_stains=0,
            beside=[each for each in beside if each.body.any()],
        )
        return _coarsened(seen, rng) if rng.random() < 0.1 else seen

    def lesson(self, rng: Generator) -> dict[str, np.ndarray]:
        index = self.draw(rng)
        row, specimen = self._material.cells[index], self._material.specimen(index)
        if index not in self._taught:
            odds = self._teacher.ask(specimen.window.pixels).probabilities
            odds = odds * fitting_classes(row.label) + 1e-6 if row.label is Label.UNCLASSIFIED else odds
            self._taught[index] = (odds / odds.sum()).astype(np.float32)
        seen = self.altered(specimen, rng) if rng.random() < 0.82 else specimen
        parts = np.stack([~seen.body, seen.body & ~seen.nucleus, seen.nucleus])
        return {
            "window": seen.window.pixels,
            "parts": parts,
            "fitting": fitting_classes(row.label),
            "taught": self._taught[index],
            "teachers_say": np.array(0 if row.label is Label.ARTEFACT else _TEACHERS_SAY, np.float32),
            "apl": np.array(-1 if row.apl is None else row.apl, np.float32),
        }

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        classes, apl, _, outline = (part.float() for part in network(batch["window"].permute(0, 3, 1, 2) / GLASS))
        chances, say = classes.log_softmax(1), batch["teachers_say"]
        labelled = -0.95 * chances.masked_fill(~batch["fitting"], -torch.inf).logsumexp(1) - 0.05 * chances.mean(1)
        naming = (1 - say) * labelled - say * (batch["taught"] * chances).sum(1)
        scoring = functional.binary_cross_entropy_with_logits(apl, 0.05 + 0.9 * batch["apl"], reduction="none")
        outlining = functional.cross_entropy(outline, functional.avg_pool2d(batch["parts"].float(), 2))
        return (naming + 0.3 * scoring * (batch["apl"] >= 0)).mean() + 3 * outlining

    def draw(self, rng: Generator) -> int:
        return self._rows[min(int(np.searchsorted(self._shares, rng.random())), len(self._rows) - 1)]


def _respread(specimen: Specimen, rng: Generator) -> Specimen:
    """The cell as it would lie in a thicker film: smaller, rounder and darker. Or, less often, in a thinner one.

    All the blasts come from one laboratory, whose films spread them wide. Its surroundings are left distorted.
    """
    spread = float(np.exp(np.clip(rng.normal(-0.09, 0.12), -0.33, 0.17)))
    middle = (PIXELS / 2, PIXELS / 2)
    rays = cv2.warpPolar(specimen.body.view(np.uint8), (PIXELS // 2, _RAYS), middle, PIXELS / 2, cv2.WARP_FILL_OUTLIERS)
    reach = uniform_filter1d(rays.sum(axis=1, dtype=np.float32), 9, mode="wrap").clip(min=8)
    rounding = np.clip(3.5 * (1 - spread), 0, 0.9)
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
    return replace(specimen, window=replace(specimen.window, pixels=pixels))


def _coarsened(specimen: Specimen, rng: Generator) -> Specimen:
    """As a weak objective or a wide photograph has it, down to 0.55 µm a pixel."""
    side = int(rng.integers(55, 110))
    small = cv2.resize(specimen.window.pixels, (side, side), interpolation=cv2.INTER_AREA)
    pixels = np.asarray(cv2.resize(small, (PIXELS, PIXELS), interpolation=cv2.INTER_CUBIC), np.uint8)
    return replace(specimen, window=replace(specimen.window, pixels=pixels))


def _redyed(specimen: Specimen, rng: Generator) -> Specimen:
    """Paler cytoplasm, and its hue drawn towards the nucleus's or the red cells'.

    Rapid stains make a neutrophil pink and phones make an eosinophil purple, so the granules have to tell them apart.
    """
    stain = density(specimen.window.pixels)
    grey = cv2.transform(stain, np.full((1, 3), 1 / 3))
    cytoplasm = cv2.blur((specimen.body & ~specimen.nucleus).astype(np.float32), (3, 3))
    model = specimen.nucleus if rng.random() < 0.6 else ~specimen.body & (grey > 0.1)
    if rng.random() < 0.4 and model.any():
        hue = np.array(cv2.mean(stain, model.view(np.uint8))[:3], np.float32)
        where = (cytoplasm if rng.random() < 0.6 else np.ones_like(cytoplasm)) * np.float32(rng.uniform(0.2, 0.8))
        stain += (grey[..., None] * (hue / max(hue.mean(), 0.01)) - stain) * where[..., None]
    if rng.random() < 0.45:
        stain *= (1 - cytoplasm * np.float32(rng.uniform(0, 0.55)))[..., None]
    bend = np.float32(rng.normal(0, 0.2))  # the camera's tone curve
    stain *= np.exp(bend * np.log(grey.clip(0.05, 2) / 0.6))[..., None]
    pixels = (GLASS * np.exp(-stain)).clip(0, 255).astype(np.uint8)
    return replace(specimen, window=replace(specimen.window, pixels=pixels))
