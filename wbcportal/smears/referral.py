"""When a smear goes to a pathologist. A raised flag is a row that nothing removes."""

from analysis.flags import Aml, Rules, Summary
from analysis.labels import LYMPHOCYTES, Label
from wbcportal.audit import trail
from wbcportal.smears.models import REPORTED, Flag, Ground, Smear
from wbcportal.smears.readings import Readings

BLAST_GROUNDS = (Ground.AML_SUSPECTED, Ground.BLASTS_SEEN)


def flagged(summary: Summary) -> list[Ground]:
    """The blast and APL flags in a summary that refer a smear."""
    blasts = [Ground(summary.flags.aml)] if summary.flags.aml in (Aml.SUSPECTED, Aml.BLASTS_SEEN) else []
    return [*blasts, Ground.APL] if summary.flags.apl else blasts


def other_grounds(smear: Smear, readings: Readings, summary: Summary, rules: Rules) -> list[Ground]:
    lymphocytes = summary.differential.absolute(LYMPHOCYTES) or 0
    known = Flag.objects.filter(smear__patient=smear.patient_id, smear__status__in=REPORTED).exclude(smear=smear)
    grounds = {
        Ground.ABNORMAL_LYMPHOCYTES: any(cell.label is Label.ABNORMAL_LYMPHOCYTE for cell in readings.reviewed),
        Ground.DOUBTFUL_CELL: readings.doubtful > 0,
        Ground.LYMPHOCYTOSIS: lymphocytes > rules.referred_lymphocytes
        and not smear.child
        and not known.filter(ground=Ground.LYMPHOCYTOSIS).exists(),
    }
    return [ground for ground, found in grounds.items() if found]


def is_outgrown(smear: Smear, *summaries: Summary) -> bool:
    """Whether AML was suspected on the first images only: 3 blasts in 12 cells may turn out to be 3 in 200.

    The smear then stays referred, for blasts seen. Otherwise its flag would depend on the pace of the upload.
    """
    suspected = smear.raised.filter(ground=Ground.AML_SUSPECTED).first() if smear.referred else None
    if not suspected or any(summary.flags.aml is Aml.SUSPECTED for summary in summaries):
        return False
    return smear.originals.filter(stored_at__gt=suspected.at).exists()


def step_down(smear: Smear) -> None:
    if not smear.raised.filter(ground=Ground.BLASTS_SEEN).exists():
        _record(smear, Ground.BLASTS_SEEN, trail.ANALYSIS, "With more images, the share of blasts is lower.")


def raise_flag(smear: Smear, ground: Ground, *, by: object, note: str = "") -> None:
    """Nothing happens if that flag, or the graver blast flag, already stands. A request with a note always counts."""
    covering = BLAST_GROUNDS if ground is Ground.BLASTS_SEEN else (ground,)
    if ground is Ground.ASKED or not smear.raised.filter(ground__in=covering).exists():
        _record(smear, ground, by, note)


def _record(smear: Smear, ground: Ground, by: object, note: str) -> None:
    smear.raised.create(ground=ground, by=str(by), note=note, amendment=smear.amendments.under_way())
    trail.record(
        by,
        "flag.raised",
        f"Referred the smear: {ground.label}",
        smear=smear.pk,
        before={"referred": smear.referred},
        after={"referred": True, "flag": ground},
        reason=note,
    )
    smear.referred = True
