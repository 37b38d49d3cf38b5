"""Accuracy, precision, recall and the confusion matrix, from true and given class names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from analysis.evaluation.estimates import Estimate, Patients, share


@dataclass(frozen=True)
class ClassScores:
    recall: Estimate | None  # None for a class that was given but is never the truth
    precision: Estimate | None  # None for a class that was never given


@dataclass(frozen=True)
class Classification:
    accuracy: Estimate
    classes: dict[str, ClassScores]
    confusion: dict[str, dict[str, int]]  # truth -> answer -> images, without zeros


def classification(
    truths: Sequence[str], answers: Sequence[str], patients: Patients = (), order: Sequence[str] = ()
) -> Classification | None:
    """None without images. Classes come in `order`, and any others after those."""
    right = [truth == answer for truth, answer in zip(truths, answers, strict=True)]
    accuracy = share(right, patients)
    if accuracy is None:
        return None

    def right_among(side: Sequence[str], name: str) -> Estimate | None:
        chosen = [index for index, value in enumerate(side) if value == name]
        return share([right[index] for index in chosen], [patients[index] for index in chosen if patients])

    seen, pairs = {*truths, *answers}, Counter(zip(truths, answers, strict=True))
    names = [name for name in dict.fromkeys([*order, *sorted(seen)]) if name in seen]
    classes = {name: ClassScores(right_among(truths, name), right_among(answers, name)) for name in names}
    confusion = {
        truth: {answer: pairs[truth, answer] for answer in names if pairs[truth, answer]}
        for truth in names
        if classes[truth].recall
    }
    return Classification(accuracy, classes, confusion)
