import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import pipeline
from analysis.labels import Label
from analysis.repeats import View, same_cells, to_drop
from analysis.results import Layout, Reading
from tests.support.drawings import drawn, overlapping, saved_again
from tests.support.real_images import DATA, needs_real_images

PRINT = bytes([20] + [128] * 48 * 48)


def analysed(folder, files, **options):
    for name, data in files:
        (folder / name).write_bytes(data)
    return pipeline.analyse([folder], **options).as_json()


def test_overlapping_fields_count_each_cell_once_and_say_where(tmp_path):
    result = analysed(tmp_path, overlapping())
    assert result["differential"]["counts"] == {"blast": 3, "lymphocyte": 6}
    cells = [(image["path"], cell) for image in result["images"] for cell in image["cells"]]
    dropped = [(path, cell) for path, cell in cells if cell["repeats"]]
    assert len(dropped) >= 6
    for path, cell in dropped:
        [kept] = [each for at, each in cells if [at, each["box"]] == [cell["repeats"]["path"], cell["repeats"]["box"]]]
        assert (kept["counted"], cell["counted"], cell["repeats"]["path"] == path) == (True, False, False)


@pytest.mark.parametrize("how", [{"quality": 40}, {"zoom": 0.6}, {"turn": 90}, {"turn": 25, "gain": 0.7}])
def test_a_picture_that_is_saved_or_taken_again_adds_nothing(tmp_path, how):
    files = drawn(lymphocyte=3, monocyte=2)
    again = [(f"again-{name}", saved_again(data, **how)) for name, data in files]
    assert analysed(tmp_path, files + again)["differential"]["leukocytes"] == 5


@pytest.mark.parametrize("zoom", [1.2, 1.33])
def test_a_field_that_is_taken_again_after_a_pinch_adds_nothing(tmp_path, zoom):
    [(name, data)] = drawn(Layout.FIELDS, blast=3, lymphocyte=6)
    closer = ("closer.jpg", saved_again(data, closer=zoom))
    assert analysed(tmp_path, [(name, data), closer])["differential"]["leukocytes"] == 9


def fingerprints_on_bare_glass(folder):
    for name, data in drawn(lymphocyte=40):
        (folder / name).write_bytes(data)
    outside = np.hypot(*(np.indices((48, 48)) - 23.5)).ravel() > 10
    cells = [cell.fingerprint for image in pipeline.analyse([folder]).images for cell in image.cells]
    return [each[:1] + np.where(outside, 240, bytearray(each[1:])).astype(np.uint8).tobytes() for each in cells]


def test_round_cells_with_no_red_cell_near_are_still_told_apart(tmp_path):
    prints = fingerprints_on_bare_glass(tmp_path)
    assert same_cells([*prints, prints[7]], range(41)) == [[7, 40]]
    assert same_cells([prints[7], prints[7]], ["one image", "one image"]) == []


def test_selected_cells_raise_flags_but_give_no_percentages(tmp_path):
    (picked := tmp_path / "picked").mkdir()
    for name, data in drawn(blast=3):
        (picked / name).write_bytes(data)
    result = analysed(tmp_path, drawn(lymphocyte=2), selected=[picked])
    assert (result["differential"]["counts"], result["flags"]["aml"]) == ({"lymphocyte": 2}, "blasts_seen")


readings = st.one_of(
    st.builds(Reading, label=st.sampled_from(Label), counted=st.booleans()),
    st.builds(Reading, label=st.just(Label.UNCLASSIFIED), possible_blast=st.just(True), counted=st.booleans()),
)


@given(st.lists(st.builds(View, st.just(PRINT), readings, st.floats(0, 1), st.booleans()), min_size=1, max_size=6))
def test_dropping_views_loses_neither_the_cell_nor_a_suspicion(views):
    dropped = to_drop(views)
    left = [view for view in views if view not in dropped]
    assert sum(view.reading.counted for view in left) == any(view.reading.counted for view in views)
    assert min(view.suspicion for view in left) == min(view.suspicion for view in views)
    assert set(dropped.values()) <= set(left)


@pytest.mark.parametrize(
    ("kept", "dropped"),
    [
        ("blast", "monocyte"),
        ("abnormal_promyelocyte", "blast"),
        ("myelocyte", "band_neutrophil"),
        ("lymphocyte", "artefact"),
    ],
)
def test_the_more_alarming_label_stays_though_it_is_less_sure(kept, dropped):
    one, other = View(PRINT, Reading(label=Label(kept)), 0.4), View(PRINT, Reading(label=Label(dropped)), 0.99)
    assert to_drop([other, one]) == {other: one}


@pytest.mark.parametrize(("label", "stays"), [("myelocyte", True), ("unclassified", True), ("artefact", False)])
def test_a_persons_graver_label_on_a_sliver_is_not_lost_to_the_whole_cell(label, stays):
    sliver = View(PRINT, Reading(label=Label(label), counted=False), 0.4, reviewed=True)
    whole = View(PRINT, Reading(label=Label.MONOCYTE), 0.99)
    assert to_drop([whole, sliver]) == ({} if stays else {sliver: whole})


@needs_real_images
@pytest.mark.parametrize(
    ("patient", "names", "cells"),
    [("Patient_15", ["e54db877cce9", "f38a951b8883"], 2), ("Patient_17", ["450f5e3c7e89", "9e7b580b6aa1"], 1)],
)
def test_real_exports_are_compared_by_cell_and_not_by_picture(patient, names, cells):
    paths = [next((DATA / "hopkins/test" / patient).rglob(f"{name}.*")) for name in names]
    images = pipeline.analyse(paths).as_json()["images"]
    assert sum(cell["counted"] for image in images for cell in image["cells"]) == cells
