"""A site model: one laboratory's correction to the network's class probabilities. `analysis.adaptation` fits it."""

import hashlib
import io
import zlib
from dataclasses import dataclass, replace
from typing import IO
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.labels import LYMPHOCYTES, Label
from analysis.methods.neural.model import Familiar, Thresholds

FORMAT = 1
DAMAGED = "That file is no site model, or is damaged; download it from the portal again."
_SURE_LYMPHOCYTE = 0.8  # at 0.9, restained normal lymphocytes of `train` begin to be flagged

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class SiteModel:
    network: str  # the version whose embeddings it reads
    shift: Floats  # [d + 1, classes]: from an embedding, and a 1, to what is added to the logits
    centres: Floats  # [n, d], whitened: the site's own classes, whose look is familiar there
    knows_blasts: bool  # it learnt from enough of them to doubt one of the network's
    knows_lymphocytes: bool  # the same

    @property
    def version(self) -> str:
        knows = bytes([self.knows_blasts, self.knows_lymphocytes])
        digest = hashlib.sha256(self.shift.tobytes() + self.centres.tobytes() + knows)
        return f"{self.network}+site-{digest.hexdigest()[:8]}"

    def familiar(self, known: Familiar) -> Familiar:
        return replace(known, centres=np.vstack([known.centres, self.centres]))

    def odds(
        self, own: Floats, embeddings: Floats, strange: ArrayLike, labels: tuple[Label, ...], thresholds: Thresholds
    ) -> Floats:
        """[cells, classes] probabilities, from the network's `own`. It may find more blasts, but hides none.

        A cell that the network calls a blast stays one, or with `knows_blasts` at least a possible one. What the
        network gives to the promyelocyte may go only to the blast, as the APL flag pools those two.

        Without `knows_lymphocytes`, one that the network is sure of stays one, unless the network alone finds it
        `strange`. A third of a normal smear is lymphocytes, and a fit that saw none would take some for blasts.
        """
        logits = np.log(own.clip(min=1e-30)) + embeddings @ self.shift[:-1] + self.shift[-1]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
        odds /= odds.sum(axis=1, keepdims=True)
        blast, promyelocyte = labels.index(Label.BLAST), labels.index(Label.PROMYELOCYTE)
        least = own[:, blast]
        if self.knows_blasts:
            least = (least > thresholds.blast) * np.nextafter(np.float32(thresholds.possible_blast), np.float32(1))
        blasts = np.maximum(odds[:, blast], least)
        both = np.maximum(odds[:, blast] + odds[:, promyelocyte], least + own[:, promyelocyte]).clip(blasts, 1)
        odds[:, [blast, promyelocyte]] = 0
        odds *= ((1 - both) / odds.sum(axis=1).clip(min=1e-300))[:, None]
        odds[:, blast], odds[:, promyelocyte] = blasts, both - blasts
        if not self.knows_lymphocytes:
            sure = own[:, [label in LYMPHOCYTES for label in labels]].sum(axis=1) >= _SURE_LYMPHOCYTE
            odds = np.where((sure & np.logical_not(strange))[:, None], own, odds)
        return odds.astype(np.float32)

    def to_bytes(self) -> bytes:
        np.savez_compressed(file := io.BytesIO(), format=FORMAT, **vars(self))
        return file.getvalue()


def read_site_model(file: IO[bytes]) -> SiteModel:
    """Raises ValueError."""
    try:
        stored = np.lib.npyio.NpzFile(file)  # which refuses pickles
        if (found := int(stored["format"])) == FORMAT:
            shift, centres = (np.asarray(stored[name], np.float32) for name in ("shift", "centres"))
            knows = (bool(stored[name]) for name in ("knows_blasts", "knows_lymphocytes"))
            return SiteModel(str(stored["network"]), shift, centres, *knows)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error):
        raise ValueError(DAMAGED) from None
    raise ValueError(f"The site model has format {found}; this version reads {FORMAT}.")
