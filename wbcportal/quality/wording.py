"""What a validation report says, for the page and the PDF alike."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from django.utils.dateformat import format as spell

from analysis.evaluation.classes import NON_ANSWERS, spoken
from analysis.evaluation.estimates import Estimate
from wbcportal.quality import charts, drift
from wbcportal.quality.plotting import Chart
from wbcportal.quality.validation import MANUAL, Cells, Validation

NONE = "–"
SHORT = {"immature_granulocyte": "Imm. gran.", "abnormal_lymphocyte": "Abn. lymph.", "nrbc": "nRBC"}
SHORT |= {"neutrophil": "Neut.", "lymphocyte": "Lymph.", "monocyte": "Mono.", "eosinophil": "Eos.", "basophil": "Baso."}
SHORT |= {"unclassified": "Uncl.", "plasma_cell": "Plasma", "platelet": "Plt.", "artefact": "Artef."}
BIAS = (
    "Reviewers saw the machine's labels before they signed, and a label that they left standing counts as agreement. "
    "These figures therefore flatter the machine. Independent manual counts do not."
)
INDEPENDENT = (
    "The reference is the manual counts that the laboratory supplied as independent. They are of other cells than the "
    "machine's, so the two differ by chance as well: 20 in 100 cells stands for anything from 13% to 29%."
)


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)  # the first cell of each names it
    charts: list[Chart] = field(default_factory=list)


def facts(found: Validation) -> list[tuple[str, str]]:
    scope = found.scope
    days = dict.fromkeys(spell(scope[end], "j M Y") for end in ("first", "last"))
    drawn = f"; {scope['synthetic']:,} synthetic, which prove nothing" * bool(scope["synthetic"])
    return [
        ("Method and models", ", ".join([found.method, *found.models])),
        ("Smears", f"{scope['smears']:,}, from {scope['patients']:,} patient{'s' * (scope['patients'] != 1)}{drawn}"),
        ("Collected", " to ".join(days)),
        ("Selection", found.selection[0].upper() + found.selection[1:]),
    ]


def caveat(found: Validation) -> str:
    pooled = " Several models are pooled here; to validate one, choose the days on which it was in use."
    return (INDEPENDENT if found.reference == MANUAL else BIAS) + pooled * (len(found.models) > 1)


def sections(found: Validation) -> Iterator[Section]:
    reference = "Manual count" if found.reference == MANUAL else "Signed"
    latest = f" It covers the latest {found.compared:,} smears." if found.compared < found.scope["smears"] else ""
    flag = found.flag
    truth = "the manual count has a blast" if found.reference == MANUAL else "the signed report concludes so"
    doubt = " Smears signed in doubt are left out, unless a flag was overruled." * (found.reference != MANUAL)
    yield Section(
        "The blast flag",
        f"A smear has blasts if {truth}. The machine flagged it if it raised “AML suspected” or “blasts seen” by "
        f"itself. Without flagging, it asked for a decision on a cell in {flag.asked:,} of those with blasts, and in "
        f"{flag.asked_in_vain:,} of those without.{doubt}",
        ["", "Smears", "Result (95% interval)"],
        [
            ["Sensitivity: flagged, of those with blasts", *share(flag.sensitivity)],
            ["Specificity: not flagged, of those without", *share(flag.specificity)],
        ],
    )
    if found.cells:
        yield from _cells(found.cells, latest)
    classes = [each for each in found.percentages if each.reference]
    if classes:
        yield Section(
            "Percentages: Passing-Bablok regression",
            "The methods agree where the slope's interval holds 1 and the intercept's holds 0. The dotted line is "
            f"equality. Smears of under 50 leukocytes have no percentages, and a rare class may have no line.{latest}",
            ["Class", "Smears", "Slope (95% interval)", "Intercept (95% interval)"],
            [
                [c.name, f"{len(c.reference):,}", *map(_number, (fit.slope, fit.intercept) if fit else (None, None))]
                for c, fit in ((each, each.regression) for each in classes)
            ],
            [charts.regressions(classes, reference)],
        )
        yield Section(
            "Percentages: Bland-Altman differences",
            "In percentage points. The solid line is the bias, and 95% of differences lie between the dashed limits.",
            ["Class", "Bias (95% interval)", "Lower limit", "Upper limit"],
            [
                [c.name, *map(_number, (own.bias, own.lower, own.upper) if own else (None,) * 3)]
                for c, own in ((each, each.limits) for each in classes)
            ],
            [charts.differences(classes, reference)],
        )
    yield Section(
        "Agreement with reviewers, month by month",
        f"The mean share of a smear's cells that kept the machine's class. A month of {drift.FEWEST} smears or more "
        f"has drifted if it is over {100 * drift.LEAST_FALL:g} points and {drift.ERRORS} standard errors under the "
        "earlier months. The table has the last twelve.",
        ["Month of collection", "Smears", "Agreement", "Earlier months", "Drift"],
        [
            [f"{m.start:%B %Y}", f"{m.smears:,}", percent(m.agreement), percent(m.baseline), _drift(m)]
            for m in found.months[-12:]
        ],
        [charts.monthly(found.months)] if len(found.months) > 1 else [],
    )


def _cells(cells: Cells, latest: str) -> Iterator[Section]:
    scored = {name: score for name, score in cells.classes.items() if name not in NON_ANSWERS}
    yield Section(
        "Cells, by class",
        "Sensitivity is the share of a signed class that the machine gave that class; precision, the share of the "
        "machine's class that was signed so. An unclassified or missed cell counts against the machine. Each "
        "family is one class: neutrophils, lymphocytes, immature granulocytes, and blasts with their equivalents. "
        "“All cells” leaves out what both took for a platelet or an artefact. Intervals are "
        f"exact, and widened where resampling whole patients shows that their cells fail together.{latest}",
        ["Signed class", "Cells", "Sensitivity (95% interval)", "Cells", "Precision (95% interval)"],
        [
            *([spoken(name), *share(score.sensitivity), *share(score.precision)] for name, score in scored.items()),
            ["All cells", *share(cells.agreement), "", ""],
        ],
    )
    answers = [name for name in cells.classes if any(name in row for row in cells.confusion.values())]
    yield Section(
        "Confusion matrix",
        "A row for each signed class, and a column for each of the machine's. “Missed” cells were not in its count.",
        ["Signed", *(SHORT.get(name, spoken(name)) for name in answers)],
        [
            [spoken(truth), *(f"{row[a]:,}" if a in row else "·" for a in answers)]
            for truth, row in cells.confusion.items()
        ],
    )


def _drift(month: drift.Month) -> str:
    return "Drifted" if month.drifted else "No" if month.judged else "Too few to tell"


def percent(part: float | None) -> str:
    return NONE if part is None else f"{_points(part)}%"


def share(estimate: Estimate | None) -> list[str]:
    if not estimate or estimate.low is None or estimate.high is None:
        return [NONE, NONE]
    value, low, high = map(_points, (estimate.value, estimate.low, estimate.high))
    return [f"{estimate.count:,} of {estimate.n:,}", f"{value}% ({low}–{high})"]


def _points(share: float) -> str:
    """One miss in thousands never rounds to a perfect score."""
    return f"{100 * (share if share == 1 else min(share, 0.999)):.1f}"


def _number(estimate: Estimate | None) -> str:
    if not estimate:
        return NONE
    bounds = "" if estimate.low is None else f" ({estimate.low:z.2f} to {estimate.high:z.2f})"
    return f"{estimate.value:z.2f}{bounds}".replace("-", "−")
