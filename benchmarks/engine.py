"""The accuracy of the engine's scale: `python -m benchmarks.engine DATA`.

`wbcportal evaluate` gives every other figure.
"""

import random
import sys
from statistics import median

import cv2
import numpy as np

from analysis.datasets import Sample, read_dataset, smears
from analysis.imaging.decoding import Picture, decode
from analysis.pipeline import calibrate, in_parallel, survey

KNOWN_SCALES = {"barcelona": 0.10, "hopkins": 0.10, "munich": 0.0707, "bccd": 0.072}


def resized(sample: Sample, zoom: float) -> np.ndarray:
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return cv2.resize(decode(sample.path.read_bytes()).pixels, None, fx=zoom, fy=zoom, interpolation=how)


def scale_error(smear: list[Sample], zoom: float, cropped_to: float | None = None) -> float:
    """`cropped_to` is the side in µm of the central square that is kept."""

    def surveyed(sample: Sample):
        pixels = resized(sample, zoom)
        if cropped_to:
            side = round(cropped_to / KNOWN_SCALES[sample.source] * zoom)
            pixels = cv2.getRectSubPix(pixels, (side, side), (pixels.shape[1] / 2, pixels.shape[0] / 2))
        return survey(Picture(pixels, *pixels.shape[1::-1]))

    found = calibrate(list(in_parallel(surveyed, random.Random(0).sample(smear, min(len(smear), 60)))))
    return median(each.microns_per_pixel for each in found if each) * zoom / KNOWN_SCALES[smear[0].source] - 1


def scale(samples: list[Sample]) -> None:
    for source in KNOWN_SCALES:
        own = [sample for sample in samples if sample.source == source and (sample.kind == "cell" or sample.boxes)]
        errors = [scale_error(own, zoom) for zoom in (0.5, 1, 2, 4)]
        print(f"{source}: scale error {min(errors):+.0%} to {max(errors):+.0%} at half to four times the size")
    patients = [smear for smear in smears(samples) if smear[0].patient and smear[0].kind == "cell"]
    errors = np.array([[scale_error(smear, zoom) for zoom in (0.5, 1, 4)] for smear in patients])
    within = np.count_nonzero(np.abs(errors).max(axis=1) <= 0.15)
    print(f"{len(patients)} patients: scale error {errors.min():+.0%} to {errors.max():+.0%}, {within} within 15%")
    for source in ("barcelona", "hopkins", "munich"):
        own = [sample for sample in samples if sample.source == source and sample.kind == "cell"]
        errors = np.array([scale_error(own, zoom, microns) for zoom in (0.5, 2) for microns in (15, 18, 22)])
        print(f"{source}, cropped to 15 to 22 µm: scale error {errors.min():+.0%} to {errors.max():+.0%}")


if __name__ == "__main__":
    scale(read_dataset(sys.argv[1], "test"))
