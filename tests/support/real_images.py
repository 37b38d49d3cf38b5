"""Real smears, which are no part of the repository: their tests skip where `../shared` is missing."""

import csv
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
needs_real_images = pytest.mark.skipif(not DATA.exists(), reason="the real smear images are not in ../shared/data")
MATURE = {"segmented_neutrophil", "band_neutrophil", "neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil"}


def mature_barcelona_cells():
    with (DATA / "images.csv").open(encoding="utf-8") as listing:
        rows = list(csv.DictReader(listing))
    return [
        DATA / r["path"] for r in rows if (r["source"], r["split"]) == ("barcelona", "test") and r["label"] in MATURE
    ]
