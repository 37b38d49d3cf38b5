"""Grades, comments, the smudge choice and manual counts."""

from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from tests.support.drawings import WORKED_CASE, drawn
from wbcportal.jobs.models import Worker
from wbcportal.jobs.worker import drain
from wbcportal.smears.models import Smear

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}


def test_grades_and_comments_reach_the_report_and_the_ungraded_is_not_assessed(staff):
    smear = staff.smear_of(NORMAL)
    for name, value in {"schistocytes": "2+", "parasites": "none", "comment.a": " One. ", "comment.b": "Two."}.items():
        assert staff.observe(smear, name, value).status_code == 200
    staff.observe(smear, "comment.b", None, 1)
    staff.sign(smear)
    content = staff.get(f"smears/{smear}/reports/")[0]["content"]
    grades = dict(content["morphology"]["grades"])
    assert [grades[name] for name in ("Schistocytes", "Parasites", "Spherocytes")] == [
        "2+",
        "none seen",
        "not assessed",
    ]
    assert content["remarks"] == "One."
    assert staff.observe(smear, "schistocytes", "3+", 1).status_code == 409


def test_a_colleagues_grade_is_never_silently_overwritten(staff, pathologist):
    smear = staff.smear_of(NORMAL)
    pathologist.observe(smear, "schistocytes", "3+")
    assert staff.observe(smear, "schistocytes", "none").json()["changed_by"] == ["pat"]
    assert staff.get(f"smears/{smear}/observations/")[0]["value"] == "3+"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("schistocyte", "1+"),
        ("schistocytes", 1),
        ("schistocytes", ["1+"]),
        ("smudges", True),
        ("comment.a", " "),
        ("comment.a", "a\0b"),
        ("comment.a", "\ud800"),
        ("comment.a", {"text": "x"}),
        ("tally", {}),
        ("tally", {"nrbc": 5}),
        ("tally", {"blasts": 5}),
        ("tally", {"blast": -1, "lymphocyte": 5}),
        ("tally", {"blast": 1.5}),
        ("tally", {"blast": 10**9}),
        ("tally", [1]),
    ],
)
def test_a_bad_observation_is_refused_and_leaves_nothing(staff, name, value):
    smear = staff.register()
    assert staff.observe(smear, name, value).status_code == 400
    assert staff.get(f"smears/{smear}/observations/") == []


def test_a_manual_count_gives_the_worked_case_and_is_signed_as_manual(staff, pathologist):
    smear = staff.counted(WORKED_CASE, wbc=12)
    state = staff.smear(smear)
    assert (state["status"], state["flags"]["aml"], state["differential"]["anc"]) == ("ready", "aml_suspected", 4.5)
    assert staff.sign(smear).status_code == 403
    assert pathologist.sign(smear, flag_decision="confirm", comment="Agreed").status_code == 200
    content = staff.get(f"smears/{smear}/reports/")[0]["content"]
    assert (content["method"]["name"], content["differential"]["manual"]) == ("manual", True)


def test_a_manual_count_stands_in_for_a_failed_analysis_until_it_is_withdrawn(staff, monkeypatch):
    monkeypatch.setattr("analysis.pipeline.examine", lambda *_: 1 / 0)
    smear = staff.analysed(drawn(lymphocyte=1))
    assert staff.smear(smear)["status"] == "failed"
    assert staff.observe(smear, "tally", NORMAL).json()["flags"]["aml"] == "no_blasts_seen"
    withdrawn = staff.observe(smear, "tally", None, 1).json()
    assert (withdrawn["status"], withdrawn["flags"]["aml"]) == ("failed", "not_assessed")
    staff.observe(smear, "tally", NORMAL, 2)
    assert staff.sign(smear).status_code == 200


def test_a_manual_count_waits_for_the_analysis_only_while_a_worker_lives(staff):
    smear = staff.register(expected_images=1)
    staff.upload(smear, *drawn(lymphocyte=1)[0])
    staff.observe(smear, "tally", NORMAL)
    Worker.objects.create(name="busy", seen_at=timezone.now())
    assert staff.sign(smear).status_code == 409
    Worker.objects.all().delete()
    assert staff.sign(smear, comment="The workers are down").status_code == 200
    drain()
    assert staff.smear(smear)["differential"]["counts"] == NORMAL


@pytest.mark.parametrize(("found", "flag"), [("blast", "blasts_seen"), ("possible", "possible_blasts")])
def test_a_manual_count_hides_nothing_that_the_images_showed(staff, found, flag):
    smear = staff.smear_of(NORMAL | {found: 1})
    state = staff.observe(smear, "tally", NORMAL).json()
    assert (state["differential"]["counts"], state["flags"]["cells"]["aml"]) == (NORMAL, flag)
    assert staff.sign(smear, comment="Counted").status_code in (403, 409)


def test_many_smudges_show_the_anc_both_ways_and_never_lower_the_blast_flag(staff):
    smear = staff.smear_of({"segmented_neutrophil": 40, "lymphocyte": 40, "blast": 20, "smudge": 100}, wbc=10)
    assert staff.smear(smear)["differential"]["smudges"] == {"anc_apart": 4, "anc_as_lymphocytes": 2, "counted": None}
    state = staff.observe(smear, "smudges", "lymphocytes").json()
    assert (state["differential"]["anc"], state["differential"]["counts"]["lymphocyte"]) == (2, 140)
    assert state["flags"]["cells"]["aml"] == "aml_suspected"


def test_the_smudge_choice_lapses_at_twenty_per_hundred(staff):
    smear = staff.smear_of(NORMAL | {"smudge": 21})
    assert staff.observe(smear, "smudges", "lymphocytes").json()["differential"]["leukocytes"] == 121
    state = staff.relabel(smear, staff.cells(smear, "smudge")[:1], "artefact").json()
    assert (state["differential"]["leukocytes"], state["differential"]["smudges"]) == (100, None)


def test_an_open_smear_of_the_released_version_gets_its_intervals_and_smudge_choice_after_the_upgrade(staff):
    smear = staff.smear_of(NORMAL | {"smudge": 30}, wbc=12)
    now = staff.smear(smear)
    old = {name: value for name, value in now["differential"].items() if name not in ("manual", "smudges")}
    Smear.objects.filter(pk=smear).update(differential=old, flags=now["flags"] | {"notable": []})
    assert staff.get(f"smears/{smear}/review/")["signing"]["refusal"] is None  # it opens before a worker has run
    import_module("wbcportal.smears.migrations.0004_reassess_open_smears").enqueue(apps, None)
    drain()
    upgraded = staff.smear(smear)
    assert (upgraded["differential"], upgraded["flags"]) == (now["differential"], now["flags"])
