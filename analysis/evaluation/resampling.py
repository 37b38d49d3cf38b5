"""Smears made up from labelled single cells, for the cases of which a data set has too few real ones."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from analysis.evaluation.classes import MATURE
from analysis.evaluation.records import Outcome
from analysis.labels import BLASTS, LYMPHOCYTES, Label

SMEARS, CELLS = 200, 100

# The cells of each kind of smear that are not mature.
NORMAL: dict[frozenset[Label], int] = {}
LEFT_SHIFTED = {
    frozenset({Label.METAMYELOCYTE}): 7,
    frozenset({Label.MYELOCYTE}): 5,
    frozenset({Label.PROMYELOCYTE}): 2,
}
FIVE_PERCENT_BLASTS = {BLASTS: 5}

# A healthy adult's differential, in percent: data sets hold far more eosinophils and basophils than blood does.
USUAL = {
    frozenset({Label.SEGMENTED_NEUTROPHIL, Label.NEUTROPHIL}): 57,
    frozenset({Label.BAND_NEUTROPHIL}): 3,
    LYMPHOCYTES: 30,
    frozenset({Label.MONOCYTE}): 6,
    frozenset({Label.EOSINOPHIL}): 3,
    frozenset({Label.BASOPHIL}): 1,
}
_SPARE = 2  # a pool is at least this many times what a smear takes, or every smear would be much the same one


def resample(outcomes: Sequence[Outcome], recipe: Mapping[frozenset[Label], int]) -> list[list[Outcome]]:
    """SMEARS seeded smears of CELLS images, none twice in one; no smears if the images are too few.

    They are drawn by their true labels, so a missed cell or a false blast stays in, as it would in a real smear.
    """
    cells = [outcome for outcome in outcomes if outcome.sample.kind == "cell"]
    mature = [outcome for outcome in cells if outcome.truth in MATURE]
    families = [next(family for family in USUAL if outcome.truth in family) for outcome in mature]
    sizes = Counter(families)
    draws = [(mature, CELLS - sum(recipe.values()), np.array([USUAL[family] / sizes[family] for family in families]))]
    for labels, count in recipe.items():
        pool = [outcome for outcome in cells if outcome.truth in labels]
        draws.append((pool, count, np.ones(len(pool))))
    if any(len(pool) < _SPARE * count for pool, count, _ in draws):
        return []
    rng = np.random.default_rng(0)
    return [
        [
            pool[index]
            for pool, count, weights in draws
            for index in rng.choice(len(pool), count, replace=False, p=weights / weights.sum())
        ]
        for _ in range(SMEARS)
    ]
