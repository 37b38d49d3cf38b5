"""A report as an HL7 v2.5.1 ORU^R01 message. docs/reports.md has the mapping."""

import textwrap
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.conf import settings

from wbcportal.reports.models import Receiver, control_id
from wbcportal.reports.observations import PANEL, Observation, observations
from wbcportal.reports.wording import Wording
from wbcportal.smears.models import Priority, Report

MEDIA_TYPE = "x-application/hl7-v2+er7"
STATUSES = {"preliminary": "P", "final": "F", "amended": "C", "retracted": "W"}
LONGEST_STRING = 199
BLOOD = ("BLD", "Whole blood", "HL70487")
CONTROL = ("Q", "Control specimen", "HL70369")
ESCAPES = {ord(sign): f"\\{letter}\\" for sign, letter in zip("|^~\\&", "FSRET", strict=True)}
ESCAPES |= {control: f"\\X{control:02X}\\" for control in (*range(32), 127)}


class Encoded(str):
    """Text that goes into a field as it is."""


NULL = Encoded('""')  # tells the LIS to clear a value


def message(report: Report) -> bytes:
    versions = report.smear.reports.filter(version__lte=report.version).order_by("version")
    *earlier, wording = (Wording(version.content) for version in versions)
    segments = [
        _header(report, wording, Receiver.current()),
        _patient(wording),
        _order(wording, first=(earlier or [wording])[0]),
        *(_segment("NTE", {1: n, 2: "L", 3: _lines(note)}) for n, note in enumerate(_notes(wording, earlier), 1)),
        *_results(wording, earlier),
        _specimen(wording),
    ]
    return "".join(f"{segment}\r" for segment in segments).encode()


def _header(report: Report, wording: Wording, receiver: Receiver) -> str:
    fields = {
        2: Encoded("^~\\&"),
        3: "wbcportal",
        4: receiver.sending_facility,
        5: receiver.application,
        6: receiver.facility,
        7: _time(wording, wording.content["signature"]["at"]),
        9: ("ORU", "R01", "ORU_R01"),
        10: control_id(report),
        11: "T" if wording.content["synthetic"] or settings.DEMO else "P",
        12: "2.5.1",
        18: "UNICODE UTF-8",
    }
    return _segment("MSH", fields, first=2)  # MSH-1 is the separator itself


def _patient(wording: Wording) -> str:
    patient = wording.patient
    fields = {
        1: 1,
        3: (patient["mrn"], "", "", "", "MR"),
        5: (patient["family_name"], patient["given_name"]),
        7: (patient["birth_date"] or "").replace("-", ""),
        8: patient["sex"],
        32: "UD" if patient.get("birth_estimated") else "",
    }
    return _segment("PID", fields)


def _order(wording: Wording, first: Wording) -> str:
    order = wording.order
    fields = {
        1: 1,
        2: order["accession"],
        3: first.order["accession"],  # by which the LIS finds the result that it has to replace
        4: PANEL,
        7: _time(wording, order["collected_at"]),
        16: ("", order["requester"]),
        22: _time(wording, wording.content["signature"]["at"]),
        24: "HM",
        25: "C" if wording.retracted else STATUSES[wording.content["status"]],  # only an OBX can have the status W
        27: ("", "", "", "", "", "S" if order["priority"] == Priority.STAT else "R"),
    }
    return _segment("OBR", fields)


def _notes(wording: Wording, earlier: list[Wording]) -> list[str]:
    numbers = sorted({version.patient["mrn"] for version in earlier} - {wording.patient["mrn"]})
    renumbered = [f"An earlier version went out under the record number {mrn}. Remove it there." for mrn in numbers]
    method = [] if wording.retracted else [wording.method]
    return [
        f"{wording.standing}.",
        *renumbered,
        *wording.calls,
        *wording.signatures,
        *method,
        wording.content["notice"],
    ]


def _results(wording: Wording, earlier: list[Wording]) -> Iterator[str]:
    """Whatever an earlier version stated and this one does not is withdrawn, or it would stand in the LIS."""
    status, stated = STATUSES[wording.content["status"]], observations(wording)
    gone = {each.code.identifier: each for version in earlier for each in observations(version)}
    for each in stated:
        gone.pop(each.code.identifier, None)
    results = [(each, status) for each in stated]
    results += [(Observation(each.code, each.kind, NULL), "W" if wording.retracted else "D") for each in gone.values()]
    signer = wording.content["signature"]
    for number, (each, status) in enumerate(results, 1):
        fields = {
            1: number,
            2: each.kind,
            3: each.code,
            5: _lines(each.value) if each.kind == "TX" else each.value,
            6: each.unit and (each.unit, "", "UCUM"),
            7: each.reference,
            8: each.mark,
            11: status,
            14: _time(wording, wording.order["collected_at"]),
            16: (signer["user"], signer["name"]),
            17: ("manual", "Manual count", "99WBC") if wording.manual else "",
        }
        yield _segment("OBX", fields)


def _specimen(wording: Wording) -> str:
    order = wording.order
    collected, received = (_time(wording, order.get(name)) for name in ("collected_at", "received_at"))
    role = CONTROL if order.get("quality_control") else ""
    return _segment("SPM", {1: 1, 2: order["accession"], 4: BLOOD, 11: role, 17: collected, 18: received})


def _time(wording: Wording, stamp: str | None) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone(wording.zone):%Y%m%d%H%M%S%z}" if stamp else ""


def _segment(name: str, fields: dict[int, Any], first: int = 1) -> str:
    return "|".join([name, *(_field(fields.get(at, "")) for at in range(first, max(fields) + 1))]).rstrip("|")


def _field(value: object) -> str:
    if isinstance(value, Encoded):
        return value
    if isinstance(value, tuple):
        return "^".join(map(_field, value)).rstrip("^")
    text = " ".join(str(value).splitlines()).translate(ESCAPES)
    return "\\X2222\\" if text == NULL else text


def _lines(text: Any) -> Encoded:
    """A repetition for each line. Long lines are broken, since parsers cut off or refuse a longer string."""
    if text is NULL:
        return text
    lines = []
    for line in text.splitlines():
        pieces = textwrap.wrap(line, 150) or [""]
        if any(len(_field(piece)) > LONGEST_STRING for piece in pieces):
            pieces = textwrap.wrap(line, LONGEST_STRING // max(map(len, ESCAPES.values())))
        lines += pieces
    return Encoded("~".join(map(_field, lines)))
