"""A site model: one laboratory's correction to the network's class probabilities. `analysis.adaptation` fits it."""

import hashlib
import io
import zlib
from dataclasses import dataclass, replace
from typing import IO
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from analysis.labels import Label
from analysis.methods.neural.model import Familiar, Thresholds

FORMAT = 1
DAMAGED = "That file is no site model, or is damaged; download it from the portal again."

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class SiteModel:
    network: str  # the version whose embeddings it reads
    shift: Floats  # [d + 1, classes]: from an embedding, and a 1, to what is added to the logits
    centres: Floats  # [n, d], whitened: the site's own classes, whose look is familiar there
    knows_blasts: bool  # it learnt from enough of them to doubt one of the network's

    @property
    def version(self) -> str:
        digest = hashlib.sha256(self.shift.tobytes() + self.centres.tobytes() + bytes([self.knows_blasts]))
        return f"{self.network}+site-{digest.hexdigest()[:8]}"

    def familiar(self, known: Familiar) -> Familiar:
        return replace(known, centres=np.vstack([known.centres, self.centres]))

    def odds(self, own: Floats, embeddings: Floats, labels: tuple[Label, ...], thresholds: Thresholds) -> Floats:
        """[cells, classes] probabilities, from the network's `own`. It may find more blasts, but hides none.

        A cell that the network calls a blast stays one, or with `knows_blasts` at least a possible one. What the
        network gives to the promyelocyte may go only to the blast, as the APL flag pools those two.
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
            return SiteModel(str(stored["network"]), shift, centres, bool(stored["knows_blasts"]))
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error):
        raise ValueError(DAMAGED) from None
    raise ValueError(f"The site model has format {found}; this version reads {FORMAT}.")
