"""Two laboratories fit a site model in the portal: `python -m benchmarks.experiments.site_models [DRAWS]`.

Each signs smears of `train` cells, correcting what the machine got wrong, then fits, approves and downloads a model.
`wbcportal evaluate` scores that file on `test`; munich's test cells also go through the portal itself.
"""

import json
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.adaptation.judging import candidate
from analysis.adaptation.signed import Signed
from analysis.datasets import Sample, read_dataset, smears
from analysis.evaluation.classes import MATURE, grouped
from analysis.methods import shipped
from analysis.methods.neural.reference import read_reference
from benchmarks.clock import timed
from tests.support.real_images import DATA
from tests.system.portal import Portal, Script, wait_for

FIGURES = ("accuracy", "blast_recall", "blast_precision", "false_blasts", "calibration_error")


def munich_cells(rng: random.Random) -> list[list[Sample]]:
    """200 blasts and neutrophils. The set names no patients, so they are dealt out to ten."""
    cells = rng.sample(read_dataset(DATA, "train", ["munich"]), 200)
    return [cells[start::10] for start in range(10)]


def mature_cells(rng: random.Random) -> list[list[Sample]]:
    """50 from each of ten hopkins patients. Their labels are noisy, so some are blasts: the hardest case."""
    patients = smears(each for each in read_dataset(DATA, "train", ["hopkins"]) if each.label in MATURE)
    return [rng.sample(own, 50) for own in rng.sample([own for own in patients if len(own) >= 50], 10)]


def analysed(script: Script, samples: list[Sample]) -> tuple[int, Iterator[tuple[Sample, dict]]]:
    """A new smear, and its cells with the sample that each is in."""
    by_name = {sample.path.name: sample for sample in samples}
    files = [(name, sample.path.read_bytes()) for name, sample in by_name.items()]
    script.finished(smear := script.upload(script.register(expected_images=len(files)), files))
    images = {image["id"]: by_name[image["name"]] for image in script.call("GET", f"smears/{smear}/images/").json()}
    return smear, ((images[cell["image"]], cell) for cell in script.call("GET", f"smears/{smear}/cells/").json())


def is_right(sample: Sample, cell: dict) -> bool:
    return sample.label is not None and len(set(grouped(sample.label, cell["label"]))) == 1


def sign(script: Script, samples: list[Sample]) -> None:
    smear, cells = analysed(script, samples)
    corrections = defaultdict(list)
    for sample, cell in cells:
        if not (cell["counted"] and is_right(sample, cell)):
            label = sample.label if cell["counted"] else "artefact"  # neighbours have no label
            corrections[label].append({"id": cell["id"], "version": cell["version"]})
    for label, own in corrections.items():
        script.post(f"smears/{smear}/labels/", json={"edit": str(uuid4()), "cells": own, "label": label})
    script.decide_and_sign(script.smear(smear))


def fit_and_approve(script: Script, file: Path) -> bool:
    start, path = time.perf_counter(), f"site-models/{script.post('site-models/')['id']}/"
    model = wait_for(lambda: (now := script.call("GET", path).json())["standing"] != "fitting" and now, pause=0.2)
    print(f"  {model['standing']} after {time.perf_counter() - start:.1f} s. {model['problem']}", flush=True)
    if model["standing"] == "waiting":
        script.post(path + "approve/", json={"reason": "A benchmark"})
        file.write_bytes(script.call("GET", path + "file/").content)
    return model["standing"] == "waiting"


def evaluate(portal: Portal, method: str, *sources: str) -> None:
    run = portal.run("evaluate", str(DATA), "--method", method, "--json", *(f"--source={each}" for each in sources))
    for source, scores in json.loads(run.stdout)["sources"].items():
        figures = {name: scores["figures"].get(name) for name in FIGURES}
        for kind, own in scores["smears"].items():
            figures |= {f"{kind}, {name}": own[name] for name in ("not_cleared", "apl")}
        for name, figure in figures.items():
            if figure:
                value = figure["value"] if figure["count"] is None else f"{figure['count']} of {figure['n']}"
                print(f"  {source:<10}{name:<48}{value}", flush=True)


def largest_fit() -> None:
    """As many cells as the portal ever takes, drawn from the anchors. Reading them from the database is not timed."""
    reference, rng = read_reference(), np.random.default_rng(0)
    rows, smear = rng.choice(np.flatnonzero(reference.anchor), 20_000), np.arange(20_000) // 100
    embeddings = reference.places[rows] @ reference.axes + reference.mean
    cells = Signed(embeddings, reference.labels[rows], rng.random(len(rows)) < 0.1, smear < 100, smear, smear)
    with threadpool_limits(1):
        seconds = timed(lambda: candidate(cells, shipped().network, reference))
    print(f"Fitting and judging on 20,000 cells: {seconds:.1f} s")


def main() -> None:
    largest_fit()
    with tempfile.TemporaryDirectory() as scratch:
        print("The network alone")
        evaluate(Portal(Path(scratch)), "neural", "munich", "barcelona", "hopkins")
    for draw in range(int(sys.argv[1]) if sys.argv[1:] else 3):
        for cells, sources in ((munich_cells, ("munich", "barcelona")), (mature_cells, ("hopkins",))):
            print(f"{cells.__name__}, draw {draw}")
            with tempfile.TemporaryDirectory() as scratch, Portal(Path(scratch)).up() as portal:
                script, file = portal.script("pathologist"), Path(scratch) / "site.npz"
                for samples in cells(random.Random(draw)):
                    sign(script, samples)
                if not fit_and_approve(script, file):
                    continue
                evaluate(portal, str(file), *sources)
                if cells is munich_cells and not draw:
                    test = read_dataset(DATA, "test", ["munich"])
                    right = {
                        each for each, cell in analysed(script, test)[1] if cell["counted"] and is_right(each, cell)
                    }
                    print(f"  {'munich':<10}{'right in the portal':<48}{len(right)} of {len(test)}")


if __name__ == "__main__":
    main()
