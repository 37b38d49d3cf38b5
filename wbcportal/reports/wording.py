"""All that a report says, as text, from its snapshot alone. The page, the PDF and HL7's comments lay it out."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.template.defaultfilters import pluralize
from django.utils.dateformat import format as spell

from analysis.differential import rounded
from analysis.flags import Aml
from wbcportal.accounts.models import Role
from wbcportal.lab.intervals import is_child
from wbcportal.reports.conclusions import UNCONFIRMED
from wbcportal.smears.models import Ground, Priority, Sex
from wbcportal.smears.observations import NOT_ASSESSED
from wbcportal.smears.referral import BLAST_GROUNDS

Content = dict[str, Any]  # a snapshot, of any format
Fact = tuple[str, str]  # a name, and its text

GRAVE = (Aml.SUSPECTED, Aml.BLASTS_SEEN, Aml.POSSIBLE_BLASTS)
CONCLUDED = (*BLAST_GROUNDS, Ground.APL)  # the conclusion says what became of these; their bare names would mislead


@dataclass(frozen=True)
class Sentence:
    text: str
    strong: bool = False


@dataclass(frozen=True)
class Row:
    name: str
    part: bool  # of the row above, which already includes it
    grave: bool  # blasts, which no reference interval would mark
    count: str
    result: str
    interval: str
    absolute: str
    mark: str  # L or H, beside the absolute count
    reference: str


class Wording:
    """A retracted version names its patient, its reason and its signer, and shows no result."""

    title = "Blood smear report"
    columns = ("Class", "Cells", "Result", "95% interval", "×10⁹/L", "", "Reference")

    def __init__(self, content: Content) -> None:
        self.content = content
        self.patient, self.order, self.flags = content["patient"], content["order"], content["flags"]
        self.differential = content["differential"]
        self.retracted = content["status"] == "retracted"
        self.manual = bool(self.differential.get("manual"))
        self.zone = ZoneInfo(content["laboratory"]["time_zone"])
        self.child = is_child(self.order["age"])
        self.signers = [each for each in (content["signature"], content.get("second_signature")) if each]
        by_pathologist = any(Role.PATHOLOGIST.label in each["roles"] for each in self.signers)
        self.reviewed_by_pathologist = by_pathologist and content["status"] != "preliminary"

    def moment(self, stamp: str) -> str:
        local = datetime.fromisoformat(stamp).astimezone(self.zone)
        return f"{spell(local, 'j M Y, H:i')} {local.tzname()}"

    @property
    def laboratory(self) -> str:
        return _joined(" · ", self.content["laboratory"]["name"], self.content["laboratory"]["address"])

    @property
    def standing(self) -> str:
        manual = " · manual count" if self.manual and not self.retracted else ""
        return f"{self.content['status'].capitalize()}, version {self.content['version']}{manual}"

    @property
    def name(self) -> str:
        return _joined(", ", self.patient["family_name"], self.patient["given_name"])

    @property
    def born(self) -> str:
        if not self.patient["birth_date"]:
            return "unknown"
        day = spell(date.fromisoformat(self.patient["birth_date"]), "j M Y")
        return f"{day} (estimated)" if self.patient.get("birth_estimated") else day

    @property
    def identity(self) -> str:
        """What every page must carry."""
        mrn, accession = self.patient["mrn"], self.order["accession"]
        return f"{self.name} · Record number {mrn} · Born {self.born} · Accession {accession}"

    @property
    def warnings(self) -> list[Fact]:
        """What a reader must know before any result."""
        content, reason = self.content, self.content.get("reason", "")
        whose = "The specimen was not this patient's. " if content.get("wrong_patient") else ""
        by_status = {
            "preliminary": ("Preliminary", "This result may change. A final report will follow."),
            "amended": ("Amended", f"This version replaces every earlier one. Reason: {reason}"),
            "retracted": ("Retracted", f"{whose}Disregard every earlier version of this report. Reason: {reason}"),
        }
        warnings = [by_status[content["status"]]] if content["status"] in by_status else []
        if self.order.get("quality_control"):
            warnings.append(("Quality control", "This slide was examined as a check. It is not the patient's result."))
        if content["synthetic"]:
            warnings.append(("Synthetic", "These cells were drawn by a program. This is not a patient."))
        return warnings

    @property
    def identifiers(self) -> list[Fact]:
        return [("Patient", self.name), ("Record number", self.patient["mrn"]), ("Born", self.born)]

    @property
    def specimen(self) -> list[Fact]:
        order, age = self.order, self.order["age"]
        years = "under 1 year" if age == 0 else age and f"{age} year{pluralize(age)}"
        return _given(
            ("Sex, age", _joined(", ", Sex(self.patient["sex"]).label, years)),
            ("Accession", order["accession"]),
            ("Collected", self.moment(order["collected_at"])),
            ("Received", order.get("received_at") and self.moment(order["received_at"])),
            ("Reported", self.moment(self.content["signature"]["at"])),
            ("Requester", order["requester"] or "not given"),
            ("Ward", order.get("ward")),
            ("Telephone", order.get("telephone")),
            ("Priority", order["priority"] == Priority.STAT and Priority.STAT.label),
        )

    @property
    def clinical_details(self) -> str:
        return self.order.get("clinical_details", "")

    @property
    def flagged(self) -> bool:
        return bool(self.flags["conclusion"] in GRAVE or self.flags["apl"] or self.flags["critical"])

    @property
    def conclusion(self) -> list[Sentence]:
        flags, left_out, second = self.flags, self.content["files_left_out"], self.content["second_opinion"] or {}
        grave = [flags["message"]]
        lesser = []
        if flags["apl"]:
            confirmed = ". The pathologist confirmed this flag" if flags.get("apl_verdict") else f". {UNCONFIRMED}"
            grave.append(f"Exclude APL now: acute promyelocytic leukaemia is suspected{confirmed}")
        elif flags.get("apl_verdict"):
            lesser.append("The pathologist overruled the APL flag. A smear cannot exclude APL")
        grave += [f"Critical: {finding}" for finding in flags["critical"]]
        lesser += [f"Since the last result: {change}" for change in flags.get("changes", [])]
        left_shift = flags["left_shift"] and not self.differential["short"] and "Left shift"
        if notable := _joined(". ", left_shift, *flags.get("notable", [])):
            lesser.append(notable)
        if undecided := flags["undecided"]:
            lesser.append(f"{undecided} further possible blast{pluralize(undecided, ' was,s were')} left unclassified")
        if (smudges := self.differential.get("smudges")) and not smudges["counted"] and smudges["anc_apart"]:
            anc = rounded(smudges["anc_as_lymphocytes"], 2)
            lesser.append(f"Many smudge cells, counted apart. As lymphocytes, they would make the ANC {anc} ×10⁹/L")
        if left_out:
            lesser.append(f"{left_out} file{pluralize(left_out)} meant for this smear could not be examined")
        if blasts := second.get("blasts"):
            lesser.append(
                f"A second opinion by the {second['method']} method, which is not part of this result, "
                f"saw {blasts} blast{pluralize(blasts)} in {second['leukocytes']} leukocytes"
            )
        if others := dict.fromkeys(flag["text"] for flag in flags["raised"] if flag["ground"] not in CONCLUDED):
            lesser.append(f"Referred for: {'; '.join(others)}")
        return [Sentence(f"{text.rstrip('.')}.", text in grave) for text in grave + lesser]

    @property
    def comments(self) -> list[Fact]:
        remarks, comment = self.content.get("remarks"), self.content["comment"]
        return _given(("Comment", comment), ("Reviewer's comment", remarks != comment and remarks))

    @property
    def count_title(self) -> str:
        return "Differential: manual count" if self.manual else "Differential"

    @property
    def rows(self) -> list[Row]:
        return [
            Row(
                name=line["name"],
                part=bool(line["part_of"]),
                grave=line["key"] == "blasts" and line["count"] > 0,
                count=str(line["count"]),
                mark=line.get("mark", ""),
                **{name: line["text"].get(name, "") for name in ("result", "interval", "absolute", "reference")},
            )
            for line in self.differential["lines"]
        ]

    @property
    def totals(self) -> list[Fact]:
        """The results that are no line of the differential."""
        order = self.order
        return _given(
            *self.differential["notes"],
            ("Haemoglobin", order.get("haemoglobin") is not None and f"{order['haemoglobin']:g} g/L"),
            ("Platelets", order.get("platelets") is not None and f"{order['platelets']:g} ×10⁹/L"),
        )

    @property
    def morphology(self) -> list[Fact]:
        seen = self.content.get("morphology", {})
        attributes = [(name, f"{count} cell{pluralize(count)}") for name, count in seen.get("attributes", [])]
        return attributes + [(name, text) for name, text in seen.get("grades", []) if text != NOT_ASSESSED]

    @property
    def not_assessed(self) -> str:
        grades = self.content.get("morphology", {}).get("grades", [])
        left = [name.lower() for name, text in grades if text == NOT_ASSESSED]
        left = ["red cells and platelets"] if len(left) == len(grades) else left
        return f"Not assessed: {', '.join(left)}." if left else ""

    @property
    def calls(self) -> list[str]:
        """None in a retraction, since a call repeats the result."""
        return [] if self.retracted else [self._call(call) for call in self.content.get("calls", [])]

    def _call(self, call: dict[str, Any]) -> str:
        outcome = ("read back" if call["read_back"] else "not read back") if call["reached"] else "not reached"
        return f"{self.moment(call['at'])}: {call['caller']} called {call['recipient']} ({call['about']}); {outcome}."

    @property
    def signatures(self) -> list[str]:
        return [
            f"{each['meaning']} by {each['name']} ({each['roles']}) on {self.moment(each['at'])}."
            for each in self.signers
        ]

    @property
    def method(self) -> str:
        """How the result came about, and the limits of that."""
        method, listed = self.content["method"], self.content["images"]
        images = [image for image in listed if image.get("kind") != "region"]
        unused = sum(image["status"] != "ok" for image in images)
        if self.manual:
            return "Method: manual count, at the microscope."
        analysed = f"{_joined(' ', method['name'], ', '.join(method['models']))}, on {len(images)} image"
        analysed += pluralize(len(images)) + (f" ({unused} unusable or excluded)." if unused else ".")
        for slide in (image for image in images if image.get("kind") == "slide" and image["status"] == "ok"):
            regions = [image["status"] for image in listed if image["sha256"] == slide["sha256"] and image["page"]]
            analysed += f" Whole slide: {regions.count('ok')} of {len(regions)} regions used. {slide['outcome']}"
        picked = [image for image in listed if image.get("selected") and image["status"] == "ok"]
        whole = {image["sha256"] for image in picked if image.get("kind") == "slide"}  # each stands for its regions
        if selected := sum(image.get("kind") != "region" or image["sha256"] not in whole for image in picked):
            analysed += f" The selected cells of {selected} image{pluralize(selected)} are in the flags, not the count."
        return _joined(
            " ", f"Method: {analysed}", method["scope"], self.child and "The model saw no children in training."
        )


def _joined(separator: str, *parts: Any) -> str:
    return separator.join(filter(None, parts))


def _given(*facts: tuple[str, Any]) -> list[Fact]:
    return [(name, text) for name, text in facts if text]
