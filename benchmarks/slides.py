"""A 1-gigapixel slide through `analyze` and the portal: `python -m benchmarks.slides`. Run it on an idle machine.

The slide is built from real images. Its red cells are Hopkins fields, with Barcelona's white cells laid on them as
sparsely as in normal blood, so that most of the monolayer has to be searched.
"""

import csv
import json
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import psutil

from analysis.imaging.decoding import decode
from benchmarks.clock import peak_megabytes, timed
from benchmarks.portal import smear_files
from tests.support.pyramids import FIELD, MICRONS, feathered, glass_of, thick, write_slide
from tests.support.real_images import DATA, MATURE
from tests.system.portal import COMMAND, Portal, Script, wait_for

SLIDE = Path(tempfile.gettempdir()) / "wbcportal-benchmark-1.svs"
ROWS, THICK, MONOLAYER, FEATHERED, BARE = 24, 8, 28, 4, 1  # fields
RED_CELLS, STOCK = "hopkins/train/fields/7e96faa705ca.webp", 150
PART = 32 * 2**20


def read(path: str, microns: float) -> np.ndarray:
    zoom = microns / MICRONS
    return cv2.resize(decode((DATA / path).read_bytes()).pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def with_cell(field: np.ndarray, cell: np.ndarray, rng: random.Random) -> np.ndarray:
    side = min(cell.shape[:2])
    cell = cell[:side, :side] * (glass_of(field) / glass_of(cell))
    weight = ((13 - np.hypot(*np.mgrid[:side, :side] - side / 2) * MICRONS) / 2).clip(0, 1)[..., None]
    x, y = (rng.randrange(FIELD - side) for _ in "xy")
    under = field[y : y + side, x : x + side]
    under[:] = (weight * cell + (1 - weight) * under).clip(0, 255)
    return field


def build() -> None:
    rng, red = random.Random(0), read(RED_CELLS, 0.2)
    with (DATA / "images.csv").open(encoding="utf-8") as listing:
        rows = [r for r in csv.DictReader(listing) if (r["source"], r["split"]) == ("barcelona", "test")]
    stock = []
    for row in rng.sample([row for row in rows if row["label"] in MATURE], STOCK):
        x, y = (rng.randrange(min(red.shape[:2]) - FIELD) for _ in "xy")
        stock.append(with_cell(red[y : y + FIELD, x : x + FIELD].copy(), read(row["path"], 0.1), rng))
    stock += [np.rot90(red[at : at + FIELD, :FIELD]).copy() for at in range(0, 1000, 20)]  # with no white cell
    ends = [thick(stock[0], 8 - column * 5 // THICK) for column in range(THICK)]
    edge = [feathered(stock[1], 0.3 * (1 - column / FEATHERED)) for column in range(FEATHERED)]
    edge += [feathered(stock[1], 0)] * BARE
    unfinished = SLIDE.with_suffix(".part")
    write_slide(unfinished, [ends + rng.choices(stock, k=MONOLAYER) + edge for _ in range(ROWS)]).replace(SLIDE)


def report(what: str, figure: str) -> None:
    print(f"{what:<58}{figure}", flush=True)


def command_line() -> Counter:
    with tempfile.TemporaryFile() as output:
        start, peak = time.perf_counter(), 0.0
        process = subprocess.Popen([COMMAND, "analyze", "--json", SLIDE], stdout=output)
        while process.poll() is None:
            peak = max(peak, _peak(process.pid))
            time.sleep(0.1)
        output.seek(0)
        result = json.load(output)
    [slide] = result["images"]
    report("analyze", f"{time.perf_counter() - start:.1f} s, {peak:.0f} MB")
    report(
        f"  {slide['width'] * slide['height'] / 1e9:.2f} gigapixels, {len(slide['regions'])} regions", slide["message"]
    )
    return Counter(result["differential"]["counts"])


def send(script: Script, smear: int) -> None:
    size, path = SLIDE.stat().st_size, f"smears/{smear}/transfers/benchmark/"
    with SLIDE.open("rb") as file:
        while part := file.read(PART):
            script.post(path, files={"part": part}, data={"offset": file.tell() - len(part), "size": size})
    script.post(f"{path}finish/", json={"name": SLIDE.name, "size": size, "reason": "A benchmark"})


def _peak(pid: int) -> float:
    """Of a process and its children together."""
    try:
        return sum(peak_megabytes(each.pid) for each in [psutil.Process(pid), *psutil.Process(pid).children(True)])
    except (OSError, IndexError, psutil.Error):  # it has just ended
        return 0


def _seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def in_portal(portal: Portal, counts: Counter) -> None:
    script = portal.script("staff")
    wait_for(portal.healthy)
    smear = script.register(expected_images=1)
    report(f"upload of {SLIDE.stat().st_size / 2**20:.0f} MB", f"{timed(lambda: send(script, smear)):.1f} s")
    workers = portal.children("worker")
    before, seconds = _seconds(workers), timed(lambda: wait_for(lambda: _ready(script, smear), 600, pause=0.25))
    report("end of upload to ready", f"{seconds:.1f} s ({_seconds(workers) - before:.1f} s of the workers' processors)")
    report("the same counts as `analyze`", str(Counter(script.smear(smear)["differential"]["counts"]) == counts))
    report("peak memory, summed over all processes", f"{_peak(portal.process.pid):.0f} MB")

    slide, waits = script.register(expected_images=1), []
    send(script, slide)
    while not _ready(script, slide):
        files = smear_files(100, len(waits))
        stat = script.upload(script.register(priority="stat", expected_images=len(files)), files)
        waits.append(timed(lambda: script.finished(stat)))  # noqa: B023
    report(f"a STAT smear of 100 cells beside it, slowest of {len(waits)}", f"{max(waits):.1f} s")


def _ready(script: Script, smear: int) -> bool:
    status = script.smear(smear)["status"]
    assert status != "failed"
    return status == "ready"


def main() -> None:
    if not SLIDE.exists():
        report(f"building {SLIDE}", f"{timed(build):.1f} s")
    counts = command_line()
    with tempfile.TemporaryDirectory() as scratch, Portal(Path(scratch)).up() as portal:
        in_portal(portal, counts)


if __name__ == "__main__":
    main()
