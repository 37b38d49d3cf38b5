"""Cohorts, validation and exports, which read every signed smear."""

from datetime import date, timedelta
from functools import partial

from benchmarks.bench import API, PAGE, Bench
from benchmarks.inputs.records import EVENTS, FIRST


def export(bench: Bench, **asked: object) -> None:
    """From asking for it to having the file."""
    own = bench.script.post("cohorts/exports/", json=asked)["id"]
    bench.until("cohorts/exports/", lambda exports: exports[0]["state"] in ("done", "failed"))
    bench.get(f"cohorts/exports/{own}/file/")


def describe(bench: Bench) -> None:
    row, script = partial(bench.time, size=bench.stored), bench.script
    saved = script.post("cohorts/", json={"name": "Over 64", "filters": {"age": "65-89"}})["id"]
    row("The dashboard", PAGE, partial(bench.load, ["/cohorts/"]), rounds=3, everyday=True)
    row("The dashboard", API, partial(bench.get, "cohorts/statistics/"), rounds=3)
    row("The dashboard, with two cohorts", PAGE, partial(bench.load, [f"/cohorts/?against={saved}"]), rounds=3)
    row("Validation", PAGE, partial(bench.load, ["/validation/"]), rounds=3)
    row("Validation", API, partial(bench.get, "validation/"), rounds=3)
    row("Validation as a PDF", API, partial(bench.get, "validation/report.pdf"))
    counts = "".join(f"a{FIRST + number},60,30,10\n" for number in range(100 * bench.scale))
    file = {"file": ("counts.csv", "accession,neutrophils,lymphocytes,monocytes\n" + counts)}
    store = partial(script.post, "validation/manual-counts/", files=file)
    bench.time("Store manual counts", API, store, (100 * bench.scale, "smears"))
    row("A cohort's summary table", API, partial(bench.get, "cohorts/summary.csv"))
    row("A cohort as CSV", API, partial(bench.get, "cohorts/export.csv"))
    row("A cohort as a workbook", API, partial(export, bench, kind="xlsx"))
    month = f"audit/export.csv?since={date.today() - timedelta(days=30)}"  # noqa: DTZ011
    bench.time(
        "A month of the audit trail as CSV", API, partial(bench.get, month), (EVENTS * bench.stored[0], "events stored")
    )
