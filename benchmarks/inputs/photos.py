"""Twelve-megapixel photos through an eyepiece.

The fields are drawn, so that no two share a cell, and are kept in the system's temporary folder for the next run.
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageCms

from analysis.labels import Label
from analysis.results import Layout
from analysis.synthetic import draw_smear
from analysis.threads import in_parallel

WIDTH, HEIGHT, CIRCLE = 4032, 3024, 2900  # pixels
FIELD_NUMBER = 18_000  # µm: over the objective's power, the width of the field
CELLS = {Label.SEGMENTED_NEUTROPHIL: 1, Label.LYMPHOCYTE: 1}  # in each drawing of 160 × 120 µm


class Phone:
    """Held to an eyepiece: a black surround, a lamp that falls off, grain, a colour profile, and a 3 MB JPEG."""

    def __init__(self, objective: int) -> None:
        self.microns = FIELD_NUMBER / objective
        y, x = np.ogrid[-HEIGHT / 2 : HEIGHT / 2, -WIDTH / 2 : WIDTH / 2]
        radius = (np.hypot(x, y) / (CIRCLE / 2)).astype(np.float32)[..., None]
        self.light = (((1 - radius) * 80).clip(0, 1) * (1 - 0.2 * radius**2) * (228, 222, 205)).astype(np.uint8)
        self.grain = np.random.default_rng(0).integers(2, 11, (HEIGHT + 99, WIDTH, 3), np.uint8)
        self.profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

    def photograph(self, path: Path) -> None:
        seed, columns, rows = int(path.stem), int(self.microns // 160) + 1, int(self.microns // 120) + 1
        drawings = [
            next(draw_smear(CELLS, layout=Layout.FIELDS, seed=100 * seed + part)) for part in range(rows * columns)
        ]
        slide = np.vstack([np.hstack([each.pixels for each in drawings[row::rows]]) for row in range(rows)])
        zoom = drawings[0].microns_per_pixel * CIRCLE / self.microns
        move = [[zoom, 0, (WIDTH - zoom * slide.shape[1]) / 2], [0, zoom, (HEIGHT - zoom * slide.shape[0]) / 2]]
        seen = cv2.multiply(cv2.warpAffine(slide, np.array(move), (WIDTH, HEIGHT)), self.light, scale=1 / 255)
        photo = Image.fromarray(cv2.add(seen, self.grain[seed % 99 :][:HEIGHT]))
        photo.save(path.with_suffix(".part"), "JPEG", quality=96, icc_profile=self.profile)
        path.with_suffix(".part").rename(path)


def photos(objective: int, count: int) -> list[Path]:
    folder = Path(tempfile.gettempdir()) / f"wbcportal-photos-{objective}x"
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{number:03}.jpg" for number in range(count)]
    if missing := [path for path in paths if not path.exists()]:
        list(in_parallel(Phone(objective).photograph, missing))
    return paths
