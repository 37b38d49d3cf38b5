"""A standing report, boiled down to one narrow row for statistics. It is made from the snapshot alone."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from analysis.differential import LINES, Differential
from analysis.evaluation.classes import MISSED, grouped
from analysis.flags import Aml
from analysis.labels import BLASTS, Label
from wbcportal.audit.trail import ANALYSIS
from wbcportal.smears.earlier import WITH_BLASTS

# These two orders are a stored format. After changing either, a migration must file every case again.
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
        **_machine(content, signed.unknown),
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


def _machine(content: Mapping[str, Any], unknown: frozenset[Label]) -> dict[str, Any]:
    """What the analysis said before anyone changed it, and how each signed cell compares."""
    cells = content["cells"]
    found = [cell for cell in cells if cell.get("found", True)]
    raised = {flag["ground"] for flag in content["flags"]["raised"] if flag["by"] == ANALYSIS}
    flagged = raised.intersection(WITH_BLASTS) or any(cell["predicted"] in BLASTS for cell in found)
    asked = any(cell.get("possible_blast") for cell in found)
    answers = [(cell, cell["predicted"] if cell.get("found", True) else MISSED) for cell in cells if cell["counted"]]
    judged = [(Label(cell["label"]), answer) for cell, answer in answers if cell["label"] != Label.UNCLASSIFIED]
    pairs = Counter(grouped(*pair) for pair in judged if not content["differential"].get("manual"))
    counts = Counter(Label(answer) for _, answer in answers if answer != MISSED)
    return {
        "machine_flag": Aml.BLASTS_SEEN if flagged else Aml.POSSIBLE_BLASTS if asked else "",
        "machine_apl": "apl" in raised,
        "machine_shares": pack_shares(Differential(counts, unknown=unknown)),
        "pairs": [[*pair, count] for pair, count in sorted(pairs.items())],
        "agreement": sum(n for (a, b), n in pairs.items() if a == b) / pairs.total() if pairs else None,
    }
