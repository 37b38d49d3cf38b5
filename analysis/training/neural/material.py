"""What the two networks learn from: windows on single cells, and whole images with their cells' places.

Outlines and unboxed cells' places are model-labelled, by the shipped `neural` method.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np

from analysis.datasets import Sample, smears
from analysis.imaging.arrays import GLASS, Plane, Rgb
from analysis.imaging.colour import density
from analysis.imaging.decoding import decode
from analysis.labels import BLASTS, Label
from analysis.methods import load
from analysis.methods.claims import is_cell_sized
from analysis.methods.scene import SEARCH_MICRONS, Scene
from analysis.methods.window import PIXELS, Window, from_middle
from analysis.training.specimens import Example, Specimen, examples, specimen, surveyed
from analysis.training.workers import Workers

_UNLIT = 3  # in a stored map of parts, after background, cytoplasm and nucleus
_EMPTY_WINDOWS = 4  # from each field
_CLEAR = 9.0  # µm from any white cell's middle, for a window to count as empty
_SURE = 0.55
_EVERY_EXPORT = 6  # exports are alike, so one in this many is enough for the finder


@dataclass(frozen=True)
class Row:
    """What is known of a stored window or image."""

    source: str
    group: str  # a patient, or else the image
    label: Label | None = None  # UNCLASSIFIED for a nucleated cell that nobody named
    apl: bool | None = None  # the patient's diagnosis, on the cells that the APL score is about


@dataclass(frozen=True, eq=False)
class Overview:
    pixels: Rgb  # white-balanced, at SEARCH_MICRONS a pixel
    centres: Plane  # [n, 2], x and y of each nucleated cell


class Material:
    """A folder of arrays, read as they are needed, so that memory does not grow with the data."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        listing = json.loads((folder / "rows.json").read_text())
        self.cells, self.images = (
            [Row(**row | {"label": row["label"] and Label(row["label"])}) for row in listing[kind]]
            for kind in ("cells", "images")
        )

    def specimen(self, index: int) -> Specimen:
        stored = np.load(self._folder / f"cell-{index}.npy")
        pixels, parts = np.ascontiguousarray(stored[..., :3]), stored[..., 3]
        window = Window(pixels, parts != _UNLIT, np.full(3, GLASS, np.float32))
        return Specimen(window, (parts == 1) | (parts == 2), parts == 2)

    def overview(self, index: int) -> Overview:
        with np.load(self._folder / f"image-{index}.npz") as stored:
            return Overview(stored["pixels"], stored["centres"])


def gather(samples: Sequence[Sample], diagnoses: Mapping[str, str], folder: Path, workers: Workers) -> Material:
    """Cut the material from labelled images, unless `folder` has it already."""
    if not (folder / "rows.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        surveys = workers.map("Finding the scale", surveyed, [(sample,) for sample in samples])
        by_sample = dict(zip(samples, surveys, strict=True))
        found = [
            e for smear in smears(samples) for e in examples(smear, [by_sample[s] for s in smear], blast_free=False)
        ]
        tasks = [(each, number, diagnoses.get(each.sample.patient or ""), folder) for number, each in enumerate(found)]
        listing: dict[str, list[dict]] = {"cells": [], "images": []}
        for pieces in workers.map("Cutting out cells", _cut, tasks):
            for path, row in pieces:
                kind = "cell" if path.suffix == ".npy" else "image"
                path.replace(folder / f"{kind}-{len(listing[f'{kind}s'])}{path.suffix}")
                listing[f"{kind}s"].append(asdict(row))
        (folder / "rows.json").write_text(json.dumps(listing))
    return Material(folder)


def _cut(example: Example, number: int, diagnosis: str | None, folder: Path) -> list[tuple[Path, Row]]:
    """Store one image's windows and its overview, under names of their own."""
    sample, pieces = example.sample, []
    windows: list[tuple[Specimen, Label]] = []
    if sample.label and sample.label != Label.UNCLASSIFIED and (own := specimen(example)):
        windows.append((own, sample.label))
    if sample.kind == "field" or not number % _EVERY_EXPORT:
        scene = Scene(decode(sample.path.read_bytes()), example.microns_per_pixel)
        observer = load("neural").observer(scene)
        cells = observer.find()
        seen = np.array([cell.centre for cell in cells]).reshape(-1, 2)
        centres = _known_centres(
            sample, scene, seen, np.array([observer.verdict(c).confidence > _SURE for c in cells], bool)
        )
        if sample.kind == "field":
            # A camera that shows only empty windows would teach that whatever it shows is nothing.
            unnamed = (
                [] if sample.label else [observer.look((x, y)) for x, y in centres[: len(sample.boxes or ())].tolist()]
            )
            windows += [
                (Specimen(s.window, s.body, s.chromatin), Label.UNCLASSIFIED) for s in unnamed if is_cell_sized(s)
            ]
            windows += [(empty, Label.ARTEFACT) for empty in _empty_windows(scene, centres, seen, number)]
        zoom = scene.microns_per_pixel / SEARCH_MICRONS
        size = round(scene.picture.width * zoom), round(scene.picture.height * zoom)
        path = folder / f"cut-{number}.npz"
        np.savez(path, pixels=cv2.resize(scene.overview, size), centres=(centres * zoom).astype(np.float32))
        pieces.append((path, Row(sample.source, example.group, sample.label)))
    for index, (cell, label) in enumerate(windows):
        path = folder / f"cut-{number}-{index}.npy"
        parts = np.where(cell.window.lit, cell.body.astype(np.uint8) + cell.nucleus, _UNLIT).astype(np.uint8)
        np.save(path, np.dstack([cell.window.pixels, parts]))
        scored = diagnosis is not None and label in BLASTS | {Label.PROMYELOCYTE}
        pieces.append((path, Row(sample.source, example.group, label, diagnosis == "APL" if scored else None)))
    return pieces


def _known_centres(sample: Sample, scene: Scene, seen: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """The boxed or labelled cells, and those that the method has `seen`. Beside boxes it has to be `sure` of them."""
    if sample.boxes is not None:
        boxed = np.array(sample.boxes, float).reshape(-1, 2, 2).mean(axis=1)
        # People skip smudges and small lymphocytes, and a network must not learn from that to overlook them.
        return np.vstack([boxed, *(centre for centre in seen[sure] if _clear_of(scene, centre, boxed))])
    nucleated = sample.kind == "cell" and sample.label not in (None, Label.PLATELET, Label.ARTEFACT)
    if nucleated and _clear_of(scene, scene.middle, seen):
        return np.vstack([seen, scene.middle])
    return seen


def _empty_windows(scene: Scene, centres: np.ndarray, seen: np.ndarray, seed: int) -> Iterator[Specimen]:
    """Places with no white cell: first any at which the method wrongly sees one, then some at random."""
    anywhere = np.random.default_rng(seed).random((_EMPTY_WINDOWS, 2)) * (scene.picture.width, scene.picture.height)
    observer = load("neural").observer(scene)
    for index, (x, y) in enumerate(np.vstack([seen, anywhere]).tolist()):
        if _clear_of(scene, (x, y), centres):
            sighting = observer.look((x, y))
            # People skip small lymphocytes, so what is dark in a mistaken place may be a nucleus after all.
            empty = not has_dark_middle(sighting.window) if index < len(seen) else not observer.is_something(sighting)
            if empty and sighting.window.lit.mean() > 0.8:
                nothing = np.zeros_like(sighting.body)
                yield Specimen(sighting.window, nothing, nothing)


def has_dark_middle(window: Window) -> bool:
    green = density(window.pixels)[..., 1]
    return bool(np.median(green[from_middle(PIXELS) < 2]) > 1.5 * np.quantile(green, 0.8) > 0.3)


def _clear_of(scene: Scene, place: tuple[float, float], centres: np.ndarray) -> bool:
    return all(math.dist(place, centre) * scene.microns_per_pixel > _CLEAR for centre in centres)
