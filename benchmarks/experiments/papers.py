"""Every comparison that the three papers make, and the classical method's timings, as docs/papers/ quotes them.

    python -m benchmarks.experiments.papers DATA [--most N] [SECTION ...]

Each setting is fitted on `train` and scored on `test`, one paper at a time, on windows centred on the labelled cell.
`wbcportal evaluate DATA --method classical` scores the whole path instead.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean, median

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from analysis import methods, pipeline
from analysis.datasets import read_dataset
from analysis.evaluation.association import auc
from analysis.evaluation.estimates import Estimate, mean, share
from analysis.evaluation.masks import read_mask
from analysis.evaluation.overlap import dice
from analysis.features import histogram
from analysis.flags import Rules
from analysis.imaging.decoding import decode
from analysis.labels import Label
from analysis.methods.classical import aml_texture, csrs, emc_svm, model
from analysis.methods.classical.csrs import thresholding
from analysis.methods.classical.kinds import KIND_OF, MATURE
from analysis.training.classical import recipe
from analysis.training.classical.classifiers import after_first, disparities, fit_cascade, fit_ensemble, fit_screen
from analysis.training.classical.ranking import ranking
from analysis.training.classical.table import GRANULAR, Row, Table, cascade_features
from analysis.training.specimens import Example, Specimen, specimen
from analysis.training.workers import Workers

Cells = list[tuple[Example, Specimen]]

MASKED = ("cellavision", "jtsc", "bccd")
WAVELETS = ("haar", "db2", "db4", "sym4", "bior2.2", "coif1")


class Data:
    def __init__(self, folder: Path, most: int) -> None:
        self.folder, self.most, self.shipped = folder, most, model.load()
        self.cells = cache(self._cells)

    def _cells(self, source: str, split: str, kinds: Sequence[Label] = MATURE) -> Cells:
        """All of `test`, and at most `most` of each kind from `train`."""
        samples = [each for each in read_dataset(self.folder, split, [source]) if KIND_OF.get(each.label) in kinds]
        found = recipe.prepare(samples, 0, Workers(), self.most if split == "train" else len(samples))
        return [(example, cell) for example in found if (cell := specimen(example))]


def kinds_of(cells: Cells) -> np.ndarray:
    return np.array([KIND_OF[example.sample.label] for example, _ in cells])


def table_of(cells: Cells, vectors: Iterable[np.ndarray]) -> Table:
    """The same vectors as EMC-SVM's and as the screen's."""
    rows = zip(cells, kinds_of(cells), vectors, strict=True)
    return Table.of([Row(example, kind, False, vector, vector, None) for (example, _), kind, vector in rows])


def report(title: str, figures: dict[str, Estimate | None]) -> None:
    texts = [f"{name} {e.value:.3f} ({e.low:.3f}-{e.high:.3f}, n={e.n})" for name, e in figures.items() if e]
    print(f"  {title:<22}{'; '.join(texts)}", flush=True)


def emc_outlines(data: Data) -> None:
    """Table II. Pixel accuracy is over the window, most of which is background, so Dice says more."""
    segmenters = {"paper": emc_svm.PAPER, **emc_svm.COMPARISONS, "default": emc_svm.DEFAULT}
    for source in MASKED:
        print(source)
        for name in ("paper", "adaptive-threshold", "active-contour", "default"):
            figures = defaultdict(list)
            for _, truth in data.cells(source, "test"):
                found, lit = emc_svm.outline(truth.window, segmenters[name], data.shipped.rounds), truth.window.lit
                figures["nucleus Dice"].append(dice(truth.nucleus, found.nucleus) or 0)
                figures["cell Dice"].append(dice(truth.body, found.body) or 0)
                figures["nucleus pixels"].append((truth.nucleus == found.nucleus)[lit].mean())
                figures["cytoplasm pixels"].append(
                    ((truth.body ^ truth.nucleus) == (found.body ^ found.nucleus))[lit].mean()
                )
            report(name, {title: mean(values) for title, values in figures.items()})


def emc_classes(data: Data) -> None:
    """Five classes on barcelona. The wavelet is chosen within `train`."""
    train, test = (data.cells("barcelona", split) for split in ("train", "test"))

    @cache
    def outlined(segmenter: str) -> list:
        settings = replace(emc_svm.PAPER, segmenter=segmenter)
        return [emc_svm.outline(cell.window, settings, data.shipped.rounds) for _, cell in train + test]

    def score(name: str, settings: emc_svm.Settings, fitted: np.ndarray, scored: np.ndarray) -> None:
        table = table_of(train + test, (emc_svm.describe(cell, settings) for cell in outlined(settings.segmenter)))
        machine, truth = fit_ensemble(table[fitted], MATURE, settings, 0), table[scored]
        answers = np.array(MATURE)[machine.margins(truth.emc).argmax(axis=1)]
        right = answers == truth.kind
        precisions = [right[answers == kind].mean() if kind in answers else 0 for kind in MATURE]
        report(name, {"accuracy": share(right.tolist()), "mean precision": mean(precisions)})

    rows = np.arange(len(train) + len(test))
    training, quarter = rows < len(train), rows % 4 == 0
    for wavelet in WAVELETS:
        settings = replace(emc_svm.PAPER, wavelet=wavelet)
        score(f"{wavelet}, on train", settings, training & ~quarter, training & quarter)
    for name, settings in {"paper": emc_svm.PAPER, **emc_svm.COMPARISONS}.items():
        score(name, settings, training, ~training)


def csrs_settings(data: Data) -> None:
    """CP₁ and CP₂ on barcelona; SP₂ on the whole images that have masks, and its count on bccd's fields."""
    train, test = (data.cells("barcelona", split, GRANULAR) for split in ("train", "test"))
    planes = disparities(cell.window.as_photographed() for _, cell in train)
    print("  HOBD: " + ", ".join(f"{name} {value:.0f}" for name, value in planes.items()))
    cells = [emc_svm.outline(cell.window, emc_svm.DEFAULT, data.shipped.rounds) for _, cell in train + test]
    eosinophil, split = kinds_of(train + test) == Label.EOSINOPHIL, len(train)
    images = [sample for sample in read_dataset(data.folder, "test", MASKED) if sample.label in GRANULAR]
    pictures = [(decode(sample.path.read_bytes()).pixels, read_mask(sample.mask)[0], sample.boxes) for sample in images]

    @cache
    def described(stages: csrs.Stages) -> np.ndarray:
        return np.array([cascade_features(stages, csrs.Subject.of(cell, stages.settings)) for cell in cells])

    plane = next(iter(planes))
    order = ranking(described(csrs.Stages(csrs.PAPER, plane))[:split, 0], eosinophil[:split])
    print("  Inf-FS: " + ", ".join(histogram.NAMES[index] for index in order))
    for name, settings in {"paper": csrs.PAPER, **csrs.COMPARISONS, "default": csrs.DEFAULT}.items():
        features = described(csrs.Stages(replace(settings, ranked=3, kernel="cubic", width=1), plane))
        cascade = fit_cascade(features[:split], eosinophil[:split], csrs.Stages(settings, plane))
        margins = {
            "CP1": cascade.first.margins(features[split:, 0]),
            "CP2": cascade.second.margins(after_first(cascade.first, features[split:])),
        }
        figures = {step: share(((each[:, 0] > 0) == eosinophil[split:]).tolist()) for step, each in margins.items()}
        if not settings.outlined:
            found = [(cascade.run(csrs.Subject(pixels)).region, truth, boxes) for pixels, truth, boxes in pictures]
            figures["Dice"] = mean([dice(truth, region) for region, truth, _ in found])
            figures["similarity"] = mean([thresholding.similarity(region, truth) for region, truth, _ in found])
            figures["count"] = share([thresholding.count(region) == len(boxes) for region, _, boxes in found if boxes])
        report(name, figures)


def screen(data: Data) -> None:
    """Images of blasts against images of mature cells, on hopkins; a smear's score is its share of positive images."""
    train, test = (data.cells("hopkins", split, (*MATURE, Label.BLAST)) for split in ("train", "test"))
    comparisons = {**aml_texture.COMPARISONS, "paper": aml_texture.PAPER}
    vectors = defaultdict(list)
    for _, cell in train + test:
        nuclei = aml_texture.Nuclei.of(cell.window.as_photographed())
        for name, settings in comparisons.items():
            vectors[name].append(nuclei.describe(settings))
    blast, patients = kinds_of(test) == Label.BLAST, np.array([example.sample.patient for example, _ in test])
    smears = [patients == patient for patient in np.unique(patients)]
    for name, settings in comparisons.items():
        table = table_of(train + test, vectors[name])
        margins = fit_screen(table[: len(train)], settings, 0).margins(table[len(train) :].screen)[:, 0]
        leukaemic = [100 * blast[smear].mean() >= Rules.aml_percent for smear in smears]
        figures = {
            "accuracy": share(((margins > 0) == blast).tolist(), patients.tolist()),
            "AUC by image": auc(blast, margins, patients.tolist()),
            "AUC by smear": auc(leukaemic, [(margins[smear] > 0).mean() for smear in smears]),
        }
        report(name, figures)


def timing(data: Data) -> None:
    """Processor time on one thread, from a file's bytes to its cells: decoding, the survey and the method."""
    for source in ("barcelona", "hopkins", "bccd"):
        samples = [each for each in read_dataset(data.folder, "test", [source]) if each.label]
        files = [sample.path.read_bytes() for sample in samples[:: len(samples) // 100 + 1]]
        calibrations = pipeline.calibrate([pipeline.survey(decode(file)) for file in files])
        for name in ("classical", "classical:paper"):
            method, times = methods.load(name), []
            for file, calibration in zip(files, calibrations, strict=True):
                start = time.process_time()
                pipeline.examine(method, decode(file), pipeline.survey(decode(file)), calibration)
                times.append(1000 * (time.process_time() - start))
            spread = f"median {median(times):.1f}, 95th percentile {np.percentile(times, 95):.1f}"
            print(f"  {source}, {name}: mean {fmean(times):.1f} ms an image ({spread}, n={len(times)})")


SECTIONS: dict[str, Callable[[Data], None]] = {
    "emc-outlines": emc_outlines,
    "emc-classes": emc_classes,
    "csrs": csrs_settings,
    "screen": screen,
    "timing": timing,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--most", type=int, default=recipe.MOST_FOR_THE_PAPERS, help="training images of each class")
    options = parser.parse_intermixed_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}")
    data = Data(options.data, options.most)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in options.sections or SECTIONS:
            print(f"== {name}")
            SECTIONS[name](data)


if __name__ == "__main__":
    main()
