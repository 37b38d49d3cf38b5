"""The descriptors of every training cell, a row for each view of it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from analysis.features.vectors import Vector
from analysis.imaging.arrays import Mask, Plane
from analysis.labels import Label
from analysis.methods.classical import aml_texture, csrs, emc_svm
from analysis.methods.classical.kinds import KIND_OF, MATURE
from analysis.methods.classical.variants import Variant
from analysis.methods.window import Window
from analysis.training.specimens import Example, specimen
from analysis.training.views import view

GRANULAR = (Label.BASOPHIL, Label.EOSINOPHIL)
_BACKGROUNDS = 0.04  # the share of the examples that also give a window without a cell


@dataclass(frozen=True, eq=False)
class Row:
    example: Example
    kind: Label
    altered: bool  # a view as another laboratory might have made it, not the image itself
    emc: Vector
    screen: Vector
    csrs: Plane | None  # of basophils and eosinophils only; see `cascade_features`


@dataclass(frozen=True, eq=False)
class Table:
    """The rows as columns."""

    kind: np.ndarray
    source: np.ndarray
    group: np.ndarray
    blast_free: Mask
    altered: Mask
    emc: Plane
    screen: Plane
    csrs: Plane  # [n, 3, features]; zeros for other kinds

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Table":
        nothing = 0 * next((row.csrs for row in rows if row.csrs is not None), np.zeros((3, 0), np.float32))
        columns = zip(
            *(
                (r.kind, r.example.sample.source, r.example.group, r.example.blast_free, r.altered, r.emc, r.screen)
                for r in rows
            ),
            strict=True,
        )
        kind, source, group, blast_free, altered, emc, screen = map(np.array, columns)
        cascades = np.array([nothing if row.csrs is None else row.csrs for row in rows])
        return cls(kind, source, group, blast_free, altered, emc, screen, cascades)

    def __getitem__(self, rows: np.ndarray | slice) -> "Table":
        return Table(*(getattr(self, column.name)[rows] for column in fields(self)))

    def among(self, kinds: Sequence[Label]) -> Mask:
        return np.isin(self.kind, kinds)

    def beside_blasts(self) -> Mask:
        """The rows from sources that have blasts; or all, if those have too few mature cells to set against them."""
        alike = np.isin(self.source, self.source[self.kind == Label.BLAST])
        return alike if len(set(self.group[alike & self.among(MATURE)])) >= 5 else np.ones_like(alike)


@dataclass(frozen=True, eq=False)
class Describer:
    """Describes training cells exactly as an analysis will: by the method's own outline, not by the true one."""

    variant: Variant
    rounds: Plane
    plane: str  # CSRS's

    def rows(self, example: Example, views: int, seed: Sequence[int]) -> list[Row]:
        """The image itself and `views` altered views; now and then, the same of a place beside the cell."""
        assert example.sample.label
        rng = np.random.default_rng(seed)
        subjects = [(KIND_OF[example.sample.label], specimen(example))]
        if self.variant.emc.whole_cell and rng.random() < _BACKGROUNDS:
            subjects.append((Label.ARTEFACT, specimen(example, heading=rng.uniform(0, 2 * np.pi))))
        return [
            self._row(example, kind, (view(subject, rng) if number else subject).window, altered=number > 0)
            for kind, subject in subjects
            if subject
            for number in range(1 + views)
        ]

    def _row(self, example: Example, kind: Label, window: Window, *, altered: bool) -> Row:
        variant = self.variant
        cell = emc_svm.outline(window, variant.emc, self.rounds)
        stages, subject = csrs.Stages(variant.csrs, self.plane), csrs.Subject.of(cell, variant.csrs)
        cascade = cascade_features(stages, subject) if kind in GRANULAR else None
        emc, screen = emc_svm.describe(cell, variant.emc), aml_texture.describe(cell, variant.screen)
        return Row(example, kind, altered, emc, screen, cascade)


def cascade_features(stages: csrs.Stages, subject: csrs.Subject) -> Plane:
    """[3, features]: those for CP₁, then those for CP₂ should CP₁ answer basophil, and should it answer eosinophil."""
    basophil = stages.final_region(subject, False)
    eosinophil = stages.final_region(subject, True) if stages.settings.segmenter == "by-class" else basophil
    regions = (stages.initial_region(subject), basophil, eosinophil)
    return np.array([stages.features(subject, region) for region in regions])
