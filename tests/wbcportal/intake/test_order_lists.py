"""Importing lists of patients and orders."""

import io
from datetime import UTC, date, datetime
from zipfile import ZIP_STORED
from zoneinfo import ZoneInfo

import openpyxl
import pytest
import xlsxwriter
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile
from django.forms.models import model_to_dict
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from tests.support.real_images import DATA
from tests.support.zips import altered, zipped
from wbcportal.audit.checking import Findings, check_trail
from wbcportal.audit.models import Event
from wbcportal.intake import lists, tables, values
from wbcportal.lab.dates import Written
from wbcportal.lab.models import Site
from wbcportal.smears.changes import Conflict, changing
from wbcportal.smears.models import Patient, Smear

HEADER = "accession,mrn,family_name,given_name,birth_date,sex,collected_at,wbc,priority\n"
FIRST = "B-01,00031,Lefèvre,Åsa,1958-07-19,F,2024-02-27 07:15,11.5,stat\n"
SECOND = "B-02,00032,Muñoz,Inés,2012-02-03,F,2024-03-01 14:30,,routine\n"
CLEAN = HEADER + FIRST + SECOND
REGISTERED = [
    ("B-01", "00031", "Lefèvre", "Åsa", date(1958, 7, 19), "F", datetime(2024, 2, 27, 6, 15, tzinfo=UTC), 11.5, "stat"),
    (
        "B-02",
        "00032",
        "Muñoz",
        "Inés",
        date(2012, 2, 3),
        "F",
        datetime(2024, 3, 1, 13, 30, tzinfo=UTC),
        None,
        "routine",
    ),
]
TODAY = date(2027, 1, 2)


@pytest.fixture(autouse=True)
def site(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path  # for the audit trail's checkpoints
    return Site.objects.create(pk=1, time_zone="Europe/Paris")


def send(person, data, step="import", **options):
    file = SimpleUploadedFile("list", data.encode() if isinstance(data, str) else data)
    return person.api.post(f"/api/v1/orders/{step}/", {"file": file, **options})


def noted(response, kind="faults"):
    return {row["row"]: " ".join(row[kind]) for row in response.json()["rows"] if row[kind]}


def registered():
    patient = [f"patient__{name}" for name in ("mrn", "family_name", "given_name", "birth_date", "sex")]
    return list(Smear.objects.order_by("pk").values_list("accession", *patient, "collected_at", "wbc", "priority"))


def workbook(*sheets, **options):
    """A cell may be a (value, number format) pair."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "m/d/yy h:mm"} | options) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for y, row in enumerate(rows):
                for x, cell in enumerate(row):
                    pair = isinstance(cell, tuple)
                    sheet.write(y, x, *((cell[0], book.add_format({"num_format": cell[1]})) if pair else [cell]))
    return file.getvalue()


def cells(text):
    return [line.split(",") for line in text.splitlines()]


TYPED = [
    ["Round"],
    [],
    *cells(HEADER),
    [(1, '"B-"00'), (31, "00000"), "Lefèvre", "Åsa", date(1958, 7, 19), "F",
     datetime.fromisoformat("2024-02-27 07:15"), 11.5, "stat"],
    ["B-02", "00032", "Muñoz", "Inés", date(2012, 2, 3), "F", datetime.fromisoformat("2024-03-01 14:30")],
]  # fmt: skip
SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "more columns": "Order ID,Patient ID,Phone," + HEADER + "-,--,-\n7,8,9," + FIRST + "8,9,1," + SECOND,
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "header twice": HEADER + FIRST + "\n" + HEADER + SECOND,
    "german": "sep=;\nFrühdienst;;\n;;\n"
    "Auftragsnr.;Pat.-Nr.;Name;Vorname;Geb.-Datum;Geschlecht;Abnahme;Leukozyten [/nl];Cito\n"
    'B-01;="00031";Lefèvre;Åsa;19.07.1958;w;27.02.2024 7.15 Uhr;11,5;ja\n;;\n'
    'B-02;00032;Muñoz;Inés;3.2.2012;weiblich;01.03.2024 14:30;–;\n',
    "american": "MRN#, Patient Name ,D.O.B.,Gender,Specimen ID,"
    "Collection Date,Collection Time,WBC (cells/mm3),Priority\n"
    '00031 ,"Lefèvre, Åsa",7/19/58,f,B-01,2/27/2024,7:15 AM,"11,500",URGENT\n'
    '\'00032,"Muñoz, Inés",2/3/12,Female,B-02,3/1/2024,2:30 PM,N/A,\n',
    "order in a heading": CLEAN.replace("birth_date", "DOB (dd/mm/yyyy)").replace("2012-02-03", "03/02/2012"),
    "workbook": workbook([["Notes"]], TYPED),
    "workbook from a Mac": workbook(TYPED, date_1904=True),
}  # fmt: skip


@pytest.mark.parametrize("saved", SAVED)
def test_a_list_imports_the_same_however_it_was_saved(staff, saved):
    Site.objects.update(list_encoding="cp1252")
    response = send(staff, SAVED[saved])
    assert (response.status_code, response.json()["detail"]) == (201, "Imported 2 patients and 2 orders.")
    assert registered() == REGISTERED and not Smear.objects.exclude(telephone="")


@pytest.mark.skipif(not (DATA.parent / "intake").exists(), reason="the laboratories' lists are not in ../shared/intake")
def test_the_laboratories_own_lists(staff):
    lists = {path.stem: path.read_bytes() for path in (DATA.parent / "intake" / "worklists").iterdir()}
    clean = [row["values"] for row in send(staff, lists["clean"], "preview").json()["rows"]]
    assert (clean[0]["mrn"], clean[0]["given_name"]) == ("000417", "Zoë")
    for name in ("excel-europe", "excel-us", "unicode-text", "workbook"):
        rows = send(staff, lists[name], "preview").json()["rows"]
        assert [{"priority": "routine"} | row["values"] | {"ward": ""} for row in rows] == [
            row | {"ward": ""} for row in clean
        ]
    assert send(staff, lists["ambiguous-dates"]).json()["needs_date_order"]
    faults = noted(send(staff, lists["bad-rows"]))
    assert [fault.split(":")[0] for fault in faults.values()] == ["WBC", "Accession", "Record number"]
    assert not Patient.objects.exists()


def test_a_preview_and_a_second_import_change_nothing(staff):
    preview = send(staff, CLEAN.replace("priority", "bed"), "preview").json()
    assert (preview["ready"], preview["new_smears"], preview["unused_columns"]) == (True, 2, ["bed"])
    assert not Patient.objects.exists()
    first = send(staff, CLEAN).json()["rows"][0]["smear"]
    assert staff.send(f"smears/{first}/void/", reason="Clotted").status_code == 200
    events, again = Event.objects.count(), send(staff, CLEAN.replace(",,routine", ",4,stat"))
    assert (again.status_code, registered(), Event.objects.count()) == (200, REGISTERED, events)
    assert noted(again, "warnings") == {
        2: "This order is void, and is not registered again.",
        3: "The registered order differs, and is left as it is: Priority, WBC.",
    }


def test_imported_smears_are_as_if_each_had_been_registered(staff, django_capture_on_commit_callbacks):
    births, counts = ["", "2024-02-25", "2020-01-01", "1950-01-01"], ["", "0.2", "7", "30", "250"]
    rows = [
        f"A{n},M{n // 2},N{n // 2},,{births[n // 2 % 4]},M,2024-02-27 07:15,{counts[n % 5]},{'SRR'[n % 3]}\n"
        for n in range(140)
    ]
    assert "extreme" in send(staff, HEADER + "".join(rows)).json()["detail"]
    with django_capture_on_commit_callbacks(execute=True):
        assert send(staff, HEADER + "".join(rows), wbc_confirmed=True).status_code == 201
    for smear in Smear.objects.order_by("pk")[:40]:
        calls = list(smear.calls.values_list("about", flat=True))
        with changing(smear.pk):
            pass
        refreshed = Smear.objects.get(pk=smear.pk)
        assert model_to_dict(refreshed, exclude=["revision"]) == model_to_dict(smear, exclude=["revision"])
        assert staff.to_phone(smear.pk) == calls and bool(calls) == (smear.wbc in (0.2, 250))
    own = Event.objects.filter(actor="sam")
    assert set(own.filter(action="smear.registered").values_list("smear", flat=True)) == {
        s.pk for s in Smear.objects.all()
    }
    assert own.filter(action="patient.registered").count() == 70
    check_trail(found := Findings())
    assert found.faults == []
    named = [int(link.split(":")[0]) for event in Event.objects.all() for link in event.follows.split()]
    assert sorted(named) == sorted(Event.objects.values_list("pk", flat=True))[:-1]  # so that no removal goes unseen


def test_each_faulty_row_is_named_as_a_spreadsheet_numbers_it_and_none_is_imported(staff):
    staff.register(patient=staff.patient(mrn="0077", family_name="Known"), accession="TAKEN")
    good = "2024-02-27 07:15,,"
    rows = {
        f"C1,1.23E+11,A,,,,{good}": "Record number: A spreadsheet has made this a number",
        f"12-Mar,2,A,,,,{good}": "Accession: A spreadsheet has made this a date",
        f"C3,0077,Other,,,,{good}": "is registered with the name Known",
        f"C4,0077,Known,,1970-06-05,,{good}": "is registered with the date of birth 6 May 1970",
        f"C5,77,Known,,,,{good}": "may have dropped its zeros",
        f"taken,6,F,,,,{good}": "already registered for another patient",
        f"b-01,7,G,,,,{good}": "b-01 is also in row 2",
        f"C8,00031,H,,,,{good}": "is also in row 2, with the name Lefèvre, Åsa",
        f"C9,9,I,,1990-02-30,H,{good}": "no such date or time as “1990-02-30”. Sex: Write F, M or U",
        f"C10,10,J,,1 Jan 25,,{good}": "1925 or 2025",
        f"C11,11,MÃ¼ller,,,,{good}": "garbled",
        f",12,L,,,,{good}": "Accession: This cannot be blank.",
        "C13,13,M,,,,2024-02-27 07:15,12000,": "Enter it in ×10⁹/L",
        "C14,14,N,,,,2024-02-27 07:15,12,5,stat": "more cells than the header",
        "C15,15,O,,,,2023-10-29 02:30,,": "The clocks changed",
        "C16,16,P,,2024-03-01,,2024-02-27,,": "before the patient was born",
        f'C17,17,"Q,,,,{good}\nC18,18,R",,,,{good}': "runs on into the next row",
        "Total,,,,,,,11.5,": "Record number: This cannot be blank.",
    }
    response = send(staff, HEADER + FIRST.replace("Lefèvre", '"Lefèvre\n"') + "\n" + "\n".join(rows))
    faults = noted(response)
    assert (response.status_code, list(faults)) == (400, list(range(4, 4 + len(rows))))
    assert [fault for fault, part in zip(faults.values(), rows.values(), strict=True) if part not in fault] == []
    assert (Patient.objects.count(), Smear.objects.count()) == (1, 1)


def test_the_order_of_day_and_month_is_asked_for_unless_it_is_known(staff, site):
    def born(text, **options):
        answer = send(staff, text, "preview", **options).json()
        return "?" if answer["needs_date_order"] else answer["rows"][-1]["values"]["birth_date"]

    open_, telling = "MRN,Surname,DOB\n1,A,03/04/1961", "MRN,Surname,DOB\n2,B,12/31/1999\n1,A,03/04/1961"
    assert [born(open_), born(open_, date_order="mdy"), born(telling)] == ["?", "1961-03-04", "1961-03-04"]
    assert born(telling.replace("12/31/", "31.12.")) == "?"
    assert send(staff, open_).status_code == 400
    Site.objects.update(date_order="dmy")
    assert [born(open_), born(telling)] == ["1961-04-03", "?"]
    assert send(staff, open_).json()["detail"] == "Imported 1 patient."


def test_dates_that_excel_has_half_converted_are_not_trusted(staff):
    rows = [["MRN", "Surname", "DOB"], ["1", "A", "24/03/1961"], ["2", "B", date(2019, 1, 12)], [1.2e17, "C"]]
    faults = noted(send(staff, workbook(rows)))
    assert "swapped day and month" in faults[3] and "lost digits" in faults[4]


def test_a_likely_duplicate_is_a_warning_and_a_merged_number_leads_to_the_kept_record(staff):
    kept = staff.patient(mrn="9", family_name="Lefevre", given_name="Asa", birth_date="1958-07-19")
    assert "same person as Lefevre, Asa (9)" in noted(send(staff, CLEAN, "preview"), "warnings")[2]
    merged = staff.patient(mrn="00031", family_name="Lefèvre", given_name="Åsa", birth_date="1958-07-19")
    Patient.objects.filter(pk=merged).update(merged_into=kept)
    assert send(staff, CLEAN).json()["rows"][0]["patient"] == kept


@pytest.mark.parametrize("meanwhile", [{"accession": "B-02"}, {"mrn": "00032"}, {"family_name": "Corrected"}], ids=str)
def test_a_change_between_checking_and_storing_imports_nothing(staff, meanwhile):
    known = staff.patient(mrn="00031", family_name="Lefèvre", given_name="Åsa", birth_date="1958-07-19")
    found = lists.preview(io.BytesIO(CLEAN.encode()), by=staff.user)
    if "family_name" in meanwhile:
        Patient.objects.filter(pk=known).update(**meanwhile)
    else:
        (staff.register if "accession" in meanwhile else staff.patient)(**meanwhile)
    with pytest.raises(Conflict):
        lists.import_list(found, by=staff.user)
    assert not Smear.objects.filter(accession="B-01").exists()


def test_an_alphabet_is_asked_for_wherever_a_name_could_be_misread(staff):
    names = {
        "cp1250": "Dvořák Čech Šťastný Kamiński Kędzior Paweł Erdős Pătraşcu Đurić",
        "cp1252": "Muñoz Søren",
        "cp1254": "Yılmaz Şahin",
        "cp1257": "Kazlauskienė Jānis Bērziņš",
        "cp1251": "Соколова Ким Вон",
        "cp932": "山田",
        "mac_roman": "José García Martí Muñoz",
        "cp850": "José Hernández Weiß",
    }
    for encoding, name in [(code, word) for code in names for word in names[code].split()]:
        data = f"MRN;Surname\n1;{name}".encode(encoding)
        assert "not Unicode" in send(staff, data).json()["detail"], name
        assert send(staff, data, "preview", encoding=encoding).json()["rows"][0]["values"]["family_name"] == name
    plain = "MRN;Surname;Given name\n1;O’Neil-Müller;Zoë Inés".encode("cp1252")
    assert send(staff, plain).status_code == 201
    assert Patient.objects.get().name == "O'Neil-Müller, Zoë Inés"


def test_a_name_that_was_garbled_before_it_was_saved_is_refused():
    for name in ["Weiß", "García", "Özil", "Paweł", "Doğan", "Niccolò", "Šimek", "Kateřina", "Zdeněk", "Miloš"]:
        assert values.name(name) == name
        with pytest.raises(ValidationError, match="garbled"):
            values.name(name.encode().decode("cp1252", "replace"))
    with pytest.raises(ValidationError, match="garbled"):
        values.name("Pawe?")


def test_the_template_can_be_filled_in_and_keeps_zeros(staff):
    Site.objects.update(wbc_unit="/uL")
    book = openpyxl.load_workbook(io.BytesIO(staff.api.get("/api/v1/orders/template.xlsx").content))
    assert book.active.column_dimensions["A"].number_format == "@"
    for row in cells(FIRST.replace("11.5,stat", "11500,stat,Dr X,4B,123,Fever,135,250") + SECOND):
        book.active.append(row)
    book.save(file := io.BytesIO())
    assert send(staff, file.getvalue()).json()["unused_columns"] == []
    assert registered() == REGISTERED
    assert Smear.objects.values_list("ward", "haemoglobin", "platelets").get(priority="stat") == ("4B", 135, 250)


def test_a_file_that_is_no_list_or_is_past_a_limit_is_refused_with_the_cause(staff):
    entities = '<!DOCTYPE a [<!ENTITY b "b">]><a>&b;</a>'
    bomb = zipped([("xl/sharedStrings.xml", bytes(31 * 2**20))])
    refusals = {
        b"\x89PNG\r\n\x1a\n\0\0": "neither text nor",
        b"\xd0\xcf\x11\xe0": "XLS",
        "a,b\n1,2": "no header row",
        HEADER: "no rows",
        CLEAN.replace("accession", "tube"): "no column for “Accession”",
        CLEAN.replace("mrn", "Record ID").replace("priority", "Patient ID"): "mean the same",
        CLEAN.replace("wbc", "WBC (%)"): "The unit “%” is not known",
        CLEAN.replace("routine", '"routine'): "quote that is not closed",
        HEADER + "x\n" * (tables.MOST_ROWS + 1): "over 20,000 rows",
        bytes(tables.MAX_BYTES + 1): "over 10 MB",
        workbook(cells(CLEAN), cells(CLEAN)): "each hold a list",
        workbook(cells(CLEAN))[:-40]: "damaged",
        bomb: "unpacks to too much",
        zipped([("xl/worksheets/sheet1.xml", "<c/>" * 1_000_001)], ZIP_STORED): "unpacks to too much",
        altered(bomb, 0, size=10): "damaged",
        zipped([("xl/worksheets/sheet1.xml", "<row></row>" * 30_000)]): "too many rows",
        zipped([("[Content_Types].xml", entities)]): "damaged",
    }
    for data, cause in refusals.items():
        response = send(staff, data)
        assert response.status_code == 400 and cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("field", "typed", "expected"),
    [
        ("wbc", "7,5", 7.5),
        ("wbc", "7.50E+00", 7.5),
        ("wbc", "7.5 x10^9/L", 7.5),
        ("wbc", "7.5 10*3/uL", 7.5),
        ("wbc", "7.5 K/µL", 7.5),
        ("wbc", "7 500 /µL", 7.5),
        ("wbc", "7.500/mm³", 7.5),
        ("wbc", "8.5E-01", 0.85),
        ("wbc", "4E-01", 0.4),
        ("wbc", "1,225E+01", 12.25),
        ("wbc", "17.5 H", 17.5),
        ("platelets", "1 250", 1250),
        ("haemoglobin", "13,5 g/dl", 135),
        ("platelets", "250 G/L", 250),
    ],
)
def test_a_unit_in_a_cell_is_heeded(field, typed, expected):
    assert values.amount(field, typed, 1) == expected


@pytest.mark.parametrize("typed", ["1.250", "1,250"])
def test_platelets_are_not_misread_a_thousandfold(typed):
    with pytest.raises(ValidationError, match="thousands or decimals"):
        values.amount("platelets", typed, 1)


SPELLINGS = [
    "%Y-%m-%dT%H:%M:%S", "%Y/%m/%d %H:%M", "%d.%m.%Y, %H.%M", "%d/%m/%y %Hh%M", "%d-%m-%Y %H%M", "%d-%b-%y %I:%M %p",
    "%A, %B %d, %Y at %I:%M:%S%p", "%d%b%Y %H:%M", "%Y%m%d%H%M", "%Y%m%d%H%M%S%z", "%Y-%m-%d %H:%M:%S.000 %z",
]  # fmt: skip


@examples(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(946_684_800 // 60, 1_790_000_000 // 60), st.sampled_from(SPELLINGS))
def test_a_time_reads_back_from_any_spelling(minutes, spelling):
    zone = ZoneInfo("America/Caracas" if "%z" in spelling else "Asia/Kolkata")
    moment = datetime.fromtimestamp(60 * minutes, zone)
    assert Written(moment.strftime(spelling)).moment("dmy", TODAY, ZoneInfo("Asia/Kolkata")) == moment


@pytest.mark.parametrize(
    "typed", ["24. März 1961", "24 mars 1961", "March 24th, 1961", "22364", "１９６１年３月２４日"]
)
def test_a_day_in_other_words(typed):
    assert Written(typed).birthday("dmy", TODAY) == date(1961, 3, 24)


@pytest.mark.parametrize("typed", ["1961", "03/1961", "26-11-23", "24 Xyz 1961", "0001-01-01", "2024-01-01 25:00"])
def test_what_is_no_whole_date_is_refused(typed):
    with pytest.raises(ValidationError):
        Written(typed).moment("dmy", TODAY, ZoneInfo("UTC"))
