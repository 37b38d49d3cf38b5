"""Finding the cells that look like one, so that a repeated mistake takes one step to mend."""

import numpy as np

from wbcportal.lab.site_models import network_of
from wbcportal.smears import packing
from wbcportal.smears.models import Cell
from wbcportal.smears.readings import live_cells

ALIKE = 0.85  # docs/pathologist.md says how well this does


def likeness(cell: Cell) -> list[tuple[int, float]]:
    """The other cells of the smear that the same network saw, as (id, cosine similarity), the most alike first.

    A method with no embedding is judged by its class probabilities.
    """
    assert cell.prediction
    network = network_of(cell.prediction.run.model)
    runs = [pk for pk, model in cell.smear.runs.values_list("pk", "model") if network_of(model) == network]
    cells = live_cells(cell.smear).filter(prediction__run__in=runs).order_by("pk")
    rows = list(cells.values_list("pk", "prediction__embedding__vector", "prediction__probabilities"))
    ids = [pk for pk, _, _ in rows]
    if cell.pk not in ids:
        return []
    embedded = all(vector for _, vector, _ in rows)
    vectors = np.array([packing.unpack_floats(vector if embedded else odds) for _, vector, odds in rows])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    scores = vectors @ vectors[ids.index(cell.pk)]
    return [(ids[at], round(float(scores[at]), 3)) for at in np.argsort(-scores, kind="stable") if ids[at] != cell.pk]
