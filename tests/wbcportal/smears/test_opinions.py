import csv
from pathlib import Path

import pytest

from analysis.labels import Label
from tests.support.drawings import drawn
from wbcportal.jobs.worker import drain
from wbcportal.lab.models import Site
from wbcportal.smears.models import Original, Prediction
from wbcportal.smears.opinions import disagree, shared_families

pytestmark = pytest.mark.slow

MATURE = drawn(segmented_neutrophil=6, lymphocyte=4)
FIVE_AND_BLAST = ["neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil", "blast"]


def second_opinion(person, smear):
    assert person.send(f"smears/{smear}/second-opinion/").status_code == 202
    drain()
    return person.get(f"smears/{smear}/second-opinion/")


def test_the_site_sets_the_default_method_and_a_smear_may_differ(staff):
    Site(pk=1, method="classical").save()
    assert [staff.order(**choice).json()["method"] for choice in ({}, {"method": "neural"})] == ["classical", "neural"]
    assert staff.order(method="/some/folder").status_code == 400


def test_a_classical_result_says_what_it_cannot_see_wherever_it_appears(pathologist, admin):
    smear = pathologist.analysed(drawn(segmented_neutrophil=40, lymphocyte=20), method="classical")
    state = pathologist.smear(smear)
    immature = next(line for line in state["differential"]["lines"] if line["key"] == "immature_granulocytes")
    assert (immature["percent"], immature["text"]["result"], "blasts" in state["scope"]) == (None, "unknown", True)
    assert "five classes and blasts" in pathologist.browser.get("/").text
    assert all(0 <= image["screen"] <= 1 for image in pathologist.get(f"smears/{smear}/images/"))

    pathologist.relabel(smear, pathologist.cells(smear), "lymphocyte")
    assert pathologist.sign(smear, flag_decision="overrule", comment="x").status_code == 200
    assert pathologist.get(f"smears/{smear}/reports/")[0]["content"]["method"]["scope"] == state["scope"]
    [row] = csv.DictReader(admin.api.get("/api/v1/cohorts/export.csv").getvalue().decode("utf-8-sig").splitlines())
    assert (row["method"], row["immature_granulocytes_percent"], row["blasts_percent"]) == ("classical", "", "0.0")


def test_another_method_keeps_peoples_labels_and_every_raised_flag(staff):
    smear = staff.analysed(drawn(blast=5, lymphocyte=3))
    mine = staff.cells(smear, "lymphocyte")[:1]
    staff.relabel(smear, mine, "plasma_cell")
    staff.send(f"smears/{smear}/", "patch", method="classical")
    drain()
    assert [cell["id"] for cell in staff.cells(smear, "plasma_cell")] == [mine[0]["id"]]
    state = staff.smear(smear)
    assert (state["flags"]["aml"], state["differential"]["leukocytes"], bool(state["scope"])) == (
        "aml_suspected",
        8,
        True,
    )


def test_a_second_opinion_changes_nothing_and_does_not_hold_up_signing(staff):
    smear = staff.analysed(MATURE)
    before = staff.smear(smear)
    opinion = second_opinion(staff, smear)
    assert (opinion["status"], opinion["method"], opinion["leukocytes"]) == ("done", "classical", 10)
    assert staff.smear(smear) == before
    assert all(cell["opinion"] for cell in staff.cells(smear))
    staff.send(f"smears/{smear}/second-opinion/")  # and left waiting
    assert staff.sign(smear, revision=before["revision"], comment="Short").status_code == 200
    drain()
    assert staff.smear(smear)["status"] == "signed"


def test_a_second_opinion_never_clears_a_flag(staff):
    smear = staff.smear_of({"blast": 30, "lymphocyte": 70})  # on an image of one lymphocyte
    assert second_opinion(staff, smear)["blasts"] == 0
    assert staff.smear(smear)["flags"]["cells"]["aml"] == "aml_suspected"
    assert all(cell["disputed"] for cell in staff.cells(smear, "blast"))


def test_a_cell_that_only_the_second_method_finds_counts_once_a_person_labels_it(staff):
    smear = staff.smear_of({"monocyte": 3})  # none of them where the image's own cell is
    second_opinion(staff, smear)
    [extra] = [cell for cell in staff.cells(smear) if cell["suggested"]]
    assert (extra["counted"], staff.smear(smear)["differential"]["leukocytes"]) == (False, 3)
    assert staff.relabel(smear, [extra], "lymphocyte").json()["differential"]["leukocytes"] == 4


def test_more_images_outdate_an_opinion_until_it_is_asked_again(staff, no_pause):
    smear = staff.analysed(MATURE)
    second_opinion(staff, smear)
    staff.upload(smear, *drawn(seed=5, monocyte=1)[0])
    drain()
    assert staff.get(f"smears/{smear}/second-opinion/")["status"] == "outdated"
    assert second_opinion(staff, smear)["seen"] == len(staff.cells(smear)) == 11


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("band_neutrophil", "neutrophil", False),
        ("reactive_lymphocyte", "lymphocyte", False),
        ("lymphocyte", "monocyte", True),
        ("lymphocyte", "possible", True),
        ("possible", "blast", False),
        ("myelocyte", "monocyte", False),
        ("myelocyte", "blast", True),
        ("blast", "unclassified", False),
        ("monocyte", None, True),
        ("platelet", None, False),
        (None, "blast", True),
    ],
)
def test_what_counts_as_a_disagreement(first, second, expected):
    def predicted(name):
        label = "unclassified" if name == "possible" else name
        return name and Prediction(label=label, counted=True, possible_blast=name == "possible")

    assert disagree(predicted(first), predicted(second), shared_families(Label, FIVE_AND_BLAST)) is expected


@pytest.mark.parametrize("method", ["neural", "classical"])
def test_either_method_explains_a_cell_in_pictures_and_microns(staff, method):
    smear = staff.analysed(MATURE)
    explained = staff.get(f"smears/{smear}/cells/{staff.cells(smear)[0]['id']}/explanation/?method={method}")
    assert all(stage["picture"].startswith("data:image/jpeg") and stage["note"] for stage in explained["stages"])
    assert len(explained["stages"]) >= (6 if method == "classical" else 2)
    assert any("µm" in value for _, value in explained["measurements"])


def overlooked_blasts(staff):
    """A primary result with no blast, on an image that shows one."""
    smear = staff.smear_of({"lymphocyte": 100})
    Path(Original.objects.get().file.path).write_bytes(drawn(blast=1)[0][1])
    assert second_opinion(staff, smear)["blasts"] == 1
    return smear


def test_blasts_that_only_the_second_opinion_saw_are_mentioned_on_the_report(staff):
    smear = overlooked_blasts(staff)
    assert staff.sign(smear).json()["flags"]["aml"] == "no_blasts_seen"
    assert "saw 1 blast in" in staff.browser.get(f"/smears/{smear}/report/").text


def test_a_second_opinions_blast_that_a_person_cannot_classify_refers_the_smear(staff):
    smear = overlooked_blasts(staff)
    state = staff.relabel(smear, staff.cells(smear, "blast"), "unclassified").json()
    assert (state["referred"], state["flags"]["aml"]) == (True, "possible_blasts")


def test_another_analysis_brings_another_opinion(staff):
    smear = staff.analysed(MATURE)
    second_opinion(staff, smear)
    staff.send(f"smears/{smear}/", "patch", method="classical")
    assert "flags" not in staff.get(f"smears/{smear}/second-opinion/")
    drain()
    opinion = staff.get(f"smears/{smear}/second-opinion/")
    assert (opinion["status"], opinion["method"], opinion["leukocytes"]) == ("done", "neural", 10)
