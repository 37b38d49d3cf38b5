"""From labelled images to a model folder for the `neural` method."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from analysis.datasets import DatasetError, Sample
from analysis.methods.neural import model
from analysis.methods.neural.finder import Finder
from analysis.methods.neural.network import Network
from analysis.training.neural import calibration, storage
from analysis.training.neural.cellnet import CLASSES, EMBEDDING, WIDE, CellNet
from analysis.training.neural.finder import FinderNet
from analysis.training.neural.finding import Finding
from analysis.training.neural.fitting import Schedule, fit
from analysis.training.neural.holding_out import LISTING, held_out_groups
from analysis.training.neural.material import Material, gather
from analysis.training.neural.naming import Naming, fitting_classes, lean_to_neutrophils
from analysis.training.neural.reference import reference
from analysis.training.neural.slimming import slimmed
from analysis.training.workers import Workers

WORK = "work"  # the folder, within the model's, from which an interrupted run goes on
PUBLIC_BODY = "timm/mobilenetv3_large_100.ra_in1k"
_FEWEST_HELD_OUT = 20
_SLIMMING_VIEWS = 2000


@dataclass(frozen=True)
class Plan:
    start: str  # "shipped" or "public"
    views: int  # for each cell network
    keep_wide: bool  # the shipped wide network, and so go on from the shipped slim one
    finder_views: int  # 0 keeps the shipped finder
    seed: int


def train(samples: Sequence[Sample], diagnoses: Mapping[str, str], out: Path, plan: Plan, jobs: int) -> dict[str, Any]:
    """Write a model to `out`, and return its settings. Raises DatasetError if there is too little to learn from."""
    work = out / WORK
    _claim(work, plan, samples)
    material = gather(samples, diagnoses, work / "material", Workers(jobs))
    held = held_out_groups(material.cells + material.images, model.SHIPPED)
    rows = [index for index, row in enumerate(material.cells) if fitting_classes(row.label).any()]
    held_out = [index for index in rows if material.cells[index].group in held]
    learnt = [index for index in rows if material.cells[index].group not in held]
    images = [index for index, row in enumerate(material.images) if row.group not in held]
    if min(len(held_out), len(learnt)) < _FEWEST_HELD_OUT or not images:
        raise DatasetError(
            f"Only {len(learnt)} cells could be learnt from and {len(held_out)} held out; each needs "
            f"{_FEWEST_HELD_OUT} or more. Add labelled images, from more patients."
        )

    torch.manual_seed(plan.seed)
    shipped, course = plan.start == "shipped", Naming(material, learnt, Network())
    batch, cell = 128 if torch.cuda.is_available() else 32, CellNet()
    tuning = Schedule(plan.views, batch, 3e-4, plan.seed, keep_statistics=True)
    if plan.keep_wide:
        shutil.copyfile(model.SHIPPED / model.WIDE, out / model.WIDE)
        storage.restore(cell, model.SHIPPED / model.CELL)
    else:
        schedule = tuning if shipped else Schedule(plan.views, batch, 1.5e-3, plan.seed)
        wide = fit("The wide network", _starting_network(shipped), course, schedule, work / "wide.pt", jobs)
        rng = np.random.default_rng(plan.seed)
        cell = slimmed(wide, torch.tensor(np.array([course.lesson(rng)["window"] for _ in range(_SLIMMING_VIEWS)])))
        storage.save(lean_to_neutrophils(wide), out / model.WIDE)
    cell.body.fix_first_stages()
    trained = fit("The cell network", cell, course, tuning, work / "cell.pt", jobs)
    storage.save(lean_to_neutrophils(trained), out / model.CELL)
    if plan.finder_views:
        schedule = Schedule(plan.finder_views, 16, 2e-3 if shipped else 4e-3, plan.seed)
        finder, finding = FinderNet(), Finding(material, images, learnt, Finder())
        if shipped:
            storage.restore(finder, model.SHIPPED / model.FINDER)
        storage.save(fit("The finder", finder, finding, schedule, work / "finder.pt", jobs), out / model.FINDER)
    else:
        shutil.copyfile(model.SHIPPED / model.FINDER, out / model.FINDER)

    (out / LISTING).write_text("".join(f"{group}\n" for group in sorted(held)), encoding="utf-8")
    sources = Counter(material.cells[index].source for index in learnt)
    return finish(out, material, course, held_out, asdict(plan) | {"cells": dict(sources)})


def finish(out: Path, material: Material, course: Naming, held_out: Sequence[int], training: dict) -> dict[str, Any]:
    """Calibrate the networks in `out`. Until then the folder's version says that it is not to be used."""
    rng = np.random.default_rng(training["seed"])
    _write(out, model.UNCALIBRATED, model.Thresholds(), model.Familiar(*np.zeros((2, 1, EMBEDDING), np.float32)), {})
    network = Network(out)
    network.familiar = calibration.familiar(network, material, course, rng)
    thresholds, record = calibration.calibrate(network, material, course, held_out, rng)
    digest = hashlib.sha256(b"".join((out / name).read_bytes() for name in (model.CELL, model.WIDE, model.FINDER)))
    version = f"cellnet-{digest.hexdigest()[:8]}"
    network.version, network.thresholds = version, thresholds
    reference(network, storage.head(out / model.CELL), material, course, held_out, rng).save(out)
    return _write(out, version, thresholds, network.familiar, {"training": training, "calibration": record})


def _claim(work: Path, plan: Plan, samples: Sequence[Sample]) -> None:
    """Checkpoints are only resumed by the run that made them."""
    run = hashlib.sha256(repr((plan, samples)).encode()).hexdigest()
    work.mkdir(parents=True, exist_ok=True)
    if (stamp := work / "run").exists() and stamp.read_text() != run:
        raise ValueError(f"{work} holds a run with other data or options; delete it, or choose another --out.")
    stamp.write_text(run)


def _starting_network(shipped: bool) -> CellNet:
    wide = CellNet(WIDE)
    if shipped:
        storage.restore(wide, model.SHIPPED / model.WIDE)
        wide.body.fix_first_stages()
    else:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        public = load_file(hf_hub_download(PUBLIC_BODY, "model.safetensors"))
        wide.body.load_state_dict({name: public[name] for name in wide.body.state_dict()})
    return wide


def _write(
    out: Path, version: str, thresholds: model.Thresholds, familiar: model.Familiar, notes: dict
) -> dict[str, Any]:
    np.savez_compressed(out / model.FAMILIAR, whitening=familiar.whitening.astype(np.float16), centres=familiar.centres)
    settings = {"format": model.FORMAT, "method": "neural", "version": version, "classes": CLASSES}
    settings |= {"thresholds": {name: round(value, 3) for name, value in asdict(thresholds).items()}, **notes}
    (out / model.SETTINGS).write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
    return settings
