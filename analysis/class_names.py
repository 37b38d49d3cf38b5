"""The cell classes, as people name them in folders and tables."""

import re

from analysis.labels import Label
from analysis.tables import DatasetError

_OTHER_NAMES = {
    Label.BLAST: ("myeloblast", "monoblast", "lymphoblast"),
    Label.BAND_NEUTROPHIL: ("band", "stab"),
    Label.SEGMENTED_NEUTROPHIL: ("segmented", "seg"),
    Label.LYMPHOCYTE: ("typical lymphocyte",),
    Label.REACTIVE_LYMPHOCYTE: ("variant lymphocyte", "atypical lymphocyte"),
    Label.NRBC: ("erythroblast", "normoblast", "nucleated red", "nucleated red blood", "nucleated rbc"),
    Label.SMUDGE: ("smear", "basket"),
    Label.PLATELET: ("thrombocyte", "giant platelet", "giant thrombocyte"),
    Label.ARTEFACT: ("artifact",),
}


def label_named(name: str) -> Label:
    """The class that a folder's name or a table's cell stands for. Raises DatasetError."""
    if label := _LABELS.get(_words(name)):
        return label
    raise DatasetError(f"{name!r} is not a known class; use one of {', '.join(sorted(Label))}.")


def _words(name: str) -> frozenset[str]:
    """A class's name without its case, order, numbering, punctuation and plurals."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z])", " ", name).casefold())
    return frozenset(word.removesuffix("s") for word in words) - {"cell"}


_LABELS = {_words(name): label for label in Label for name in (label, *_OTHER_NAMES.get(label, ()))}
