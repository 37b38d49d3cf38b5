"""Which column of a list holds what, by the names that laboratories give them."""

import re
from dataclasses import dataclass

from django.core.exceptions import ValidationError

from wbcportal.smears.search import fold

_NUMBER = "( ?(number|num|no|nr|nummer|id))"
_WHEN = "( (at|on|date|dt|date ?time|date and time))?"
_DRAWN = "(collect(ed|ion)|coll|drawn?|taken|sampled)"
_RECEIVED = "(received|receipt|reception|arrived|arrival)"
# By field: its title, and a pattern for its names as `_words` gives them.
FIELDS = {
    "accession": (
        "Accession",
        f"(accession|acc|barcode){_NUMBER}?|(sample|specimen|lab|laboratory|order|slide|smear){_NUMBER}"
        "|(auftrags|proben|labor) ?(nummer|nr|id)",
    ),
    "mrn": (
        "Record number",
        f"(patient )?(mrn|urn){_NUMBER}?|(medical record|med rec|record|mr|patient|pat|pt|hospital|chart|unit){_NUMBER}"
        "|pid|ipp|nhc|patienten ?(nummer|nr|id)",
    ),
    "family_name": ("Family name", "(patient )?((family|last|sur) ?name)|(nach|familien)name|nom|apellidos?|cognome"),
    "given_name": ("Given name", "(patient )?(given|first|fore) ?names?|vorname|prenom"),
    "name": ("Name", "(patient )?(s )?(full )?name|patient|nombre|nome"),
    "birth_date": (
        "Date of birth",
        "(patient )?(d ?o ?b|date of birth|birth ?(date|day)|born)|geburtsdatum|geb datum|geboren"
        "|date de naissance|fecha (de )?nacimiento",
    ),
    "sex": ("Sex", "(patient )?(sex|gender)|geschlecht|sexe|sexo|sesso"),
    "collected_at": (
        "Collected",
        f"((sample|specimen) )?{_DRAWN}{_WHEN}|date (and )?(time )?(of )?{_DRAWN}|(sample|specimen) date( ?time)?"
        "|(ent|ab)nahme(datum|zeitpunkt)?|date de prelevement",
    ),
    "collected_time": ("Time collected", f"({_DRAWN}|sample|specimen) time|time (of )?{_DRAWN}|(ent|ab)nahmezeit"),
    "priority": ("Priority", "(order )?priority|prio|urgency|prioritat|dringlichkeit|priorite|prioridad"),
    "urgent": ("Urgent", "urgent|stat|cito"),
    "wbc": (
        "WBC",
        "(total )?(wbcs?|wcc|white (blood )?(cells?|count)|leu[ck]o([cz]yte[sn]?|s)?)( count)?|tlc",
    ),
    "haemoglobin": ("Haemoglobin", "hg?b|h(ae|a|e)moglobine?"),
    "platelets": ("Platelets", "plts?|platelets?( count)?|thrombo[cz]yte[sn]|plaquettes"),
    "requester": (
        "Requester",
        "request(er|or|ed by)|ordered by|((requesting|ordering|referring) )?(doctor|physician|clinician|provider)"
        "|einsender",
    ),
    "ward": ("Ward", "ward|(patient )?location|department|dept|station"),
    "telephone": (  # a bare "Phone" may well be the patient's own, and urgent results go to this number
        "Ward telephone",
        f"(ward|request[eo]r|doctor|physician|clinician|provider|call ?back)( s)? (telephone|phone|tel){_NUMBER}?",
    ),
    "received_at": ("Received", f"{_RECEIVED}{_WHEN}|date (and )?(time )?(of )?{_RECEIVED}|eingang"),
    "received_time": ("Time received", f"{_RECEIVED} time|time (of )?{_RECEIVED}"),
    "clinical_details": (
        "Clinical details",
        "clinical( (details|info|information|notes|history))?|diagnosis|indication",
    ),
}
# These stand for a field only where no column names it better.
VAGUE = {"date": "collected_at", "datum": "collected_at", "time": "collected_time", "sample": "accession"}
# These outrank a field's other names, as where an export has both "Accession" and "Order ID".
_OWN_NAME = re.compile(f"(accession|mrn|medical record){_NUMBER}?|ward|clinical details")
OF_PATIENTS = {"mrn", "family_name", "given_name", "name", "birth_date", "sex"}
MEASURED = ("wbc", "haemoglobin", "platelets")
TIME_OF = {"collected_at": "collected_time", "received_at": "received_time"}


@dataclass(frozen=True)
class Column:
    place: int
    heading: str
    hint: str  # what follows the name, such as a unit or "dd/mm/yyyy"


def title(field: str) -> str:
    return FIELDS[field][0] if field in FIELDS else ""


def is_header(cells: list[str]) -> bool:
    return len({_named(cell)[0] for cell in cells[:200]} - {""}) >= 2


def recognise(header: list[str]) -> dict[str, Column]:
    """By field. Refuses a header that lacks one, or has one twice."""
    found: dict[str, Column] = {}
    for place, heading in sorted(enumerate(header), key=lambda column: not _is_own_name(column[1])):
        field, hint = _named(heading)
        if field and field not in found:
            found[field] = Column(place, heading, hint)
        elif field and _is_own_name(heading) == _is_own_name(found[field].heading):
            raise ValidationError(f"The columns “{found[field].heading}” and “{heading}” mean the same. Keep one.")
    for place, heading in enumerate(header):
        if (vague := VAGUE.get(_words(heading))) and (vague == "accession" or "accession" in found):
            found.setdefault(vague, Column(place, heading, ""))
    if "name" in found and len(parts := {"family_name", "given_name"} - found.keys()) < 2:
        name = found.pop("name")  # beside one part of a name, it is the other part
        found |= dict.fromkeys(parts, name)
    for day, time in TIME_OF.items():
        if time in found and day not in found:
            found[day] = found.pop(time)
    needed = ["mrn", "name" if "name" in found else "family_name"]
    needed += ["accession", "collected_at"] if found.keys() - OF_PATIENTS - {"telephone", "ward"} else []
    if lacking := [f"“{title(field)}”" for field in needed if field not in found]:
        raise ValidationError(f"The list has no column for {' or '.join(lacking)}. Add it, or give it that heading.")
    return found if "accession" in found else {field: found[field] for field in found if field in OF_PATIENTS}


def _is_own_name(heading: str) -> bool:
    return bool(_OWN_NAME.fullmatch(_words(heading[:100])))


def _named(heading: str) -> tuple[str, str]:
    name, hint = fold(heading[:100]), ""
    if bracketed := re.fullmatch(r"(.*?)[(\[](.*)[)\]]\W*", name, re.DOTALL):
        name, hint = bracketed.groups()
    for field, (_, pattern) in FIELDS.items():
        if re.fullmatch(pattern, _words(name)):
            return field, hint.strip()
        unit = rf"(?:{pattern})[ _]*(?:in )?(?P<unit>(?:[x×*]? ?10|[a-zμ]*/|per ).*)"
        if field in MEASURED and (found := re.fullmatch(unit, name.strip())):
            return field, found["unit"]
    return "", ""


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|%", fold(heading).replace("#", " no")))
