"""The cell classes, and the groups that they roll up into."""

from enum import StrEnum


class Label(StrEnum):
    """Every class that a reviewer can give, most alarming first. A method may know fewer."""

    BLAST = "blast"
    PROMONOCYTE = "promonocyte"
    ABNORMAL_PROMYELOCYTE = "abnormal_promyelocyte"
    UNCLASSIFIED = "unclassified"
    ABNORMAL_LYMPHOCYTE = "abnormal_lymphocyte"
    PROMYELOCYTE = "promyelocyte"
    MYELOCYTE = "myelocyte"
    METAMYELOCYTE = "metamyelocyte"
    BAND_NEUTROPHIL = "band_neutrophil"
    SEGMENTED_NEUTROPHIL = "segmented_neutrophil"
    NEUTROPHIL = "neutrophil"
    LYMPHOCYTE = "lymphocyte"
    REACTIVE_LYMPHOCYTE = "reactive_lymphocyte"
    PLASMA_CELL = "plasma_cell"
    MONOCYTE = "monocyte"
    EOSINOPHIL = "eosinophil"
    BASOPHIL = "basophil"
    NRBC = "nrbc"
    SMUDGE = "smudge"
    PLATELET = "platelet"
    ARTEFACT = "artefact"

    @property
    def text(self) -> str:
        """The name as pages and reports print it."""
        return "Nucleated red cell" if self is Label.NRBC else self.replace("_", " ").capitalize()


BLASTS = frozenset({Label.BLAST, Label.PROMONOCYTE, Label.ABNORMAL_PROMYELOCYTE})
NEUTROPHILS = frozenset({Label.SEGMENTED_NEUTROPHIL, Label.BAND_NEUTROPHIL, Label.NEUTROPHIL})
LYMPHOCYTES = frozenset({Label.LYMPHOCYTE, Label.REACTIVE_LYMPHOCYTE})
IMMATURE_GRANULOCYTES = frozenset({Label.METAMYELOCYTE, Label.MYELOCYTE, Label.PROMYELOCYTE})
UNREPORTED = frozenset({Label.PLATELET, Label.ARTEFACT})
LEUKOCYTES = frozenset(Label) - {Label.NRBC, Label.SMUDGE} - UNREPORTED
