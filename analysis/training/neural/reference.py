"""Drawing the reference cells that site models are anchored on and checked against."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from analysis.labels import Label
from analysis.methods.neural.network import Network
from analysis.methods.neural.reference import Reference
from analysis.training.neural import calibration
from analysis.training.neural.material import Material
from analysis.training.neural.naming import Naming

_AXES = 96  # more do not fit a site better
_ALTERED = 0.75  # of the views, as other laboratories might show them
_VIEWS = 50  # of each class from each source
# A normal smear's flag turns on a few of its lymphocytes and monocytes, so it takes many to hold or see a change.
_MORE_VIEWS = {Label.BLAST: 400, Label.LYMPHOCYTE: 400, Label.MONOCYTE: 150, Label.UNCLASSIFIED: 300}
_ANCHORS_A_CELL, _CHECKS_A_CELL = 20, 6  # views, at most


def reference(
    network: Network, head: np.ndarray, material: Material, course: Naming, held_out: Sequence[int], rng: Generator
) -> Reference:
    """For a calibrated network."""
    ill = calibration.leukaemic(material)
    named = [index for index in held_out if material.cells[index].label is not Label.UNCLASSIFIED]
    anchors, checks = _drawn(material, course.rows, _ANCHORS_A_CELL, rng), _drawn(material, named, _CHECKS_A_CELL, rng)
    views = [(row, rng.random() < _ALTERED) for row in anchors + checks]
    seen = calibration.look("Noting reference cells", network, material, course, views, rng)
    embeddings = np.array([each.answer.embedding for each in seen])
    anchor = np.arange(len(seen)) < len(anchors)
    mean = embeddings[anchor].mean(axis=0)
    axes = np.linalg.svd(embeddings[anchor] - mean, full_matrices=False)[2][:_AXES]
    head = head / np.float32(network.thresholds.temperature)
    return Reference(
        network=network.version,
        head=head,
        mean=mean,
        axes=axes,
        places=(embeddings - mean) @ axes.T,
        logits=embeddings @ head[:-1] + head[-1],
        labels=np.array([str(each.row.label) for each in seen]),
        healthy=np.array([each.row.group not in ill for each in seen]),
        anchor=anchor,
    )


def _drawn(material: Material, rows: Sequence[int], views: int, rng: Generator) -> list[int]:
    """A small source gets as many views as a large one: it is its look that a site's is most likely to resemble."""
    kinds = defaultdict(list)
    for index in rows:
        if label := material.cells[index].label:
            kinds[label, material.cells[index].source].append(index)
    return [
        index
        for (label, _), own in kinds.items()
        for index in np.tile(rng.permutation(own), views)[: _MORE_VIEWS.get(label, _VIEWS)].tolist()
    ]
