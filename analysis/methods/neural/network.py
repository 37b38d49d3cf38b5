"""The per-cell network, which names and outlines the cell in the middle of a window, and its wide twin for doubts."""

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

_DOUBTS = (0.8, 0.6)  # under the first probability a cell gets a second look, and if then under the other, a third
_TRACE = 0.02  # of a blast, in a cell that seems to be something else: that too gets a second look
_FIRST_SAY = 0.5  # the weight of the first answer, beside 1 for each of the wide network's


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
    def sureness(self) -> float:
        return family_odds(self.odds, self.likeliest)

    @property
    def probabilities(self) -> NDArray[np.float32]:
        return np.fromiter(self.odds.values(), np.float32)


class Network:
    def __init__(self, folder: Path = model.SHIPPED) -> None:
        self.version, self.labels, self.thresholds = model.read_settings(folder)
        self.familiar = self._learnt = model.read_familiar(folder)
        self._session = model.session(folder / model.CELL)
        self._wide = model.session(folder / model.WIDE) if model.has_wide(folder) else self._session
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

    def ask(self, window: Rgb, *, wide: bool = False) -> Answer:
        """Run the pixels of one `Window`."""
        session = self._wide if wide else self._session
        logits, apl, embedding, outline = session.run(None, {"windows": np.ascontiguousarray(window[None])})
        odds = np.exp((logits[0] - logits.max()) / self.thresholds.temperature)
        apl_score = 1 / (1 + np.exp(-apl.item() - self.thresholds.apl_shift))
        odds_by_class = dict(zip(self.labels, (odds / odds.sum()).tolist(), strict=True))
        return Answer(odds_by_class, float(apl_score), embedding[0], outline[0])

    def reconsider(self, window: Rgb, first: Answer) -> Answer:
        """An unsure answer, averaged with the wide network's on turned views. A cell has no right way up.

        A site model has its say only here, after the cell is found and outlined, so it can make none disappear.
        """
        answer, say = first, _FIRST_SAY
        suspect = _TRACE < first.odds[Label.BLAST] < first.sureness
        for doubt, turned in zip(_DOUBTS, (window[::-1, ::-1], window.transpose(1, 0, 2)), strict=True):
            if answer.sureness >= doubt and not (suspect and answer is first):
                break
            other, say = self.ask(turned, wide=True), say + 1
            odds = {label: own + (other.odds[label] - own) / say for label, own in answer.odds.items()}
            answer = replace(first, odds=odds, apl_score=answer.apl_score + (other.apl_score - answer.apl_score) / say)
        if self._site:
            strange = self._learnt.strangeness(first.embedding) > self.thresholds.strangeness
            own = answer.probabilities[None]
            (corrected,) = self._site.odds(own, first.embedding[None], strange, self.labels, self.thresholds)
            return replace(answer, odds=dict(zip(self.labels, corrected.tolist(), strict=True)))
        return answer

    def is_strange(self, answer: Answer) -> bool:
        return self.familiar.strangeness(answer.embedding) > self.thresholds.strangeness
