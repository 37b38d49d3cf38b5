"""Times every feature through its interfaces, at a usual size and at ten times that. Run it on an idle machine."""

import argparse
import sys
import traceback
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import table
from benchmarks.bench import Bench, Scale
from benchmarks.features import engine, intake, keeping, pages, reviewing, starting, statistics, uploading
from benchmarks.inputs import records
from benchmarks.inputs.images import Images
from tests.support.real_images import DATA

FEATURES = {
    "start": starting.start,
    "engine": engine.analyse,
    "pages": pages.browse,
    "statistics": statistics.describe,
    "uploads": uploading.exports,
    "photos": uploading.photographs,
    "slides": uploading.slides,
    "refusals": uploading.refusals,
    "watch": intake.watch,
    "folders": intake.folders,
    "review": reviewing.review,
    "lists": intake.lists,
    "backup": keeping.keep,
}


def measure(at: Scale, wanted: Collection[str]) -> None:
    for name in filter(wanted.__contains__, FEATURES):
        try:
            with Bench(at) as bench:
                FEATURES[name](bench)
        except Exception:
            traceback.print_exc()
            at.rows.setdefault((name, ""), table.Row(f"The rest of `{name}`", "")).timings[at.times] = None


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA, metavar="DATA", help="default: %(default)s")
    parser.add_argument("--only", choices=FEATURES, action="append", metavar="NAME", help="%(choices)s; may repeat")
    parser.add_argument("--scale", choices=(1, 10), type=int, help="only the usual size, or only ten times that")
    parser.add_argument("--write", action="store_true", help="replace the table in docs/performance.md")
    options = parser.parse_args()
    if options.write and (options.only or options.scale):
        parser.error("--write replaces the whole table, so it goes with neither --only nor --scale")

    images, rows = Images(options.data), {}
    with TemporaryDirectory() as shared:
        first = cache(partial(records.first_smears, Path(shared), images))
        for times in [options.scale] if options.scale else [1, 10]:
            with TemporaryDirectory() as folder:
                measure(Scale(times, images, first, rows, Path(folder)), options.only or FEATURES)
    print(table.markdown([*rows.values()], aligned=True), end="")
    if options.write:
        table.write([*rows.values()])
    return any(row.failed for row in rows.values())


if __name__ == "__main__":
    sys.exit(main())
