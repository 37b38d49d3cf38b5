import numpy as np

from analysis.methods.classical import aml_texture
from analysis.methods.classical.aml_texture import Nuclei

NUCLEUS, RED_CELL = (90, 50, 160), (220, 165, 160)


def test_the_blue_cluster_is_the_nuclei_and_the_largest_has_its_holes_filled(field):
    pale = (228, 228, 228)
    discs = (
        (90, 90, 35, NUCLEUS),
        (90, 90, 8, pale),
        (250, 90, 20, NUCLEUS),
        (250, 90, 8, pale),
        (180, 200, 30, RED_CELL),
    )
    mask = Nuclei.of(field(*discs)).mask
    assert mask[[90, 90, 90], [90, 110, 265]].all()
    assert not mask[[90, 200, 250], [250, 180, 20]].any()


def test_uneven_light_is_corrected_before_anything_is_measured(field):
    even = field((70, 90, 35, NUCLEUS), (180, 200, 30, RED_CELL))
    dimmed = (even * np.linspace(0.65, 1, 360)[:, None]).astype(np.uint8)
    one, other = Nuclei.of(even), Nuclei.of(dimmed)
    assert np.abs(one.lab - other.lab).mean() < 2


def test_each_comparison_is_one_descriptor_alone(field):
    nuclei = Nuclei.of(field((90, 90, 35, NUCLEUS), (180, 200, 30, RED_CELL)))
    lengths = {name: len(nuclei.describe(settings)) for name, settings in aml_texture.COMPARISONS.items()}
    assert lengths == {"lbp": 59, "ltp": 118, "rlbp": 30, "drlbp": 60, "drltp": 236}
    assert len(nuclei.describe(aml_texture.PAPER)) > 60 + 236
