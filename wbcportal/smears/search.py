"""Finding patients and smears by what people type."""

import re
import unicodedata

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from wbcportal.smears.models import Patient, Smear

STROKED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'", ",": " "})
STANDING = Coalesce("merged_into", "pk")  # of a patient: the id under which their smears are


def key(identifier: str) -> str:
    """A record number or accession, without the differences of case, spacing and invisible marks that typing brings."""
    letters = unicodedata.normalize("NFKC", identifier).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter)[0] not in "CZ")


def bare(mrn_key: str) -> str:
    """Without punctuation and leading zeros, which spreadsheets and people drop. Two patients may share it."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", "".join(filter(str.isalnum, mrn_key))) or mrn_key


def fold(text: str) -> str:
    """Text without case or accents."""
    letters = unicodedata.normalize("NFKD", text.casefold().translate(STROKED))
    if letters.isascii():
        return letters
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def patient_numbered(mrn: str) -> Patient | None:
    """The one with exactly this record number, or the record into which that was merged."""
    patient = Patient.objects.filter(mrn_key=key(mrn)).first()
    return patient and (patient.merged_into or patient)


def find_patients(query: str) -> QuerySet[Patient]:
    """Those whose name and record number hold every word, or did so in a record that was merged into theirs."""
    words = [Q(search_text__contains=word) for word in fold(query).split()[:8]]
    fitting = Patient.objects.filter(Q(*words) | Q(mrn_key=key(query)))
    return Patient.objects.filter(pk__in=fitting.values(standing=STANDING))


def find_smears(query: str, most: int) -> list[int]:
    """The ids of those whose accession or patient fits, newest first."""
    accessions = Smear.objects.filter(accession_key__contains=key(query)).values("pk") if key(query) else []
    found = Smear.objects.filter(Q(pk__in=accessions) | Q(patient__in=find_patients(query)))
    return list(found.order_by("-pk").values_list("pk", flat=True)[:most])


def smear_numbered(accession: str) -> Smear | None:
    return Smear.objects.filter(accession_key=key(accession), voided_at=None, retracted_at=None).first()


def scanned(code: str) -> int | None:
    """The id of the smear with exactly this accession, unless it is also another patient's record number."""
    smear = smear_numbered(code)
    if smear and patient_numbered(code) in (None, smear.patient):
        return smear.pk
    return None
