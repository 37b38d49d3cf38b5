"""Training the classical method from labelled images, step by step."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from analysis.datasets import DatasetError, Sample, smears
from analysis.imaging.arrays import Plane
from analysis.labels import Label
from analysis.methods.classical.emc_svm.pixel_svm import ROUNDS
from analysis.methods.classical.kinds import KIND_OF, MATURE, NAMED
from analysis.methods.classical.model import Model
from analysis.methods.classical.variants import VARIANTS
from analysis.training.classical import outlines
from analysis.training.classical.classifiers import disparities
from analysis.training.classical.fitting import FOLDS, fit_model
from analysis.training.classical.table import GRANULAR, Describer, Table
from analysis.training.specimens import Example, examples, specimen, surveyed
from analysis.training.workers import Workers

Item = TypeVar("Item", Sample, Example)

FEWEST = 5  # images of a class, for it to be learnt
MOST, MOST_FOR_THE_PAPERS = 2200, 250  # images of one kind from one source
_VIEWS, _MOST_VIEWS = 1, 12  # altered views of each image; the rarer its kind in its source, the more
_ROWS = 1200  # that a kind from one source is filled up to
_OUTLINED = 4000  # views for each round of the pixel SVM
_FOR_HOBD = 60


def prepare(samples: Sequence[Sample], seed: int, workers: Workers, most: int = MOST) -> list[Example]:
    """The labelled images that can be used, at their smears' scales."""
    groups = smears(samples)
    chosen = set(thinned([sample for sample in samples if sample.label in KIND_OF], most, seed))
    wanted = [sample for sample in samples if sample in chosen]
    surveys = dict(zip(wanted, workers.map("Finding the scale", surveyed, [(each,) for each in wanted]), strict=True))
    found: list[Example] = []
    for smear in groups:
        leukaemic = any(KIND_OF.get(sample.label or Label.ARTEFACT) == Label.BLAST for sample in smear)
        smear = [sample for sample in smear if sample in chosen]
        found += examples(smear, [surveys[sample] for sample in smear], blast_free=not leukaemic)
    return found


def thinned(items: Sequence[Item], most: int, seed: int) -> list[Item]:
    """At most so many of each kind from each source, in a shuffled order."""
    taken: Counter[tuple[str, Label]] = Counter()
    kept = []
    for index in np.random.default_rng(seed).permutation(len(items)):
        taken[_stratum(items[index])] += 1
        if taken[_stratum(items[index])] <= most:
            kept.append(items[index])
    return kept


def train(found: Sequence[Example], name: str, seed: int, workers: Workers) -> tuple[Model, dict]:
    """One variant, and a record of what it learnt from and scored. Raises DatasetError if there is too little."""
    variant = VARIANTS[name]
    if not variant.emc.whole_cell:
        found = thinned([each for each in found if _stratum(each)[1] in NAMED], MOST_FOR_THE_PAPERS, seed)
    _check({_stratum(each)[1] for each in found})
    rounds = fit_outlines(found, seed, workers) if variant.emc.segmenter == "pixel-svm" else np.zeros(0, np.float32)
    plane = choose_plane(found, balanced=variant.csrs.outlined)
    table = describe(found, Describer(variant, rounds, plane), seed, workers)
    model, scores = fit_model(table, name, rounds, plane, seed, workers)
    images = table[~table.altered]
    counts = {
        source: dict(Counter(images.kind[images.source == source].tolist()))
        for source in sorted(set(images.source.tolist()))
    }
    return model, {"images": counts, "held_out": scores}


def fit_outlines(found: Sequence[Example], seed: int, workers: Workers) -> Plane:
    """The pixel SVM's rounds. Each learns from fresh views, and so from the last round's real mistakes."""
    usable = [each for each in found if each.sample.label != Label.SMUDGE]  # a smudge has no true outline
    odds = np.array([10.0 if each.sample.mask else 1.0 for each in usable])  # a person's outline is worth more
    rounds: list[Plane] = []
    for number in range(ROUNDS):
        size = (min(_OUTLINED, 4 * len(usable)), 2)
        pairs = np.random.default_rng([seed, number]).choice(len(usable), size, p=odds / odds.sum())
        tasks = [(usable[a], usable[b], np.array(rounds), (seed, number, index)) for index, (a, b) in enumerate(pairs)]
        views = [each for each in workers.map(f"Learning outlines, round {number + 1}", outlines.pixels, tasks) if each]
        if not views:
            raise DatasetError(
                "No cell could be outlined in any image; each should show one stained cell in its middle."
            )
        rounds.append(outlines.fit_round(*map(np.hstack, zip(*views, strict=True))))
    return np.array(rounds)


def choose_plane(found: Sequence[Example], *, balanced: bool) -> str:
    """The colour plane with the highest HOBD on basophils and eosinophils."""
    granular = [each for each in thinned(found, _FOR_HOBD, 0) if each.sample.label in GRANULAR]
    windows = [each.window for each in map(specimen, granular) if each]
    return next(iter(disparities(w.pixels if balanced else w.as_photographed() for w in windows))) if windows else ""


def describe(found: Sequence[Example], describer: Describer, seed: int, workers: Workers) -> Table:
    sizes, altered = Counter(map(_stratum, found)), describer.variant.emc.whole_cell
    views = {stratum: int(np.clip(_ROWS // size, _VIEWS, _MOST_VIEWS)) * altered for stratum, size in sizes.items()}
    tasks = [(each, views[_stratum(each)], (seed, index)) for index, each in enumerate(found)]
    rows = [row for each in workers.map("Describing cells", describer.rows, tasks) for row in each]
    images = Counter(row.kind for row in rows if not row.altered)
    rows = [row for row in rows if images[row.kind] >= FEWEST]
    _check({row.kind for row in rows})
    table = Table.of(rows)
    # A kind from too few patients cannot be held out by patient, so its images are held out one by one.
    patients = defaultdict(set)
    for row in rows:
        patients[row.kind].add(row.example.group)
    groups = [r.example.group if len(patients[r.kind]) >= 2 * FOLDS else str(r.example.sample.path) for r in rows]
    return replace(table, group=np.unique(groups, return_inverse=True)[1])


def _stratum(item: Sample | Example) -> tuple[str, Label]:
    sample = item.sample if isinstance(item, Example) else item
    assert sample.label
    return sample.source, KIND_OF[sample.label]


def _check(kinds: set[Label]) -> None:
    if len(kinds & set(MATURE)) < 2:
        raise DatasetError(
            f"Training needs at least {FEWEST} usable images each of two or more of {', '.join(MATURE)}; "
            "hundreds of each, and of blasts, make a good model."
        )
