"""Taking labelled images down the product's own path, which is told nothing but their files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from analysis import methods, pipeline
from analysis.datasets import Sample
from analysis.evaluation.matching import compare
from analysis.evaluation.records import Smear


def run_smear(samples: Sequence[Sample], method: str, diagnoses: Mapping[str, str]) -> Smear:
    """Analyse one group from `datasets.smears`. A file of several pages, or an archive, is scored on its first."""
    analysis = pipeline.analyse([sample.path for sample in samples], method)
    images = {path: image for image in reversed(analysis.images) for path in (image.path, *image.path.parents)}
    labels, outcomes = methods.load(method).labels, []
    for sample in samples:
        first = images[sample.path].duplicate_of
        outcomes.append(replace(compare(sample, images[first or sample.path], labels), repeated=first is not None))
    return Smear(outcomes, analysis.summary.flags, diagnoses.get(samples[0].patient or ""))
