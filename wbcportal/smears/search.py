"""Finding patients and smears by what people type."""

import unicodedata

from django.db.models import Q, QuerySet

from wbcportal.smears.models import Patient, Smear

STROKED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'", ",": " "})


def key(identifier: str) -> str:
    """A record number or accession, without the differences of case, spacing and invisible marks that typing brings."""
    letters = unicodedata.normalize("NFKC", identifier).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter)[0] not in "CZ")


def fold(text: str) -> str:
    """Text without case or accents."""
    letters = unicodedata.normalize("NFKD", text.casefold().translate(STROKED))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def find_patients(query: str) -> QuerySet[Patient]:
    """Those whose name and record number hold every word."""
    words = [Q(search_text__contains=word) for word in fold(query).split()[:8]]
    return Patient.objects.filter(Q(*words) | Q(mrn_key=key(query)))


def find_smears(query: str) -> QuerySet[Smear]:
    return Smear.objects.filter(Q(accession_key__contains=key(query)) | Q(patient__in=find_patients(query)))
