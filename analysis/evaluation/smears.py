"""Scores for whole smears, real and resampled: their flags, and their blast percentages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from analysis.differential import Differential
from analysis.evaluation import resampling
from analysis.evaluation.estimates import Estimate, share
from analysis.evaluation.records import Outcome, Smear
from analysis.flags import Aml, Flags, Rules, summarise
from analysis.labels import BLASTS

SCREEN_POSITIVE = 0.5
_MUST_FLAG = 5  # percent blasts
_LEUKAEMIAS = ("AML", "APL")

_Flagged = tuple[Flags, float | None]  # a smear's flags, and the percentage of its images that screen positive


@dataclass(frozen=True)
class PatientScores:
    patient: str
    diagnosis: str | None
    leukocytes: int  # by the labels
    true_blast_percent: float | None  # None without a labelled leukocyte
    blast_percent: float  # by the method, on the same images
    screen_percent: float | None
    aml: Aml
    apl: bool


@dataclass(frozen=True)
class SmearSet:
    """How often the smears of one kind raised each flag."""

    title: str
    real: int
    resampled: int
    images: int  # the different images that they were made of
    aml: dict[str, int]
    referred: Estimate | None  # `aml_suspected` or `blasts_seen`
    not_cleared: Estimate | None  # anything but `no_blasts_seen`
    apl: Estimate | None
    screen_positive: Estimate | None


def patient_scores(smear: Smear) -> PatientScores:
    labelled = [outcome for outcome in smear.distinct if outcome.truth]
    truth = Differential(Counter(outcome.truth for outcome in labelled if outcome.truth))
    found = summarise([cell for outcome in labelled for cell in outcome.cells]).differential
    return PatientScores(
        patient=smear.patient or "",
        diagnosis=smear.diagnosis,
        leukocytes=truth.leukocytes,
        true_blast_percent=truth.percent(BLASTS) if truth.leukocytes else None,
        blast_percent=found.percent(BLASTS),
        screen_percent=_screen_percent(smear.distinct),
        aml=smear.flags.aml,
        apl=smear.flags.apl,
    )


def smear_sets(smears: Sequence[Smear]) -> dict[str, SmearSet]:
    """Every kind of smear that one source has, or can be resampled into."""
    return _real_sets([smear for smear in smears if smear.patient]) | _resampled_sets(smears)


def _real_sets(smears: Sequence[Smear]) -> dict[str, SmearSet]:
    members: dict[tuple[str, str], list[Smear]] = {}
    for smear in smears:
        percent = patient_scores(smear).true_blast_percent
        kinds = []
        if percent is not None:
            kinds += [
                (("acute_range", f"{Rules.aml_percent:g}% blasts or more"), percent >= Rules.aml_percent),
                (("with_blasts", f"{_MUST_FLAG}% blasts or more"), percent >= _MUST_FLAG),
                (("with_few_blasts", f"Some blasts, under {_MUST_FLAG}%"), 0 < percent < _MUST_FLAG),
                (("without_blasts", "No labelled blast"), percent == 0),
            ]
        if smear.diagnosis:
            kinds.append(((f"diagnosis:{smear.diagnosis}", f"Diagnosed {smear.diagnosis}"), True))
        for kind, belongs in kinds:
            members.setdefault(kind, []).extend([smear] * belongs)
    return {
        key: _tally(title, [(smear.flags, _screen_percent(smear.distinct)) for smear in own], own_images, real=True)
        for (key, title), own in members.items()
        if (own_images := sum(len(smear.distinct) for smear in own))
    }


def _resampled_sets(smears: Sequence[Smear]) -> dict[str, SmearSet]:
    everyone = [outcome for smear in smears for outcome in smear.distinct]
    # A leukaemic patient's promyelocytes and monocytes are not normal cells, whatever their labels.
    healthy = [outcome for smear in smears if not _leukaemic(smear) for outcome in smear.distinct]
    sets = {}
    for key, title, pool, recipe in (
        ("normal", "Normal", healthy, resampling.NORMAL),
        ("left_shifted", "Left-shifted", healthy, resampling.LEFT_SHIFTED),
        ("five_percent_blasts", "5 blasts in 100 cells", everyone, resampling.FIVE_PERCENT_BLASTS),
    ):
        if drawn := resampling.resample(pool, recipe):
            flagged = [
                (summarise([cell for outcome in smear for cell in outcome.cells]).flags, _screen_percent(smear))
                for smear in drawn
            ]
            sets[key] = _tally(title, flagged, len({id(outcome) for smear in drawn for outcome in smear}), real=False)
    return sets


def _leukaemic(smear: Smear) -> bool:
    has_blasts = any(outcome.truth in BLASTS for outcome in smear.outcomes)
    return smear.patient is not None and (has_blasts or smear.diagnosis in _LEUKAEMIAS)


def _screen_percent(outcomes: Sequence[Outcome]) -> float | None:
    verdicts = [outcome.screen >= SCREEN_POSITIVE for outcome in outcomes if outcome.screen is not None]
    return 100 * fmean(verdicts) if verdicts else None


def _tally(title: str, smears: Sequence[_Flagged], images: int, *, real: bool) -> SmearSet:
    values = [flags.aml for flags, _ in smears]
    return SmearSet(
        title=title,
        real=len(smears) if real else 0,
        resampled=0 if real else len(smears),
        images=images,
        aml={str(value): values.count(value) for value in Aml},
        referred=share([value in (Aml.SUSPECTED, Aml.BLASTS_SEEN) for value in values]),
        not_cleared=share([value != Aml.NO_BLASTS_SEEN for value in values]),
        apl=share([flags.apl for flags, _ in smears]),
        screen_positive=share([percent >= Rules.aml_percent for _, percent in smears if percent is not None]),
    )
