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


def sections(evidence: dict[str, Any]) -> Iterator[Section]:
    """`evidence` is a `judging.Evidence` as JSON."""
    titles = {"network": "Network alone", "in_use": "Site model then in use", "candidate": "This site model"}
    titles = {key: title for key, title in titles.items() if key in evidence["site"]}
    site, reference = ([evidence[part][key] for key in titles] for part in ("site", "reference"))
    classes = [kind for kind in dict.fromkeys(ORDER) if kind in site[0]["classes"]]
    unit = "patient" if evidence["patients"] > 1 else "cell"
    yield Section(
        "On this laboratory's smears",
        f"Agreement with the signed labels, with 95% intervals. Each {unit} "
        "is scored by a fit that left them out. A label left standing is the machine's own answer, which favours the "
        "model that gave it; a changed one counts against that model. A flagged cell is a blast or a possible blast.",
        ["", *titles.values()],
        [
            _row("All cells", [each["agreement"] for each in site]),
            _row("Cells changed, or confirmed one by one", [each["checked"] for each in site]),
            *(_row(spoken(kind), [each["classes"][kind] for each in site]) for kind in classes),
            _row("Cells called blasts that are blasts", [each["blast_precision"] for each in site]),
            *(_row(title, [each[key] for each in site]) for key, title in _SMEARS.items()),
        ],
    )
    yield Section(
        "On the reference cells",
        "Other laboratories' cells of every class, which the fit never saw. Most are restained to be hard, so only the "
        "differences matter. The smears are resampled from them.",
        ["", *titles.values()],
        [[title, *(percent(each[key]) for each in reference)] for key, title in _REFERENCE.items()],
    )


def _row(title: str, estimates: list[dict[str, Any] | None]) -> list[str]:
    return [title, *(" · ".join(share(Estimate(**each))) if each else NONE for each in estimates)]
