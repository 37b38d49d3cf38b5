import pytest

from analysis.labels import Label
from analysis.results import Layout
from analysis.synthetic import draw_smear


@pytest.fixture(scope="session")
def field():
    counts = {Label.SEGMENTED_NEUTROPHIL: 3, Label.LYMPHOCYTE: 2, Label.BLAST: 2}
    return next(draw_smear(counts, layout=Layout.FIELDS))
