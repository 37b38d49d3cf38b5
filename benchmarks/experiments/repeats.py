"""How well a cell is known again in another image: python -m benchmarks.experiments.repeats DATA"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from analysis import methods, pipeline
from analysis.datasets import read_dataset
from analysis.imaging.decoding import Picture
from analysis.repeats import same_cells
from analysis.results import Layout
from benchmarks.clock import timed

EACH = 60  # images a source
rng = np.random.default_rng(0)


def middle(cell):
    return np.reshape(cell.box, (2, 2)).mean(axis=0)


def again(image, kind):
    """Another view of an image, the map to it, and its calibration, which is up to 5% out unless it is "zoomed"."""
    pixels, microns = image.picture().pixels, image.calibration.microns_per_pixel
    size = np.array(pixels.shape[1::-1])
    zoom = rng.uniform(0.5, 1) if kind == "saved again" and microns < 0.2 else 1
    turn = {"saved again": 0, "cut by the edge": rng.uniform(-8, 8)}.get(kind, rng.uniform(0, 360))
    warp = cv2.getRotationMatrix2D(size / 2, turn, zoom)
    warp[:, 2] -= size * (1 - zoom) / 2
    width, height = (size * zoom).astype(int)
    if kind == "cut by the edge":
        width = int(np.clip((warp @ [*middle(image.cells[0]), 1])[0] + rng.uniform(0, 8) / microns, 40, width))
    soft = cv2.GaussianBlur(pixels, (0, 0), 0.3 / zoom if kind == "saved again" else rng.uniform(0.05, 0.35) / microns)
    view = cv2.warpAffine(soft, warp, (width, height), borderValue=np.percentile(pixels, 95, axis=(0, 1)))
    if kind != "saved again":
        view = view * rng.uniform(0.75, 1, 3) + rng.normal(0, 3, view.shape)
    jpeg = cv2.imencode(".jpg", view.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
    scale = microns / zoom * (rng.uniform(1.05, 1.4) if kind == "zoomed" else rng.uniform(0.95, 1.05))
    calibration = replace(image.calibration, microns_per_pixel=scale, layout=Layout.FIELDS)
    return Picture(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), width, height), warp, calibration


def main(data):
    samples, method, images = read_dataset(data, "test"), methods.load("neural"), []
    for source in ("barcelona", "hopkins", "munich", "bccd", "eyepiece-pig"):
        paths = [s.path for s in samples if s.source == source and (s.kind == "cell" or source != "hopkins")]
        images += [i for i in pipeline.analyse(rng.permutation(paths)[:EACH]).images if i.cells]
    for kind in ("saved again", "turned", "cut by the edge", "zoomed"):
        views, pairs = {cell: (image.path, 0) for image in images for cell in image.cells}, []  # all in one smear
        for image in images:
            picture, warp, calibration = again(image, kind)
            for cell in method.analyse(picture, calibration).cells:
                views[cell] = image.path, 1
                pairs += [
                    (first, cell)
                    for first in image.cells
                    if first.counted and cell.counted
                    if np.hypot(*(warp @ [*middle(first), 1] - middle(cell))) * calibration.microns_per_pixel < 5
                ]
        every = list(views)
        groups = same_cells([cell.fingerprint for cell in every], list(views.values()))
        same = {every[index]: group[0] for group in groups for index in group}
        known = sum(first in same and same[first] == same.get(cell) for first, cell in pairs)
        print(f"{kind}: {known} of {len(pairs)} known again, among {len(every)} views")
    # Cells of different patients cannot be one cell.
    patients = [s for s in samples if s.source == "hopkins" and s.kind == "cell"]
    found = pipeline.analyse([sample.path for sample in patients]).images
    cells = [(c.fingerprint, s.patient) for s, image in zip(patients, found, strict=True) for c in image.cells]
    print(f"{len(same_cells(*zip(*cells, strict=True)))} matches between patients, among {len(cells)} cells")
    for count in (100, 2000):
        seconds = timed(lambda count=count: same_cells([each for each, _ in cells[:count]], range(count)))
        print(f"{count} cells: {seconds:.3f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
