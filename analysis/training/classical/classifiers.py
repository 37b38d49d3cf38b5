"""Fitting each paper's classifier as its settings say."""

from collections.abc import Iterable, Sequence

import numpy as np

from analysis.features.disparity import hobd
from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.labels import Label
from analysis.methods.classical import aml_texture, csrs, emc_svm
from analysis.methods.classical.csrs.planes import PLANES, colour_plane
from analysis.methods.classical.machine import Machine
from analysis.training.classical import projections, svms
from analysis.training.classical.ranking import ranking
from analysis.training.classical.table import Table

_BAGS = 10
_LARGE_BAGS, _BAG, _COMPONENTS, _COST, _GAMMA = 6, 7000, 40, 1.6, 1.25  # the default's


def fit_ensemble(table: Table, classes: Sequence[Label], settings: emc_svm.Settings, seed: int) -> Machine:
    table = table[table.among(classes)]
    features, targets = table.emc, table.kind[:, None] == np.array(classes)
    if settings.whole_cell:
        return _robust_ensemble(features, targets, table, seed)
    space = projections.principal(features)
    if settings.classifier == "naive-bayes":
        return svms.naive_bayes(features, targets, space)
    if settings.classifier == "linear":
        return svms.svm(features, targets, space, "linear")
    bags = np.random.default_rng(seed).integers(len(features), size=(_BAGS, len(features)))
    return svms.bagged(lambda rows: svms.svm(features[rows], targets[rows], space, "gaussian"), list(bags))


def fit_screen(table: Table, settings: aml_texture.Settings, seed: int) -> Machine:
    # Negatives from another laboratory would teach the camera, unless they have been disguised. Promyelocytes are on
    # neither side: APL's are blast equivalents.
    table = table[(table.beside_blasts() | table.altered) & (table.kind != Label.PROMYELOCYTE)]
    features, cancerous = table.screen, table.kind[:, None] == Label.BLAST
    if settings.by_cell:
        return _robust_ensemble(features, cancerous, table, seed)
    # As many images of each answer, as the paper has it.
    rng, sides = np.random.default_rng(seed), [np.flatnonzero(cancerous == side) for side in (False, True)]
    rows = np.concatenate([rng.permutation(side)[: min(map(len, sides))] for side in sides])
    return svms.svm(features[rows], cancerous[rows], projections.standardised(features), "linear")


def fit_cascade(features: Plane, eosinophil: Mask, stages: csrs.Stages) -> csrs.Cascade:
    """From `cascade_features`, [n, 3, features]. CP₂ uses the features that Inf-FS chose for CP₁, as in the paper."""
    settings = stages.settings
    chosen = ranking(features[:, 0], eosinophil)[: settings.ranked]

    def fit(values: Plane) -> Machine:
        centre, projection = projections.min_max(values, chosen)
        if settings.kernel == "gaussian":  # its width is in standard deviations
            projection = projection / (((values - centre) @ projection).std(axis=0) + 1e-3) / len(chosen) ** 0.5
        return svms.svm(values, eosinophil[:, None], (centre, projection / settings.width), settings.kernel)

    first = fit(features[:, 0])
    return csrs.Cascade(stages, first, fit(after_first(first, features)))


def after_first(first: Machine, features: Plane) -> Plane:
    """From `cascade_features`, those of the region that CP₁'s answer leads to."""
    return np.where(first.margins(features[:, 0]) > 0, features[:, 2], features[:, 1])


def disparities(images: Iterable[Rgb]) -> dict[str, float]:
    """Each colour plane's mean HOBD over the images, highest first."""
    means = np.mean([[hobd(colour_plane(pixels, name)) for name in PLANES] for pixels in images], axis=0)
    return dict(sorted(zip(PLANES, means.tolist(), strict=True), key=lambda pair: -pair[1]))


def _robust_ensemble(features: Plane, targets: Mask, table: Table, seed: int) -> Machine:
    """The default's. Each bag is a sample of the rows, in which altered views and blasts are the likelier."""
    rng = np.random.default_rng(seed)
    centre, projection = projections.discriminating(features, table.kind, _COMPONENTS)
    space = centre, projection * np.float32(_GAMMA**0.5)
    odds = (1.0 + table.altered) * np.where(table.kind == Label.BLAST, 2, 1)
    size = min(_BAG, round(0.9 * len(features)))
    bags = [rng.choice(len(features), size, replace=False, p=odds / odds.sum()) for _ in range(_LARGE_BAGS)]
    return svms.bagged(lambda rows: svms.svm(features[rows], targets[rows], space, "gaussian", _COST), bags)
