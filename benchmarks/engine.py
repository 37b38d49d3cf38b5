"""The engine's speed and the accuracy of its scale: `python -m benchmarks.engine DATA`. Linux only.

`wbcportal evaluate` gives every other figure.
"""

import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from analysis.datasets import Sample, read_dataset, smears
from analysis.imaging.decoding import Picture, decode
from analysis.imaging.rendering import to_jpeg
from analysis.pipeline import analyse, calibrate, in_parallel, survey

KNOWN_SCALES = {"barcelona": 0.10, "hopkins": 0.10, "munich": 0.0707, "bccd": 0.072}


def resized(sample: Sample, zoom: float) -> np.ndarray:
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return cv2.resize(decode(sample.path.read_bytes()).pixels, None, fx=zoom, fy=zoom, interpolation=how)


def scale_error(smear: list[Sample], zoom: float) -> float:
    def surveyed(sample: Sample):
        pixels = resized(sample, zoom)
        return survey(Picture(pixels, *pixels.shape[1::-1]))

    found = calibrate(list(in_parallel(surveyed, random.Random(0).sample(smear, min(len(smear), 60)))))
    return median(each.microns_per_pixel for each in found if each) * zoom / KNOWN_SCALES[smear[0].source] - 1


def scale(samples: list[Sample]) -> None:
    for source in KNOWN_SCALES:
        own = [sample for sample in samples if sample.source == source and (sample.kind == "cell" or sample.boxes)]
        errors = [scale_error(own, zoom) for zoom in (0.5, 1, 2, 4)]
        print(f"{source}: scale error {min(errors):+.0%} to {max(errors):+.0%} at half to four times the size")
    patients = [smear for smear in smears(samples) if smear[0].patient and smear[0].kind == "cell"]
    errors = [scale_error(smear, zoom) for smear in patients for zoom in (0.5, 1, 4)]
    print(f"{len(patients)} patients: scale error {min(errors):+.0%} to {max(errors):+.0%}")


def timed(paths: list[Path]) -> str:
    """From files to flags with the model loaded, and the peak memory of a process that does only that."""
    analyse(paths[:1])
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        cells = sum(len(image.cells) for image in analyse(paths).images)
        seconds.append(time.perf_counter() - start)
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return f"{median(seconds):.3f} s, {cells} cells, {peak / 1024:.0f} MB"


def speed(samples: list[Sample], scratch: Path) -> None:
    exports = [sample for sample in samples if sample.kind == "cell" and sample.source == "hopkins"]
    tiles = [resized(sample, 0.5)[:176, :176] for sample in random.Random(0).sample(exports, 14 * 19)]
    (scratch / "crowded.jpg").write_bytes(to_jpeg(np.vstack([np.hstack(tiles[row::14]) for row in range(14)])))
    fields = [sample.path for sample in samples if sample.source == "bccd"]
    for name, paths in {
        "100 exports": [sample.path for sample in exports[:100]],
        "2,000 exports": [sample.path for sample in exports[:2000]],
        "one 640×480 field": fields[:1],
        "50 such fields": fields[:50],
        "an 8-megapixel mosaic of 266 exports": [scratch / "crowded.jpg"],
    }.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(f"{name}: {process.submit(timed, paths).result()}", flush=True)


if __name__ == "__main__":
    test = read_dataset(sys.argv[1], "test")
    with tempfile.TemporaryDirectory() as folder:
        speed(test, Path(folder))
    scale(test)
