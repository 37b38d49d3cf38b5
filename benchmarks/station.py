"""Times the worklist and the smear's page in Chromium: `python -m benchmarks.station`. Run it on an idle machine."""

import sqlite3
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.clock import timed
from benchmarks.portal import ROUNDS, report, smear_files
from tests.system.portal import PASSWORD, Portal, Script
from tests.system.servers import program
from wbcportal.ops.folders import DATABASE

STORED, OPEN = 100_000, 1000

# Seconds from the start of navigation until a frame has all tiles, and the pictures of all or of those in sight.
DRAWN = """async everyPicture => {
  const frame = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
  const main = document.querySelector("script[src$='smear/main.js']").src;
  const modules = ["sheets.js", "store.js", "current.js"].map(name => import(new URL(name, main)));
  const [{ isLoaded }, { state }, { cellsById }] = await Promise.all(modules);
  for (;; await frame()) {
    const tiles = [...document.querySelectorAll(".tile")];
    if (!tiles.length || tiles.length < state.cells.length) continue;
    const inSight = tile => tile.getBoundingClientRect().top < innerHeight;
    const wanted = everyPicture ? tiles : tiles.slice(0, 100).filter(inSight);
    if (wanted.every(tile => isLoaded(cellsById().get(Number(tile.dataset.id)).tile))) break;
  }
  await frame();
  return performance.now() / 1000;
}"""
# Seconds from the next key until a frame shows the cell in its new class, says "Saved", and has the new differential.
WATCH_RELABEL = """() => { window.watched = new Promise(done => addEventListener("keydown", async ({ timeStamp }) => {
  const tile = document.querySelector(".tile[aria-selected=true]").dataset.id, times = {};
  const table = () => document.querySelector(".differential").textContent, before = table();
  const saving = () => document.getElementById("saved").textContent !== "Saved";
  while (!times.counted || !times.saved) {
    await new Promise(next => requestAnimationFrame(next));
    const moved = document.querySelector(`[aria-label="Plasma cell"] [data-id="${tile}"]`);
    const now = { shown: moved, saved: moved && !saving(), counted: table() !== before };
    await new Promise(next => setTimeout(next));
    for (const name in now) if (now[name]) times[name] ??= (performance.now() - timeStamp) / 1000;
  }
  done(times);
}, { once: true })); }"""


def sign_in(browser: Browser, portal: Portal, role: str) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(portal.url)
    page.get_by_label("User name").fill(f"{role}-script")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    return page


def smear_page(portal: Portal, script: Script, page: Page, size: int) -> int:
    smear = script.upload(script.register(expected_images=size, wbc=7), smear_files(size, 2000))
    script.finished(smear)
    devtools, blank = page.context.new_cdp_session(page), script.register()

    def show() -> float:
        devtools.send("Network.clearBrowserCache")
        page.goto(f"{portal.url}/smears/{blank}/", wait_until="networkidle")  # the scripts are cached, no picture is
        page.goto(portal.url)
        page.goto(f"{portal.url}/smears/{smear}/", wait_until="domcontentloaded")
        return page.evaluate(DRAWN, size <= 400)

    what = "every picture" if size <= 400 else "the pictures in sight"
    report(f"{size} cells: all tiles and {what}", [show() for _ in range(ROUNDS)])
    times = []
    for _ in range(2 * ROUNDS):
        page.locator("[aria-label='Segmented neutrophil'] .tile").first.click()
        page.wait_for_timeout(700)
        page.evaluate(WATCH_RELABEL)
        page.keyboard.press("z")
        times.append(page.evaluate("watched"))
    for name, text in {"shown": "shows", "saved": "is saved", "counted": "is in the differential"}.items():
        report(f"{size} cells: a relabel {text}", [each[name] for each in times])
    return smear


def multiply(database: Path, smear: int) -> None:
    """Copies one smear's row and its patient's, under other names. All but the last OPEN are signed."""
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1001 UNION ALL SELECT i + 1 FROM n WHERE i < {1000 + STORED})"
    name = "'name' || (i * 7919 % 30011)"
    changes = {
        "smears_patient": {"mrn": "'m' || i", "mrn_key": "'m' || i", "family_name": name},
        "smears_smear": {"patient_id": "i", "accession": "'a' || i", "accession_key": "'a' || i", "urgency": "i % 500"},
    }
    changes["smears_patient"]["search_text"] = f"'m' || i || ' ' || {name}"
    changes["smears_smear"]["status"] = f"iif(i > {1000 + STORED - OPEN}, 'ready', 'signed')"
    changes["smears_smear"]["created_at"] = f"datetime('now', (i - {1000 + STORED}) || ' minutes')"
    with sqlite3.connect(database, timeout=60) as connection:
        [patient] = connection.execute("SELECT patient_id FROM smears_smear WHERE id = ?", [smear]).fetchone()
        for (table, changed), row in zip(changes.items(), (patient, smear), strict=True):
            columns = [column[1] for column in connection.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(({"id": "i"} | changed).get(column, f'"{column}"') for column in columns)
            connection.execute(f"{numbers} INSERT INTO {table} SELECT {values} FROM {table}, n WHERE id = {row}")


def worklist(portal: Portal, page: Page) -> None:
    def answer(address: str) -> float:
        page.goto(portal.url + address)
        return page.evaluate("performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd / 1000")

    for address in ("/", "/?view=review", "/?view=signed", "/?view=signed&page=1900"):
        report(f"worklist of {STORED:,}, page loaded: {address}", [answer(address) for _ in range(ROUNDS)])
    token = page.locator("#search [name=csrfmiddlewaretoken]").input_value()
    for query in ("name123", "a54321", "n", "nobody"):
        form, live = {"q": query, "csrfmiddlewaretoken": token}, {"HX-Request": "true"}
        seconds = [timed(lambda: page.request.post(portal.url, form=form, headers=live)) for _ in range(ROUNDS)]  # noqa: B023
        report(f"worklist of {STORED:,}, search answered: {query}", seconds)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Portal(Path(scratch)).up() as portal, sync_playwright() as driver:
        script = portal.script("pathologist")
        page = sign_in(driver.chromium.launch(executable_path=program("chromium")), portal, "pathologist")
        smear = smear_page(portal, script, page, 200)
        smear_page(portal, script, page, 2000)
        multiply(portal.folder / DATABASE, smear)
        worklist(portal, page)


if __name__ == "__main__":
    main()
