"""The site's cells here are reference anchors, moved as another stain might move them."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from analysis import methods
from analysis.adaptation import judging, scoring
from analysis.adaptation.fitting import fit
from analysis.adaptation.signed import STANDING, Signed
from analysis.labels import Label
from analysis.methods.neural.naming import name
from analysis.methods.neural.reference import read_reference
from analysis.methods.neural.site import SiteModel, read_site_model
from analysis.pipeline import analyse
from tests.support.drawings import drawn

NETWORK, REFERENCE = methods.shipped().network, read_reference()
EMBEDDINGS = REFERENCE.places @ REFERENCE.axes + REFERENCE.mean
STAIN = 3 * REFERENCE.axes[70:].sum(axis=0) / 5


@pytest.fixture(autouse=True)
def two_folds(monkeypatch):
    monkeypatch.setattr(judging, "FOLDS", 2)


def cells_of(label, count, start=0):
    own = REFERENCE.anchor & (REFERENCE.labels == label) & (REFERENCE.logits.argmax(1) == NETWORK.labels.index(label))
    return EMBEDDINGS[own][start : start + count]


def signed(embeddings, labels, *, checked=True, ill=False, patients=5):
    labels, each = np.array(labels), np.arange(len(labels)) % patients
    return Signed(embeddings, labels, np.resize(checked, len(labels)), np.resize(ill, len(labels)), each, each)


def labels_by(site, embeddings):
    return [label for label, _ in scoring.answers(embeddings, NETWORK, REFERENCE, site)]


def test_the_reference_is_of_the_shipped_network_and_has_every_class_apart_from_its_checks():
    assert set(REFERENCE.labels[REFERENCE.anchor]) >= set(NETWORK.labels)
    assert (REFERENCE.labels[~REFERENCE.anchor] == "blast").sum() >= 400
    answer = NETWORK.ask(np.random.default_rng(0).integers(60, 245, (20, 20, 3), np.uint8).repeat(8, 0).repeat(8, 1))
    np.testing.assert_allclose(softmax(REFERENCE.logits_of(answer.embedding)), answer.probabilities, atol=1e-4)


@pytest.mark.slow
def test_it_learns_a_stain_on_patients_that_it_never_saw_and_leaves_other_stains_alone():
    cells = np.vstack([cells_of("eosinophil", 60), cells_of("lymphocyte", 60)]) + STAIN
    site, evidence = judging.candidate(signed(cells, ["basophil"] * 60 + ["lymphocyte"] * 60), NETWORK, REFERENCE)
    before, after = (evidence.site[key].classes["basophil"].value for key in ("network", "candidate"))
    assert before < 0.1 and after > 0.9
    assert (site.knows_lymphocytes, site.knows_blasts) == (True, False)
    assert evidence.refusals == [] and "5 patients are too few" in evidence.cautions[0]
    assert labels_by(site, cells_of("eosinophil", 30, 60)).count(Label.EOSINOPHIL) >= 28


@pytest.mark.slow
def test_what_is_learnt_from_one_patient_is_not_scored_on_that_patient():
    cells = signed(
        np.vstack([cells_of("eosinophil", 40) + STAIN, cells_of("monocyte", 40)]), ["basophil"] * 40 + ["monocyte"] * 40
    )
    cells = replace(cells, patients=np.arange(80) // 40, smears=np.arange(80) // 40)
    site, evidence = judging.candidate(cells, NETWORK, REFERENCE)
    assert labels_by(site, cells.embeddings[:40]).count(Label.BASOPHIL) > 35
    assert evidence.site["candidate"].classes["basophil"].count < 4


@pytest.mark.slow
def test_the_model_in_use_is_scored_only_on_patients_that_it_did_not_learn_from(to_basophils):
    cells = signed(cells_of("monocyte", 50), ["monocyte"] * 50, patients=2)
    evidence = judging.candidate(cells, NETWORK, REFERENCE, to_basophils, [0])[1]
    scores = {key: (own.agreement.count > 20, own.agreement.n) for key, own in evidence.newcomers.items()}
    assert scores == {"network": (True, 25), "in_use": (False, 25), "candidate": (True, 25)}


@pytest.mark.slow
def test_labels_that_would_flag_normal_smears_are_refused():
    cells = signed(cells_of("monocyte", 200), ["blast"] * 200, ill=True, patients=1)
    evidence = judging.candidate(cells, NETWORK, REFERENCE)[1]
    assert any("flags more normal smears" in refusal for refusal in evidence.refusals)
    assert "only cells could be held out" in evidence.cautions[0]


@pytest.mark.slow
def test_a_site_without_blasts_keeps_every_one_even_if_it_calls_them_lymphocytes():
    site = fit(signed(cells_of("blast", 200), ["lymphocyte"] * 200), NETWORK, REFERENCE)
    blasts = EMBEDDINGS[REFERENCE.labels == "blast"]
    before, after = (np.equal(labels_by(model, blasts), "blast") for model in (None, site))
    assert before.sum() > 600 and after[before].all()
    assert labels_by(replace(site, knows_blasts=True), blasts).count(Label.BLAST) < before.sum() / 2


def test_a_site_without_lymphocytes_keeps_those_that_the_network_is_sure_of_and_finds_familiar():
    cells = cells_of("lymphocyte", 200)
    site = fit(signed(cells, ["blast"] * 200, ill=True), NETWORK, REFERENCE)
    site = replace(site, shift=2 * site.shift)  # more than the anchors would allow
    sure = cells[softmax(REFERENCE.logits_of(cells), axis=1).max(axis=1) > 0.8]
    assert len(sure) > 100 and labels_by(site, sure) == labels_by(None, sure)
    assert labels_by(replace(site, knows_lymphocytes=True), sure).count(Label.BLAST) > 50
    own = softmax(REFERENCE.logits_of(sure), axis=1)
    strange = site.odds(own, sure, True, NETWORK.labels, NETWORK.thresholds)
    assert (strange[:, NETWORK.labels.index(Label.BLAST)] > 0.5).sum() > 50


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.floats(0, 50), st.booleans(), st.booleans())
def test_no_site_model_makes_a_blast_pass_for_normal_or_lowers_the_apl_pool(seed, size, knows_blasts, knows_others):
    rng = np.random.default_rng(seed)
    rows = rng.choice(len(EMBEDDINGS), 100)
    shift = size * rng.standard_normal((385, 16), np.float32)
    site = SiteModel("", shift, np.zeros((0, 384)), knows_blasts, knows_others)
    own = softmax(REFERENCE.logits[rows], axis=1)
    odds = site.odds(own, EMBEDDINGS[rows], False, NETWORK.labels, NETWORK.thresholds)
    assert (odds >= 0).all() and (odds.sum(axis=1) < 1.0001).all()
    for was, now in zip(
        *([dict(zip(NETWORK.labels, row, strict=True)) for row in each.tolist()] for each in (own, odds)), strict=True
    ):
        label, _, possible = name(now, NETWORK.thresholds)
        if was[Label.BLAST] > NETWORK.thresholds.blast:
            assert label is Label.BLAST or (possible and knows_blasts)
        assert now[Label.BLAST] + now[Label.PROMYELOCYTE] > was[Label.PROMYELOCYTE] - 1e-6


@pytest.mark.parametrize(
    ("label", "checked", "ill", "weight"),
    [
        ("lymphocyte", True, True, 1),
        ("lymphocyte", False, False, STANDING),
        ("lymphocyte", False, True, 0),
        ("segmented_neutrophil", False, True, STANDING),
        ("blast", False, True, 1),
        ("blast", False, False, 0),
        ("unclassified", True, False, 0),
    ],
)
def test_how_much_a_label_counts(label, checked, ill, weight):
    assert signed(EMBEDDINGS[:1], [label], checked=checked, ill=ill).weights.tolist() == [weight]


def test_a_class_that_the_network_lacks_teaches_nothing_and_a_blast_equivalent_teaches_blasts():
    cells = cells_of("monocyte", 60) + STAIN
    lymphoma = fit(signed(cells, ["abnormal_lymphocyte"] * 60), NETWORK, REFERENCE)
    assert labels_by(lymphoma, cells) == labels_by(None, cells)
    assert labels_by(fit(signed(cells, ["promonocyte"] * 60, ill=True), NETWORK, REFERENCE), cells).count("blast") > 55


def test_the_sites_own_look_becomes_familiar_but_no_other():
    own = cells_of("lymphocyte", 40)
    site = fit(signed(own + 3 * STAIN, ["lymphocyte"] * 40), NETWORK, REFERENCE)
    assert set(labels_by(None, own + 3 * STAIN)) == set(labels_by(site, own - 3 * STAIN)) == {Label.UNCLASSIFIED}
    assert labels_by(site, own + 3 * STAIN).count(Label.LYMPHOCYTE) > 35


@pytest.fixture
def to_basophils():
    shift = np.zeros((385, 16), np.float32)
    shift[-1, NETWORK.labels.index(Label.BASOPHIL)] = 30
    return SiteModel(NETWORK.version, shift, np.zeros((0, 384), np.float32), False, False)


def test_an_analysis_takes_a_site_models_file_as_its_method(to_basophils, tmp_path):
    (tmp_path / "site.npz").write_bytes(to_basophils.to_bytes())
    (tmp_path / "cell.jpg").write_bytes(drawn(monocyte=1)[0][1])
    own, site = (analyse([tmp_path / "cell.jpg"], method) for method in ("neural", str(tmp_path / "site.npz")))
    assert (site.model, site.images[0].cells[0].label) == (to_basophils.version, "basophil")
    assert (own.model, own.images[0].cells[0].label) == (NETWORK.version, "monocyte")
    np.testing.assert_array_equal(own.images[0].cells[0].embedding, site.images[0].cells[0].embedding)


def test_a_file_that_is_damaged_or_of_another_network_or_format_is_refused(to_basophils, tmp_path):
    whole = to_basophils.to_bytes()
    assert read_site_model(io.BytesIO(whole)).version == to_basophils.version
    np.savez(later := io.BytesIO(), format=2)
    np.savez(pickled := io.BytesIO(), format=np.array([{}]))
    for data, cause in [
        (replace(to_basophils, network="cellnet-0").to_bytes(), "fitted on the network cellnet-0"),
        (later.getvalue(), "has format 2"),
        (replace(to_basophils, shift=to_basophils.shift[1:]).to_bytes(), "damaged"),
        (replace(to_basophils, shift=to_basophils.shift * np.nan).to_bytes(), "damaged"),
        *((broken, "damaged") for broken in (b"", whole[:-30], pickled.getvalue())),
    ]:
        (tmp_path / "site.npz").write_bytes(data)
        with pytest.raises(ValueError, match=cause):
            methods.load(str(tmp_path / "site.npz"))
