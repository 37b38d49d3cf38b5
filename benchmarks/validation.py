"""The validation report on the hopkins test patients: `python -m benchmarks.validation REPORT.pdf`.

Each patient's images go through the portal as one smear, whose cells get the data set's labels before it is signed.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from uuid import uuid4

from analysis.datasets import read_dataset, smears
from tests.support.real_images import DATA
from tests.system.portal import Portal, Script


def sign_patients(script: Script) -> None:
    for samples in smears(each for each in read_dataset(DATA, "test", ["hopkins"]) if each.kind == "cell"):
        files, truth = [(s.path.name, s.path.read_bytes()) for s in samples], {s.path.name: s.label for s in samples}
        smear = script.upload(script.register(expected_images=len(files)), files)
        script.finished(smear)
        names = {image["id"]: image["name"] for image in script.call("GET", f"smears/{smear}/images/").json()}
        by_label = defaultdict(list)
        for cell in script.call("GET", f"smears/{smear}/cells/").json():
            label = truth[names[cell["image"]]] if cell["counted"] else "artefact"  # neighbours have no label
            by_label[label].append({"id": cell["id"], "version": cell["version"]})
        for label, cells in by_label.items():
            script.post(f"smears/{smear}/labels/", json={"edit": str(uuid4()), "cells": cells, "label": label})
        script.decide_and_sign(script.smear(smear))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Portal(Path(scratch)).up() as portal:
        sign_patients(portal.script("pathologist"))
        Path(sys.argv[1]).write_bytes(portal.script("admin").call("GET", "validation/report.pdf").content)


if __name__ == "__main__":
    main()
