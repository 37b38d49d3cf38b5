"""The validation report on the hopkins test patients: `python -m benchmarks.experiments.validation REPORT.pdf`.

Each patient's images go through the portal as one smear, whose cells get the data set's labels before it is signed.
"""

import sys
import tempfile
from pathlib import Path

from analysis.datasets import read_dataset, smears
from benchmarks.inputs.images import files, label_truly
from tests.support.real_images import DATA
from tests.system.portal import Portal, Script


def sign_patients(script: Script) -> None:
    for samples in smears(each for each in read_dataset(DATA, "test", ["hopkins"]) if each.kind == "cell"):
        smear = script.upload(script.register(expected_images=len(samples)), files(samples))
        script.finished(smear)
        script.decide_and_sign(label_truly(script, smear, samples))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Portal(Path(scratch)).up() as portal:
        sign_patients(portal.script("pathologist"))
        Path(sys.argv[1]).write_bytes(portal.script("admin").call("GET", "validation/report.pdf").content)


if __name__ == "__main__":
    main()
