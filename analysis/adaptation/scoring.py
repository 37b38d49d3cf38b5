"""What a model makes of reference cells and of a site's own, named by the very rules of an analysis."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from analysis.adaptation.signed import Flags, Signed
from analysis.evaluation.classes import ORDER, grouped
from analysis.evaluation.estimates import Estimate, pooled_share
from analysis.evaluation.resampling import USUAL
from analysis.labels import BLASTS, Label
from analysis.methods.neural.model import Familiar
from analysis.methods.neural.naming import name
from analysis.methods.neural.network import Network
from analysis.methods.neural.reference import Floats, Reference
from analysis.methods.neural.site import SiteModel

FEW_BLASTS = 3  # in a resampled smear that must not read as normal

Answer = tuple[Label, bool]  # the label, and whether the cell is a possible blast


@dataclass(frozen=True)
class OnReference:
    accuracy: float
    blast_recall: float
    normal_flagged: float  # of resampled normal smears, those with a blast or a possible one
    blasts_unflagged: float  # of resampled smears with FEW_BLASTS, those in which none is even a possible one


@dataclass(frozen=True)
class OnSite:
    """Each is None if there is nothing to count."""

    agreement: Estimate | None
    checked: Estimate | None  # the same, on checked labels alone
    classes: dict[str, Estimate | None]
    blast_precision: Estimate | None
    normal_flagged: Estimate | None  # smears, as in `OnReference`, but real ones
    blasts_unflagged: Estimate | None


def answers(embeddings: Floats, network: Network, reference: Reference, site: SiteModel | None) -> list[Answer]:
    """From the slim network's stored view. An analysis asks the wide one too in doubt, and looks at the colour."""

    def strange(familiar: Familiar) -> list[bool]:
        return [familiar.strangeness(each) > network.thresholds.strangeness for each in embeddings]

    odds, unfamiliar = softmax(reference.logits_of(embeddings), axis=1), strange(network.familiar)
    if site:
        odds = site.odds(odds, embeddings, unfamiliar, network.labels, network.thresholds)
        unfamiliar = strange(site.familiar(network.familiar))
    return _named(odds, unfamiliar, network)


def on_reference(network: Network, reference: Reference, site: SiteModel | None) -> OnReference:
    """On the cells that are no anchors. A smear's figure is the exact mean over every way of drawing one."""
    rows = ~reference.anchor
    labels, embeddings = reference.labels[rows], reference.places[rows] @ reference.axes + reference.mean
    odds, strange = softmax(reference.logits[rows], axis=1), [False] * len(labels)
    if site:
        odds = site.odds(odds, embeddings, strange, network.labels, network.thresholds)
    given = _named(odds, strange, network)
    (_, right, flagged), blasts = _compared(labels, given), np.isin(labels, list(BLASTS))
    pools = [(flagged[reference.healthy[rows] & np.isin(labels, list(kind))], n) for kind, n in USUAL.items()]
    return OnReference(
        accuracy=float(right.mean()),
        blast_recall=float(right[blasts].mean()),
        normal_flagged=1 - float(np.prod([(1 - pool.mean()) ** n for pool, n in pools if len(pool)])),
        blasts_unflagged=float(1 - flagged[blasts].mean()) ** FEW_BLASTS,
    )


def on_site(cells: Signed, given: list[Answer]) -> OnSite:
    truths, right, flagged = _compared(cells.labels, given)
    patients = np.unique(cells.patients, return_inverse=True)[1]
    _, first, smears = np.unique(cells.smears, return_index=True, return_inverse=True)
    raised = (np.bincount(smears, flagged) > 0)[smears]
    one_a_smear = np.isin(np.arange(len(cells)), first)

    def share(hits: Flags, among: Flags) -> Estimate | None:
        return pooled_share(np.bincount(patients, hits & among), np.bincount(patients, among))

    named = cells.named
    return OnSite(
        agreement=share(right, named),
        checked=share(right, named & cells.checked),
        classes={kind: share(right, own) for kind in ORDER if (own := named & (truths == kind)).any()},
        blast_precision=share(right, named & np.array([label is Label.BLAST for label, _ in given])),
        normal_flagged=share(raised, one_a_smear & ~cells.ill),
        blasts_unflagged=share(~raised, one_a_smear & cells.ill),
    )


def _named(odds: Floats, strange: list[bool], network: Network) -> list[Answer]:
    return [
        name(dict(zip(network.labels, row, strict=True)), network.thresholds, strange=unfamiliar)[::2]
        for row, unfamiliar in zip(odds.tolist(), strange, strict=True)
    ]


def _compared(labels: np.ndarray, given: list[Answer]) -> tuple[np.ndarray, Flags, Flags]:
    """Each cell's grouped class, whether the answer agrees, and whether it is a blast or a possible one."""
    pairs = np.array([grouped(Label(truth), label) for truth, (label, _) in zip(labels, given, strict=True)])
    flagged = np.array([possible or label is Label.BLAST for label, possible in given])
    return pairs[:, 0], pairs[:, 0] == pairs[:, 1], flagged
