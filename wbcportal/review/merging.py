"""Two records of one person made one, and parted again. Smears and calls change hands; no report does."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.audit.models import Event
from wbcportal.audit.trail import given_reason
from wbcportal.reports.models import Case
from wbcportal.smears import calls
from wbcportal.smears.changes import Conflict, reassess
from wbcportal.smears.models import Call, Closure, Merge, Patient, Smear, Stage, Status
from wbcportal.smears.refresh import refresh
from wbcportal.smears.registration import age_at, lock_with_smears

MISREPORTED = "The report went out under another patient, while two records were merged in error. Retract and refile it"
MISTOLD = "It was phoned under another patient's name, while two records were merged in error."


@transaction.atomic
def merge(kept: Patient, duplicate: Patient, reason: str, *, by: User) -> Patient:
    """`kept` takes over the smears of `duplicate`, whose record number leads to it from then on."""
    require(by, Act.REGISTER)
    reason = given_reason(reason)
    if kept == duplicate:
        raise ValidationError({"duplicate": "A record cannot be merged with itself."})
    (kept, duplicate), smears = lock_with_smears(kept, duplicate)
    if duplicate.merged_into == kept:
        return kept
    if kept.merged_into or duplicate.merged_into:
        raise Conflict("One of these records has been merged into another already.")
    brought = [smear for smear in smears if smear.patient_id == duplicate.pk]
    records = Patient.objects.filter(Q(pk=duplicate.pk) | Q(merged_into=duplicate))
    its_calls = Call.objects.filter(patient=duplicate)
    Merge.objects.create(
        duplicate=duplicate,
        kept=kept,
        records=list(records.values_list("pk", flat=True)),
        smears=[smear.pk for smear in brought],
        calls=list(its_calls.values_list("pk", flat=True)),
        reason=reason,
        by=by.username,
    )
    records.update(merged_into=kept)
    its_calls.update(patient=kept)
    _record("patient.merged", f"Merged {duplicate} into {kept}", duplicate, kept, brought, reason, by)
    _hand_over(brought, kept)
    _compare_again(smears, brought)
    return kept


@transaction.atomic
def unmerge(duplicate: Patient, reason: str, *, by: User) -> list[Smear]:
    """Give a record back what it brought. Returns the smears that stay with the other, and may not be theirs.

    Those are the ones that were registered or moved there since, and those that were reported under the other's name.
    """
    require(by, Act.REGISTER)
    reason, merges = given_reason(reason), Merge.objects.filter(duplicate=duplicate)
    if not (made := merges.first()):
        raise Conflict("This record is not merged into another.")
    (kept, duplicate), smears = lock_with_smears(made.kept, duplicate)
    if kept.merged_into or not merges.filter(pk=made.pk).delete()[0]:
        raise Conflict("The record that was kept has been merged too, or parted. Undo the latest merge first.")
    brought = [smear for smear in smears if smear.pk in made.smears]
    misreported = [smear for smear in brought if smear.reports.exclude(patient__in=made.records).exists()]
    returned = [smear for smear in brought if smear not in misreported]
    Patient.objects.filter(pk__in=made.records).update(merged_into=duplicate)
    Patient.objects.filter(pk=duplicate.pk).update(merged_into=None)
    _record("patient.unmerged", f"Parted {duplicate} from {kept}", kept, duplicate, returned, reason, by)

    its_calls = Call.objects.filter(Q(pk__in=made.calls) | Q(smear__in=returned), patient=kept)
    its_calls = its_calls.exclude(smear__in=misreported)
    told = its_calls.filter(attempts__patient=kept, attempts__reached=True).exclude(closure=Closure.WITHDRAWN)
    mistold = list(told.values_list("pk", flat=True))
    its_calls.exclude(pk__in=mistold).update(patient=duplicate)
    for smear in returned:
        calls.correct(smear, smear.calls.filter(pk__in=mistold), MISTOLD, by=by)
    for smear in misreported:
        if smear.reports.latest("version").status != Stage.RETRACTED:
            calls.open_correction(smear, MISREPORTED, by=by)
    _hand_over(returned, duplicate)
    unheard = Q(pk__in=mistold) | Q(closure=Closure.PHONED_BEFORE, opened_at__gte=made.at)
    for smear in smears:
        calls.open_again(smear, smear.calls.filter(unheard).order_by("pk"), by=by)
    _compare_again(smears, returned)
    moves = Event.objects.filter(action="smear.moved", at__gt=made.at, smear__in=[smear.pk for smear in smears])
    doubtful = {smear.pk for smear in misreported} | set(moves.values_list("smear", flat=True))
    staying = [smear for smear in smears if smear not in returned]
    return [smear for smear in staying if smear.pk in doubtful or smear.created_at > made.at]


def _record(action: str, summary: str, was: Patient, now: Patient, smears: list[Smear], reason: str, by: User) -> None:
    before, after = ({"patient": each.pk, "mrn": each.mrn, "name": each.name} for each in (was, now))
    for smear in [None, *(each.pk for each in smears)]:
        trail.record(by, action, summary, smear=smear, before=before, after=after, reason=reason)


def _hand_over(smears: list[Smear], patient: Patient) -> None:
    for smear in smears:
        smear.patient = patient
        if smear.status not in (Status.VOID, Status.RETRACTED):
            age = age_at(patient, smear.collected_at, field="duplicate")
            smear.age = age if smear.is_open else smear.age
        smear.save()
    Case.objects.filter(smear__in=smears).update(patient=patient)


def _compare_again(smears: list[Smear], moved: list[Smear]) -> None:
    """Each may now have another last result. Those that moved must be looked at again before they are signed."""
    for smear in smears:
        (refresh if smear in moved else reassess)(smear)
        if smear.status == Status.SIGNED:
            calls.open_uncovered(smear)
