"""Setting a trained network's temperature and thresholds, on cells that it never learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from rich.console import Console
from rich.progress import track
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, logit, logsumexp
from sklearn.covariance import ShrunkCovariance

from analysis.imaging.arrays import Rgb
from analysis.labels import BLASTS, LYMPHOCYTES, NEUTROPHILS, Label
from analysis.methods.neural.model import Familiar, Thresholds
from analysis.methods.neural.network import Answer, Network
from analysis.training.neural.material import Material, Row
from analysis.training.neural.naming import Naming, fitting_classes

SMEARS = 2000  # resampled ones, for each threshold
_FAMILIAR_CELLS = 6000
_STRANGE_SHARE = 0.01  # of held-out cells, as other laboratories might show them
_FALSE_ALARMS = {"possible_blast": 0.05, "blast": 0.01, "apl": 0.05}  # shares of smears
_HEALTHY = ((NEUTROPHILS, 60), (LYMPHOCYTES, 30), ({Label.MONOCYTE}, 6), ({Label.EOSINOPHIL}, 3), ({Label.BASOPHIL}, 1))
_IN_HEALTH = {label for labels, _ in _HEALTHY for label in labels}
_APL_POOL = 5  # blasts and promyelocytes in a smear: few, since their mean is then at its least steady


@dataclass(frozen=True, eq=False)
class Seen:
    row: Row
    window: Rgb
    altered: bool
    answer: Answer


def familiar(network: Network, material: Material, course: Naming, rng: Generator) -> Familiar:
    """From training cells, half as they are and half altered, so that another stain alone does not make one strange."""
    rows = [course.draw(rng) for _ in range(min(_FAMILIAR_CELLS, 4 * len(material.cells)))]
    seen = look("Noting familiar cells", network, material, course, [(r, n % 2 == 1) for n, r in enumerate(rows)], rng)
    embeddings = np.array([each.answer.embedding for each in seen], float)
    classes = np.unique(
        [(fitting_classes(each.row.label) * each.answer.probabilities).argmax() for each in seen], return_inverse=True
    )[1]
    centres = np.array([embeddings[classes == each].mean(axis=0) for each in range(classes.max() + 1)])
    spread = ShrunkCovariance(assume_centered=True, shrinkage=0.002).fit(embeddings - centres[classes])
    whitening = np.linalg.cholesky(spread.precision_).astype(np.float16).astype(np.float32)  # as it will be stored
    return Familiar(whitening, (centres @ whitening).astype(np.float32))


def calibrate(
    network: Network, material: Material, course: Naming, held_out: Sequence[int], rng: Generator
) -> tuple[Thresholds, dict[str, object]]:
    """The thresholds for a network that has the default ones so far, and a record of what set them."""
    views = [(row, altered) for row in held_out for altered in (False, True)]
    seen = look("Calibrating", network, material, course, views, rng)
    strangeness = [network.familiar.strangeness(each.answer.embedding) for each in seen if each.altered]
    thresholds = network.thresholds = replace(
        network.thresholds,
        temperature=_temperature([each for each in seen if not each.altered]),
        strangeness=float(np.quantile(strangeness, 1 - _STRANGE_SHARE)),
    )
    ill = leukaemic(material)
    healthy = [each for each in seen if each.row.group not in ill]
    # A smear turns on its worst cell, so one unlucky restaining could set the lines high enough to lose blasts.
    worst, restained = (
        _worst_blast_odds(network, [each for each in healthy if each.altered is altered], rng)
        for altered in (False, True)
    )
    alarms = {name: float(np.quantile(worst, 1 - _FALSE_ALARMS[name])) for name in ("possible_blast", "blast")}
    apl_line, patients = _apl_line([each for each in seen if each.row.apl is False], rng)
    # These cells come from laboratories that the network knows, so they may raise a threshold but never lower it.
    thresholds = replace(
        thresholds,
        possible_blast=max(alarms["possible_blast"], thresholds.possible_blast),
        blast=max(alarms["blast"], thresholds.blast),
        apl_shift=-float(logit(apl_line)),
    )
    right = [fitting_classes(each.row.label)[each.answer.probabilities.argmax()] for each in seen if not each.altered]
    return thresholds, {
        "held_out_cells": len(held_out),
        "held_out_accuracy": round(float(np.mean(right)), 4),
        "resampled_smears": SMEARS,
        "cells_in_normal_smears": sum(not each.altered and each.row.label in _IN_HEALTH for each in healthy),
        "blast_odds_of_false_alarms": {name: round(value, 3) for name, value in alarms.items()},
        "restained_smears_referred": float(np.mean(restained >= thresholds.possible_blast)),
        "real_smears_without_apl": patients,
    }


def leukaemic(material: Material) -> set[str]:
    """The patients among whose "lymphocytes" and "monocytes" are mislabelled blasts."""
    return {row.group for row in material.cells if row.label in BLASTS or row.apl is not None}


def look(
    title: str, network: Network, material: Material, course: Naming, views: list[tuple[int, bool]], rng: Generator
) -> list[Seen]:
    seen = []
    for row, altered in track(views, title, console=Console(stderr=True)):
        specimen = course.altered(material.specimen(row), rng) if altered else material.specimen(row)
        seen.append(Seen(material.cells[row], specimen.window.pixels, altered, network.ask(specimen.window.pixels)))
    return seen


def _temperature(seen: list[Seen]) -> float:
    """The one under which the labels are likeliest (Guo et al. 2017)."""
    logits = np.log(np.array([each.answer.probabilities for each in seen], float).clip(min=1e-30))
    fitting = np.array([fitting_classes(each.row.label) for each in seen])

    def surprise(temperature: float) -> float:
        return -logsumexp(log_softmax(logits / temperature, axis=1), axis=1, b=fitting).mean()

    return float(minimize_scalar(surprise, bounds=(0.4, 3), method="bounded").x)


def _worst_blast_odds(network: Network, healthy: list[Seen], rng: Generator) -> np.ndarray:
    """The highest blast probability in each of many normal 100-cell smears."""
    worst = np.zeros(SMEARS)
    for labels, count in _HEALTHY:
        windows = [each.window for each in healthy if each.row.label in labels]
        if odds := [network.reconsider(window, network.ask(window)).odds[Label.BLAST] for window in windows]:
            worst = np.maximum(worst, rng.choice(odds, (SMEARS, count)).max(axis=1))
    return worst


def _apl_line(others: list[Seen], rng: Generator) -> tuple[float, int]:
    """The mean score that few smears of other leukaemias reach, and how many real ones were resampled to find it."""
    patients = sorted({each.row.group for each in others})
    if not patients:
        return 0.25, 0
    logits = [logit([each.answer.apl_score for each in others if each.row.group == patient]) for patient in patients]
    smears = np.array([rng.choice(logits[number % len(logits)], _APL_POOL) for number in range(SMEARS)])
    shifts = np.linspace(-2, 4, 121)
    raised = np.array([(expit(smears + shift).mean(axis=1) > 0.5).mean() for shift in shifts])
    return float(expit(-shifts[max(int(np.searchsorted(raised, _FALSE_ALARMS["apl"])) - 1, 0)])), len(patients)
