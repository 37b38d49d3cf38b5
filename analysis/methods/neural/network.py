"""The per-cell network, which names and outlines the cell in the middle of a window."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analysis.imaging.arrays import Plane, Rgb
from analysis.labels import Label
from analysis.methods.neural import model
from analysis.methods.neural.naming import family_odds

_SURE = 0.8  # under this probability a cell is worth three more views


@dataclass(frozen=True, eq=False)
class Answer:
    odds: dict[Label, float]  # calibrated probabilities, in the order of the network's classes
    apl_score: float
    embedding: NDArray[np.float32]
    outline: Plane  # [3, h, w] logits over the window: background, cytoplasm, nucleus

    @property
    def likeliest(self) -> Label:
        return max(self.odds, key=self.odds.__getitem__)

    @property
    def probabilities(self) -> NDArray[np.float32]:
        return np.fromiter(self.odds.values(), np.float32)


class Network:
    def __init__(self, folder: Path = model.SHIPPED) -> None:
        self.version, self.labels, self.thresholds = model.read_settings(folder)
        self.familiar = model.read_familiar(folder)
        self._session = model.session(folder / model.CELL)

    def ask(self, window: Rgb) -> Answer:
        """Run the pixels of one `Window`."""
        logits, apl, embedding, outline = self._session.run(None, {"windows": np.ascontiguousarray(window[None])})
        odds = np.exp((logits[0] - logits.max()) / self.thresholds.temperature)
        apl_score = 1 / (1 + np.exp(-apl.item() - self.thresholds.apl_shift))
        odds_by_class = dict(zip(self.labels, (odds / odds.sum()).tolist(), strict=True))
        return Answer(odds_by_class, float(apl_score), embedding[0], outline[0])

    def reconsider(self, window: Rgb, first: Answer) -> Answer:
        """An unsure answer, averaged over four turned and mirrored views. A cell has no right way up."""
        if family_odds(first.odds, first.likeliest) >= _SURE:
            return first
        others = (window[::-1, ::-1], window.transpose(1, 0, 2), window[::-1, ::-1].transpose(1, 0, 2))
        answers = [first, *map(self.ask, others)]
        odds = {label: sum(answer.odds[label] for answer in answers) / len(answers) for label in self.labels}
        return replace(first, odds=odds, apl_score=sum(answer.apl_score for answer in answers) / len(answers))

    def is_strange(self, answer: Answer) -> bool:
        return self.familiar.strangeness(answer.embedding) > self.thresholds.strangeness
