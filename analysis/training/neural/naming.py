"""The cell network's course: name, score and outline the central cell, whatever the stain and the camera."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from analysis.labels import IMMATURE_GRANULOCYTES, LYMPHOCYTES, NEUTROPHILS, Label
from analysis.methods.neural.naming import meant_by
from analysis.methods.neural.network import Network
from analysis.training.neural.altering import altered, turned
from analysis.training.neural.cellnet import CLASSES
from analysis.training.neural.fitting import Batch
from analysis.training.neural.material import Material
from analysis.training.specimens import Specimen

# Mistakes among the first three are those that hide a blast or invent one.
_EMPHASIS = {Label.BLAST: 1.5, Label.LYMPHOCYTE: 1.5, Label.MONOCYTE: 1.5, Label.PLATELET: 0.5, Label.ARTEFACT: 0.5}
# Where a strange stain hides the detail, the better guess is a class that is common in blood.
_EMPHASIS_ELSEWHERE = {
    Label.SEGMENTED_NEUTROPHIL: 1.35,
    Label.LYMPHOCYTE: 1.8,
    Label.MONOCYTE: 1.7,
    Label.EOSINOPHIL: 1.3,
    Label.BLAST: 1.65,
    Label.BASOPHIL: 0.65,
    Label.ARTEFACT: 0.8,
    Label.SMUDGE: 0.25,
    **dict.fromkeys((*IMMATURE_GRANULOCYTES, Label.NRBC, Label.PLATELET, Label.PLASMA_CELL), 0.4),
}
_COMMON = np.isin(CLASSES, [*NEUTROPHILS, *LYMPHOCYTES, Label.MONOCYTE, Label.EOSINOPHIL, Label.SMUDGE])
_UNSUSPECTED = 0.1  # under this blast probability, a cell that nobody named is taken for one of the common kinds
_UNALTERED = 0.28
_TEACHERS_SAY = 0.5  # routine labels are noisy, and the teacher's view of the clean window evens that out
_UNTAUGHT = (Label.ARTEFACT, Label.UNCLASSIFIED)  # with no label to check it, the teacher's mistakes would only grow


def fitting_classes(label: Label | None) -> np.ndarray:
    """Which of the network's classes a label allows."""
    if label is Label.UNCLASSIFIED:
        return np.array([each not in (Label.PLATELET, Label.ARTEFACT) for each in CLASSES])
    return np.array([label is not None and each in meant_by(label) for each in CLASSES])


class Naming:
    def __init__(self, material: Material, rows: Sequence[int], teacher: Network) -> None:
        self._material, self._teacher = material, teacher
        self.rows = [row for row in rows if fitting_classes(material.cells[row].label).any()]
        cells = [material.cells[row] for row in self.rows]
        kinds = [(CLASSES[fitting_classes(cell.label).argmax()], cell.source) for cell in cells]
        self._shares = _shares(kinds, _EMPHASIS), _shares(kinds, _EMPHASIS_ELSEWHERE)
        fields = [row for row in self.rows if material.cells[row].label in _UNTAUGHT]
        self._grounds = fields or self.rows
        self._taught: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def altered(self, specimen: Specimen, rng: Generator) -> Specimen:
        """A cell as another laboratory might show it."""
        ground = self._grounds[rng.integers(len(self._grounds))] if rng.random() < 0.5 else self.draw(rng)
        beside = [self._material.specimen(self.draw(rng))] if rng.random() < 0.2 else []
        return altered(specimen, self._material.specimen(ground), [each for each in beside if each.body.any()], rng)

    def lesson(self, rng: Generator) -> dict[str, np.ndarray]:
        elsewhere = rng.random() > _UNALTERED
        index = self.draw(rng, elsewhere=elsewhere)
        row, specimen = self._material.cells[index], self._material.specimen(index)
        if index not in self._taught:
            answer = self._teacher.ask(specimen.window.pixels, wide=True)
            self._taught[index] = answer.probabilities, answer.embedding
        taught, embedding = self._taught[index]
        common = row.label is Label.UNCLASSIFIED and taught[CLASSES.index(Label.BLAST)] < _UNSUSPECTED
        seen = self.altered(specimen, rng) if elsewhere else turned(specimen, rng)
        parts = np.stack([~seen.body, seen.body & ~seen.nucleus, seen.nucleus])
        return {
            "window": seen.window.pixels,
            "parts": parts,
            "fitting": _COMMON if common else fitting_classes(row.label),
            "taught": taught,
            "embedding": embedding,
            "teachers_say": np.array(0 if row.label in _UNTAUGHT else _TEACHERS_SAY, np.float32),
            "apl": np.array(-1 if row.apl is None else row.apl, np.float32),
        }

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        outputs = network(batch["window"])
        classes, apl, embedding, outline = (part.float() for part in outputs)
        chances, say = classes.log_softmax(1), batch["teachers_say"]
        labelled = -0.95 * chances.masked_fill(~batch["fitting"], -torch.inf).logsumexp(1) - 0.05 * chances.mean(1)
        # A cell is to have the embedding of its clean window however it is shown, which teaches more than a label.
        drift = 1 - functional.cosine_similarity(embedding, batch["embedding"])
        naming = (1 - say) * labelled + say * (4 * drift - (batch["taught"] * chances).sum(1))
        scoring = functional.binary_cross_entropy_with_logits(apl, 0.05 + 0.9 * batch["apl"], reduction="none")
        outlining = functional.cross_entropy(outline, functional.avg_pool2d(batch["parts"].float(), 2))
        return (naming + 0.3 * scoring * (batch["apl"] >= 0)).mean() + 3 * outlining

    def draw(self, rng: Generator, *, elsewhere: bool = False) -> int:
        return self.rows[min(int(np.searchsorted(self._shares[elsewhere], rng.random())), len(self.rows) - 1)]


def lean_to_neutrophils(network: nn.Module) -> nn.Module:
    """The course shows one eosinophil to two or three neutrophils, and blood one to twenty. Undo a part of that."""
    with torch.no_grad():
        network.get_parameter("name.bias")[CLASSES.index(Label.EOSINOPHIL)] -= 0.5
    return network


def _shares(kinds: Sequence[tuple[Label, str]], emphasis: Mapping[Label, float]) -> np.ndarray:
    """Cumulative chances: classes in proportion to count^0.6; within one, sources to count^0.5, for variety."""
    sizes, strata = Counter(kind for kind, _ in kinds), Counter(kinds)
    spread = {kind: sum(n**0.5 for (each, _), n in strata.items() if each == kind) for kind in sizes}
    weights = [emphasis.get(k, 1) * sizes[k] ** 0.6 / spread[k] / strata[k, source] ** 0.5 for k, source in kinds]
    return np.cumsum(weights) / np.sum(weights)
