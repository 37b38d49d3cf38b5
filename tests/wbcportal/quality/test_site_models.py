"""The laboratory here calls drawn monocytes basophils, which the network would never do by itself."""

from io import BytesIO
from unittest.mock import Mock

import numpy as np
import pytest

from analysis import methods
from analysis.methods.neural.site import SiteModel as Fitted
from analysis.methods.neural.site import read_site_model
from tests.support.drawings import drawn
from tests.support.pyramids import PLACES, monolayer, write_slide
from wbcportal.audit.models import Event
from wbcportal.inspection.wording import details
from wbcportal.jobs.worker import drain
from wbcportal.lab.models import SiteModel
from wbcportal.quality import fitting, signed_cells
from wbcportal.review.merging import merge
from wbcportal.smears.models import Embedding, Run, Smear
from wbcportal.smears.slide_files import NotYet

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pause")]
NETWORK = methods.shipped().model
WHY = {"reason": "Better on our stain"}


@pytest.fixture
def few_cells(monkeypatch):
    monkeypatch.setattr("analysis.adaptation.judging.FEWEST_CELLS", 12)
    monkeypatch.setattr("analysis.adaptation.judging.FOLDS", 2)


def taught(person, seed, cells=6, **order):
    smear = person.analysed(drawn(seed=seed, monocyte=cells), **order)
    assert person.relabel(smear, person.cells(smear), "basophil").status_code == 200
    assert person.sign(smear, comment="A short count").status_code == 200
    return smear


def fitted(person):
    asked = person.send("site-models/")
    assert (asked.status_code, asked.json()["standing"]) == (202, "fitting")
    drain()
    return person.get(f"site-models/{asked.json()['id']}/")


def seen(person, smear):
    """Whether it has a basophil, and the model that says so."""
    return bool(person.cells(smear, "basophil")), Run.objects.filter(smear=smear).last().model


def test_a_site_model_applies_only_between_approval_and_roll_back(staff, pathologist, admin, few_cells):
    signed = [taught(staff, seed) for seed in (1, 2)]
    report, model = staff.report(signed[0]), fitted(admin)
    path, version = f"site-models/{model['id']}/", model["version"]
    assert (model["standing"], model["evidence"]["patients"], model["evidence"]["checked"]) == ("waiting", 2, 12)
    assert "Site model to approve" in pathologist.browser.get("/").text
    earlier = staff.analysed(drawn(seed=3, monocyte=2))
    assert seen(staff, earlier) == (False, NETWORK)

    assert admin.send(path + "approve/", **WHY).status_code == 403
    assert pathologist.send(path + "approve/", reason=" ").status_code == 400
    assert pathologist.send(path + "approve/", **WHY).json()["standing"] == "in_use"
    assert pathologist.send(path + "reject/", **WHY).status_code == 409
    later, finished = (staff.analysed(drawn(seed=seed, monocyte=2)) for seed in (4, 5))
    assert seen(staff, later) == (True, version)
    assert seen(staff, earlier) == (False, NETWORK)
    assert len(staff.get(f"smears/{later}/cells/{staff.cells(later)[0]['id']}/alike/")["cells"]) == 1
    assert staff.sign(finished, comment="A short count").status_code == 200
    assert staff.report(finished)["method"]["models"] == [version]
    assert admin.get("validation/")["models"] == [NETWORK, version]
    assert read_site_model(BytesIO(admin.api.get(f"/api/v1/{path}file/").content)).version == version

    assert "Several models are pooled" in admin.browser.get("/validation/").text
    learnt, unseen = (Smear.objects.get(pk=smear).patient for smear in (signed[0], earlier))
    merge(unseen, learnt, "One person", by=staff.user)  # which makes no new patient of one that it learnt from
    assert fitted(admin)["evidence"]["newcomers"]["in_use"]["agreement"]["n"] == 2
    assert "On new patients" in admin.browser.get("/site-model/").text

    assert pathologist.send(path + "roll-back/", reason="The stain changed").json()["standing"] == "rolled_back"
    drain()
    assert seen(staff, later) == (False, NETWORK)
    assert seen(staff, finished) == (True, version)
    assert staff.report(signed[0]) == report
    events = {event.action: event for event in Event.objects.filter(action__startswith="site_model.")}
    assert details(events["site_model.approved"]) == [f"Model: from {NETWORK} to {version}."]
    assert events["site_model.rolled_back"].reason == "The stain changed"


def laid_down(version, standing, network=NETWORK):
    """A row whose model changes nothing."""
    shift = np.full((385, 16), version / 1000, np.float32)
    model = Fitted(network, shift, np.zeros((0, 384), np.float32), False, False)
    return SiteModel.objects.create(standing=standing, network=network, version=model.version, file=model.to_bytes())


def test_a_roll_back_restores_the_model_before_and_a_refused_one_is_never_used(pathologist):
    def decide(model, verb):
        return pathologist.send(f"site-models/{model.pk}/{verb}/", **WHY).status_code

    assert decide(first := laid_down(1, "waiting"), "approve") == 200
    assert decide(second := laid_down(2, "waiting"), "approve") == 200
    assert decide(first, "roll-back") == 409
    assert decide(second, "roll-back") == 200
    assert decide(refused := laid_down(3, "refused"), "approve") == 409
    assert decide(laid_down(4, "waiting", "cellnet-0"), "approve") == 409
    assert pathologist.api.get(f"/api/v1/site-models/{refused.pk}/file/").status_code == 404
    assert [each["standing"] for each in pathologist.get("site-models/")] == [
        "waiting",
        "refused",
        "rolled_back",
        "in_use",
    ]


def test_a_new_model_cannot_clear_a_possible_blast_when_more_images_come(staff):
    smear = staff.smear_of({"lymphocyte": 3, "possible": 1})
    model = laid_down(1, "in_use")
    staff.upload(smear, *drawn(seed=7, lymphocyte=1)[0])
    drain()
    assert (staff.smear(smear)["flags"]["undecided"], seen(staff, smear)[1]) == (1, model.version)


def test_only_real_standing_reports_count_and_a_bulk_confirmation_is_no_check(staff, pathologist):
    smear = staff.analysed(drawn(seed=1, monocyte=5))
    changed, alone, *together, _ = staff.cells(smear)
    for cells, label in (([changed], "basophil"), ([alone], "monocyte"), (together, "monocyte")):
        staff.relabel(smear, cells, label)
    staff.sign(smear, comment="A short count")
    staff.analysed(drawn(seed=2, monocyte=1))
    taught(staff, 3, 1, quality_control=True)
    Smear.objects.filter(pk=taught(staff, 4, 1)).update(synthetic=True)
    assert pathologist.attest(taught(staff, 5, 1), "retract", reason="Clotted").status_code == 200
    assert pathologist.send(f"smears/{taught(staff, 6, 1)}/amend/", reason="Recount").status_code == 200

    cells = signed_cells.signed_cells(lambda share: None)
    assert set(cells.smears) == {smear}
    assert sorted(zip(cells.labels, cells.checked, strict=True)) == [
        ("basophil", True),
        *[("monocyte", False)] * 3,
        ("monocyte", True),
    ]
    model = fitted(pathologist)
    assert (model["standing"], model["evidence"]) == ("too_few", None)
    assert "hold 5 cells to learn from, and 50 are needed" in pathologist.browser.get("/site-model/").text


def test_after_a_change_of_network_it_is_set_aside_and_refitted_from_the_images(
    staff, pathologist, few_cells, monkeypatch
):
    method = methods.shipped()
    with monkeypatch.context() as earlier:
        earlier.setattr(method, "model", "cellnet-0")
        taught(staff, 1, 12)
    vectors = [np.frombuffer(each.vector, "<f2") for each in Embedding.objects.order_by("pk")]
    Embedding.objects.update(vector=np.ones(384, "<f2").tobytes())
    laid_down(1, "in_use", "cellnet-0")
    assert seen(staff, staff.analysed(drawn(seed=3, monocyte=2))) == (False, NETWORK)
    assert "Site model out of date" in pathologist.browser.get("/").text
    assert "The network has changed" in pathologist.browser.get("/site-model/").text

    monkeypatch.setattr("analysis.pipeline.SURVEY_SIDE", 20)  # as for a large image, which a survey reads reduced
    for _ in range(2):  # as each worker does when it starts
        fitting.prepare()
        drain()
    new, old = pathologist.get("site-models/")
    assert (new["standing"], new["network"], old["outdated"]) == ("waiting", NETWORK, True)
    monkeypatch.setattr(method, "embeddings", lambda *cell: pytest.fail("It looked at a cell twice."))
    again = signed_cells.signed_cells(lambda share: None).embeddings
    assert np.median([np.corrcoef(one, other)[0, 1] for one, other in zip(vectors, again, strict=True)]) > 0.995


def test_the_cells_of_a_slide_are_read_again_and_smears_go_first_while_it_is_fetched(staff, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(methods.shipped(), "model", "cellnet-0")
        smear = staff.analysed([("film.svs", write_slide(tmp_path / "film.svs", [[monolayer()]]).read_bytes())])
        assert staff.sign(smear, comment="A short count").status_code == 200
    fetching, reported = Mock(side_effect=[NotYet, NotYet, *[None] * 99]), []
    monkeypatch.setattr(signed_cells, "local_path", fetching)
    cells = signed_cells.signed_cells(lambda share: reported.append(fetching.call_count))
    assert {1, 2} <= set(reported)
    stored = np.array([np.frombuffer(each.vector, "<f2") for each in Embedding.objects.all()], float)
    assert len(cells) == len(PLACES)
    assert np.median(np.corrcoef(cells.embeddings, stored)[: len(cells), len(cells) :].max(axis=1)) > 0.95


def test_a_smear_does_not_wait_for_a_fit_and_a_failed_fit_shows_and_can_be_repeated(staff, admin, monkeypatch):
    def breaking(progress):
        smear = staff.register(priority="stat", expected_images=1)
        staff.upload(smear, *drawn(seed=len(statuses), lymphocyte=1)[0])
        progress(0.5)
        statuses.append(staff.smear(smear)["status"])
        raise OSError

    statuses = []
    with monkeypatch.context() as broken:
        broken.setattr("wbcportal.jobs.worker.PAUSE_EVERY", 0)
        broken.setattr(fitting, "signed_cells", breaking)
        broken.setattr("wbcportal.jobs.queue.ATTEMPTS", 1)
        failed = fitted(admin)
    assert (statuses, failed["failed"], failed["progress"]) == (["ready"], True, 0.15)
    assert "The fit failed" in admin.browser.get("/site-model/").text
    assert fitted(admin) == failed | {
        "standing": "too_few",
        "failed": False,
        "progress": 1,
        "problem": SiteModel.objects.get().problem,
    }
