"""From a table of descriptors to a calibrated model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from analysis.imaging.arrays import Plane
from analysis.labels import Label
from analysis.methods.classical import csrs
from analysis.methods.classical.judging import Margins, suspicion
from analysis.methods.classical.kinds import MATURE, NAMED, UNNAMED
from analysis.methods.classical.machine import Machine
from analysis.methods.classical.model import Model, load
from analysis.methods.classical.variants import VARIANTS
from analysis.training.classical import calibration
from analysis.training.classical.classifiers import after_first, fit_cascade, fit_ensemble, fit_screen
from analysis.training.classical.table import GRANULAR, Table
from analysis.training.workers import Workers

FOLDS = 4


@dataclass(frozen=True, eq=False)
class _Machines:
    ensemble: Machine
    cascade: csrs.Cascade | None
    screen: Machine

    def margins(self, table: Table) -> Plane:
        """[n, classes + 2]: the ensemble's, CSRS's and the screen's."""
        granules = np.zeros((len(table.kind), 1), np.float32)
        if self.cascade:
            rows = table.among(GRANULAR)
            granules[rows] = self.cascade.second.margins(after_first(self.cascade.first, table.csrs[rows]))
        return np.hstack([self.ensemble.margins(table.emc), granules, self.screen.margins(table.screen)])


@dataclass(frozen=True, eq=False)
class _Fitter:
    table: Table
    name: str
    classes: tuple[Label, ...]
    plane: str
    borrowed: Model | None  # whose screen serves when there are no blasts to learn from
    seed: int

    def fit(self, rows: np.ndarray) -> _Machines:
        table, variant = self.table[rows], VARIANTS[self.name]
        granular, cascade = table[table.among(GRANULAR)], None
        if set(GRANULAR) <= set(self.classes):
            stages = csrs.Stages(variant.csrs, self.plane)
            cascade = fit_cascade(granular.csrs, granular.kind == Label.EOSINOPHIL, stages)
        screen = self.borrowed.screen if self.borrowed else fit_screen(table, variant.screen, self.seed)
        return _Machines(fit_ensemble(table, self.classes, variant.emc, self.seed), cascade, screen)


def fit_model(table: Table, name: str, rounds: Plane, plane: str, seed: int, workers: Workers) -> tuple[Model, dict]:
    """The model, and what it scored on held-out patients."""
    variant, kinds = VARIANTS[name], set(table.kind)
    classes = tuple(kind for kind in (NAMED + UNNAMED if variant.emc.whole_cell else MATURE) if kind in kinds)
    borrowed = None if Label.BLAST in kinds else load(name=name)
    fitter, folds = _Fitter(table, name, classes, plane, borrowed, seed), _folds(table, seed)
    everything = np.arange(len(table.kind))
    final, *members = workers.map(f"Fitting the SVMs ({name})", fitter.fit, [(everything,), *((r,) for r, _ in folds)])
    held_out = np.zeros((len(everything), len(classes) + 2), np.float32)
    likeness = np.zeros(len(everything), np.float32)
    for machines, (_, rows) in zip(members, folds, strict=True):
        held_out[rows], likeness[rows] = machines.margins(table[rows]), machines.ensemble.likeness(table.emc[rows])
    margins = Margins(held_out[:, :-2], held_out[:, -2:-1], held_out[:, -1:])
    odds = calibration.fit_odds(table, margins, classes, variant, borrowed.odds.screen if borrowed else None)
    probabilities = odds.probabilities(margins)
    thresholds = calibration.fit_thresholds(table, probabilities, likeness)
    model = Model(name, rounds, final.ensemble, final.cascade, final.screen, odds, thresholds)
    return model, _scores(table, probabilities, model)


def _folds(table: Table, seed: int) -> Sequence[tuple[np.ndarray, np.ndarray]]:
    """A patient's cells, and all views of one cell, are held out together."""
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    return list(splitter.split(table.kind, table.kind, table.group))


def _scores(table: Table, probabilities: dict[Label, Plane], model: Model) -> dict[str, float]:
    """On the images themselves, unless the title says that they are the altered views."""
    likeliest = np.array(list(probabilities))[np.argmax(list(probabilities.values()), axis=0)]
    called = probabilities[Label.BLAST] > model.thresholds.blast
    raised = called | (suspicion(probabilities) >= model.thresholds.possible_blast)
    mature, blasts = (table.among(kinds) & ~table.altered for kinds in (MATURE, [Label.BLAST]))
    scores = {
        "mature cells whose likeliest class is right": (likeliest == table.kind)[mature].mean(),
    }
    for title, rows in (("normal smears", ~table.altered), ("altered normal smears", table.altered)):
        if rows.any():
            expected = calibration.normal_cells(table[rows])
            scores[f"{title} with a false blast"] = calibration.false_alarms(called[rows], expected)
            scores[f"{title} with a false blast or possible blast"] = calibration.false_alarms(raised[rows], expected)
    if blasts.any():
        scores |= {"blasts called blasts": called[blasts].mean(), "blasts at least possible": raised[blasts].mean()}
    return {title: round(float(score), 3) for title, score in scores.items()}
