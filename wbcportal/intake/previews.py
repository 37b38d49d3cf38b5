"""A list's rows held against the register: who and what is known already, what is new, and what is at fault."""

from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError

from wbcportal.intake.columns import OF_PATIENTS, title
from wbcportal.intake.lookups import among
from wbcportal.intake.rows import Entry, Reader
from wbcportal.lab.models import Site
from wbcportal.lab.wbc import USUAL
from wbcportal.smears import duplicates, registration, search
from wbcportal.smears.models import Patient, Sex, Smear, Status
from wbcportal.smears.registration import Draft


@dataclass
class Line:
    """A row, and what importing it would do."""

    entry: Entry
    patient: Patient | None = None
    smear: Smear | None = None
    new_patient: bool = False
    new_smear: bool = False
    extreme_wbc: bool = False


@dataclass
class Preview:
    site: Site
    reader: Reader
    lines: list[Line]
    patients: list[Draft[Patient]] = field(default_factory=list)  # the new ones
    smears: list[Draft[Smear]] = field(default_factory=list)

    @property
    def faulty(self) -> list[Line]:
        return [line for line in self.lines if line.entry.faults]

    @property
    def extreme(self) -> list[int]:
        """The rows whose WBC has to be confirmed."""
        return [line.entry.row for line in self.lines if line.extreme_wbc]

    @property
    def news(self) -> str:
        """Such as "1 patient and 2 orders"; empty if nothing is new."""
        counts = {"patient": len(self.patients), "order": len(self.smears)}
        return " and ".join(f"{count:,} {thing}{'s' * (count > 1)}" for thing, count in counts.items() if count)

    def obstacle(self, *, wbc_confirmed: bool) -> str:
        """Why it cannot be imported, if anything."""
        if self.reader.table.unsure:
            words = self.reader.table.readings[self.reader.table.encoding]
            return f"The list is not Unicode, so “{words}” may be misread. Give its encoding, or save it as CSV UTF-8."
        if self.reader.open_date:
            return f"Is the day or the month first in “{self.reader.open_date}”? Say which."
        if faulty := self.faulty:
            more = f" Faulty rows in all: {len(faulty):,}." if faulty[1:] else ""
            return f"Row {faulty[0].entry.row}: {' '.join(faulty[0].entry.faults)}{more}"
        if self.extreme and not wbc_confirmed:
            return f"The WBC in row {self.extreme[0]} is extreme. Check each such value, and confirm them."
        return ""


def compare(reader: Reader) -> Preview:
    """It has no lines while a person has yet to say how the list is to be read."""
    lines = [] if reader.open_date or reader.table.unsure else [Line(entry) for entry in reader.entries()]
    found = Preview(reader.site, reader, lines)
    _find_patients(found)
    _find_smears(found)
    _warn_of_duplicates(found)
    return found


def _find_patients(found: Preview) -> None:
    keys = [search.key(line.entry.values.get("mrn", "")) for line in found.lines]
    stored = among(Patient.objects.select_related("merged_into"), "mrn_key", keys)
    known: dict[str, tuple[Patient, str]] = {each.mrn_key: (each, "is registered with") for each in stored}
    for key, line in zip(keys, found.lines, strict=True):
        entry = line.entry
        said = {name: value for name, value in entry.values.items() if name in OF_PATIENTS and value}
        if not _has(entry, "mrn", "family_name"):
            continue
        if key in known:
            patient, where = known[key]
            line.patient = patient.merged_into or patient
            if _differences(line.patient, said) and (differences := _differences(patient, said)):
                entry.fault("mrn", f"{said['mrn']} {where} {differences}. A list never changes a patient.")
                line.patient = None
            elif line.patient.sex == Sex.UNKNOWN != said.get("sex", Sex.UNKNOWN):
                entry.warnings.append("The patient's record has no sex, and a list never changes it.")
            continue
        try:
            found.patients.append(draft := registration.draft_patient(found.site, **said))
        except ValidationError as error:
            entry.refuse(error)
        else:
            line.patient, line.new_patient = draft.record, True
            known[key] = draft.record, f"is also in row {entry.row}, with"


def _differences(patient: Patient, said: dict[str, Any]) -> str:
    """How the record reads where the row says otherwise. A blank cell says nothing."""
    names = [name for name in ("family_name", "given_name") if name in said]
    found = [f"the name {patient.name}"] * any(_letters(said[n]) != _letters(getattr(patient, n)) for n in names)
    if said.get("birth_date", born := patient.birth_date) != born:
        found.append(f"the date of birth {born.day} {born:%b %Y}" if born else "no date of birth")
    if {said.get("sex"), patient.sex} == {Sex.FEMALE, Sex.MALE}:
        found.append(f"the sex {patient.sex}")
    return " and ".join(found)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, search.fold(name)))


def _find_smears(found: Preview) -> None:
    keys = [search.key(line.entry.values.get("accession", "")) for line in found.lines]
    known: dict[str, list[Smear]] = {}
    for smear in among(Smear.objects.defer("differential", "flags"), "accession_key", keys):
        known.setdefault(smear.accession_key, []).append(smear)
    patients = [line.patient.pk for line in found.lines if line.patient]
    orders = Smear.objects.filter(voided_at=None, retracted_at=None).values_list("patient", "accession_key")
    respelt = {(patient, search.bare(key)) for patient, key in among(orders, "patient", patients)}
    rows: dict[str, int] = {}
    for key, line in zip(keys, found.lines, strict=True):
        entry = line.entry
        order = {name: value for name, value in entry.values.items() if name not in OF_PATIENTS}
        if key and rows.setdefault(key, entry.row) != entry.row:
            entry.fault("accession", f"{order['accession']} is also in row {rows[key]}.")
        if not order or not _has(entry, "accession", "collected_at"):
            continue
        try:  # without a patient too, so that all of a row's faults are named at once
            draft = registration.draft_smear(found.site, line.patient or Patient(), wbc_confirmed=True, **order)
        except ValidationError as error:
            entry.refuse(error)
            continue
        if line.patient and not (key in known and _is_registered(line, draft, known[key], set(order))):
            line.smear, line.new_smear = draft.record, True
            found.smears.append(draft)
            if (wbc := draft.record.wbc) is not None and not USUAL[0] <= wbc <= USUAL[1]:
                line.extreme_wbc = True
                entry.warnings.append("The WBC is extreme. Check it.")
            if (line.patient.pk, search.bare(key)) in respelt:
                entry.warnings.append("This patient has a smear whose accession differs only in zeros or punctuation.")


def _is_registered(line: Line, draft: Draft[Smear], namesakes: list[Smear], said: set[str]) -> bool:
    """Whether the accession is taken, or this very order was withdrawn: the same list must not bring it back."""
    new, entry = draft.record, line.entry
    standing = [smear for smear in namesakes if smear.status not in (Status.VOID, Status.RETRACTED)]
    own = [smear for smear in standing or namesakes if smear.patient_id == new.patient_id]
    line.smear = next((smear for smear in own if abs(smear.collected_at - new.collected_at).total_seconds() < 60), None)
    if not line.smear:
        if standing:
            how = "with another time of collection" if own else "for another patient"
            entry.fault("accession", f"{new.accession} is already registered {how}.")
        return bool(standing)
    changed = [n for n in sorted(said - {"accession", "collected_at"}) if getattr(line.smear, n) != getattr(new, n)]
    if not standing:
        entry.warnings.append(f"This order is {line.smear.status}, and is not registered again.")
    elif changed:
        entry.warnings.append(f"The registered order differs, and is left as it is: {', '.join(map(title, changed))}.")
    return True


def _warn_of_duplicates(found: Preview) -> None:
    new = [(line.entry, line.patient) for line in found.lines if line.new_patient and line.patient]
    likenesses = duplicates.likely_duplicates([patient for _, patient in new])
    for (entry, patient), alike in zip(new, likenesses, strict=True):
        for likeness in alike:
            other = likeness.patient
            unpadded = patient.mrn_key.lstrip("0") == other.mrn_key.lstrip("0")
            if unpadded and _letters(patient.family_name) == _letters(other.family_name):
                entry.fault(
                    "mrn", f"{other.name} has the number {other.mrn}. A spreadsheet may have dropped its zeros."
                )
            else:
                entry.warnings.append(f"May be the same person as {other.name} ({other.mrn}). {likeness.why}.")


def _has(entry: Entry, *names: str) -> bool:
    """Whether the row has these values. One that could not be read is a fault already."""
    lacking = [name for name in names if not entry.values.get(name)]
    for name in lacking:
        blamed = (title(name), "Name" if name == "family_name" else "The row", "A cell")
        if not any(fault.startswith(blamed) for fault in entry.faults):
            entry.fault(name, "This cannot be blank.")
    return not lacking
