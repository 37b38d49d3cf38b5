"""Retracting a report, and refiling a smear that was reported under the wrong patient."""

from datetime import datetime

from django.core.exceptions import ValidationError
from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.audit.trail import given_reason
from wbcportal.reports.publishing import publish
from wbcportal.reports.snapshot import freeze_retraction
from wbcportal.review import amending
from wbcportal.review.attesting import Signer, attesting
from wbcportal.smears import calls
from wbcportal.smears.changes import Conflict, changing
from wbcportal.smears.copying import copy_findings
from wbcportal.smears.models import Ending, Patient, Smear, Stage, Status
from wbcportal.smears.refresh import refresh
from wbcportal.smears.registration import register_smear, standing


def check_retractable(smear: Smear, by: User) -> None:
    require(by, Act.RETRACT)
    if refiled := Smear.objects.filter(refiled_from=smear).first():
        raise Conflict(f"This report is already retracted, and the smear is refiled as number {refiled.pk}.")
    if smear.status == Status.VOID or not smear.reports.exists():
        raise Conflict("This smear has no report to retract.")


def retract(
    smear: Smear,
    signer: Signer,
    *,
    reason: str,
    patient: Patient | None = None,
    accession: str = "",
    collected_at: datetime | None = None,
) -> Smear:
    """Withdraw the latest report, and open a call. With `patient`, the right one, refile the smear under them.

    Retracting a preliminary report leaves the smear open, or that would be a way for staff to void a referred one.
    A smear that was retracted before the right patient was known can still be refiled.
    """
    by = signer.user
    with attesting(smear, signer, check_retractable) as smear:
        last, reason = smear.reports.latest("version"), given_reason(reason)
        patient = patient and standing(patient)
        _check(smear, last.status, patient, bool(accession or collected_at))
        with changing(smear.pk) as smear:
            if smear.status == Status.ANALYSING:
                refresh(smear, by=by)  # records the flags seen so far, so that they go with it
            report = freeze_retraction(last, reason, wrong_patient=patient is not None, by=by)
            if patient or not smear.is_open or smear.status == Status.AMENDING:
                smear.retracted_at = smear.retracted_at or timezone.now()
            amending.end(smear, Ending.RETRACTED)
            trail.record(
                by,
                "report.retracted",
                "Retracted the report" + (": wrong patient" if patient else ""),
                smear=smear.pk,
                before={"report": last.status},
                after={"report": report.status, "version": report.version, "sha256": report.sha256},
                reason=reason,
            )
            publish(report)
            if patient:
                calls.take_back(calls.of_patient(smear), "The specimen was another patient's.", by=by)
            why = "the specimen was another patient's" if patient else "disregard it"
            calls.open_correction(smear, f"The report is retracted: {why}", by=by)
        if patient:
            _refile(smear, patient, accession or smear.accession, collected_at or smear.collected_at, reason, by)
    return smear


def _check(smear: Smear, stage: str, patient: Patient | None, reordered: bool) -> None:
    if not patient and stage == Stage.RETRACTED:
        raise Conflict("This report is already retracted.")
    if not patient and reordered:
        raise ValidationError({"patient": "Name the patient under whom the smear is to be refiled."})
    if patient == smear.patient:
        raise ValidationError({"patient": "The smear is already under this patient."})


def _refile(old: Smear, patient: Patient, accession: str, collected_at: datetime, reason: str, by: User) -> None:
    """The WBC and the order's details stay behind: they may be the wrong patient's."""
    kept = {
        name: getattr(old, name)
        for name in ("priority", "layout", "method", "microscope", "synthetic", "quality_control")
    }
    new = register_smear(patient, accession=accession, collected_at=collected_at, **kept, by=by)
    trail.record(by, "smear.refiled", f"Refiled as {new}", smear=old.pk, after={"mrn": patient.mrn}, reason=reason)
    with changing(new.pk, by=by) as new:
        new.refiled_from = old
        copy_findings(old, new)
        flags = {"flags": list(new.raised.values_list("ground", flat=True))}
        summary = f"Took over the images, labels and flags of {old}"
        trail.record(by, "smear.refiled", summary, smear=new.pk, after=flags, reason=reason)
