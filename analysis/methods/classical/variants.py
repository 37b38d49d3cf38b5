"""The named settings of the whole method: the default, the papers as published, and each comparison that they make."""

from dataclasses import dataclass, replace

from analysis.methods.classical import aml_texture, csrs, emc_svm


@dataclass(frozen=True)
class Variant:
    emc: emc_svm.Settings
    csrs: csrs.Settings
    screen: aml_texture.Settings


_PAPER = Variant(emc_svm.PAPER, csrs.PAPER, aml_texture.PAPER)

DEFAULT = "default"
VARIANTS = {
    DEFAULT: Variant(emc_svm.DEFAULT, csrs.DEFAULT, aml_texture.DEFAULT),
    "paper": _PAPER,
    **{name: replace(_PAPER, emc=settings) for name, settings in emc_svm.COMPARISONS.items()},
    **{name: replace(_PAPER, csrs=settings) for name, settings in csrs.COMPARISONS.items()},
    **{name: replace(_PAPER, screen=settings) for name, settings in aml_texture.COMPARISONS.items()},
}
