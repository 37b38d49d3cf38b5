"""Images for the portal's tests: drawn ones, and real ones where they are at hand."""

import csv
from functools import cache
from pathlib import Path

import pytest

from analysis.labels import Label
from analysis.results import Layout
from analysis.synthetic import draw_smear

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_real_images = pytest.mark.skipif(not DATA.exists(), reason="the real smear images are not in ../shared/data")
MATURE = {"segmented_neutrophil", "band_neutrophil", "neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil"}

WORKED_CASE = {
    "segmented_neutrophil": 80,
    "band_neutrophil": 10,
    "lymphocyte": 50,
    "monocyte": 10,
    "eosinophil": 4,
    "basophil": 2,
    "metamyelocyte": 2,
    "myelocyte": 2,
    "blast": 40,
    "nrbc": 40,
    "smudge": 12,
    "artefact": 7,
}


@cache
def drawn(layout=Layout.SINGLE_CELLS, seed=0, **counts):
    """Files as (name, bytes)."""
    drawings = draw_smear({Label(name): count for name, count in counts.items()}, layout=layout, seed=seed)
    return [(f"{seed}-{number:03}.jpg", drawing.jpeg()) for number, drawing in enumerate(drawings)]


def mature_barcelona_cells():
    with (DATA / "images.csv").open(encoding="utf-8") as listing:
        rows = list(csv.DictReader(listing))
    return [
        DATA / r["path"] for r in rows if (r["source"], r["split"]) == ("barcelona", "test") and r["label"] in MATURE
    ]
