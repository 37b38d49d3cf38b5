import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.imaging.scale import calibrate
from analysis.results import Layout, Survey


def export(red=72.0, side=360, count=5):
    return Survey(side, side + 3, None, count, red, 85.0, centred=True)


def field(red, count=40, size=(1280, 960)):
    return Survey(*size, None, count, red, 1.2 * red)


def scales(surveys):
    return [calibration and calibration.microns_per_pixel for calibration in calibrate(surveys)]


def test_exports_share_one_scale_though_their_sizes_and_red_cells_vary():
    surveys = [export(70, 360), export(72, 363), export(75, 366), export(35, count=1), export(None, count=0)]
    assert len(set(scales(surveys))) == 1
    assert scales(surveys)[0] == pytest.approx(0.1, rel=0.03)


def test_exports_and_fields_in_one_smear_are_calibrated_apart():
    first, second = calibrate([export(), field(36)])
    assert (first.layout, second.layout) == (Layout.SINGLE_CELLS, Layout.FIELDS)
    assert (first.microns_per_pixel, second.microns_per_pixel) == pytest.approx((0.1, 0.2), rel=0.02)


def test_a_change_of_objective_is_noticed():
    surveys = [field(36), field(36, size=(960, 1280)), field(90, count=6), field(88, count=2)]
    assert scales(surveys) == pytest.approx([0.2, 0.2, 0.08, 0.08], rel=0.02)


def test_without_red_cells_the_white_cells_give_the_scale():
    assert calibrate([export(None, count=0)])[0].scale_from == "white cells"


def crop(red=None, count=0, nucleus=85.0, side=170):
    return Survey(side, side, None, count, red, nucleus, centred=True)


def test_specks_in_tight_crops_are_not_taken_for_red_cells():
    crops = [crop()] * 20
    assert calibrate([*crops, crop(9.0, 25), crop(12.0, 31), crop(30.0, 2)]) == calibrate(crops)[:1] * 23


def test_red_cells_that_a_clump_of_blasts_dwarfs_still_give_the_scale():
    assert scales([Survey(1280, 960, None, 40, 36.0, 200.0, centred=True)]) == pytest.approx([0.2], rel=0.02)


def test_a_crop_of_an_odd_size_is_not_scaled_by_its_own_nucleus():
    assert len(set(scales([*[crop()] * 20, crop(nucleus=68.0, side=130), crop(nucleus=112.0, side=220)]))) == 1


def test_rouleaux_in_half_of_the_images_do_not_enlarge_the_red_cell():
    assert scales([export(72), export(73), export(90), export(93)])[0] == pytest.approx(0.1, rel=0.03)


def test_an_unusable_or_empty_image_has_no_scale_and_sways_no_other():
    unusable = Survey(360, 363, "blank", 30, 20.0)
    assert scales([unusable, Survey(99, 99), export()]) == [None, None, *scales([export()])]


@pytest.mark.parametrize(
    ("survey", "layout"),
    [
        (Survey(1440, 1440, None, 5, 288.0), Layout.SINGLE_CELLS),  # many pixels, but 36 µm
        (Survey(360, 360, None, 90, 18.0, centred=True), Layout.FIELDS),  # a centred cell, but 144 µm
        (Survey(360, 360, None, 5, 59.0, centred=True), Layout.SINGLE_CELLS),  # an export with small red cells
        (Survey(640, 480, None, 5, 115.0), Layout.FIELDS),  # a field with large ones
    ],
)
def test_the_layout_goes_by_microns(survey, layout):
    assert calibrate([survey])[0].layout == layout


def test_a_chosen_layout_is_kept():
    assert calibrate([export()], Layout.FIELDS)[0].layout == Layout.FIELDS


_SIDES, _SIZES = st.sampled_from([360, 366, 400, 640]), st.none() | st.floats(5, 300)


@given(
    st.lists(
        st.builds(Survey, _SIDES, _SIDES, st.none(), st.integers(1, 40), _SIZES, _SIZES, st.booleans()), max_size=9
    ),
    st.randoms(),
)
def test_the_order_of_upload_changes_nothing(surveys, random):
    shuffled = random.sample(surveys, len(surveys))
    assert dict(zip(surveys, calibrate(surveys), strict=True)) == dict(zip(shuffled, calibrate(shuffled), strict=True))
