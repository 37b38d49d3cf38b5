"""The per-cell network, which names and outlines the cell in the middle of a window."""

from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analysis.imaging.arrays import Plane, Rgb
from analysis.labels import Label
from analysis.methods.neural import model
from analysis.methods.neural.naming import family_odds
from analysis.methods.neural.site import DAMAGED, SiteModel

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
        self.familiar = self._learnt = model.read_familiar(folder)
        self._session = model.session(folder / model.CELL)
        self._site: SiteModel | None = None

    def at_site(self, site: SiteModel) -> "Network":
        """The same network, whose considered answers the site model corrects. Raises ValueError."""
        if site.network != self.version:
            raise ValueError(
                f"The site model was fitted on the network {site.network}, and this is {self.version}. Fit it again."
            )
        size = len(self.familiar.whitening)
        whole = site.shift.shape == (size + 1, len(self.labels)) and site.centres.shape[1:] == (size,)
        if not (whole and np.isfinite(site.shift).all() and np.isfinite(site.centres).all()):
            raise ValueError(DAMAGED)
        adapted = copy(self)
        adapted.version, adapted.familiar, adapted._site = site.version, site.familiar(self.familiar), site
        return adapted

    def ask(self, window: Rgb) -> Answer:
        """Run the pixels of one `Window`."""
        logits, apl, embedding, outline = self._session.run(None, {"windows": np.ascontiguousarray(window[None])})
        odds = np.exp((logits[0] - logits.max()) / self.thresholds.temperature)
        apl_score = 1 / (1 + np.exp(-apl.item() - self.thresholds.apl_shift))
        odds_by_class = dict(zip(self.labels, (odds / odds.sum()).tolist(), strict=True))
        return Answer(odds_by_class, float(apl_score), embedding[0], outline[0])

    def reconsider(self, window: Rgb, first: Answer) -> Answer:
        """An unsure answer, averaged over four turned and mirrored views. A cell has no right way up.

        A site model has its say only here, after the cell is found and outlined, so it can make none disappear.
        """
        answers = [first]
        if family_odds(first.odds, first.likeliest) < _SURE:
            answers += map(
                self.ask, (window[::-1, ::-1], window.transpose(1, 0, 2), window[::-1, ::-1].transpose(1, 0, 2))
            )
        odds = np.mean([answer.probabilities for answer in answers], axis=0, keepdims=True)
        if self._site:
            embedding = np.mean([answer.embedding for answer in answers], axis=0, keepdims=True)
            strange = self._learnt.strangeness(first.embedding) > self.thresholds.strangeness
            odds = self._site.odds(odds, embedding, strange, self.labels, self.thresholds)
        apl_score = sum(answer.apl_score for answer in answers) / len(answers)
        return replace(first, odds=dict(zip(self.labels, odds[0].tolist(), strict=True)), apl_score=apl_score)

    def is_strange(self, answer: Answer) -> bool:
        return self.familiar.strangeness(answer.embedding) > self.thresholds.strangeness
