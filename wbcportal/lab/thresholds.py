"""The range within which a site may set each of `Rules`. A value outside it is a slip, or hides what it is to show."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from django.core.exceptions import ValidationError

from analysis.flags import Rules


@dataclass(frozen=True)
class Threshold:
    title: str
    unit: str
    least: float
    most: float
    whole: bool = False

    @property
    def allowed(self) -> str:
        return f"{self.least:g} to {self.most:g}"


THRESHOLDS = {
    "aml_percent": Threshold("AML is suspected from", "% blasts", 5, 30),
    "aml_fewest_blasts": Threshold("AML is suspected only with at least", "blasts", 1, 10, whole=True),
    "urgent_blast_percent": Threshold("Review is urgent from", "% blasts", 1, 20),
    "apl_score": Threshold("APL is flagged above a model score of", "", 0.1, 0.9),
    "most_unclassified_percent": Threshold("A smear is not assessed above", "% unclassified", 1, 25),
    "critical_anc": Threshold("ANC is critical under", "×10⁹/L", 0.1, 1.5),
    "critical_low_wbc": Threshold("WBC is critical under", "×10⁹/L", 0.1, 3),
    "critical_high_wbc": Threshold("WBC is critical over", "×10⁹/L", 20, 300),
    "referred_lymphocytes": Threshold("An adult's new lymphocytosis is referred over", "×10⁹/L", 3, 15),
    "left_shift_band_percent": Threshold("Bands make a left shift over", "%", 3, 30),
    "left_shift_immature_percent": Threshold("Immature granulocytes make a left shift over", "%", 0.5, 10),
    "most_smudges_per_100": Threshold("Smudge cells need the signer's choice over", "per 100 leukocytes", 5, 50),
    "target": Threshold("A full count is", "leukocytes", 50, 500, whole=True),
    "target_with_blasts": Threshold("With blasts, a full count is", "leukocytes", 100, 1000, whole=True),
}
AT_MOST = {"urgent_blast_percent": "aml_percent", "target": "target_with_blasts"}


def departures(values: Mapping[str, float]) -> dict[str, float]:
    """Checks the values, and gives those that differ from the defaults."""
    defaults, faults = asdict(Rules()), {}
    for name, value in values.items():
        if not (rule := THRESHOLDS.get(name)):
            faults[name] = "There is no such threshold."
        elif not rule.least <= value <= rule.most or (rule.whole and value % 1):
            faults[name] = f"Give a {'whole ' * rule.whole}number from {rule.allowed} {rule.unit}".strip() + "."
    merged = defaults | dict(values)
    for lower, upper in AT_MOST.items():
        if not faults and merged[lower] > merged[upper]:
            faults[lower] = f"This cannot be above “{THRESHOLDS[upper].title} {merged[upper]:g}”."
    if faults:
        raise ValidationError(faults)
    return {name: int(v) if THRESHOLDS[name].whole else v for name, v in values.items() if v != defaults[name]}
