"""100 twelve-megapixel photos through an eyepiece: `python -m benchmarks.photos [100|40] [COUNT]`. Linux only.

The first argument is the objective. The fields are drawn, so that no two share a cell, and are kept in the system's
temporary folder for the next run.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from threading import Event, Thread

import cv2
import numpy as np
import psutil
from PIL import Image, ImageCms

from analysis.labels import Label
from analysis.results import Layout
from analysis.synthetic import draw_smear
from analysis.threads import in_parallel
from benchmarks.clock import timed
from tests.system.portal import Portal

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


class Meter:
    """The most memory that a process and its children hold at one time, shared pages once, and their processor time."""

    def __init__(self, pid: int) -> None:
        self.root, self.peak, self.seconds, self.done = psutil.Process(pid), 0, {}, Event()
        self.sample()
        self.before = sum(self.seconds.values())
        Thread(target=self.watch).start()

    def sample(self) -> None:
        try:
            family = [self.root, *self.root.children(recursive=True)]
            self.peak = max(self.peak, sum(process.memory_full_info().pss for process in family))
            self.seconds |= {process.pid: sum(process.cpu_times()[:2]) for process in family}
        except psutil.Error:  # one has just ended
            pass

    def watch(self) -> None:
        while not self.done.wait(0.25):
            self.sample()

    def stop(self) -> str:
        self.done.set()
        return f"{sum(self.seconds.values()) - self.before:.1f} s of processor time, {self.peak / 2**20:.0f} MB"


def command(paths: list[Path]) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "wbcportal", "analyze", "--json", *paths], stdout=subprocess.PIPE)
    meter, result = Meter(process.pid), json.loads(process.communicate()[0])
    usable, cells = sum(image["status"] == "ok" for image in result["images"]), result["differential"]["leukocytes"]
    print(f"analyze: {time.perf_counter() - start:.1f} s, {meter.stop()}; {usable} usable, {cells} leukocytes")


def portal(paths: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch, Portal(Path(scratch)).up() as running:
        script, files = running.script("staff"), [(path.name, path.read_bytes()) for path in paths]
        smear, meter = script.register(expected_images=len(paths)), Meter(running.process.pid)
        upload, wait = timed(lambda: script.upload(smear, files)), timed(lambda: script.finished(smear))
        cells = script.smear(smear)["differential"]["leukocytes"]
        print(f"portal: {upload + wait:.1f} s ({upload:.1f} s of upload), {meter.stop()}; {cells} leukocytes")


def main(objective: int = 100, count: int = 100) -> None:
    paths = photos(objective, count)
    print(f"{count} photos at {objective}×, {sum(path.stat().st_size for path in paths) / count / 2**20:.1f} MB each")
    command(paths)
    portal(paths)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
