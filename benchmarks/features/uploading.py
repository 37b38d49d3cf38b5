"""From the first byte of a smear's files to its result."""

import zlib
from functools import partial
from io import BytesIO
from pathlib import Path

import requests
import tifffile

from benchmarks.bench import API, CLI, PAGE, Bench
from benchmarks.inputs.images import files
from benchmarks.inputs.photos import photos
from benchmarks.inputs.slide import slide
from tests.support.zips import zipped

PART = 32 * 2**20


def exports(bench: Bench) -> None:
    script, page, samples = bench.script, bench.page, bench.images.of("barcelona", 100 * bench.scale)
    size, sent = (len(samples), "cells"), files(samples)
    smear = script.register(expected_images=len(sent))
    bench.time("Upload exports, a file a request", API, partial(script.upload, smear, sent), size)
    bench.time("From that upload to the result", API, partial(bench.result, smear), size)

    def consult() -> None:
        script.post(f"smears/{smear}/second-opinion/")
        state = bench.until(f"smears/{smear}/second-opinion/", lambda state: state["status"] != "running")
        assert state["status"] == "done"

    bench.time("A second opinion", API, consult, size)
    bench.void(smear)

    def choose() -> None:
        page.locator("input[type=file]:not([webkitdirectory])").first.set_input_files([each.path for each in samples])
        bench.result(smear)

    page.goto(f"/smears/{(smear := script.register())}/", wait_until="networkidle")
    bench.time("Upload exports, to the result", PAGE, choose, size)
    page.goto("about:blank")
    bench.void(smear)


def photographs(bench: Bench) -> None:
    script, paths = bench.script, photos(100, 10 * bench.scale)
    size, sent = (len(paths), "of 12 MP"), [(path.name, path.read_bytes()) for path in paths]
    bench.time("Analyse eyepiece photos", CLI, lambda: bench.run("analyze", "--json", *paths), size)
    smear = script.register(expected_images=len(sent))
    bench.time("Upload eyepiece photos, to the result", API, lambda: bench.result(script.upload(smear, sent)), size)
    picture = f"smears/{smear}/images/{script.call('GET', f'smears/{smear}/images/').json()[0]['id']}/picture/"
    bench.time("A photo for the viewer", API, partial(bench.get, picture), size, rounds=3, grows=False)


def slides(bench: Bench) -> None:
    script, path, size = bench.script, slide(bench.images, bench.scale), (100 * bench.scale, "MP")
    bench.time("Analyse a slide", CLI, lambda: bench.run("analyze", "--json", path), size)
    smear = script.register(expected_images=1)
    bench.time("Upload a slide in parts, to the result", API, lambda: bench.result(_send(bench, smear, path)), size)
    image = script.call("GET", f"smears/{smear}/images/").json()[0]["id"]
    tile = partial(bench.get, f"smears/{smear}/images/{image}/tiles/2/3/1/")
    bench.time("A slide's tile for the viewer", API, tile, size, rounds=3, grows=False, everyday=True)


def _send(bench: Bench, smear: int, slide: Path) -> int:
    size, path = slide.stat().st_size, f"smears/{smear}/transfers/benchmark/"
    with slide.open("rb") as file:
        while part := file.read(PART):
            bench.script.post(path, files={"part": part}, data={"offset": file.tell() - len(part), "size": size})
    bench.script.post(f"{path}finish/", json={"name": slide.name, "size": size})
    return smear


def refusals(bench: Bench) -> None:
    """Input past the limits, which has one size."""
    if bench.scale > 1:
        return
    script = bench.script
    path, bomb = f"smears/{script.register()}/images/", BytesIO()
    tiles = iter([zlib.compress(bytes(3 * 256**2))] * 60**2)
    tifffile.imwrite(bomb, tiles, shape=(15_360, 15_360, 3), dtype="u1", tile=(256, 256), compression="zlib")

    def refused(data: bytes) -> None:
        assert script.call("POST", path, files={"file": ("file", data)}).status_code == 400

    def announced() -> None:
        request = script.session.prepare_request(requests.Request("POST", f"{script.url}/api/v1/{path}"))
        request.headers.update({"Content-Length": str(2**31), "Content-Type": "multipart/form-data; boundary=x"})
        assert script.session.send(request).status_code == 413

    for what, data in {
        "an image of 236 MP": bomb.getvalue(),
        "a ZIP of 200 MB of zeros": zipped([("a.bmp", bytes(200 * 2**20))]),
        "a file of 300 MB, with its upload": bytes(300 * 2**20),
    }.items():
        bench.time(f"Refuse {what}", API, partial(refused, data))
    bench.time("Refuse a request of 2 GB", API, announced)
