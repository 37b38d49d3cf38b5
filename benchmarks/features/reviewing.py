"""One smear, from its ZIP through review and signing to the LIS, and back."""

from functools import partial
from uuid import uuid4

from benchmarks.bench import API, PAGE, PATIENCE, Bench
from benchmarks.inputs.images import files, label_truly
from tests.support.lis import listening
from tests.support.zips import zipped
from tests.system.portal import PASSWORD, wait_for

PICTURES = 12  # the most that a report prints

# Seconds from the start of navigation until a frame has the tiles, with the pictures of those in sight.
DRAWN = """async () => {
  const frame = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
  const main = document.querySelector("script[src$='smear/main.js']").src;
  const modules = ["sheets.js", "store.js", "current.js"].map(name => import(new URL(name, main)));
  const [{ isLoaded }, { state }, { cellsById }] = await Promise.all(modules);
  for (;; await frame()) {
    const tiles = [...document.querySelectorAll(".tile")];
    if (!tiles.length || tiles.length < state.cells.length) continue;
    const inSight = tile => tile.getBoundingClientRect().top < innerHeight;
    const wanted = tiles.slice(0, 100).filter(inSight);
    if (wanted.every(tile => isLoaded(cellsById().get(Number(tile.dataset.id)).tile))) break;
  }
  await frame();
  return performance.now() / 1000;
}"""
# Seconds from the next key until a frame shows the cell in its new class, says "Saved", and has the new differential.
WATCH_RELABEL = """() => { window.watched = new Promise(done => addEventListener("keydown", async ({ timeStamp }) => {
  const tile = document.querySelector(".tile[aria-selected=true]").dataset.id;
  const table = () => document.querySelector(".differential").textContent, before = table();
  const moved = () => document.querySelector(`[aria-label="Plasma cell"] [data-id="${tile}"]`);
  const saved = () => document.getElementById("saved").textContent === "Saved";
  while (!(moved() && saved() && table() !== before) && performance.now() - timeStamp < 60_000)
    await new Promise(next => requestAnimationFrame(next));
  setTimeout(() => done(moved() && (performance.now() - timeStamp) / 1000));
}, { once: true })); }"""


def review(bench: Bench) -> None:
    script, samples = bench.script, bench.images.of("hopkins", 200 * bench.scale)
    smear, archive = script.register(expected_images=1, wbc=7), [("cells.zip", zipped(files(samples)))]
    row = partial(bench.time, size=(len(samples), "cells"))
    row("Upload a ZIP, to the result", API, lambda: bench.result(script.upload(smear, archive)))
    _at_the_station(bench, smear, row)
    _through_the_api(bench, smear, row)
    label_truly(script, smear, samples)
    _sign(bench, smear, row)


def _at_the_station(bench: Bench, smear: int, row) -> None:
    page, blank = bench.page, bench.script.register()
    devtools = page.context.new_cdp_session(page)

    def show() -> float:
        devtools.send("Network.clearBrowserCache")
        page.goto(f"/smears/{blank}/", wait_until="networkidle")  # the scripts are cached, and no picture is
        page.goto("/")
        page.goto(f"/smears/{smear}/", wait_until="domcontentloaded")
        return float(page.evaluate(DRAWN))

    def relabel() -> float:
        page.locator("[aria-label='Lymphocyte'] .tile").first.click()
        page.wait_for_timeout(500)
        page.evaluate(WATCH_RELABEL)
        page.keyboard.press("z")
        return float(page.evaluate("watched"))

    row("Open a smear", PAGE, show, rounds=3, everyday=True)
    row("Relabel a cell, to the new differential", PAGE, relabel, rounds=5, everyday=True)
    page.goto("about:blank")


def _through_the_api(bench: Bench, smear: int, row) -> None:
    script, path = bench.script, f"smears/{smear}/"
    cells = _cells(bench, smear)
    first = cells[-1]

    def relabel() -> None:
        script.post(f"{path}labels/", json=_edit([cells.pop()]) | {"label": "monocyte"})

    def add() -> None:
        script.post(f"{path}images/{first['image']}/cells/", json={"edit": str(uuid4()), "x": 30, "y": 30})

    row("Relabel a cell, to the new differential", API, relabel, rounds=5)
    row("Add a missed cell", API, add)
    for feature, address in {
        "A smear's result": "",
        "A smear's cells": "cells/",
        "A smear's history": "history/",
        "Cells like this one": f"cells/{first['id']}/alike/",
        "Explain a cell": f"cells/{first['id']}/explanation/",
    }.items():
        row(feature, API, partial(bench.get, path + address), rounds=3)


def _sign(bench: Bench, smear: int, row) -> None:
    script, path = bench.script, f"smears/{smear}/"
    state = script.post(f"{path}marks/", json=_edit(_cells(bench, smear)[:PICTURES]) | {"mark": "printed"})
    call = {"recipient": "The ward", "reached": True, "read_back": True}

    def sign(**more: object) -> None:
        signed = script.sign(state, flag_decision="confirm", comment="Reviewed", **more)
        assert signed.ok, signed.text

    def amend() -> None:
        state.update(script.post(f"{path}amend/", json={"reason": "A benchmark"}))
        state.update(script.call("PATCH", path, json={"wbc": 8}).json())
        sign()

    def retract() -> None:
        body = {"revision": script.smear(smear)["revision"], "password": PASSWORD, "reason": "A benchmark"}
        script.post(f"{path}retract/", json=body | {"patient": script.patient()})

    with listening() as lis:
        script.call("PATCH", "lis/", json=lis.settings).raise_for_status()
        row(f"Sign, with a PDF of {PICTURES} pictures", API, partial(sign, call=call))
        row("From that to the LIS's answer", API, lambda: wait_for(lambda: lis.accepted, PATIENCE / 10))
        row("The report of that smear", PAGE, partial(bench.load, [f"/{path}report/"]), rounds=3, everyday=True)
        row("The report as HL7", API, partial(bench.get, f"{path}reports/1/hl7/"), rounds=3)
        row("The report as PDF", API, partial(bench.get, f"{path}reports/1/pdf/"), rounds=3)
        row("Amend, and sign again", API, amend)
        row("Retract, and refile", API, retract)
        script.call("PATCH", "lis/", json={"host": ""}).raise_for_status()


def _cells(bench: Bench, smear: int) -> list[dict]:
    return [cell for cell in bench.script.call("GET", f"smears/{smear}/cells/").json() if cell["counted"]]


def _edit(cells: list[dict]) -> dict:
    return {"edit": str(uuid4()), "cells": [{"id": cell["id"], "version": cell["version"]} for cell in cells]}
