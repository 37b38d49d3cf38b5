"""The scores as rows of text, which the terminal and the report both print."""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath

from analysis.differential import rounded
from analysis.evaluation.classes import spoken
from analysis.evaluation.confusion import Classification
from analysis.evaluation.estimates import Estimate
from analysis.evaluation.figures import TITLES
from analysis.evaluation.scorecard import Scorecard, SourceScores


@dataclass(frozen=True)
class Value:
    """A number, and its interval to print more quietly."""

    text: str
    interval: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str | Value]]  # words go to the left, values to the right
    note: str = ""


def value(estimate: Estimate | None) -> Value:
    if estimate is None:
        return Value("–")
    if estimate.count is None:
        factor, places = 1, 3 if abs(estimate.value) <= 1 else 1
        text = f"{estimate.value:.{places}f}"
    else:  # one miss in thousands must not print as 100%, nor one alarm as 0%
        factor, places = 100, 1
        text = ">99.9%" if 0.999 < estimate.value < 1 else f"{rounded(100 * estimate.value, 1)}%"
    bounds = (f"{factor * bound:.{places}f}" for bound in (estimate.low, estimate.high) if bound is not None)
    return Value(text, "–".join(bounds))


def heading(card: Scorecard) -> list[str]:
    run = f"Method {card.method}, model {card.model}, on {card.data}, split {card.split}."
    return [run, *([card.scope] if card.scope else []), *card.notes]


def images_line(scores: SourceScores) -> str:
    counts = scores.images
    line = f"Images: {counts['total']:,} ({counts['unusable']} unusable, {counts['refused']} refused"
    line += f", {counts['repeated']} repeated)." if counts["repeated"] else ")."
    if scores.microns_per_pixel:
        layouts = " and ".join(f"{count:,} as {layout}" for layout, count in scores.layouts.items())
        line += f" Read {layouts}, at about {scores.microns_per_pixel:.3f} µm a pixel."
    return line


def figures_table(scores: SourceScores) -> Table:
    rows: list[list[str | Value]] = [
        [TITLES[key], value(estimate), _basis(estimate)] for key, estimate in scores.figures.items()
    ]
    return Table("Figures", ["Figure", "Result", "From"], rows)


def classes_table(title: str, scores: Classification | None) -> Table:
    rows: list[list[str | Value]] = []
    if scores:
        for name, answers in scores.confusion.items():
            own, wrong = scores.classes[name], Counter({key: count for key, count in answers.items() if key != name})
            usual = "".join(f"{spoken(answer)}, {count}" for answer, count in wrong.most_common(1))
            images = Value(f"{sum(answers.values()):,}")
            rows.append([spoken(name), images, value(own.recall), value(own.precision), usual])
    return Table(title, ["Class", "Images", "Recall", "Precision", "Commonest error"], rows)


def smears_table(scores: SourceScores) -> Table:
    sets = scores.smears.values()
    screened = any(own.screen_positive for own in sets)
    rows: list[list[str | Value]] = [
        [
            own.title,
            f"{own.real} real" if own.real else f"{own.resampled} resampled",
            *map(value, [own.referred, own.not_cleared, own.apl] + [own.screen_positive] * screened),
        ]
        for own in sets
    ]
    note = "Referred: AML suspected or blasts seen. Not cleared: anything but no blasts seen."
    if pools := [own.images for own in sets if own.resampled]:
        note += f" Resampled smears reuse at most {max(pools):,} images, so their intervals are too narrow."
    header = ["Kind", "Smears", "Referred", "Not cleared", "APL flag"] + ["Screen positive"] * screened
    return Table("Flags on whole smears", header, rows, note)


def reliability_table(scores: SourceScores) -> Table:
    rows: list[list[str | Value]] = [
        [
            f"{own.low:.1f}–{own.high:.1f}",
            Value(f"{own.accuracy.n:,}"),
            Value(f"{own.confidence:.1%}"),
            value(own.accuracy),
        ]
        for own in scores.reliability
    ]
    return Table("Reliability", ["Confidence", "Cells", "Stated", "Right"], rows)


def patients_table(scores: SourceScores) -> Table:
    rows: list[list[str | Value]] = [
        [
            own.patient,
            own.diagnosis or "",
            own.aml.text + "; exclude APL now" * own.apl,
            Value(str(own.leukocytes)),
            *(Value("–" if p is None else f"{rounded(p, 1)}%") for p in (own.true_blast_percent, own.blast_percent)),
        ]
        for own in scores.patients
    ]
    return Table("Patients", ["Patient", "Diagnosis", "Flags", "Leukocytes", "Blasts labelled", "Blasts found"], rows)


def problems_table(scores: SourceScores) -> Table:
    """One row a cause, since a source's images tend to fail for the same one. The JSON names every file."""
    causes: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], str] = {}
    for problem in scores.problems:
        name = PurePath(problem.path).name
        cause = problem.status, (problem.message or "").removeprefix(f"{name}: ")
        causes[cause] += 1
        examples.setdefault(cause, name)
    rows: list[list[str | Value]] = [
        [f"{spoken(cause[0])}. {cause[1]}", examples[cause], Value(str(count))] for cause, count in causes.most_common()
    ]
    return Table("Images that gave no result", ["Cause", "For example", "Images"], rows)


def _basis(estimate: Estimate) -> Value:
    return Value(f"{estimate.n:,}" if estimate.count is None else f"{estimate.count:,} of {estimate.n:,}")
