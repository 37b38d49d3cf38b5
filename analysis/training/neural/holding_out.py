"""Which patients and images are kept out of training, to calibrate on."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from analysis.training.neural.material import Row

LISTING = "held-out.txt"
_ONE_IN = 7


def held_out_groups(rows: Sequence[Row], start: Path) -> set[str]:
    """Of a source that the starting model learnt from, the groups that it never saw; of any other, a seventh."""
    unseen = set((start / LISTING).read_text(encoding="utf-8").splitlines())
    known = {row.source for row in rows if row.group in unseen}
    return unseen | {r.group for r in rows if r.source not in known and not zlib.crc32(r.group.encode()) % _ONE_IN}
