"""Every score of one run, by source. Its fields are the keys of the JSON."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from analysis.evaluation import classes, figures
from analysis.evaluation.confusion import Classification, classification
from analysis.evaluation.estimates import Estimate
from analysis.evaluation.records import Outcome, Smear
from analysis.evaluation.reliability import Bin, calibration_error, reliability
from analysis.evaluation.smears import PatientScores, SmearSet, patient_scores, smear_sets
from analysis.labels import Label


@dataclass(frozen=True)
class Problem:
    path: str
    status: str
    message: str | None


@dataclass(frozen=True)
class SourceScores:
    images: dict[str, int]  # `total`; `ok`, `unusable` and `refused`, which add up to it; and `repeated`
    layouts: dict[str, int]  # images, by the layout that the pipeline chose
    microns_per_pixel: float | None  # the median of the scales that it chose
    figures: dict[str, Estimate]
    grouped: Classification | None
    ungrouped: Classification | None
    reliability: list[Bin]
    smears: dict[str, SmearSet]
    patients: list[PatientScores]
    problems: list[Problem]


@dataclass(frozen=True)
class Scorecard:
    method: str
    model: str
    scope: str | None  # what the method cannot tell, in its own words
    data: str
    split: str
    notes: list[str]
    sources: dict[str, SourceScores]


def score_sources(smears: Sequence[Smear]) -> dict[str, SourceScores]:
    """Sources are never pooled: a figure over all of them would mostly measure which is the largest."""
    names = sorted({smear.source for smear in smears})
    return {name: _score([smear for smear in smears if smear.source == name]) for name in names}


def _score(smears: Sequence[Smear]) -> SourceScores:
    outcomes = [outcome for smear in smears for outcome in smear.outcomes]
    grouped, ungrouped = _classify(outcomes, classes.grouped), _classify(outcomes, classes.ungrouped)
    patients = sorted((patient_scores(smear) for smear in smears if smear.patient), key=lambda row: row.patient)
    named = [outcome for outcome in outcomes if outcome.truth and outcome.answer not in classes.NON_ANSWERS]
    claims = (
        [outcome.subject.confidence for outcome in named if outcome.subject],
        [figures.named_rightly(outcome) for outcome in named],
        figures.patients_of(named),
    )
    found = {
        "accuracy": grouped.accuracy if grouped else None,
        "accuracy_ungrouped": ungrouped.accuracy if ungrouped else None,
        "calibration_error": calibration_error(*claims),
        **figures.class_figures(outcomes),
        **figures.patient_figures(patients),
        **figures.place_figures(outcomes),
    }
    statuses = Counter(outcome.status for outcome in outcomes)
    calibrations = [outcome.calibration for outcome in outcomes if outcome.calibration]
    return SourceScores(
        images={
            "total": len(outcomes),
            **{status: statuses[status] for status in ("ok", classes.UNUSABLE, classes.REFUSED)},
            "repeated": sum(outcome.repeated for outcome in outcomes),
        },
        layouts=dict(Counter(str(calibration.layout) for calibration in calibrations)),
        microns_per_pixel=median(each.microns_per_pixel for each in calibrations) if calibrations else None,
        figures={key: estimate for key in figures.TITLES if (estimate := found.get(key))},
        grouped=grouped,
        ungrouped=ungrouped,
        reliability=reliability(*claims),
        smears=smear_sets(smears),
        patients=patients,
        problems=[Problem(str(o.sample.path), o.status, o.message) for o in outcomes if o.status != "ok"],
    )


def _classify(outcomes: Sequence[Outcome], names: Callable[[Label, str], tuple[str, str]]) -> Classification | None:
    pairs = [names(outcome.truth, outcome.answer) for outcome in outcomes if outcome.truth]
    patients = [outcome.sample.patient for outcome in outcomes if outcome.truth]
    return classification([truth for truth, _ in pairs], [answer for _, answer in pairs], patients, classes.ORDER)
