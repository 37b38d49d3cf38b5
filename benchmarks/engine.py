"""The accuracy figures and timings that docs/engine.md quotes.

    python benchmarks/engine.py DATA [--split test] [--most N] [SECTION ...]

DATA is a folder with an `images.csv` of labelled images. The engine is given only the files.
"""

import argparse
import csv
import json
import math
import random
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import correlation, fmean, median

import cv2
import numpy as np

from analysis import methods
from analysis.flags import Aml, summarise
from analysis.imaging.decoding import Picture, decode
from analysis.imaging.shapes import filled
from analysis.labels import BLASTS, IMMATURE_GRANULOCYTES, LEUKOCYTES, LYMPHOCYTES, NEUTROPHILS, Label
from analysis.pipeline import ImageResult, analyse, calibrate, in_parallel, survey

Row = dict[str, str]

KNOWN_SCALES = {"barcelona": 0.10, "hopkins": 0.10, "munich": 0.0707, "bccd": 0.072}
MATURE = NEUTROPHILS | {Label.LYMPHOCYTE, Label.MONOCYTE, Label.EOSINOPHIL, Label.BASOPHIL}
GROUPS = (NEUTROPHILS, IMMATURE_GRANULOCYTES, LYMPHOCYTES | {Label.PLASMA_CELL}, BLASTS)


class Data:
    def __init__(self, folder: Path, split: str, most: int | None) -> None:
        self.folder, self._most = folder, most
        with (folder / "images.csv").open(encoding="utf-8") as file:
            self._rows = [row for row in csv.DictReader(file) if row["split"] == split]

    def rows(self, source: str, kind: str | None = None) -> list[Row]:
        rows = [row for row in self._rows if row["source"] == source and kind in (None, row["kind"])]
        return random.Random(0).sample(rows, min(len(rows), self._most or len(rows)))

    def analysed(self, rows: list[Row]) -> list[tuple[Row, ImageResult]]:
        """Each row with its result. A patient's images are one smear; without patients, all of them are."""
        smears = defaultdict(list)
        for row in rows:
            smears[row["patient"]].append(row)
        return [
            pair
            for smear in smears.values()
            for pair in zip(smear, analyse(self.folder / row["path"] for row in smear).images, strict=True)
        ]


def grouped(label: str) -> frozenset[Label]:
    return next((group for group in GROUPS if label in group), frozenset({Label(label)}))


def classes(data: Data) -> None:
    """Grouped accuracy. An unusable image, a missed cell and `unclassified` are all errors."""
    known = methods.load("neural").labels
    for source in ("barcelona", "hopkins", "munich", "bccd", "cellavision", "jtsc"):
        results = data.analysed([row for row in data.rows(source) if row["label"]])
        pairs = []
        for row, image in results:
            counted = [cell for cell in image.cells if cell.counted]
            largest = max(counted, key=lambda cell: cv2.contourArea(cell.outline), default=None)
            pairs.append((row["label"], largest))
        if not pairs:
            continue
        right = fmean(cell is not None and cell.label in grouped(truth) for truth, cell in pairs)
        unsure = fmean(cell is not None and cell.label == Label.UNCLASSIFIED for _, cell in pairs)
        lost = sum(cell is None for _, cell in pairs)
        forced = fmean(
            cell is not None and known[cell.probabilities.argmax()] in grouped(truth) for truth, cell in pairs
        )
        print(f"{source}: {len(pairs)} cells, accuracy {right:.1%}, unclassified {unsure:.1%}, no cell in {lost}")
        print(f"  by the likeliest class {forced:.1%}")
        if masked := [_dice(data.folder / row["mask"], image) for row, image in results if row["mask"]]:
            print("  Dice {:.2f} cell, {:.2f} nucleus".format(*np.mean(masked, axis=0)))
        if blasts := [cell for truth, cell in pairs if truth in BLASTS]:
            called = [truth in BLASTS for truth, cell in pairs if cell and cell.label in BLASTS]
            raised = fmean(bool(cell and (cell.label in BLASTS or cell.possible_blast)) for cell in blasts)
            print(f"  blast recall {sum(called) / len(blasts):.2f} ({raised:.2f} with possible blasts)", end="")
            print(f", precision {fmean(called):.2f}")
        if source == "hopkins":
            _patients(results)


def _dice(mask: Path, image: ImageResult) -> list[float]:
    truth = decode(mask.read_bytes()).pixels[..., 0]
    cells = filled([cell.outline for cell in image.cells], truth.shape)
    nuclei = filled([ring for cell in image.cells for ring in cell.nucleus], truth.shape)
    pairs = (cells, truth > 64), (nuclei, truth > 192)
    return [2 * (found & true).sum() / (found.sum() + true.sum()) for found, true in pairs]


def _patients(results: list[tuple[Row, ImageResult]]) -> None:
    truths, found, flags = [], [], Counter[str]()
    for patient in {row["patient"] for row, _ in results}:
        own = [(row, image) for row, image in results if row["patient"] == patient]
        labels = [row["label"] for row, _ in own if row["label"] in LEUKOCYTES]
        summary = summarise([cell for _, image in own for cell in image.cells])
        truths.append(100 * sum(label in BLASTS for label in labels) / max(len(labels), 1))
        found.append(summary.differential.percent(BLASTS))
        if truths[-1] >= 5:
            flags[str(summary.flags.aml)] += 1
    print(f"  blast percentage of {len(truths)} patients: r = {correlation(truths, found):.2f}")
    print(f"  patients with 5% blasts or more: {dict(flags)}")


def normal_smears(data: Data) -> None:
    """Random draws of 100 mature cells, each analysed as a smear of its own."""
    paths = [data.folder / row["path"] for row in data.rows("barcelona") if row["label"] in MATURE]
    summaries = [analyse(random.Random(seed).sample(paths, 100)).summary for seed in range(40)]
    clear = sum(summary.flags.aml == Aml.NO_BLASTS_SEEN for summary in summaries)
    whole = sum(summary.differential.leukocytes == 100 for summary in summaries)
    print(f"{len(summaries)} draws from {len(paths)} cells: {clear} no_blasts_seen, {whole} count 100 leukocytes")


def scale(data: Data) -> None:
    """The error of the scale, pooled over 60 images at several sizes, and from each image alone."""
    for source, truth in KNOWN_SCALES.items():
        rows = [row for row in data.rows(source) if row["label"]][:60]
        pictures = [decode((data.folder / row["path"]).read_bytes()) for row in rows]
        errors = []
        for zoom in (0.5, 1, 2, 4):
            surveys = list(in_parallel(lambda picture, zoom=zoom: survey(_resized(picture, zoom)), pictures))
            pooled = median(found.microns_per_pixel for found in calibrate(surveys) if found)
            errors.append(f"{zoom}× {pooled * zoom / truth - 1:+.0%}")
        alone = [calibrate([survey(picture)])[0] for picture in pictures]
        near = fmean(found is not None and abs(found.microns_per_pixel / truth - 1) < 0.25 for found in alone)
        print(f"{source}: {', '.join(errors)}; a lone image is within 25% in {near:.0%}")


def _resized(picture: Picture, zoom: float) -> Picture:
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    pixels = np.asarray(cv2.resize(picture.pixels, None, fx=zoom, fy=zoom, interpolation=how), np.uint8)
    return Picture(pixels, pixels.shape[1], pixels.shape[0])


def detection(data: Data) -> None:
    """A box is found when the middle of a cell, counted or not, lies in it; each cell finds at most one."""
    for source in ("bccd", "eyepiece-pig"):
        results = data.analysed(data.rows(source))
        boxes = cells = hits = 0
        for row, image in results:
            middles = [((x0 + x1) / 2, (y0 + y1) / 2) for x0, y0, x1, y1 in (cell.box for cell in image.cells)]
            cells += len(middles)
            for x0, y0, x1, y1 in json.loads(row["boxes"] or "[]"):
                boxes += 1
                if inside := [(x, y) for x, y in middles if x0 <= x <= x1 and y0 <= y <= y1]:
                    middles.remove(min(inside, key=lambda middle: math.dist(middle, ((x0 + x1) / 2, (y0 + y1) / 2))))
                    hits += 1
        unusable = sum(image.status != "ok" for _, image in results)
        print(f"{source}: {boxes} boxes, recall {hits / boxes:.1%}, precision {hits / cells:.1%}", end="")
        print(f"; {unusable} of {len(results)} fields unusable")
    images = [image for _, image in data.analysed(data.rows("chula"))]
    found = Counter(str(cell.label) for image in images for cell in image.cells)
    print(f"chula: {len(images)} fields, {sum(image.status != 'ok' for image in images)} unusable, cells {dict(found)}")


def speed(data: Data) -> None:
    """From files to flags with the model loaded, the best of three; peak memory of a process that does only that."""
    exports = [data.folder / row["path"] for row in data.rows("barcelona")[:100]]
    fields = [data.folder / row["path"] for row in data.rows("hopkins", "field")]
    crowded = max(fields, key=lambda path: len(analyse([path]).images[0].cells))
    camera = [data.folder / row["path"] for row in data.rows("bccd")[:50]]
    for name, paths in (("100 exports", exports), ("50 fields of 640×480", camera), ("8-megapixel field", [crowded])):
        print(f"{name}: ", end="", flush=True)
        subprocess.run([sys.executable, __file__, str(data.folder), "--time", *map(str, paths)], check=True)


def _time(paths: list[Path]) -> None:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        cells = sum(len(image.cells) for image in analyse(paths).images)
        seconds.append(time.perf_counter() - start)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])  # kB; Linux only
    print(f"{min(seconds):.2f} s, {cells} cells, {peak / 1024:.0f} MB")


SECTIONS: dict[str, Callable[[Data], None]] = {
    section.__name__: section for section in (speed, classes, normal_smears, scale, detection)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--split", default="test")
    parser.add_argument("--most", type=int, help="images a source")
    parser.add_argument("--time", nargs="+", type=Path, help="only time these files")
    options = parser.parse_intermixed_args()
    if options.time:
        _time(options.time)
        return
    data = Data(options.data, options.split, options.most)
    for name in options.sections or SECTIONS:
        print(f"\n{name}")
        SECTIONS[name](data)


if __name__ == "__main__":
    main()
