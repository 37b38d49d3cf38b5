"""Times signing with its PDF, and an analysis beside a stalled LIS: `python -m benchmarks.reports`."""

import tempfile
from pathlib import Path
from uuid import uuid4

from benchmarks.clock import timed
from benchmarks.portal import ROUNDS, report, smear_files
from tests.support.lis import listening
from tests.system.portal import Portal, Script, wait_for

PICTURES = 12  # the most that a report prints


def reviewed(script: Script, seed: int) -> dict:
    """A smear of 100 cells that is ready to sign, with as many pictures as can be chosen."""
    smear = script.upload(script.register(wbc=7, expected_images=100), smear_files(100, seed))
    script.finished(smear)

    def edit(path: str, cells: list[dict], **change: str) -> dict:
        seen = [{"id": cell["id"], "version": cell["version"]} for cell in cells]
        return script.post(f"smears/{smear}/{path}/", json={"edit": str(uuid4()), "cells": seen, **change})

    edit("labels", script.call("GET", f"smears/{smear}/cells/").json(), label="segmented_neutrophil")
    return edit("marks", script.call("GET", f"smears/{smear}/cells/").json()[:PICTURES], mark="printed")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Portal(Path(scratch)).up() as portal, listening() as lis:
        script, admin = portal.script("pathologist"), portal.script("admin")
        admin.call("PATCH", "lis/", json=lis.settings).raise_for_status()
        smears = [reviewed(script, seed) for seed in range(ROUNDS + 2)]

        def sign() -> None:
            script.sign(smears.pop(), comment="Checked", flag_decision="overrule").raise_for_status()

        report("sign, the first after a start", [timed(sign)])
        report(f"sign, with a PDF of {PICTURES} pictures", [timed(sign) for _ in range(ROUNDS)])

        wait_for(lambda: len(lis.accepted) == ROUNDS + 1)
        lis.usual, files = lambda message: "stall", smear_files(1, 0)
        sign()
        wait_for(lambda: len(lis.received) > len(lis.accepted))
        held = timed(lambda: script.finished(script.upload(script.register(expected_images=1), files)))
        report("one image's analysis, asked for as the LIS stalls", [held])


if __name__ == "__main__":
    main()
