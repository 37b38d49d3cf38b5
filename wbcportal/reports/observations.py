"""A report's results as coded observations, with the very digits that it prints.

This material contains content from LOINC (http://loinc.org). LOINC is copyright © Regenstrief Institute, Inc. and the
Logical Observation Identifiers Names and Codes (LOINC) Committee and is available at no cost under the license at
http://loinc.org/license. LOINC® is a registered United States trademark of Regenstrief Institute, Inc.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.text import slugify

from analysis.differential import rounded
from analysis.flags import Aml
from wbcportal.reports.conclusions import NAMES
from wbcportal.reports.wording import Wording
from wbcportal.smears.models import Mark

LOCAL = "99WBC"  # the coding system of what LOINC has no code for
GIGA_PER_LITRE, PER_100 = "10*9/L", "/100{WBCs}"

# A line of the differential: its percentage, and its absolute count.
LOINC = {
    "neutrophils": ("26511-6", "26499-4"),
    "segmented_neutrophils": ("26505-8", "30451-9"),
    "band_neutrophils": ("26508-2", "26507-4"),
    "lymphocytes": ("26478-8", "26474-7"),
    "reactive_lymphocytes": ("13046-8", "26477-0"),
    "abnormal_lymphocytes": ("30413-9", "30412-1"),
    "monocytes": ("26485-3", "26484-6"),
    "eosinophils": ("26450-7", "26449-9"),
    "basophils": ("30180-4", "26444-0"),
    "immature_granulocytes": ("38518-7", None),
    "metamyelocytes": ("28541-1", "30433-7"),
    "myelocytes": ("26498-6", "30446-9"),
    "promyelocytes": ("26524-9", "26523-1"),
    "blasts": ("26446-5", "30376-8"),
    "promonocytes": ("30466-7", "34926-6"),
    "plasma_cells": ("13047-6", "30458-4"),
    "unclassified": ("26471-3", "30406-3"),
}


class Code(NamedTuple):
    identifier: str
    text: str
    system: str = "LN"


PANEL = Code("69738-3", "Differential panel, method unspecified - Blood")
CONCLUSION = Code("conclusion", "Conclusion", LOCAL)


@dataclass(frozen=True)
class Observation:
    code: Code
    kind: str  # HL7's value type
    value: str | tuple[str, ...]
    unit: str = ""
    reference: str = ""
    mark: str = ""


def observations(wording: Wording) -> list[Observation]:
    """A retraction has nothing to say but that it is one."""
    warnings = [f"{word.upper()}: {text}" for word, text in wording.warnings]
    if wording.retracted:
        return [Observation(CONCLUSION, "TX", "\n".join(warnings))]
    said = "\n".join(warnings + [sentence.text for sentence in wording.conclusion])
    conclusion = Observation(CONCLUSION, "TX", said, mark="A" if wording.flagged else "")
    return [conclusion, *_flags(wording), *_totals(wording), *_lines(wording), *_descriptions(wording)]


def _flags(wording: Wording) -> Iterator[Observation]:
    code = wording.flags["conclusion"]
    name = "Acute leukaemia suspected" if code == Aml.SUSPECTED and wording.child else NAMES[code]
    mark = {Aml.SUSPECTED: "AA", Aml.NO_BLASTS_SEEN: ""}.get(code, "A")
    yield Observation(Code("blast-flag", "Blast flag", LOCAL), "CE", (code, name, LOCAL), mark=mark)
    if wording.flags["apl"]:
        yield Observation(Code("apl-flag", "APL flag", LOCAL), "CE", ("apl", "Exclude APL now", LOCAL), mark="AA")
    if wording.reviewed_by_pathologist:
        yield Observation(Code("14869-2", "Pathologist review"), "TX", "\n".join(wording.signatures))


def _totals(wording: Wording) -> Iterator[Observation]:
    result = wording.differential
    wbc, corrected = result["wbc"], result["corrected_wbc"]
    judged = {
        "reference": _range(result.get("wbc_reference")),
        "mark": _critical(wording, "WBC") or result.get("wbc_mark", ""),
    }
    apart = corrected is not None and corrected != wbc  # the corrected count is then the one that is judged
    if wbc is not None:
        yield _number(Code("26464-8", "WBC"), rounded(wbc, 2), GIGA_PER_LITRE, **{} if apart else judged)
    if apart:
        yield _number(Code("12227-5", "WBC corrected for nRBC"), rounded(corrected, 2), GIGA_PER_LITRE, **judged)
    yield _number(Code("11282-1", "Leukocytes counted"), str(result["leukocytes"]), "{#}")
    for label, rate, code in (
        ("nrbc", result["nrbc_per_100"], Code("19048-8", "Nucleated red cells per 100 leukocytes")),
        ("smudge", result["smudges_per_100"], Code("34992-8", "Smudge cells per 100 leukocytes")),
    ):
        if rate:
            yield _number(code, rounded(rate, 1), PER_100)
        elif count := result["counts"].get(label):
            yield Observation(code, "ST", f"{count} seen")


def _lines(wording: Wording) -> Iterator[Observation]:
    for line in wording.differential["lines"]:
        key, text = line["key"], line["text"]
        relative, absolute = (
            Code(loinc, f"{line['name']}, {kind}") if loinc else Code(f"{key}-{kind}", line["name"], LOCAL)
            for loinc, kind in zip(LOINC.get(key, (None, None)), ("percent", "absolute"), strict=True)
        )
        blasts = "A" if key == "blasts" and line["count"] else ""
        if line["percent"] is None:  # "3 of 12", or "unknown": no number that a LIS could take for a percentage
            yield Observation(relative, "ST", text["result"], mark=blasts)
        else:
            yield _number(relative, text["result"].removesuffix("%"), "%", mark=blasts)
        if text["absolute"]:
            mark = (key == "neutrophils" and _critical(wording, "ANC")) or line.get("mark") or blasts
            yield _number(absolute, text["absolute"], GIGA_PER_LITRE, _range(line.get("reference")), mark)


def _descriptions(wording: Wording) -> Iterator[Observation]:
    smudges = (wording.differential.get("smudges") or {}).get("counted")
    for name, text in [
        ("Smudge cells", "Counted as lymphocytes." if smudges else ""),
        *wording.morphology,
        ("Not assessed", wording.not_assessed),
        *wording.comments,
    ]:
        code = Code("11281-3", name) if name == Mark.AUER_RODS.label else Code(slugify(name), name, LOCAL)
        if text:
            yield Observation(code, "TX", text)


def _number(code: Code, printed: str, unit: str, reference: str = "", mark: str = "") -> Observation:
    if printed.startswith("<"):
        return Observation(code, "SN", ("<", printed[1:]), unit, reference, mark)
    return Observation(code, "NM", printed, unit, reference, mark)


def _range(bounds: list[float] | None) -> str:
    return f"{bounds[0]:g}-{bounds[1]:g}" if bounds else ""


def _critical(wording: Wording, count: str) -> str:
    """A snapshot holds its critical findings as sentences, such as "ANC under 0.5 ×10⁹/L"."""
    for side, mark in (("under", "LL"), ("over", "HH")):
        if any(finding.startswith(f"{count} {side}") for finding in wording.flags["critical"]):
            return mark
    return ""
