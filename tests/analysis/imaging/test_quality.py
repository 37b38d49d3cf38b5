import cv2
import numpy as np
import pytest

from analysis.imaging.quality import has_no_nucleus


@pytest.mark.parametrize(
    ("own", "grain", "neighbours", "bare"),
    [(0.5, 0.01, 0.6, True), (1.2, 0.01, 0.6, False), (0.9, 0.12, 2.0, False), (0.5, 0.01, 0.0, False)],
    ids=["a young red cell", "a blurred nucleus", "a pale blast among dark cells", "nothing to compare with"],
)
def test_only_a_smooth_body_no_denser_than_its_neighbours_has_no_nucleus(own, grain, neighbours, bare):
    green = np.zeros((160, 160), np.float32)
    for place in ((25, 25), (135, 30), (30, 135)):
        cv2.circle(green, place, 20, neighbours, -1)
    body = cv2.circle(np.zeros((160, 160), np.uint8), (80, 80), 28, 1, -1) > 0
    green[body] = np.random.default_rng(0).normal(own, grain, body.sum())
    assert has_no_nucleus(green, body) is bare
