"""The cells of signed smears, and how far each one's label can be trusted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.labels import BLASTS, LYMPHOCYTES, Label

STANDING = 0.25  # the weight of a label that was left standing, beside a checked one's 1
_LIKE_BLASTS = [*LYMPHOCYTES, Label.MONOCYTE, Label.MYELOCYTE, Label.PLASMA_CELL]

Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Signed:
    """Each array has a row a cell."""

    embeddings: NDArray[np.float32]
    labels: NDArray[np.str_]  # values of `Label`
    checked: Flags  # a person changed the label, or confirmed this cell on its own
    ill: Flags  # its smear was signed with blasts or APL
    smears: NDArray[np.int64]
    patients: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: NDArray) -> "Signed":
        return Signed(**{name: column[rows] for name, column in vars(self).items()})

    @property
    def blasts(self) -> Flags:
        return np.isin(self.labels, list(BLASTS))

    @property
    def named(self) -> Flags:
        """Whether there is a label to go by. There is none on a blast whose flag a pathologist overruled."""
        return (self.labels != Label.UNCLASSIFIED) & (self.ill | ~self.blasts)

    @property
    def weights(self) -> NDArray[np.float64]:
        """A label left standing mostly echoes the machine, so it counts for little.

        Among blasts or lymphoma cells it counts for nothing on their look-alikes, which are where the machine's
        misses hide. A blast counts in full, since a pathologist signed for those; if it did not, the corrected false
        blasts would outweigh the true ones.
        """
        suspect = self.ill | np.isin(self.smears, self.smears[self.labels == Label.ABNORMAL_LYMPHOCYTE])
        standing = np.where(suspect & np.isin(self.labels, _LIKE_BLASTS), 0, STANDING)
        return np.where(self.checked | self.blasts, 1, standing) * self.named
