import hashlib

import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.db import IntegrityError, transaction

from tests.support.people import LEUKAEMIC, NORMAL, PASSWORD
from wbcportal import settings as product
from wbcportal.audit.models import Event
from wbcportal.lab.models import Site
from wbcportal.smears.models import Attempt, Decision, Flag, Patient, Prediction, Report


def test_staff_sign_a_routine_smear_once(staff):
    smear = staff.smear_of(NORMAL)
    assert staff.sign(smear).json()["status"] == "signed"
    assert staff.sign(smear).status_code == 409
    assert staff.relabel(smear, staff.cells(smear)[:1], "blast").status_code == 409
    assert staff.send(f"smears/{smear}/", "patch", wbc=5).status_code == 409
    assert staff.send(f"smears/{smear}/void/", reason="x").status_code == 409


def test_an_admin_cannot_sign(staff, admin):
    smear = staff.smear_of(NORMAL)
    assert admin.sign(smear, revision=staff.smear(smear)["revision"]).status_code == 403


def test_a_smear_that_changed_since_it_was_seen_is_not_signed(staff):
    smear = staff.smear_of(NORMAL)
    seen = staff.smear(smear)["revision"]
    staff.send(f"smears/{smear}/", "patch", wbc=5)
    assert staff.sign(smear, revision=seen).status_code == 409
    assert Event.objects.filter(action="signature.refused", smear=smear).exists()


def test_wrong_passwords_sign_nothing_and_lead_to_the_lock_out(staff):
    smear = staff.smear_of(NORMAL)
    assert [staff.sign(smear, password="wrong").status_code for _ in range(10)] == [400] * 9 + [429]
    assert staff.sign(smear).status_code == 429
    assert not Report.objects.exists()


def test_an_empty_smear_is_not_signed(staff):
    assert staff.sign(staff.register(), comment="x").status_code == 409


@pytest.mark.parametrize(
    ("counts", "reason", "conclusion"),
    [
        ({"lymphocyte": 99}, "short count", "no_blasts_seen"),
        (NORMAL | {"unclassified": 1}, "unclassified", "no_blasts_seen"),
        ({"lymphocyte": 12}, "not assessed", "not_assessed"),
    ],
)
def test_a_doubtful_count_is_signed_with_a_reason(staff, counts, reason, conclusion):
    smear = staff.smear_of(counts)
    assert reason in staff.sign(smear, comment=" ").json()["detail"]
    assert staff.sign(smear, comment="Leukopenic").json()["flags"]["conclusion"] == conclusion


def test_a_flag_needs_a_pathologists_decision_and_reason(staff, pathologist):
    smear = staff.smear_of(LEUKAEMIC)
    assert staff.sign(smear, flag_decision="confirm", comment="x").status_code == 403
    assert "flag_decision" in pathologist.sign(smear, comment="x").json()
    assert "comment" in pathologist.sign(smear, flag_decision="confirm").json()
    assert pathologist.sign(smear, flag_decision="confirm", comment="x").json()["flags"]["aml"] == "aml_suspected"
    assert list(Decision.objects.values_list("flag__ground", "verdict", "by")) == [("aml_suspected", "confirm", "pat")]


@pytest.mark.parametrize(("left", "conclusion"), [(0, "no_blasts_seen"), (4, "blasts_seen"), (60, "overruled")])
def test_an_overruled_flag_concludes_no_less_than_the_cells_show_and_stays_on_record(pathologist, left, conclusion):
    smear = pathologist.smear_of(LEUKAEMIC)
    if wrong := pathologist.cells(smear, "blast")[left:]:
        pathologist.relabel(smear, wrong, "reactive_lymphocyte")
    flags = pathologist.sign(smear, flag_decision="overrule", comment="Reactive").json()["flags"]
    assert flags["conclusion"] == conclusion
    assert "overruled the flag “AML suspected”" in flags["message"]
    assert [flag["ground"] for flag in flags["raised"]] == ["aml_suspected"]


def test_apl_can_be_decided_apart_from_the_blasts(pathologist):
    smear = pathologist.smear_of(LEUKAEMIC, apl_score=0.9)
    flags = pathologist.sign(smear, flag_decision="confirm", apl_decision="overrule", comment="x").json()["flags"]
    assert (flags["aml"], flags["apl"]) == ("aml_suspected", False)
    assert "cannot exclude APL" in pathologist.browser.get(f"/smears/{smear}/report/").text


@pytest.mark.parametrize("decision", ["confirm", "overrule"])
@pytest.mark.parametrize("counts", [NORMAL | {"blast": 2}, LEUKAEMIC])
def test_no_final_report_leaves_a_possible_blast_undecided(pathologist, counts, decision):
    smear = pathologist.smear_of(counts | {"possible": 2})
    refusal = pathologist.sign(smear, flag_decision=decision, comment="x")
    assert (refusal.status_code, refusal.json()["detail"]) == (409, "Decide each possible blast first (2 left).")


def test_nothing_later_alters_a_report(staff):
    smear = staff.smear_of(NORMAL, wbc=5)
    staff.sign(smear)
    [report] = staff.get(f"smears/{smear}/reports/")
    assert hashlib.sha256(report["snapshot"].encode()).hexdigest() == report["sha256"]
    article = lambda: staff.browser.get(f"/smears/{smear}/report/").text.partition("<article")[2]  # noqa: E731
    before = article()
    Patient.objects.update(family_name="Renamed")
    Site(pk=1, name="Moved", time_zone="Asia/Tokyo", thresholds={"critical_anc": 9}).save()
    assert article() == before


@pytest.mark.parametrize("table", [Event, Flag, Decision, Report, Prediction, Attempt])
def test_the_database_refuses_to_rewrite_history(pathologist, table):
    pathologist.sign(pathologist.smear_of(LEUKAEMIC), flag_decision="confirm", comment="x")
    rows = table.objects.all()
    for rewrite in (lambda: rows.update(id=10**6), lambda: rows._raw_delete("default")):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            rewrite()


def test_the_trail_tells_each_step_with_before_and_after(staff, pathologist):
    smear = staff.smear_of(LEUKAEMIC)
    cell = pathologist.cells(smear, "blast")[0]
    pathologist.relabel(smear, [cell], "monocyte")
    pathologist.sign(smear, flag_decision="confirm", comment="Agreed")
    events = staff.get(f"smears/{smear}/history/")
    assert [(event["actor"], event["action"]) for event in events] == [
        ("sam", "smear.registered"),
        ("sam", "upload.declared"),
        ("sam", "image.stored"),
        ("(analysis)", "analysis.finished"),
        ("(analysis)", "flag.raised"),
        ("(analysis)", "call.opened"),
        ("pat", "smear.viewed"),
        ("pat", "cell.relabelled"),
        ("pat", "call.attempted"),
        ("pat", "call.closed"),
        ("pat", "report.printed"),
        ("pat", "flag.decided"),
        ("pat", "smear.signed"),
        ("sam", "smear.viewed"),
    ]
    assert events[7]["changes"] == [{"name": f"cell {cell['id']}", "before": "blast", "after": "monocyte"}]
    assert {"name": "status", "before": "ready", "after": "signed"} in events[-2]["changes"]
    assert events[-2]["reason"] == "Agreed"


def test_a_password_stored_as_pbkdf2_still_signs_and_its_owner_stays_signed_in(staff, settings):
    smear, settings.PASSWORD_HASHERS = staff.counted({"lymphocyte": 100}), product.PASSWORD_HASHERS
    staff.user.password = PBKDF2PasswordHasher().encode(PASSWORD, "salt", iterations=1000)
    staff.user.save()
    staff.browser.force_login(staff.user, "django.contrib.auth.backends.ModelBackend")
    body = {"revision": staff.smear(smear)["revision"], "password": PASSWORD}
    assert staff.browser.post(f"/api/v1/smears/{smear}/sign/", body, "application/json").status_code == 200
    assert staff.browser.get(f"/api/v1/smears/{smear}/").json()["status"] == "signed"
    staff.user.refresh_from_db()
    assert staff.user.password.startswith("argon2$argon2id$v=19$m=32768,t=2,p=1$")
