"""What the SVMs tell apart: the six classes that the method names, and those that it learns only to leave alone."""

from analysis.labels import BLASTS, LYMPHOCYTES, NEUTROPHILS, Label

MATURE = (Label.NEUTROPHIL, Label.LYMPHOCYTE, Label.MONOCYTE, Label.EOSINOPHIL, Label.BASOPHIL)
NAMED = (*MATURE, Label.BLAST)
NO_NUCLEUS = (Label.PLATELET, Label.ARTEFACT)
# Without examples of its own, each of these would pass for the nearest named class.
UNNAMED = (Label.PROMYELOCYTE, Label.MYELOCYTE, Label.NRBC, Label.SMUDGE, *NO_NUCLEUS)

KIND_OF = {
    **{kind: kind for kind in NAMED + UNNAMED},
    **dict.fromkeys(NEUTROPHILS, Label.NEUTROPHIL),
    **dict.fromkeys(LYMPHOCYTES, Label.LYMPHOCYTE),
    **dict.fromkeys(BLASTS, Label.BLAST),
    Label.METAMYELOCYTE: Label.MYELOCYTE,
}
