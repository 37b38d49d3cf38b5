"""Drawn smears as files, and the same views saved again."""

from functools import cache
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from analysis.labels import Label
from analysis.results import Layout
from analysis.synthetic import draw_smear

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


def saved_again(data, quality=90, zoom=1.0, turn=0, gain=1.0, window=np.s_[:], closer=1.0):
    """A JPEG of the same view. `turn` is in degrees, and leaves black corners as an eyepiece would."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    height, width = pixels.shape[:2]
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), turn, closer)
    pixels = cv2.warpAffine(pixels, warp, (width, height))[window]
    pixels = cv2.convertScaleAbs(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), alpha=gain)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


@cache
def overlapping():
    """Three blasts and six lymphocytes, in three fields between which the stage moved only a little."""
    [(_, whole)] = drawn(Layout.FIELDS, blast=3, lymphocyte=6)
    return [(f"from-{x}.jpg", saved_again(whole, window=np.s_[:, x : x + 820])) for x in (0, 215, 460)]


def endless_jpeg():
    """Keeps libjpeg busy for minutes: a progressive file may have any number of scans, each over the whole image."""
    file = BytesIO()
    Image.new("L", (4096, 4096)).save(file, "JPEG", progressive=True)
    data = file.getvalue()
    return data[:-2] + data[data.rindex(b"\xff\xda") : -2] * 20_000 + data[-2:]
