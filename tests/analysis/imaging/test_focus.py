import cv2
import numpy as np
import pytest

from analysis.imaging.focus import blur


@pytest.mark.parametrize("contrast", [20, 200])
@pytest.mark.parametrize("sigma", [2, 4])
def test_blur_is_measured_whatever_the_contrast(sigma, contrast):
    disc = cv2.circle(np.zeros((150, 150), np.float32), (75, 75), 40, contrast, cv2.FILLED)
    assert blur(cv2.GaussianBlur(disc, (0, 0), sigma)) == pytest.approx(sigma, rel=0.2)


def test_one_small_sharp_cell_on_an_empty_field_is_sharp():
    assert blur(cv2.circle(np.zeros((150, 150), np.float32), (75, 75), 9, 200, cv2.FILLED)) < 1
