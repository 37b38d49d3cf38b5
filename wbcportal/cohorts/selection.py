"""Which signed smears a cohort holds."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from analysis.flags import Aml
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.cohorts.models import Cohort, PatientList
from wbcportal.lab.models import method_choices
from wbcportal.reports.conclusions import NAMES
from wbcportal.reports.models import Case
from wbcportal.reports.snapshot import MANUAL
from wbcportal.smears.models import Sex

Filters = Mapping[str, Any]  # `since`, `until`, `reviewer`, `list`, `cohort` and those of CHOICES, all optional

AGE_BANDS = {"0": (0, 0), "1-17": (1, 17), "18-39": (18, 39), "40-64": (40, 64), "65-89": (65, 89), "90+": (90, 999)}
CHOICES: dict[str, dict[str, str]] = {
    "age": {band: "Under 1" if band == "0" else band.replace("-", "–") for band in AGE_BANDS} | {"unknown": "Unknown"},
    "sex": dict(Sex.choices),
    "flag": {str(aml): aml.text for aml in Aml} | {"apl": "Exclude APL now"},
    "conclusion": NAMES,
    "method": dict(method_choices()) | {MANUAL: "Manual count"},
}
ORDER = ("cohort", "within", "since", "until", *CHOICES, "reviewer", "list")  # PostgreSQL's JSON keeps none of its own


def select(filters: Filters, *, by: User) -> QuerySet[Case]:
    require(by, Act.COHORTS)
    return patients_cases(filters)


def patients_cases(filters: Filters) -> QuerySet[Case]:
    """Each smear's latest signed version, once. Quality-control smears are left out."""
    return Case.objects.filter(rule(filters), quality_control=False)


def rule(filters: Filters) -> Q:
    """All of the filters at once. Days are those of collection in the laboratory's zone, and both ends count."""
    return Q(*(_rule(name, value) for name, value in filters.items() if value))


def stored_form(filters: Filters) -> dict[str, Any]:
    """As JSON can hold them."""
    return {name: str(value) if isinstance(value, date) else value for name, value in filters.items() if value}


def band_of(age: int | None) -> str:
    return next((band for band, (low, high) in AGE_BANDS.items() if age is not None and low <= age <= high), "unknown")


def _rule(name: str, value: Any) -> Q:
    match name:
        case "cohort":
            return rule(_stored(Cohort, name, value).filters)
        case "within":
            return rule(value)
        case "list":
            return Q(patient__in=_stored(PatientList, name, value).standing())
        case "age":
            return Q(age__range=AGE_BANDS[value]) if value in AGE_BANDS else Q(age=None)
        case "flag" if value == "apl":
            return ~Q(apl_verdict="")
        case "reviewer":
            return Q(signed_by=User.normalize_username(value))
    return Q((({"since": "day__gte", "until": "day__lte"}).get(name, name), value))


def _stored(model: Any, name: str, pk: int) -> Any:
    if found := model.objects.filter(pk=pk).first():
        return found
    raise ValidationError({name: f"There is no saved {name} {pk}."})


def in_words(filters: Filters) -> str:
    """Names no patient."""
    words = []
    for name, value in sorted(filters.items(), key=lambda item: ORDER.index(item[0])):
        if value and name == "cohort":
            words.append(in_words(_stored(Cohort, name, value).filters))
        elif value and name == "within":
            words.append(in_words(value))
        elif value and name == "list":
            words.append(f"a list of {_stored(PatientList, name, value).standing().count()} patients")
        elif value:
            words.append(f"{name} {CHOICES.get(name, {}).get(value, value)}")
    return "; ".join(words) or "all signed smears"
