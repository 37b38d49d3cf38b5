"""Finding and registering patients, and keeping one record for each."""

from copy import copy

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from wbcportal.accounts.permissions import Act
from wbcportal.pages.access import faults_on, permitted, typed_query
from wbcportal.pages.fields import ReasonForm
from wbcportal.pages.patient_forms import CorrectionForm, MergeForm, OtherRecordForm, PatientForm
from wbcportal.review import identity, merging
from wbcportal.smears import registration, search
from wbcportal.smears.duplicates import likely_duplicates
from wbcportal.smears.models import Patient

LISTED = 200  # smears


def choose_patient(request: HttpRequest) -> HttpResponse:
    user, form = permitted(request, Act.REGISTER), PatientForm(request.POST or None)
    taken = search.patient_numbered(request.POST.get("mrn", ""))
    alike = likely_duplicates([form.instance])[0] if form.is_valid() and not taken else []
    warned_of = ",".join(sorted(str(each.patient.pk) for each in alike))  # a tick holds for these alone
    if form.is_valid() and (not alike or request.POST.get("despite") == warned_of):
        with faults_on(form):
            return redirect("new-smear", registration.register_patient(**form.cleaned_data, by=user).pk)
    patients = [taken] if taken else [each.patient for each in alike]
    context = {"form": form, "patients": patients, "alike": alike, "warned_of": warned_of}
    return render(request, "patients/choose.html", context)


def find_patient(request: HttpRequest) -> HttpResponse:
    permitted(request, Act.VIEW)
    query = typed_query(request)
    patients = search.find_patients(query).order_by("family_name", "given_name")[:20] if query else []
    return render(request, "patients/found.html", {"patients": patients, "query": query})


def patient(request: HttpRequest, patient_id: int) -> HttpResponse:
    user, patient = permitted(request, Act.VIEW), get_object_or_404(Patient, pk=patient_id)
    if patient.merged_into:
        return redirect("merged-patient", patient.pk)
    correction = CorrectionForm(request.POST if "reason" in request.POST else None, instance=copy(patient))
    if correction.is_valid():
        with faults_on(correction):
            identity.correct_patient(patient, correction.changes, correction.cleaned_data["reason"], by=user)
            messages.info(request, "The details are corrected." if correction.changes else "Nothing was changed.")
            return redirect("patient", patient.pk)
    other = OtherRecordForm(request.POST if "other" in request.POST else None, patient=patient)
    if other.is_valid():
        return redirect("merge-patients", patient.pk, other.cleaned_data["other"].pk)
    context = {"patient": patient, "correction": correction, "other": other, "alike": likely_duplicates([patient])[0]}
    smears = patient.smears.order_by("-collected_at")[:LISTED]
    return render(request, "patients/patient.html", context | {"smears": smears})


def merge(request: HttpRequest, patient_id: int, duplicate_id: int) -> HttpResponse:
    user = permitted(request, Act.REGISTER)
    kept, duplicate = (get_object_or_404(Patient, pk=pk) for pk in (patient_id, duplicate_id))
    form = MergeForm(request.POST or None)
    if form.is_valid():
        with faults_on(form):
            merging.merge(kept, duplicate, form.cleaned_data["reason"], by=user)
            messages.info(request, "The records are merged. If your LIS holds both, merge them there too.")
            return redirect("patient", kept.pk)
    sides = [(each, each.smears.order_by("-collected_at")[:LISTED]) for each in (kept, duplicate)]
    return render(request, "patients/merge.html", {"form": form, "kept": kept, "duplicate": duplicate, "sides": sides})


def merged(request: HttpRequest, patient_id: int) -> HttpResponse:
    user, patient = permitted(request, Act.REGISTER), get_object_or_404(Patient, pk=patient_id)
    if not patient.merged_into:
        return redirect("patient", patient.pk)
    form = ReasonForm(request.POST or None)
    if form.is_valid():
        with faults_on(form):
            doubtful = merging.unmerge(patient, form.cleaned_data["reason"], by=user)
            messages.info(request, "The merge is undone.")
            if accessions := ", ".join(smear.accession for smear in doubtful):
                messages.warning(request, f"These stay with the other record. Check whose they are: {accessions}.")
            return redirect("patient", patient.pk)
    return render(request, "patients/merged.html", {"form": form, "patient": patient})
