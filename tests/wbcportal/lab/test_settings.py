from dataclasses import asdict

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from analysis.flags import Rules
from wbcportal.audit.models import Event
from wbcportal.jobs.worker import drain
from wbcportal.lab.models import Microscope, Site
from wbcportal.lab.spelling import OLDEST, age_text, read_age, read_number
from wbcportal.lab.thresholds import THRESHOLDS, departures

TWELVE_PERCENT = {"blast": 12, "lymphocyte": 88}


def propose(admin, **thresholds):
    return admin.send("settings/thresholds/propose/", thresholds=thresholds, reason="ICC 2022")


def decide(person, proposal, approve=True):
    return person.send("settings/thresholds/decide/", proposal=proposal.json()["proposal"]["id"], approve=approve)


def test_an_admin_is_reminded_until_the_laboratory_has_a_name(admin, staff):
    reminder = "Reports print without"
    assert [reminder in person.browser.get("/", follow=True).text for person in (admin, staff)] == [True, False]
    admin.send("settings/", "patch", name="County laboratory")
    assert reminder not in admin.browser.get("/", follow=True).text


def test_every_threshold_has_a_range_that_holds_its_default():
    assert THRESHOLDS.keys() == asdict(Rules()).keys()
    assert departures(asdict(Rules())) == {}


def test_thresholds_wait_for_a_pathologist_and_then_reach_open_smears_alone(staff, pathologist, admin):
    affected, signed = (staff.smear_of(TWELVE_PERCENT) for _ in range(2))
    normal = staff.smear_of({"lymphocyte": 100})
    assert pathologist.sign(signed, flag_decision="confirm", comment="Agreed").status_code == 200
    before = {smear: staff.smear(smear) for smear in (affected, signed, normal)}

    proposal = propose(admin, aml_percent=10)
    assert decide(admin, proposal).status_code == 403
    assert admin.send("settings/", "patch", thresholds={"aml_percent": 10}).status_code == 400
    drain()
    assert staff.smear(affected) == before[affected]
    assert "Thresholds to approve" in pathologist.browser.get("/").text

    assert decide(pathologist, proposal).json()["in_force"]["aml_percent"] == 10
    drain()
    assert (before[affected]["flags"]["aml"], staff.smear(affected)["flags"]["aml"]) == ("blasts_seen", "aml_suspected")
    assert [staff.smear(smear) for smear in (signed, normal)] == [before[signed], before[normal]]
    approved = admin.get("audit/?kind=settings")["results"][0]
    assert (approved["actor"], approved["summary"]) == ("pat", "Approved the thresholds that ada proposed")

    decide(pathologist, propose(admin, aml_percent=30))
    drain()
    assert staff.smear(affected)["flags"]["aml"] == "aml_suspected"


def test_only_the_proposal_that_was_seen_is_approved(pathologist, admin):
    seen, swapped = propose(admin, critical_anc=1), propose(admin, critical_anc=0.1)
    assert "replaced since you saw it" in decide(pathologist, seen).json()["detail"]
    assert decide(pathologist, swapped, approve=False).json()["proposal"] is None
    assert decide(pathologist, swapped).status_code == 400
    assert Site.current().rules == Rules()


@pytest.mark.parametrize(
    "values", [{"aml_percent": 200}, {"critical_anc": 500}, {"target": 300}, {"aml_percent": 20}, {"nothing": 1}]
)
def test_senseless_thresholds_are_refused(admin, values):
    assert propose(admin, **values).status_code == 400
    assert Site.current().proposal is None


def test_the_thresholds_page_reads_a_decimal_comma_and_names_the_range(admin):
    form = asdict(Rules()) | {"reason": "Local policy"}
    page = admin.browser.post("/settings/thresholds/", form | {"critical_anc": "500", "target": "100,5"}).text
    assert "Give a number from 0.1 to 1.5 ×10⁹/L." in page
    assert "Give a whole number from 50 to 500" in page
    admin.browser.post("/settings/thresholds/", form | {"critical_anc": " 1,0", "target": "150"})
    assert Site.current().proposal["thresholds"] == {"critical_anc": 1, "target": 150}


def save_intervals(admin, **new):
    """The page as it was drawn, with a row added."""
    forms = admin.browser.get("/settings/intervals/").context["forms"]
    fields = [field for form in [forms.management_form, *forms] for field in form if field.value() is not None]
    data = {field.html_name: field.value() for field in fields}
    data |= {f"form-{len(forms.initial)}-{name}": value for name, value in new.items()}
    return admin.browser.post("/settings/intervals/", data)


def test_an_interval_typed_on_the_page_reaches_an_open_smear(staff, admin):
    smear = staff.smear_of({"lymphocyte": 100}, patient=staff.patient(birth_date="2015-01-01"), wbc=14)
    assert staff.smear(smear)["differential"]["wbc_reference"] is None
    row = {"result": "wbc", "from_months": "5 y", "until_months": "18 Years", "low": "4,5", "high": "13.5"}
    for wrong, fault in [
        ({"from_months": "5"}, "in months or years"),
        ({"from_months": "4 years"}, "two intervals cover the same age"),
        ({"low": "4500", "high": "13500"}, "Give the limits in ×10⁹/L"),
        ({"low": "14"}, "under the upper"),
    ]:
        assert fault in save_intervals(admin, **row | wrong).text
    assert save_intervals(admin, **row).status_code == 302
    drain()
    assert [staff.smear(smear)["differential"][name] for name in ("wbc_reference", "wbc_mark")] == [[4.5, 13.5], "H"]
    assert admin.get("audit/?kind=settings")["results"][0]["details"] == [
        "Added the reference interval WBC 4.5–13.5 ×10⁹/L, from 5 years to under 18 years."
    ]
    assert save_intervals(admin).status_code == 302
    assert Event.objects.filter(action="site.changed").count() == 1


@pytest.mark.parametrize(
    ("typed", "months"),
    [("0", 0), ("Birth", 0), ("6m", 6), ("1 month", 1), ("1,5 years", 18), ("2 Y 3 mo", 27), ("１８ yrs.", 216)],
)
def test_ages_as_people_type_them(typed, months):
    assert read_age(typed) == months


@pytest.mark.parametrize("typed", ["6", "3 weeks", "-1 y", "1.3 years", "999 years", ",", "y"])
def test_what_is_no_age(typed):
    with pytest.raises(ValidationError):
        read_age(typed)


@given(st.integers(0, OLDEST))
def test_an_age_reads_back_as_it_is_written(months):
    assert read_age(age_text(months)) == months


@given(st.text("0123456789.,-e naif", max_size=8))
def test_a_number_is_read_alike_with_a_comma_or_a_point_or_refused(typed):
    try:
        assert 0 <= read_number(typed) == read_number(typed.replace(",", ".")) < 1e9
    except ValidationError as error:
        assert "not a number" in error.message


def test_the_api_and_the_pages_set_the_same_things(admin):
    admin.browser.post("/settings/phrases/", {"phrases": " One.\r\n\r\nTwo.\r\nOne."})
    admin.browser.post("/microscopes/", {"microscope-name": "Bench", "microscope-microns_per_pixel": "0,07"})
    settings = admin.get("settings/")
    assert (settings["phrases"], Microscope.objects.get().microns_per_pixel) == (["One.", "Two."], 0.07)
    assert admin.send("settings/", "patch", **settings | {"name": "Łódź", "bands_apart": False}).status_code == 200
    assert "Łódź" in admin.browser.get("/settings/").text
    for wrong in ({"time_zone": "Mars/Olympus"}, {"idle_minutes": 0}, {"intervals": settings["intervals"][:1] * 2}):
        assert admin.send("settings/", "patch", **wrong).status_code == 400
    settings = admin.get("settings/")
    assert admin.send("settings/", "patch", bands_apart=True).json() == settings | {"bands_apart": True}
