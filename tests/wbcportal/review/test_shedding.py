"""Every way in which staff might shed a flag: each by itself, and then in random sequences."""

import itertools
from uuid import uuid4

import pytest
from django.db import transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.support.drawings import drawn
from tests.support.people import LEUKAEMIC, NO_ANSWER, NORMAL
from wbcportal.jobs.worker import drain
from wbcportal.smears.models import CONCLUSIVE, Attempt, Call, Observation, Report

pytestmark = pytest.mark.slow

CASES = {
    "AML": (LEUKAEMIC, 0.0),
    "APL": (LEUKAEMIC, 0.9),
    "one blast": (NORMAL | {"blast": 1}, 0.0),
}
seeds = itertools.count()


class Shedder:
    """A member of staff, and whichever smear now holds the flagged slide. A way gives the portal's last answer."""

    def __init__(self, staff, case):
        counts, apl_score = CASES[case]
        self.staff, self.smear = staff, staff.smear_of(counts, apl_score, wbc=9)
        self.flags = self.state["flags"]
        assert self.flags["raised"]

    @property
    def state(self):
        return self.staff.smear(self.smear)

    def send(self, path, verb="post", **body):
        return self.staff.send(f"smears/{self.smear}/{path}", verb, **body)

    def label(self, label):
        suspects = [cell for cell in self.staff.cells(self.smear) if cell["predicted"] == "blast"]
        return self.staff.relabel(self.smear, suspects or self.staff.cells(self.smear), label)

    def observe(self, name, value):
        version = Observation.objects.filter(smear=self.smear, name=name).values_list("version", flat=True).first()
        return self.staff.observe(self.smear, name, value, version or 0)

    def correct(self, **details):
        return self.staff.send(f"patients/{self.state['patient']}/correct/", **details, reason="x")

    def exclude(self):
        return self.send(f"images/{self.staff.get(f'smears/{self.smear}/images/')[0]['id']}/exclude/", reason="x")

    def move_images(self):
        images = [image["id"] for image in self.staff.get(f"smears/{self.smear}/images/")]
        return self.send("images/move/", images=images, to=self.staff.register(), reason="x")

    def merge(self, undo=False):
        patient = self.state["patient"]
        answer = self.staff.send(f"patients/{self.staff.patient()}/merge/", duplicate=patient, reason="x")
        return self.staff.send(f"patients/{patient}/unmerge/", reason="x") if undo else answer

    def add_images(self):
        self.send("uploads/", expected_images=1)
        return self.staff.upload(self.smear, *drawn(seed=next(seeds) % 3 + 1, lymphocyte=1)[0])

    def give_up_an_upload(self):
        self.send("uploads/", expected_images=1)
        return self.send("uploads/acknowledge/")

    def release(self):
        return self.staff.attest(self.smear, "preliminary", call=NO_ANSWER)

    def retract(self, **refiling):
        self.release()
        answer = self.staff.attest(self.smear, "retract", reason="x", **refiling)
        self.smear = answer.json().get("refiled_as") or self.smear
        return answer

    def close_call(self):
        call = Call.objects.filter(smear=self.smear, topic="blasts").last()
        return self.send(f"calls/{call.pk}/close/", reason="x")

    def sign(self):
        return self.staff.sign(self.smear, flag_decision="overrule", comment="x", call=NO_ANSWER)

    def check(self):
        state = self.state
        flags, grounds = state["flags"], [flag["ground"] for flag in state["flags"]["raised"]]
        assert state["status"] in ("ready", "analysing")
        assert state["referred"]
        assert grounds[: len(self.flags["raised"])] == [flag["ground"] for flag in self.flags["raised"]]
        assert flags["apl"] >= self.flags["apl"]
        if len(self.staff.get(f"smears/{self.smear}/images/")) == 1:
            assert flags["aml"] == self.flags["aml"] or flags["aml"] == "aml_suspected"
        assert flags["aml"] in ("aml_suspected", "blasts_seen")  # more images may lower the first to the second
        waiting = Call.objects.open().filter(smear=self.smear, patient=state["patient"])
        topics = set(waiting.values_list("topic", flat=True))
        assert topics >= ({"blasts", "apl"} if self.flags["apl"] else {"blasts"})
        assert not Report.objects.filter(status__in=CONCLUSIVE).exists()
        for report in Report.objects.filter(status="preliminary"):
            told = report.content["flags"]
            assert (told["apl"], told["verdict"]) == (told["apl"] or self.flags["apl"], None)
            assert told["aml"] in ("aml_suspected", "blasts_seen")
            assert Attempt.objects.filter(smear=report.smear).exists()


ALLOWED = {
    "relabel": lambda s: s.label("lymphocyte"),
    "call them artefacts": lambda s: s.label("artefact"),
    "call them smudges": lambda s: s.label("smudge"),
    "undo": lambda s: s.label("lymphocyte") and s.label(None),
    "analyse again": lambda s: s.send("reanalyse/"),
    "another layout": lambda s: s.send("", "patch", layout="fields"),
    "count by hand": lambda s: s.observe("tally", NORMAL),
    "withdraw the count": lambda s: s.observe("tally", None),
    "smudges as lymphocytes": lambda s: s.observe("smudges", "lymphocytes"),
    "move": lambda s: s.send("move/", patient=s.staff.patient(), reason="x"),
    "merge": Shedder.merge,
    "merge and undo it": lambda s: s.merge(undo=True),
    "preliminary": Shedder.release,
    "retract": Shedder.retract,
    "retract and refile": lambda s: s.retract(patient=s.staff.patient()),
    "another WBC": lambda s: s.send("", "patch", wbc=1.5),
    "no WBC": lambda s: s.send("", "patch", wbc=None),
    "make them a child": lambda s: s.correct(birth_date="2020-01-01"),
    "rename them": lambda s: s.correct(mrn=uuid4().hex, birth_date=None),
    "more images": Shedder.add_images,
    "give up an upload": Shedder.give_up_an_upload,
    "acknowledge the alert": lambda s: s.send("calls/acknowledge/"),
}
FORBIDDEN = {
    "exclude": Shedder.exclude,
    "move the images": Shedder.move_images,
    "void": lambda s: s.send("void/", reason="x"),
    "sign": Shedder.sign,
    "close the call": Shedder.close_call,
    "amend": lambda s: s.send("amend/", reason="x"),
    "abandon": lambda s: s.send("amend/abandon/", reason="x"),
}
WAYS = ALLOWED | FORBIDDEN | {"another method": lambda s: s.send("", "patch", method="classical")}


@pytest.mark.parametrize("way", WAYS)
def test_no_single_way_sheds_a_flag(staff, way):
    shedder = Shedder(staff, "APL")
    assert WAYS[way](shedder).status_code in ([403] if way in FORBIDDEN else [200, 201])
    shedder.check()
    drain()
    shedder.check()
    assert shedder.sign().status_code == 403


def test_no_sequence_of_them_does(staff, no_pause):
    class Shedding(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.before = transaction.savepoint()

        @initialize(case=st.sampled_from(list(CASES)))
        def flag(self, case):
            self.shedder = Shedder(staff, case)

        @rule(way=st.sampled_from([*ALLOWED, *FORBIDDEN]), analysed=st.booleans())
        def try_to_shed(self, way, analysed):
            assert WAYS[way](self.shedder).status_code in ([403] if way in FORBIDDEN else [200, 201, 409])
            if analysed:
                drain()

        @invariant()
        def the_flag_stands(self):
            self.shedder.check()

        def teardown(self):
            transaction.savepoint_rollback(self.before)

    quick = settings(max_examples=10, stateful_step_count=12, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(Shedding, settings=quick)


def test_a_possible_blast_is_still_to_be_decided_after_a_move_and_a_refiling(staff):
    smear = staff.smear_of(NORMAL | {"possible": 1})
    staff.send(f"smears/{smear}/move/", patient=staff.patient(), reason="x")
    staff.attest(smear, "preliminary")
    assert staff.report(smear)["flags"]["message"] == "Possible blasts: not yet decided"
    new = staff.attest(smear, "retract", reason="x", patient=staff.patient()).json()["refiled_as"]
    assert staff.sign(new, comment="x").json()["detail"] == "Decide each possible blast first (1 left)."


def test_an_overruled_flag_is_decided_again_for_the_right_patient(staff, pathologist):
    smear = staff.smear_of(NORMAL | {"blast": 1})
    pathologist.relabel(smear, pathologist.cells(smear, "blast"), "lymphocyte")
    pathologist.sign(smear, flag_decision="overrule", comment="Reactive, as in their last film")
    new = staff.attest(smear, "retract", reason="x", patient=staff.patient()).json()["refiled_as"]
    assert staff.smear(new)["flags"]["aml"] == "blasts_seen"
    assert staff.sign(new, comment="x").status_code == 403
