"""A site model's evidence as tables, with the candidate beside what it would replace."""

from collections.abc import Iterator
from typing import Any

from analysis.evaluation.classes import ORDER, spoken
from analysis.evaluation.estimates import Estimate
from wbcportal.quality.wording import NONE, Section, percent, share

_SMEARS = {
    "blasts_unflagged": "Smears with blasts in which no cell is flagged",
    "normal_flagged": "Smears without blasts in which a cell is flagged",
}
_REFERENCE = {"accuracy": "Cells named rightly", "blast_recall": "Blasts found", **_SMEARS}
_MODELS = {"network": "Network alone", "in_use": "Site model then in use", "candidate": "This site model"}

Scores = dict[str, dict[str, Any]]  # by model


def sections(evidence: dict[str, Any]) -> Iterator[Section]:
    """`evidence` is a `judging.Evidence` as JSON."""
    unit = "patient" if evidence["patients"] > 1 else "cell"
    yield _on_site(
        "On this laboratory's smears",
        f"Agreement with the signed labels, with 95% intervals. Each {unit} is scored by a fit that left them out. A "
        "label left standing is the machine's own answer, which favours the model that gave it; a changed one counts "
        "against that model. A flagged cell is a blast or a possible blast.",
        evidence["site"],
    )
    if evidence["newcomers"]:
        text = "The same, on the patients that the site model then in use had not learnt from."
        yield _on_site("On new patients", text, evidence["newcomers"])
    header, scores = _columns(evidence["reference"])
    yield Section(
        "On the reference cells",
        "Other laboratories' cells, which the fit never saw. Most are restained to be hard, so only the differences "
        "matter. The smears are resampled from them.",
        header,
        [[title, *(percent(each[key]) for each in scores)] for key, title in _REFERENCE.items()],
    )


def _on_site(title: str, text: str, by_model: Scores) -> Section:
    header, scores = _columns(by_model)
    classes = [kind for kind in dict.fromkeys(ORDER) if kind in scores[0]["classes"]]
    rows = [
        _row("All cells", [each["agreement"] for each in scores]),
        _row("Cells changed, or confirmed one by one", [each["checked"] for each in scores]),
        *(_row(spoken(kind), [each["classes"][kind] for each in scores]) for kind in classes),
        _row("Cells called blasts that are blasts", [each["blast_precision"] for each in scores]),
        *(_row(name, [each[key] for each in scores]) for key, name in _SMEARS.items()),
    ]
    return Section(title, text, header, rows)


def _columns(by_model: Scores) -> tuple[list[str], list[dict[str, Any]]]:
    keys = [key for key in _MODELS if key in by_model]
    return ["", *(_MODELS[key] for key in keys)], [by_model[key] for key in keys]


def _row(title: str, estimates: list[dict[str, Any] | None]) -> list[str]:
    return [title, *("\n".join(share(Estimate(**each))[::-1]) if each else NONE for each in estimates)]
