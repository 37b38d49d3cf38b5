from datetime import UTC, datetime

import pytest

from wbcportal.lab.models import Site
from wbcportal.smears.models import Patient, Smear


@pytest.mark.parametrize("again", ["007 b", "007B", " 007b ", "００７b", "\ufeff007\u200bb"])
def test_a_record_number_is_one_patients_however_it_is_typed(staff, again):
    first = staff.patient(mrn="007b")
    response = staff.send("patients/", mrn=again, family_name="Other")
    assert (response.status_code, "already registered" in response.json()["detail"]) == (400, True)
    assert staff.send("patients/lookup/", mrn=again).json()["id"] == first


def test_the_page_shows_whose_record_number_it_is(staff):
    staff.patient(mrn="007", family_name="Earlier")
    page = staff.browser.post("/patients/", {"mrn": "007", "family_name": "Later", "sex": "U"}).text
    assert "already registered" in page
    assert "Earlier" in page


def test_an_accession_is_free_again_only_once_its_smear_is_void(staff):
    first = staff.register(accession="X1")
    assert staff.order(accession="x1").status_code == 400
    assert staff.send(f"smears/{first}/void/", reason="Wrong patient").json()["status"] == "void"
    assert staff.order(accession="x1").status_code == 201


@pytest.mark.parametrize(
    ("details", "said"),
    [
        ({"wbc": 12000}, "×10⁹/L"),
        ({"wbc": 0}, "not possible"),
        ({"wbc": -3}, "not possible"),
        ({"wbc": "NaN"}, "wbc"),
        ({"wbc": "12,5"}, "wbc"),
        ({"wbc": 150}, "confirm"),
        ({"collected_at": "2999-01-01T00:00:00Z"}, "now"),
        ({"collected_at": "0001-01-01T00:00:00Z"}, "1900"),
        ({"collected_at": "1969-01-01T00:00:00Z"}, "born"),
        ({"collected_at": "01/02/2024"}, "format"),
        ({"prority": "stat"}, "no such field"),
        ({"accession": "a\0b"}, "accession"),
        ({"accession": "\u200b"}, "blank"),
        ({"priority": "\ud800"}, "priority"),
        ({"expected_images": 10**6}, "5000"),
        ({"patient": 10**30}, "patient"),
    ],
)
def test_a_bad_order_is_refused_with_its_cause(staff, details, said):
    response = staff.order(**details)
    assert response.status_code == 400
    assert said.casefold() in response.json()["detail"].casefold()
    assert not Smear.objects.exists()


def test_an_extreme_wbc_is_taken_once_confirmed(staff):
    assert staff.order(wbc=150, wbc_confirmed=True).json()["flags"]["critical"] == ["WBC over 100 ×10⁹/L"]


def test_the_site_sets_the_unit_the_correction_and_the_clock(staff, admin):
    form = {"time_zone": "Asia/Tokyo", "wbc_unit": "/uL", "wbc_corrected": "on", "method": "neural", "call_hours": 24}
    assert admin.browser.post("/settings/", form | {"idle_minutes": 30, "slide_target": 400}).status_code == 302
    smear = staff.order(wbc=12000, collected_at="2024-03-01T09:00").json()
    assert (smear["wbc"], smear["differential"]["wbc"], smear["wbc_corrected"]) == (12000, 12, True)
    assert Smear.objects.get().collected_at == datetime(2024, 3, 1, 0, tzinfo=UTC)
    assert "confirm" in staff.order(wbc=12).json()["detail"]
    assert staff.order(wbc_corrected=False).json()["wbc_corrected"] is False


def test_no_label_has_its_micro_sign_capitalised(admin):
    assert "\N{GREEK CAPITAL LETTER MU}" not in admin.browser.get("/microscopes/").text


def test_age_is_that_on_the_laboratorys_day_of_collection(staff):
    Site(pk=1, time_zone="Asia/Tokyo").save()
    patient = staff.patient(birth_date="2006-03-02")
    assert staff.order(patient, collected_at="2024-03-01T14:00:00Z").json()["age"] == 17
    assert staff.order(patient, collected_at="2024-03-01T16:00:00Z").json()["age"] == 18


def test_a_page_never_guesses_the_order_of_day_and_month(staff):
    staff.browser.post("/patients/", {"mrn": "1", "family_name": "X", "sex": "U", "birth_date": "01/02/2020"})
    assert not Patient.objects.exists()


@pytest.mark.parametrize("typed", ["dvorak", "DVOŘÁK, łucja", "lucja dvo", "0042", "acc-9"])
def test_search_ignores_case_and_accents(staff, typed):
    staff.register(patient=staff.patient(mrn="0042", family_name="Dvořák", given_name="Łucja"), accession="ACC-9")
    staff.register(patient=staff.patient(mrn="other", family_name="Somebody"), accession="else")
    page = staff.browser.post("/", {"q": typed}, headers={"HX-Request": "true"}).text
    assert "Dvořák" in page
    assert "Somebody" not in page


@pytest.mark.parametrize(("typed", "stored"), [("1,2", [1.2]), (" 1.2 ", [1.2]), ("1,200", []), ("1.2e3", [])])
def test_a_decimal_comma_in_an_order_is_read_or_refused_and_never_dropped(staff, typed, stored):
    address = f"/patients/{staff.patient()}/new-smear/"
    assert 'type="number"' not in staff.browser.get(address).text
    order = {"accession": "A", "collected_at": "2024-03-01T09:00", "priority": "routine", "layout": "auto"}
    staff.browser.post(address, order | {"method": "neural", "wbc": typed, "platelets": typed})
    assert list(Smear.objects.values_list("wbc", "platelets")) == [(each, each) for each in stored]
