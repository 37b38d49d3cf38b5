"""Cells of every class as the network saw them, shipped with it: some anchor a site model, and others check it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analysis.methods.neural import model

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Reference:
    network: str  # its version
    head: Floats  # [d + 1, classes]: from an embedding, and a 1, to its calibrated logits
    mean: Floats  # [d]
    axes: Floats  # [k, d], orthonormal: those along which the anchors vary most
    places: Floats  # [cells, k]: each cell's embedding, less the mean, along the axes
    logits: Floats  # [cells, classes]
    labels: NDArray[np.str_]
    healthy: NDArray[np.bool_]  # its donor had no leukaemia
    anchor: NDArray[np.bool_]  # the network learnt from it; the rest are of held-out patients and images

    def logits_of(self, embeddings: Floats) -> Floats:
        return embeddings @ self.head[:-1] + self.head[-1]

    def places_of(self, embeddings: Floats) -> Floats:
        return (embeddings - self.mean) @ self.axes.T

    def save(self, folder: Path) -> None:
        halved = {name: getattr(self, name).astype(np.float16) for name in ("places", "logits")}
        np.savez_compressed(folder / model.REFERENCE, **vars(self) | halved)


def read_reference(folder: Path = model.SHIPPED) -> Reference:
    """Raises ValueError."""
    with np.load(folder / model.REFERENCE) as stored:
        arrays = {name: each.astype(np.float32) if each.dtype.kind == "f" else each for name, each in stored.items()}
    network = str(arrays.pop("network"))
    if network != model.read_settings(folder)[0]:
        raise ValueError(f"The reference cells in {folder} are those of another network, {network}.")
    return Reference(network, **arrays)
