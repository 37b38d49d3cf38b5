"""Every message here has passed hl7apy in its strict mode: see `tests.support.lis.Message`."""

import re

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analysis.differential import LINES
from analysis.labels import Label
from wbcportal.lab.models import Site
from wbcportal.reports.observations import LOINC

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}


def unescaped(field):
    signs = {"F": "|", "S": "^", "R": "~", "E": "\\", "T": "&"}
    return re.sub(r"\\([^\\]+)\\", lambda match: signs.get(match[1]) or bytes.fromhex(match[1][1:]).decode(), field)


def test_a_final_report_names_its_patient_order_and_results(staff, admin):
    Site(pk=1, time_zone="Europe/Prague").save()
    admin.send("lis/", "patch", sending_facility="HAEM", application="LAB", facility="A&E")
    patient = staff.patient(mrn="0042", family_name="Dvořáková", given_name="Žofie")
    order = {"accession": "S-1", "wbc": 12, "priority": "stat", "received_at": "2024-03-01T09:30:00Z"}
    smear = staff.counted(NORMAL, patient=patient, **order)
    staff.sign(smear, comment="x")
    message = staff.hl7(smear)
    expected = {
        "MSH-4": "HAEM",
        "MSH-5": "LAB",
        "MSH-6": "A\\T\\E",
        "MSH-9": "ORU^R01^ORU_R01",
        "MSH-11": "P",
        "MSH-12": "2.5.1",
        "MSH-18": "UNICODE UTF-8",
        "PID-3": "0042^^^^MR",
        "PID-5": "Dvořáková^Žofie",
        "PID-7": "19700506",
        "PID-8": "F",
        "OBR-3": "S-1",
        "OBR-7": "20240301100000+0100",
        "OBR-25": "F",
        "OBR-27": "^^^^^S",
        "SPM-18": "20240301103000+0100",
    }
    assert {place: message[place] for place in expected} == expected
    assert message["OBR-4"].startswith("69738-3^")
    assert set(message.column(11).values()) == {"F"}
    assert message.results["26499-4"][5:9] == ["7.20", "10*9/L^^UCUM", "2-7", "H"]
    assert message.results["26464-8"][5:9] == ["12.00", "10*9/L^^UCUM", "4-10", "H"]
    assert "14869-2" not in message.results, "No pathologist reviewed it."


def test_every_class_has_a_result_and_critical_ones_are_marked(pathologist):
    tally = dict.fromkeys(map(str, Label), 1) | {"lymphocyte": 1900}
    smear = pathologist.counted(tally, wbc=0.4)
    assert pathologist.sign(smear, flag_decision="confirm", comment="x").status_code == 200
    message = pathologist.hl7(smear)
    assert set(LOINC) <= {line.key for line in LINES}
    assert {code for pair in LOINC.values() for code in pair if code} <= set(message.results)
    assert message.results["26450-7"][2:6:3] == ["SN", "<^0.1"]
    marks = message.column(8)
    assert [marks[code] for code in ("12227-5", "26499-4", "26446-5", "apl-flag")] == ["LL", "LL", "A", "AA"]
    assert "Critical: ANC under 0.5" in message.column(5)["conclusion"]
    assert "14869-2" in message.results


def test_what_was_not_measured_is_never_a_number(staff):
    smear = staff.counted({"lymphocyte": 9, "segmented_neutrophil": 3, "nrbc": 2})
    staff.sign(smear, comment="Few cells")
    message = staff.hl7(smear)
    assert [code for code, kind in message.column(2).items() if kind in ("NM", "SN")] == ["11282-1"]
    values = message.column(5)
    assert (values["26511-6"], values["19048-8"]) == ("3 of 12", "2 seen")
    assert values["blast-flag"].startswith("not_assessed^")


SIGNS = ["|", "^", "~", "\\", "&", '""', "\\F\\", "\r", "\n", "\x0b", "\x1c", "\t", "\x1b", "\rOBX|9|", "ř", "王", "a"]


@settings(max_examples=12, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(SIGNS), min_size=1, max_size=10).map("".join))
def test_peoples_text_stays_text(staff, text):
    text = f"10^9/L {text}."
    smear = staff.counted(NORMAL, patient=staff.patient(family_name=text, given_name='""'))
    staff.sign(smear, comment=text * 40)
    message = staff.hl7(smear)
    lines = [unescaped(line) for line in message.column(5)["comment"].split("~")]
    assert lines[0].startswith("10^9/L")
    assert "".join("".join(lines).split()) == "".join(text.split()) * 40
    family, given_name = message["PID-5"].split("^")
    assert unescaped(family).split() == text.split()
    assert given_name != '""' == unescaped(given_name), "Two quotation marks would clear the name."
    assert not re.search("[\x00-\x1f]", "".join(field for segment in message.segments for field in segment))


def test_a_quality_control_slide_cannot_pass_for_the_patients_result(staff):
    smears = [staff.counted({"lymphocyte": 100}, quality_control=control) for control in (True, False)]
    for smear in smears:
        assert staff.sign(smear).status_code == 200
    control, usual = map(staff.hl7, smears)
    assert (control["SPM-11"], usual["SPM-11"]) == ("Q^Control specimen^HL70369", "")
    assert control["OBX-5"].startswith("QUALITY CONTROL: ") and "QUALITY" not in usual["OBX-5"]
