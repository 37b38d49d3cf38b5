"""Orders and images in bulk, and what is made of many signed cells."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.bench import API, CLI, PAGE, Bench
from benchmarks.features.statistics import export
from benchmarks.inputs.images import label_truly
from benchmarks.inputs.orders import as_csv, as_workbook, orders
from tests.system.portal import COMMAND

SMEARS = 10


def lists(bench: Bench) -> None:
    script, page, size = bench.script, bench.page, (1000 * bench.scale, "rows")
    for kind, write in {"CSV": as_csv, "XLSX": as_workbook}.items():
        file = {"file": ("list", write(orders(size[0], kind[0])))}
        bench.time(f"Preview orders from {kind}", API, partial(script.post, "orders/preview/", files=file), size)
        bench.time(f"Import orders from {kind}", API, partial(script.post, "orders/import/", files=file), size)

    def choose_and_import() -> None:
        page.set_input_files("#file", path)
        page.get_by_role("button", name="Import", exact=True).click()
        page.get_by_text(f"Imported {size[0]:,} patients").wait_for()

    (path := bench.folder() / "list.csv").write_bytes(as_csv(orders(size[0], "P")))
    page.goto("/import/")
    bench.time("Preview and import orders from CSV", PAGE, choose_and_import, size)
    page.goto("about:blank")


def folders(bench: Bench) -> None:
    """A round of ten smears. Once signed, they give the cells for an image set and a site model."""
    script, page, root = bench.script, bench.page, bench.folder()
    samples = bench.images.of("barcelona", 100 * bench.scale)
    smears, size = [script.register() for _ in range(SMEARS)], (len(samples), f"cells of {SMEARS} smears")
    for place, smear in enumerate(smears):
        _fill(root / script.smear(smear)["accession"], [each.path for each in samples[place::SMEARS]])

    def choose() -> None:
        page.set_input_files("#folder", root)
        page.get_by_role("button", name="Confirm and upload").click()
        for smear in smears:
            bench.result(smear)

    page.goto("/import/folders/", wait_until="networkidle")
    bench.time("Upload folders, to the results", PAGE, choose, size)
    page.goto("about:blank")
    for smear in smears:
        script.decide_and_sign(label_truly(script, smear, samples))
    own = script.post("cohorts/lists/", json={"record_numbers": [_mrn(bench, smear) for smear in smears]})["id"]
    bench.time(
        "A cohort's cells as an image set", API, partial(export, bench, kind="images", filters={"list": own}), size
    )

    def fit() -> None:
        model = bench.until(
            f"site-models/{script.post('site-models/')['id']}/",
            lambda now: now["standing"] != "fitting" or now["failed"],
        )
        assert model["evidence"], model

    bench.time("Fit a site model", API, fit, size)


def _mrn(bench: Bench, smear: int) -> str:
    return bench.script.call("GET", f"patients/{bench.script.smear(smear)['patient']}/").json()["mrn"]


def watch(bench: Bench) -> None:
    script, camera, old = bench.script, bench.folder(), 10_000 * bench.scale
    for number in range(old):
        if not number % 100:
            (folder := camera / f"H25-{number // 100:05}").mkdir()
        (file := folder / f"field-{number % 100}.jpg").touch()
        os.utime(file, (1.7e9, 1.7e9))

    def begin() -> None:
        with _watching(bench, camera):
            pass

    bench.time("The first `watch`, until it is watching", CLI, begin, (old, "old files"))
    smear, camera, samples = script.register(), bench.folder(), bench.images.of("barcelona", 100 * bench.scale)
    _fill(camera / script.smear(smear)["accession"], [each.path for each in samples])

    def take() -> None:
        with _watching(bench, camera):
            bench.result(smear)

    bench.time("`watch --quiet 2`, to the result", CLI, take, (len(samples), "cells"))
    bench.void(smear)


@contextmanager
def _watching(bench: Bench, camera: Path) -> Iterator[None]:
    command = [COMMAND, "watch", camera, "--quiet", "2"]
    with subprocess.Popen(command, env=bench.portal.env, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            assert any(line.startswith("Watching") for line in watcher.stdout)
            yield
        finally:
            watcher.terminate()


def _fill(folder: Path, paths: list[Path]) -> None:
    folder.mkdir()
    for path in paths:
        shutil.copy(path, folder)
