"""The differential count. Every page, report, export and message takes its numbers from here."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from analysis.labels import BLASTS, IMMATURE_GRANULOCYTES, LEUKOCYTES, LYMPHOCYTES, NEUTROPHILS, Label

FEWEST_FOR_PERCENTAGES = 50
References = Mapping[str, tuple[float, float]]  # the limits in ×10⁹/L, for "wbc" and by the key of a line


@dataclass(frozen=True)
class Line:
    """A line of the report, and the classes that it adds up."""

    key: str
    name: str
    labels: Collection[Label]
    part_of: str | None = None  # the line that already includes these cells
    always: bool = False  # printed even with no cells


def _own(label: Label, *, part_of: str | None = None, always: bool = False) -> Line:
    return Line(f"{label}s", f"{label.text}s", {label}, part_of, always)


LINES = (
    Line("neutrophils", "Neutrophils", NEUTROPHILS, always=True),
    _own(Label.SEGMENTED_NEUTROPHIL, part_of="neutrophils"),
    _own(Label.BAND_NEUTROPHIL, part_of="neutrophils"),
    Line("lymphocytes", "Lymphocytes", LYMPHOCYTES, always=True),
    _own(Label.REACTIVE_LYMPHOCYTE, part_of="lymphocytes"),
    _own(Label.MONOCYTE, always=True),
    _own(Label.EOSINOPHIL, always=True),
    _own(Label.BASOPHIL, always=True),
    Line("immature_granulocytes", "Immature granulocytes", IMMATURE_GRANULOCYTES, always=True),
    _own(Label.METAMYELOCYTE, part_of="immature_granulocytes"),
    _own(Label.MYELOCYTE, part_of="immature_granulocytes"),
    _own(Label.PROMYELOCYTE, part_of="immature_granulocytes"),
    Line("blasts", "Blasts and equivalents", BLASTS, always=True),
    _own(Label.PROMONOCYTE, part_of="blasts"),
    _own(Label.ABNORMAL_PROMYELOCYTE, part_of="blasts"),
    _own(Label.PLASMA_CELL),
    _own(Label.ABNORMAL_LYMPHOCYTE),
    Line("unclassified", "Unclassified", {Label.UNCLASSIFIED}),
)


def interval(count: int, total: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval of count/total, in percent."""
    from scipy.special import betaincinv  # slow to import, and most commands count nothing

    low = betaincinv(count, total - count + 1, 0.025) if count else 0.0
    high = betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return 100 * float(low), 100 * float(high)


def rounded(value: float, places: int) -> str:
    """A result as it prints. Whatever is there never rounds to nothing."""
    least = 10**-places
    return f"<{least:.{places}f}" if 0 < value < least else f"{value:.{places}f}"


def _span(limits: tuple[float, float]) -> str:
    return f"{limits[0]:g}–{limits[1]:g}"


@dataclass(frozen=True)
class Differential:
    counts: Counter[Label]
    wbc: float | None = None  # ×10⁹/L, as the analyser gave it
    wbc_corrected: bool = False  # whether the analyser has already taken the nRBC out
    unknown: frozenset[Label] = frozenset()  # classes that the method cannot see, so that none counted is not 0%
    references: References = field(default_factory=dict)
    bands_apart: bool = True  # whether segmented and band neutrophils have lines of their own
    smudges_counted: int = 0  # how many of the lymphocytes are smudge cells

    def with_smudges_as_lymphocytes(self) -> "Differential":
        moved = self.counts[Label.SMUDGE]
        counts = self.counts + Counter({Label.LYMPHOCYTE: moved, Label.SMUDGE: -moved})
        return replace(self, counts=counts, smudges_counted=moved)

    def count(self, labels: Collection[Label]) -> int:
        return sum(self.counts.get(label, 0) for label in labels)

    @cached_property
    def leukocytes(self) -> int:
        return self.count(LEUKOCYTES)

    @property
    def short(self) -> bool:
        """Too few cells for percentages: the result is reported as counts."""
        return self.leukocytes < FEWEST_FOR_PERCENTAGES

    def percent(self, labels: Collection[Label]) -> float:
        """Cells per 100 leukocytes, unrounded; 0 when there are no leukocytes."""
        return 100 * self.count(labels) / self.leukocytes if self.leukocytes else 0.0

    def reported_percent(self, labels: Collection[Label]) -> float | None:
        """None, never zero, on a short count and for what the method cannot see."""
        return None if self.short or self.unseen(labels) else self.percent(labels)

    def unseen(self, labels: Collection[Label]) -> bool:
        return self.unknown.issuperset(labels) and not self.count(labels)

    @cached_property
    def corrected_wbc(self) -> float | None:
        """None where the nRBC would have to be taken out by a short count."""
        if self.wbc is None or self.wbc_corrected or not self.counts.get(Label.NRBC):
            return self.wbc
        if self.short:
            return None
        return self.wbc * 100 / (100 + self.percent({Label.NRBC}))

    def absolute(self, labels: Collection[Label]) -> float | None:
        """×10⁹/L. None, never zero, without a WBC or a percentage."""
        percent = self.reported_percent(labels)
        return None if self.corrected_wbc is None or percent is None else self.corrected_wbc * percent / 100

    def mark(self, key: str, value: float | None) -> str:
        """L or H for a value outside its reference interval, else nothing."""
        if value is None or key not in self.references:
            return ""
        low, high = self.references[key]
        value = round(value, 9)  # 70% of 10 is 7, whatever floating point makes of it
        return "L" if value < low else "H" if value > high else ""

    def outside(self) -> list[str]:
        """The results that lie outside their reference intervals, in words."""
        marks = {"WBC": self.mark("wbc", self.corrected_wbc)}
        marks |= {line.name: self.mark(line.key, self.absolute(line.labels)) for line in self._lines()}
        return [f"{name} {'low' if mark == 'L' else 'high'}" for name, mark in marks.items() if mark]

    def _lines(self) -> list[Line]:
        shown = [line for line in LINES if self.bands_apart or line.part_of != "neutrophils"]
        return [line for line in shown if line.always or self.count(line.labels)]

    def as_json(self) -> dict[str, Any]:
        seen = [label for label in Label if self.counts[label]]
        return {
            "leukocytes": self.leukocytes,
            "counts": {str(label): self.counts[label] for label in seen},
            "percent": {str(label): self.percent({label}) for label in seen if label in LEUKOCYTES},
            "short": self.short,
            "unknown": [str(label) for label in Label if label in self.unknown],
            "lines": [self._line(line) for line in self._lines()],
            "nrbc_per_100": self.reported_percent({Label.NRBC}),
            "smudges_per_100": 100 * self.smudges_counted / self.leukocytes
            if self.smudges_counted
            else self.reported_percent({Label.SMUDGE}),
            "wbc": self.wbc,
            "corrected_wbc": self.corrected_wbc,
            "wbc_reference": list(self.references["wbc"]) if "wbc" in self.references else None,
            "wbc_mark": self.mark("wbc", self.corrected_wbc),
            "anc": self.absolute(NEUTROPHILS),
            "notes": self._notes(),
        }

    def _line(self, line: Line) -> dict[str, Any]:
        count, absolute = self.count(line.labels), self.absolute(line.labels)
        percent = self.reported_percent(line.labels)
        result = f"{count} of {self.leukocytes}" if percent is None else f"{rounded(percent, 1)}%"
        bounds = None if percent is None else interval(count, self.leukocytes)
        reference = self.references.get(line.key)
        return {
            "key": line.key,
            "name": line.name,
            "part_of": line.part_of,
            "count": count,
            "percent": percent,
            "interval": bounds and list(bounds),
            "absolute": absolute,
            "reference": reference and list(reference),
            "mark": self.mark(line.key, absolute),
            "text": {
                "result": "unknown" if self.unseen(line.labels) else result,
                "interval": f"{bounds[0]:.1f}–{bounds[1]:.1f}" if bounds else "",
                "absolute": "" if absolute is None else rounded(absolute, 2),
                "reference": _span(reference) if reference else "",
            },
        }

    def _notes(self) -> list[list[str]]:
        """The results that print under the lines, each as [name, text]."""
        notes = [["Leukocytes counted", str(self.leukocytes)]]
        for label in (Label.NRBC, Label.SMUDGE):
            if self.counts[label]:
                rate = f"{rounded(self.percent({label}), 1)} per 100 leukocytes"
                notes.append([f"{label.text} count", f"{self.counts[label]} seen" if self.short else rate])
        if self.smudges_counted:
            notes.append(["Smudge cells", f"{self.smudges_counted}, counted as lymphocytes"])
        counts = {"WBC": self.wbc}
        if self.corrected_wbc != self.wbc:
            counts["WBC corrected for nRBC"] = self.corrected_wbc
        for name, wbc in counts.items():
            if wbc is not None:
                judged = wbc == self.corrected_wbc and "wbc" in self.references
                against = f" {self.mark('wbc', wbc)}".rstrip() + f" ({_span(self.references['wbc'])})" if judged else ""
                notes.append([name, f"{rounded(wbc, 2)} ×10⁹/L{against}"])
        anc = self.absolute(NEUTROPHILS)
        return [*notes, ["ANC", "not assessed" if anc is None else f"{rounded(anc, 2)} ×10⁹/L"]]
