"""Uploads at the limits, and past them: `python -m benchmarks.uploads [IMAGES]`. Linux only, on an idle machine."""

import sys
import tempfile
import time
import zlib
from io import BytesIO
from pathlib import Path

import psutil
import requests
import tifffile
from PIL import Image

from benchmarks.clock import peak_megabytes
from benchmarks.portal import smear_files
from tests.support.zips import zipped
from tests.system.portal import Portal, Script

STEP = 1000


def web(portal: Portal) -> list[psutil.Process]:
    """The web server and its decoders."""
    [server] = portal.children("web")
    return [server, *server.children()]


def measure(portal: Portal, what: str, action) -> None:
    def worked() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in web(portal))

    start, working = time.perf_counter(), worked()
    outcome = action()
    seconds, peak = time.perf_counter() - start, sum(peak_megabytes(process.pid) for process in web(portal))
    print(f"{what:<44}{seconds:7.2f} s, {worked() - working:6.2f} s of processor time, {peak:5.0f} MB  {outcome or ''}")


def send(script: Script, files: list[tuple[str, bytes]]) -> set[int]:
    path = f"smears/{script.register(expected_images=len(files))}/images/"
    return {script.call("POST", path, files={"file": file}, data={"reason": "Timing"}).status_code for file in files}


def photo(cell: bytes, size: tuple[int, int]) -> bytes:
    tile, image, file = Image.open(BytesIO(cell)), Image.new("RGB", size), BytesIO()
    for x in range(0, size[0], tile.width):
        for y in range(0, size[1], tile.height):
            image.paste(tile, (x, y))
    image.save(file, "JPEG", quality=92)
    return file.getvalue()


def refusals(portal: Portal, script: Script) -> None:
    bomb, tiles = BytesIO(), iter([zlib.compress(bytes(3 * 256**2))] * 60**2)
    tifffile.imwrite(bomb, tiles, shape=(15_360, 15_360, 3), dtype="u1", tile=(256, 256), compression="zlib")
    for what, data in {
        "a 236-megapixel bomb": bomb.getvalue(),
        "a ZIP of 200 MB of zeros": zipped([("a.bmp", bytes(200 * 2**20))]),
        "a ZIP in a ZIP": zipped([("a.zip", b"x")]),
        "a file of 300 MB": bytes(300 * 2**20),
    }.items():
        measure(portal, what, lambda data=data: send(script, [("file", data)]))
    huge = {"Content-Length": str(2**31), "Content-Type": "multipart/form-data; boundary=x"}
    request = script.session.prepare_request(requests.Request("POST", f"{script.url}/api/v1/smears/1/images/"))
    request.headers.update(huge)
    measure(portal, "a request of 2 GB", lambda: {script.session.send(request).status_code})


def main(size: int) -> None:
    files = smear_files(size, 1)
    with tempfile.TemporaryDirectory() as scratch, Portal(Path(scratch)).up() as portal:
        script = portal.script("staff")
        refusals(portal, script)
        smear = script.register(expected_images=size)
        for start in range(0, size, STEP):
            part = files[start : start + STEP]
            measure(portal, f"files {start + 1} to {start + len(part)}", lambda p=part: script.upload(smear, p) and "")
        measure(portal, "from then to the result", lambda: script.finished(smear)["differential"]["leukocytes"])
        for what, sent in {
            "a ZIP of 100 cells": [("a.zip", zipped(files[:100]))],
            "ten 12-megapixel JPEGs": [(name, photo(cell, (4032, 3024))) for name, cell in files[:10]],
            "a 200-megapixel JPEG": [("a.jpg", photo(files[0][1], (16_320, 12_240)))],
        }.items():
            measure(portal, what, lambda sent=sent: send(script, sent))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5000)
