"""A standing report, boiled down to one narrow row for statistics. It is made from records that never change."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from analysis.differential import LINES, Differential
from analysis.evaluation.classes import MISSED, grouped
from analysis.flags import Aml
from analysis.labels import BLASTS, UNREPORTED, Label
from wbcportal.audit.trail import ANALYSIS
from wbcportal.smears.referral import BLAST_GROUNDS

# These two orders are a stored format. After changing either, a migration must file every case again, as
# docs/contributing.md shows.
MAIN_LINES = [line for line in LINES if line.always]
MEASURES = [
    *("leukocytes", "wbc", "corrected_wbc", "nrbc_per_100"),
    *(f"{line.key}_{measure}" for line in LINES for measure in ("count", "percent", "absolute")),
]
COPIED = [
    *("smear_id", "patient_id", "age", "sex", "priority", "method", "model", "signed_by"),
    *("flag", "verdict", "conclusion", "apl"),
]


def case_of(report: Any, content: Mapping[str, Any]) -> dict[str, Any]:
    """The columns of a `Case`. It reads snapshots of every format, and a report as a migration sees it."""
    signed = Differential(Counter(report.counts), report.wbc, report.wbc_corrected, frozenset(report.unknown))
    collected = datetime.fromisoformat(content["order"]["collected_at"])
    flags = content["flags"]
    return {name: getattr(report, name) for name in COPIED} | {
        "report_id": report.pk,
        "day": collected.astimezone(ZoneInfo(content["laboratory"]["time_zone"])).date(),
        "quality_control": content["order"].get("quality_control", False),
        "minutes": report.turnaround.total_seconds() / 60,
        "apl_verdict": flags["apl_verdict"] or "",
        "measures": ",".join("" if value is None else str(round(value, 4)) for value in _measures(signed)),
        "shares": pack_shares(signed),
        **_machine(report, content, signed.unknown),
    }


def pack_shares(counted: Differential) -> bytes:
    """The percentages of `MAIN_LINES` as little-endian float64, NaN where there is none."""
    return np.array([counted.reported_percent(line.labels) for line in MAIN_LINES], "<f8").tobytes()


def unpack_shares(packed: list[Any]) -> np.ndarray:
    """[cases, MAIN_LINES]"""
    return np.frombuffer(b"".join(packed), "<f8").reshape(-1, len(MAIN_LINES))


def _measures(counted: Differential) -> list[float | None]:
    values = [counted.leukocytes, counted.wbc, counted.corrected_wbc, counted.reported_percent({Label.NRBC})]
    for line in LINES:
        count = None if counted.unseen(line.labels) else counted.count(line.labels)
        values += [count, counted.reported_percent(line.labels), counted.absolute(line.labels)]
    return values


def is_cell(signed: str, answer: str) -> bool:
    """Whether a pair bears on agreement. Platelets and dirt are in no result, and would be easy points."""
    return not {signed, answer} <= UNREPORTED


def agrees(signed: str, answer: str) -> bool:
    return signed == answer != Label.UNCLASSIFIED


def _machine(report: Any, content: Mapping[str, Any], unknown: frozenset[Label]) -> dict[str, Any]:
    """What the analysis said before anyone changed it, and how each signed cell compares."""
    cells, manual, found = content["cells"], content["differential"].get("manual"), _found(report, content)
    counted = [cell for cell in cells if cell["counted"]]
    own = {cell["id"]: cell["predicted"] for cell in found if cell["counted"] and not cell.get("added")}
    judged = [cell for cell in counted if not manual and (cell["id"] in own or cell["label"] not in UNREPORTED)]
    pairs = Counter(_compared(Label(cell["label"]), own.get(cell["id"], MISSED)) for cell in judged)
    scored = [agrees(*pair) for pair in pairs.elements() if is_cell(*pair)]
    differential = Differential(Counter(map(Label, own.values())), unknown=unknown)
    if (content["differential"].get("smudges") or {}).get("counted"):  # a way of counting, and no change of label
        differential = differential.with_smudges_as_lymphocytes()
    return {
        "machine_flag": _flag(content, found) if found or (cells and not manual) else "",
        "machine_apl": _raised_first(content, ["apl"]),
        "machine_shares": pack_shares(differential),
        "pairs": [[*pair, count] for pair, count in sorted(pairs.items())],
        "agreement": sum(scored) / len(scored) if scored else None,
    }


def _found(report: Any, content: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The cells that the smear's own method found. Format 1 does not tell them from a second opinion's."""
    if content["format"] > 1 or not content["second_opinion"]:
        return [cell for cell in content["cells"] if cell.get("found", True)]
    runs = report.smear.runs.filter(primary=True, at__lte=report.signed_at)
    own = set(runs.values_list("predictions__cell", flat=True))
    return [cell for cell in content["cells"] if cell["id"] in own]


def _flag(content: Mapping[str, Any], found: list[dict[str, Any]]) -> Aml:
    if _raised_first(content, BLAST_GROUNDS) or any(cell["predicted"] in BLASTS for cell in found):
        return Aml.BLASTS_SEEN
    return Aml.POSSIBLE_BLASTS if any(cell.get("possible_blast") for cell in found) else Aml.NO_BLASTS_SEEN


def _raised_first(content: Mapping[str, Any], grounds: Collection[str]) -> bool:
    """After a person's flag, one in the analysis's name may rest on that person's labels."""
    return next((flag["by"] for flag in content["flags"]["raised"] if flag["ground"] in grounds), None) == ANALYSIS


def _compared(signed: Label, answer: str) -> tuple[str, ...]:
    """Each family as one class. Plasma cells have their own line on a report, so they are no lymphocytes here."""
    pair = (str(signed), answer)
    return tuple(
        own if own == Label.PLASMA_CELL else family for own, family in zip(pair, grouped(signed, answer), strict=True)
    )
