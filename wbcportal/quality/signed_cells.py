"""The cells that a site model learns from: the latest of real patients' standing reports, as embeddings."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from django.db.models import F, Q

from analysis import methods
from analysis.adaptation.signed import Signed
from analysis.flags import Aml
from analysis.imaging.decoding import Picture
from wbcportal.lab.site_models import network_of
from wbcportal.quality.models import LaterEmbedding
from wbcportal.reports.models import Case
from wbcportal.smears import packing
from wbcportal.smears.examining import each
from wbcportal.smears.models import Cell, Image, Kind, Smear, Status
from wbcportal.smears.readings import live_cells, standing
from wbcportal.smears.referral import BLAST_GROUNDS
from wbcportal.smears.slide_files import NotYet, local_path

# These bound the work. Smears with blasts are rare, so they have a share of their own.
MOST_CELLS, MOST_SMEARS = 10_000, 150  # with blasts, and as many without
MOST_OF_A_SMEAR = 500

Progress = Callable[[float], None]


@dataclass
class _Row:
    cell: Cell
    smear: Smear
    ill: bool
    checked: bool
    vector: bytes | None  # None if the installed network has not seen it


def signed_cells(progress: Progress) -> Signed:
    """Cells that an earlier network found are looked at again in their stored images, once."""
    real = Case.objects.filter(method="neural", quality_control=False, smear__synthetic=False)
    cases = real.filter(smear__status=Status.SIGNED).exclude(conclusion=Aml.POSSIBLE_BLASTS).order_by("-pk")
    with_blasts = Q(conclusion__in=BLAST_GROUNDS) | Q(apl=True)
    rows: list[_Row] = []
    for ill in (True, False):
        full = len(rows) + MOST_CELLS
        for case in cases.filter(with_blasts if ill else ~with_blasts).select_related("smear")[:MOST_SMEARS]:
            if len(rows) < full:
                progress(0)
                rows += _rows(case.smear, ill)
    _embed([row for row in rows if row.vector is None], progress)
    rows = [row for row in rows if row.vector]
    return Signed(
        embeddings=np.array([np.frombuffer(row.vector or b"", "<f2") for row in rows], np.float32),
        labels=np.array([str(standing(row.cell).label) for row in rows], str),
        checked=np.array([row.checked for row in rows], bool),
        ill=np.array([row.ill for row in rows], bool),
        smears=np.array([row.smear.pk for row in rows], np.int64),
        patients=np.array([row.smear.patient_id for row in rows], np.int64),
    )


def _rows(smear: Smear, ill: bool) -> Iterator[_Row]:
    network = methods.shipped().model
    alone = {cells[0] for cells in smear.edits.values_list("cells", flat=True) if len(cells) == 1}
    later = dict(LaterEmbedding.objects.filter(cell__smear=smear, network=network).values_list("cell", "vector"))
    # The status is asked again with the labels, since an amendment may have begun to change them.
    cells = live_cells(smear).filter(Q(prediction__counted=True) | Q(added=True), smear__status=Status.SIGNED)
    cells = cells.annotate(vector=F("prediction__embedding__vector"), model=F("prediction__run__model"))
    for cell in cells.select_related("prediction").defer("rings").order_by("-version", "pk")[:MOST_OF_A_SMEAR]:
        assert cell.prediction
        checked = bool(cell.label) and (cell.label != cell.prediction.label or cell.pk in alone)
        vector = (cell.vector or b"") if network_of(cell.model) == network else later.get(cell.pk)
        yield _Row(cell, smear, ill, checked, None if vector is None else bytes(vector))


def _embed(rows: list[_Row], progress: Progress) -> None:
    """An image that cannot be read any more is logged and left out. A slide that cannot be fetched fails the fit."""
    method, by_image = methods.shipped(), defaultdict(list)
    for row in rows:
        by_image[row.cell.image_id].append(row)

    def look(image: Image, picture: Picture) -> np.ndarray:
        assert image.calibrated
        return method.embeddings(picture, image.calibrated, [row.cell.box for row in by_image[image.pk]])

    for done, (pk, own) in enumerate(by_image.items()):
        progress(done / len(by_image))
        image = Image.objects.select_related("original").get(pk=pk)
        while image.kind == Kind.REGION and _on_its_way(image):
            progress(done / len(by_image))
        for _, vectors in each([image], look, {image: image.calibrated}):
            kept = []
            for row, vector in zip(own, vectors, strict=True):
                row.vector = packing.pack_floats(vector)
                kept.append(LaterEmbedding(cell=row.cell, network=method.model, vector=row.vector))
            LaterEmbedding.objects.bulk_create(
                kept, update_conflicts=True, unique_fields=["cell"], update_fields=["network", "vector"]
            )


def _on_its_way(region: Image) -> bool:
    """Waits a little for its slide, which can take minutes to fetch. No smear's analysis should wait for that."""
    try:
        local_path(region.original, patience=0.25)
    except NotYet:
        return True
    return False
