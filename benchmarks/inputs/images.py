"""Real images of the `test` split, on which nothing was trained or tuned."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

import cv2
import numpy as np

from analysis.datasets import Sample, read_dataset
from analysis.imaging.decoding import decode
from analysis.imaging.rendering import to_jpeg
from tests.system.portal import Script

MOSAIC = (14, 19)  # exports down and across


class Images:
    def __init__(self, data: Path) -> None:
        self.data, self.samples = data, read_dataset(data, "test")
        random.Random(0).shuffle(self.samples)

    def of(self, source: str, count: int, *, kind: str = "cell", skip: int = 0) -> list[Sample]:
        found = [sample for sample in self.samples if (sample.source, sample.kind) == (source, kind)][skip:][:count]
        assert len(found) == count, f"{self.data} has too few test images from {source}."
        return found

    def crowded_field(self, path: Path, number: int) -> Path:
        """8 megapixels, tiled with 266 exports. No two of the first ten share a cell."""
        down, across = MOSAIC
        samples = self.of("hopkins", down * across, skip=number * down * across)
        tiles = [
            cv2.resize(decode(sample.path.read_bytes()).pixels, (180, 180), None, 0, 0, cv2.INTER_AREA)[:176, :176]
            for sample in samples
        ]
        path.write_bytes(to_jpeg(np.vstack([np.hstack(tiles[row::down]) for row in range(down)])))
        return path


def files(samples: Sequence[Sample]) -> list[tuple[str, bytes]]:
    return [(sample.path.name, sample.path.read_bytes()) for sample in samples]


def label_truly(script: Script, smear: int, samples: Sequence[Sample]) -> dict:
    """Give an analysed smear's cells the data set's labels. Neighbours have none, and become artefacts."""
    truth, by_label = {sample.path.name: sample.label for sample in samples}, defaultdict(list)
    names = {image["id"]: Path(image["name"]).name for image in script.call("GET", f"smears/{smear}/images/").json()}
    for cell in script.call("GET", f"smears/{smear}/cells/").json():
        label = truth[names[cell["image"]]] if cell["counted"] else "artefact"
        by_label[label].append({"id": cell["id"], "version": cell["version"]})
    for label, cells in by_label.items():
        script.post(f"smears/{smear}/labels/", json={"edit": str(uuid4()), "cells": cells, "label": label})
    return script.smear(smear)
