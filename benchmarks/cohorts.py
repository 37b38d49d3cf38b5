"""Times the dashboard, validation and exports with 100,000 signed smears: `python -m benchmarks.cohorts`."""

import sqlite3
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.clock import peak_megabytes, timed
from benchmarks.portal import ROUNDS, report, smear_files
from benchmarks.station import STORED, sign_in
from tests.system.portal import Portal, wait_for
from tests.system.servers import program
from wbcportal.ops.folders import DATABASE

KINDS = 20  # of smear, which the rest repeat


def multiply(database: Path) -> None:
    """Copies the cases, which are all that statistics and the default export read: 30,000 patients in five years."""
    changed = {
        "smear_id": "i",
        "patient_id": "1000 + i * 7919 % 30011",
        "day": "date('2022-01-01', (i * 31 % 1826) || ' days')",
        "age": "i % 97",
        "priority": "iif(i % 9, 'routine', 'stat')",
        "minutes": "5 + abs(random() % 90) * iif(i % 9, 1.0, 0.3)",
    }
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1001 UNION ALL SELECT i + 1 FROM n WHERE i < {1000 + STORED - KINDS})"
    with sqlite3.connect(database, timeout=60) as connection:
        columns = [column[1] for column in connection.execute("PRAGMA table_info(reports_case)")]
        values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
        source = f"n JOIN reports_case ON smear_id = 1 + i % {KINDS}"
        connection.execute(f"{numbers} INSERT INTO reports_case SELECT {values} FROM {source}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Portal(Path(scratch)).up() as portal, sync_playwright() as driver:
        staff, admin = portal.script("pathologist"), portal.script("admin")
        for seed in range(KINDS):
            smear = staff.upload(staff.register(expected_images=60, wbc=7), smear_files(60, seed))
            staff.decide_and_sign(staff.finished(smear))
        multiply(portal.folder / DATABASE)
        [web] = portal.children("web")
        print(f"the web server's peak memory before the CSV: {peak_megabytes(web.pid):.0f} MB")

        def stream() -> None:
            lines = sum(
                1 for _ in admin.call("GET", "cohorts/export.csv", stream=True).iter_lines(1 << 16, delimiter=b"\n")
            )
            assert lines > STORED

        first = timed(stream)
        print(f"and after it: {peak_megabytes(web.pid):.0f} MB")
        report(f"CSV of {STORED:,} smears", [first, timed(stream), timed(stream)])
        print(f"and after two more, on other threads: {peak_megabytes(web.pid):.0f} MB")
        page = sign_in(driver.chromium.launch(executable_path=program("chromium")), portal, "admin")
        saved = admin.post("cohorts/", json={"name": "Over 64", "filters": {"age": "65-89"}})["id"]
        for address in ("/cohorts/", "/cohorts/?since=2026-01-01", f"/cohorts/?against={saved}", "/validation/"):
            report(f"page loaded: {address}", [timed(lambda: page.goto(portal.url + address)) for _ in range(ROUNDS)])  # noqa: B023
        for path in ("cohorts/summary.csv", "validation/report.pdf"):
            report(path, [timed(lambda: admin.call("GET", path).raise_for_status()) for _ in range(3)])  # noqa: B023
        admin.post("cohorts/exports/", json={"kind": "xlsx"})

        def finished() -> bool:
            return admin.call("GET", "cohorts/exports/").json()[0]["state"] == "done"

        report("XLSX, as a job", [timed(lambda: wait_for(finished, 600, 0.5))])


if __name__ == "__main__":
    main()
