from itertools import count
from pathlib import Path

import numpy as np
import pytest

from analysis.datasets import Sample
from analysis.evaluation.records import Outcome, Smear
from analysis.flags import summarise
from analysis.results import Cell


@pytest.fixture
def cell():
    """Makes a rectangular cell."""

    def cell(label, box=(40, 40, 60, 60), confidence=0.9, nucleus=(), **reading):
        x0, y0, x1, y1 = box
        outline = np.array([(x0, y0), (x1 - 1, y0), (x1 - 1, y1 - 1), (x0, y1 - 1)], np.int32)
        return Cell(
            label=label,
            box=box,
            outline=outline,
            nucleus=list(nucleus),
            confidence=confidence,
            probabilities=np.array([confidence], np.float32),
            **reading,
        )

    return cell


@pytest.fixture
def outcome(cell):
    """Makes the record of an image labelled `truth`, whose cell was called `answer` or, for None, not found."""
    numbers = count()

    def outcome(truth, answer, patient=None, source="lab", **fields):
        sample = Sample(Path(f"{next(numbers)}.jpg"), source, "test", label=truth, patient=patient)
        subject = answer and cell(answer)
        return Outcome(sample, cells=[subject] if subject else [], subject=subject, **fields)

    return outcome


@pytest.fixture
def smear():
    def smear(outcomes, diagnosis=None):
        return Smear(outcomes, summarise([cell for outcome in outcomes for cell in outcome.cells]).flags, diagnosis)

    return smear
