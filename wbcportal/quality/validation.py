"""The machine's own answer against the signed one, or against independent manual counts."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Count, Exists, IntegerField, Max, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Mod

from analysis.evaluation.agreement import Limits, Regression, bland_altman, passing_bablok
from analysis.evaluation.classes import ORDER
from analysis.evaluation.estimates import Estimate, pooled_share
from analysis.flags import Aml
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.cohorts.selection import Filters, in_words, rule
from wbcportal.lab.models import Site
from wbcportal.quality import drift
from wbcportal.quality.models import ManualCount
from wbcportal.reports.cases import MAIN_LINES, agrees, is_cell, unpack_shares
from wbcportal.reports.models import Case
from wbcportal.reports.snapshot import MANUAL as BY_HAND
from wbcportal.smears.models import Smear, Verdict
from wbcportal.smears.referral import BLAST_GROUNDS

SIGNED, MANUAL = "signed", "manual"
REFERENCES = {SIGNED: "The signed results", MANUAL: "Independent manual counts"}
LATEST = 1000  # smears whose cells and percentages are compared: the regression's work grows with their square
LOTS = 200  # of whole patients, which the intervals resample however many there are
BLASTS = next(at for at, line in enumerate(MAIN_LINES) if line.key == "blasts")


@dataclass(frozen=True)
class ClassScore:
    sensitivity: Estimate | None
    precision: Estimate | None


@dataclass(frozen=True)
class Cells:
    agreement: Estimate | None
    classes: dict[str, ClassScore]
    confusion: dict[str, dict[str, int]]  # signed class → the machine's → cells, without zeros


@dataclass(frozen=True)
class Percentages:
    name: str
    reference: list[float]
    machine: list[float]
    regression: Regression | None
    limits: Limits | None


@dataclass(frozen=True)
class FlagScore:
    sensitivity: Estimate | None
    specificity: Estimate | None
    asked: int  # of the smears with blasts that it did not flag, those in which it asked for a decision
    asked_in_vain: int  # the same, of those without blasts


@dataclass(frozen=True)
class Validation:
    method: str
    reference: str
    selection: str
    scope: dict[str, Any]  # smears, patients, first and last day, and how many are synthetic
    models: list[str]
    compared: int  # the latest smears, for cells and percentages
    cells: Cells | None  # None against manual counts, which name no single cells
    percentages: list[Percentages]
    flag: FlagScore
    months: list[drift.Month]
    alert: str


def validate(filters: Filters, reference: str = SIGNED, *, by: User) -> Validation:
    """For one method, by default the site's. Quality-control smears count here."""
    require(by, Act.COHORTS)
    method = filters.get("method") or Site.current().method
    # A reviewer may count by hand because the machine failed, so those smears must count too.
    own = Q(method=method) | (Q(method=BY_HAND) & Exists(Smear.objects.filter(pk=OuterRef("smear"), method=method)))
    analysed = Case.objects.filter(own, rule({**filters, "method": None})).exclude(machine_flag="")
    cases = analysed.filter(smear__in=ManualCount.objects.values("smear")) if reference == MANUAL else analysed
    latest = list(cases.order_by("-day", "-pk")[:LATEST])
    if reference == MANUAL:
        counted = dict(ManualCount.objects.filter(smear__in=cases.values("smear")).values_list("smear", "shares"))
        truths = unpack_shares([counted[case.pk] for case in latest])
        rows = cases.values_list("pk", "patient", "machine_flag")
        flags = Counter((bool(unpack_shares([counted[pk]])[0, BLASTS]), flag, who % LOTS) for pk, who, flag in rows)
    else:
        truths, flags = unpack_shares([case.shares for case in latest]), _signed_flags(cases)
    months = drift.months(analysed)
    return Validation(
        method=method,
        reference=reference,
        selection=in_words({**filters, "method": None}),
        scope=cases.aggregate(
            smears=Count("*"), patients=Count("patient", distinct=True), first=Min("day"), last=Max("day")
        )
        | {"synthetic": cases.filter(smear__in=Smear.objects.filter(synthetic=True)).count()},
        models=sorted(set(cases.values_list("model", flat=True).distinct()) - {""}),
        compared=len(latest),
        cells=_cells(latest) if reference == SIGNED and any(case.pairs for case in latest) else None,
        percentages=_percentages(truths, unpack_shares([case.machine_shares for case in latest])),
        flag=_flag(flags),
        months=months,
        alert=drift.alert(months),
    )


def site_alert() -> str:
    """Whether the site's method has drifted."""
    return drift.alert(drift.months(Case.objects.filter(method=Site.current().method)))


def _cells(cases: list[Case]) -> Cells:
    by_patient: dict[int, Counter[tuple[str, str]]] = defaultdict(Counter)
    for case in cases:
        by_patient[case.patient_id].update({(truth, answer): count for truth, answer, count in case.pairs})
    seen = {name for own in by_patient.values() for pair in own for name in pair}
    names = [name for name in dict.fromkeys(ORDER) if name in seen]
    counts = np.zeros((LOTS, len(names), len(names)), int)  # lot, signed, machine
    for at, own in enumerate(by_patient.values()):
        for (truth, answer), count in own.items():
            counts[at % LOTS, names.index(truth), names.index(answer)] += count
    alike, cell = (np.array([[holds(one, other) for other in names] for one in names]) for holds in (agrees, is_cell))
    right, signed, given = (counts * alike).sum(2), counts.sum(2), counts.sum(1)
    return Cells(
        agreement=pooled_share((counts * alike * cell).sum((1, 2)), (counts * cell).sum((1, 2))),
        classes={
            name: ClassScore(pooled_share(right[:, at], signed[:, at]), pooled_share(right[:, at], given[:, at]))
            for at, name in enumerate(names)
        },
        confusion={
            truth: {answer: count for answer, count in zip(names, row, strict=True) if count}
            for truth, row in zip(names, counts.sum(0).tolist(), strict=True)
            if any(row)
        },
    )


def _percentages(truths: np.ndarray, answers: np.ndarray) -> list[Percentages]:
    found = []
    for line, truth, answer in zip(MAIN_LINES, truths.T, answers.T, strict=True):
        both = ~np.isnan(truth + answer)
        x, y = truth[both].tolist(), answer[both].tolist()
        found.append(Percentages(line.name, x, y, passing_bablok(x, y), bland_altman(x, y)))
    return found


def _signed_flags(cases: QuerySet[Case]) -> Counter[tuple[bool, str, int]]:
    """Smears by whether they were signed with blasts, by the machine's flag, and by their patient's lot.

    Those left in doubt are out, but an overruled flag is a false alarm however short the count.
    """
    decided = cases.filter(~Q(conclusion__in=[Aml.NOT_ASSESSED, Aml.POSSIBLE_BLASTS]) | Q(verdict=Verdict.OVERRULE))
    rows = decided.annotate(lot=Mod("patient_id", LOTS, output_field=IntegerField())).values_list(
        "conclusion", "machine_flag", "lot"
    )
    flags: Counter[tuple[bool, str, int]] = Counter()
    for conclusion, flag, lot, smears in rows.annotate(n=Count("*")):
        flags[conclusion in BLAST_GROUNDS, flag, lot] += smears
    return flags


def _flag(flags: Counter[tuple[bool, str, int]]) -> FlagScore:
    answers = (Aml.BLASTS_SEEN, Aml.POSSIBLE_BLASTS, Aml.NO_BLASTS_SEEN)
    ill, well = (np.array([[flags[side, a, lot] for lot in range(LOTS)] for a in answers]) for side in (True, False))
    sensitivity, specificity = pooled_share(ill[0], ill.sum(0)), pooled_share(well[1:].sum(0), well.sum(0))
    return FlagScore(sensitivity, specificity, int(ill[1].sum()), int(well[1].sum()))
