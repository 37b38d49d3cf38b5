"""The AML and APL flags, and the other findings that a differential raises."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from analysis.differential import FEWEST_FOR_PERCENTAGES, Differential, References
from analysis.labels import BLASTS, IMMATURE_GRANULOCYTES, NEUTROPHILS, Label
from analysis.results import Reading

_APL_CAUTION = 0.8  # cells with a score of 0 that join the mean: one blast alone needs 0.9, and five need 0.58


class Aml(StrEnum):
    """The AML flag's values, most alarming first."""

    SUSPECTED = "aml_suspected"
    BLASTS_SEEN = "blasts_seen"
    POSSIBLE_BLASTS = "possible_blasts"
    NOT_ASSESSED = "not_assessed"
    NO_BLASTS_SEEN = "no_blasts_seen"

    @property
    def text(self) -> str:
        return "AML suspected" if self is Aml.SUSPECTED else self.replace("_", " ").capitalize()


@dataclass(frozen=True)
class Rules:
    """The thresholds that a site may change. Counts are ×10⁹/L."""

    aml_percent: float = 20
    aml_fewest_blasts: int = 3
    urgent_blast_percent: float = 10
    most_unclassified_percent: float = 10
    apl_score: float = 0.5
    left_shift_band_percent: float = 10
    left_shift_immature_percent: float = 2
    critical_anc: float = 0.5
    critical_low_wbc: float = 0.5
    critical_high_wbc: float = 100
    referred_lymphocytes: float = 5
    most_smudges_per_100: float = 20
    target: int = 100
    target_with_blasts: int = 200


@dataclass(frozen=True)
class Flags:
    aml: Aml
    message: str  # the AML flag as a sentence
    apl: bool
    urgent: bool  # blasts at the urgent percentage or above
    undecided: int  # possible blasts that wait for a person
    left_shift: bool
    critical: list[str]
    notable: list[str]  # findings that call for no action by themselves


@dataclass(frozen=True)
class Summary:
    differential: Differential
    flags: Flags
    target: int  # the number of leukocytes that this smear should have
    smudges: dict[str, Any] | None = None  # where there are many: the ANC either way, and the reviewer's choice

    def as_json(self) -> dict[str, Any]:
        differential = self.differential.as_json() | {"target": self.target, "smudges": self.smudges}
        return {"differential": differential, "flags": vars(self.flags).copy()}


def summarise(
    cells: Sequence[Reading],
    rules: Rules = Rules(),
    *,
    wbc: float | None = None,
    wbc_corrected: bool = False,
    unfinished: str | None = None,
    doubtful: int = 0,
    child: bool = False,
    known: Iterable[str] = Label,
    auer_rods: bool = False,
    newborn: bool = False,
    references: References | None = None,
    bands_apart: bool = True,
    smudges_counted: bool | None = None,
) -> Summary:
    """Count a smear's cells and flag it. `unfinished` says why some cells may be missing, if any may be.

    `doubtful` counts possible blasts that a person could not classify.
    `known` names the classes that the method can see. A `newborn` is in the first week of life.
    `smudges_counted` is the reviewer's choice to count many smudge cells as lymphocytes. It changes no blast flag.
    """
    counts = Counter(cell.label for cell in cells if cell.counted)
    unknown = frozenset(Label).difference(known, [Label.UNCLASSIFIED])
    intact = Differential(counts, wbc, wbc_corrected, unknown, references or {}, bands_apart)
    differential, smudges = _with_smudges(intact, rules, smudges_counted)
    undecided = sum(cell.possible_blast for cell in cells)
    aml, message = _aml(cells, intact, rules, undecided, doubtful, unfinished, child)
    flags = Flags(
        aml=aml,
        message=message,
        apl=auer_rods or _apl(cells, rules),
        urgent=intact.percent(BLASTS) >= rules.urgent_blast_percent,
        undecided=undecided,
        left_shift=differential.percent({Label.BAND_NEUTROPHIL}) > rules.left_shift_band_percent
        or differential.percent(IMMATURE_GRANULOCYTES) > rules.left_shift_immature_percent,
        critical=_critical(differential, rules),
        notable=differential.outside() + (["Nucleated red cells"] if counts[Label.NRBC] and not newborn else []),
    )
    return Summary(differential, flags, rules.target_with_blasts if intact.count(BLASTS) else rules.target, smudges)


def _with_smudges(
    intact: Differential, rules: Rules, chosen: bool | None
) -> tuple[Differential, dict[str, Any] | None]:
    whole = intact.with_smudges_as_lymphocytes()
    if whole.short or intact.percent({Label.SMUDGE}) <= rules.most_smudges_per_100:
        return intact, None
    ancs = {"anc_apart": intact.absolute(NEUTROPHILS), "anc_as_lymphocytes": whole.absolute(NEUTROPHILS)}
    return whole if chosen else intact, ancs | {"counted": chosen}


def referral_message(aml: Aml, *, child: bool = False, urgent: bool = False) -> str:
    """The sentence for either of the two values that send a smear to a pathologist."""
    if aml is Aml.SUSPECTED:
        suspicion = "Acute leukaemia" if child else "AML"
        return f"{suspicion} suspected: blasts in the acute leukaemia range; lineage needs flow cytometry"
    return f"Blasts seen: {'urgent ' if urgent else ''}pathologist review"


def _aml(
    cells: Sequence[Reading],
    counted: Differential,
    rules: Rules,
    undecided: int,
    doubtful: int,
    unfinished: str | None,
    child: bool,
) -> tuple[Aml, str]:
    if counted.count(BLASTS) >= rules.aml_fewest_blasts and counted.percent(BLASTS) >= rules.aml_percent:
        return Aml.SUSPECTED, referral_message(Aml.SUSPECTED, child=child)
    if any(cell.label in BLASTS for cell in cells):
        urgent = counted.percent(BLASTS) >= rules.urgent_blast_percent
        return Aml.BLASTS_SEEN, referral_message(Aml.BLASTS_SEEN, urgent=urgent)
    if undecided:
        cells_need = "1 cell needs" if undecided == 1 else f"{undecided} cells need"
        return Aml.POSSIBLE_BLASTS, f"Possible blasts: {cells_need} your decision"
    if doubtful:
        return Aml.POSSIBLE_BLASTS, f"Possible blasts: {doubtful} could not be classified"
    if doubt := unfinished or _too_little(counted, rules):
        return Aml.NOT_ASSESSED, f"Not assessed: {doubt}"
    return Aml.NO_BLASTS_SEEN, f"No blasts seen in {counted.leukocytes} cells"


def _too_little(counted: Differential, rules: Rules) -> str | None:
    unclassified = counted.count({Label.UNCLASSIFIED})
    classified = counted.leukocytes - unclassified
    if classified < FEWEST_FOR_PERCENTAGES:
        return f"{classified} of the {FEWEST_FOR_PERCENTAGES} leukocytes needed are classified"
    if counted.percent({Label.UNCLASSIFIED}) > rules.most_unclassified_percent:
        return f"{unclassified} of {counted.leukocytes} leukocytes are unclassified"
    return None


def _apl(cells: Sequence[Reading], rules: Rules) -> bool:
    seen = Differential(Counter(cell.label for cell in cells))  # an uncounted cell is evidence too
    if seen.count({Label.ABNORMAL_PROMYELOCYTE}):
        return True
    pooled = BLASTS | {Label.PROMYELOCYTE}
    # Normal promyelocytes score as high as those of APL, but in a left shift their later stages outnumber them.
    if seen.count({Label.MYELOCYTE, Label.METAMYELOCYTE}) > seen.count(pooled):
        return False
    suspects = [cell for cell in cells if cell.label in pooled or cell.possible_blast]
    scores = [cell.apl_score for cell in suspects if cell.apl_score is not None]
    # Unless all are promyelocytes the smear is flagged anyway, so there a few cells must score well over the line.
    caution = _APL_CAUTION if any(cell.label != Label.PROMYELOCYTE for cell in suspects) else 0
    return sum(scores) > rules.apl_score * (len(scores) + caution)


def _critical(differential: Differential, rules: Rules) -> list[str]:
    wbc, anc = differential.corrected_wbc or differential.wbc, differential.absolute(NEUTROPHILS)
    if wbc is None:
        return []
    findings = {
        f"WBC under {rules.critical_low_wbc:g} ×10⁹/L": wbc < rules.critical_low_wbc,
        f"WBC over {rules.critical_high_wbc:g} ×10⁹/L": wbc > rules.critical_high_wbc,
        f"ANC under {rules.critical_anc:g} ×10⁹/L": anc is not None and anc < rules.critical_anc,
    }
    return [text for text, found in findings.items() if found]
