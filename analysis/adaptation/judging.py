"""A candidate site model, with the evidence for it, the reasons to refuse it, and what that evidence cannot show."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold

from analysis.adaptation import scoring
from analysis.adaptation.fitting import ENOUGH_CELLS, ENOUGH_PATIENTS, fit
from analysis.adaptation.scoring import OnReference, OnSite
from analysis.adaptation.signed import Signed
from analysis.evaluation.estimates import Estimate
from analysis.labels import Label
from analysis.methods.neural.network import Network
from analysis.methods.neural.reference import Reference
from analysis.methods.neural.site import SiteModel

FEWEST_CELLS = 50
FOLDS = 5
NETWORK, IN_USE, CANDIDATE = "network", "in_use", "candidate"

# How much worse than the network alone a candidate may do on the reference cells. Any fit moves a few either way.
_LEEWAY = {
    "accuracy": (-0.02, "It names fewer of the reference cells rightly"),
    "blast_recall": (-0.02, "It finds fewer of the reference blasts"),
    "normal_flagged": (0.15, "It flags more normal smears made of reference cells"),
    "blasts_unflagged": (0.001, "It reads more smears with reference blasts as normal"),
}
_MORE_FALSE_FLAGS = 0.05  # of the site's smears without blasts
_FEW_PATIENTS, _FEW_CELLS = 10, 20
_BATCH = 1000  # cells that are scored between two reports of progress


class TooFew(ValueError):
    """There is too little to learn from."""


@dataclass(frozen=True)
class Evidence:
    """The scores are by NETWORK, CANDIDATE and, if there is a site model already, IN_USE."""

    cells: int
    checked: int
    smears: int
    patients: int
    site: dict[str, OnSite]  # never IN_USE, which the patients that it learnt from would flatter
    newcomers: dict[str, OnSite]  # on the patients that IN_USE did not learn from, if there are any
    reference: dict[str, OnReference]
    refusals: list[str]
    cautions: list[str]


def candidate(
    cells: Signed,
    network: Network,
    reference: Reference,
    in_use: SiteModel | None = None,
    its_patients: Collection[int] = (),
    progress: Callable[[float], None] = lambda share: None,
) -> tuple[SiteModel, Evidence]:
    """A model fitted on all the cells. Each is scored by another, fitted without its patient. Raises TooFew."""
    if (usable := np.count_nonzero(cells.weights)) < FEWEST_CELLS:
        raise TooFew(f"Signed smears hold {usable} cells to learn from, and {FEWEST_CELLS} are needed. Sign more.")
    patients = len(set(cells.patients))
    groups = cells.patients if patients > 1 else np.arange(len(cells)) % FOLDS
    folds = list(GroupKFold(min(FOLDS, len(set(groups)))).split(groups, groups=groups))
    done = 0.0

    def pause() -> None:
        progress(done)

    def score(rows: np.ndarray, model: SiteModel | None) -> Iterator[scoring.Answer]:
        for start in range(0, len(rows), _BATCH):
            pause()
            yield from scoring.answers(cells.embeddings[rows[start : start + _BATCH]], network, reference, model)

    held_out: dict[int, scoring.Answer] = {}
    for learnt, held in folds:
        held_out.update(zip(held, score(held, fit(cells[learnt], network, reference, pause)), strict=True))
        done += 1 / (len(folds) + 2)
    given = {NETWORK: list(score(np.arange(len(cells)), None)), CANDIDATE: [held_out[row] for row in range(len(cells))]}
    site, newcomers = {key: scoring.on_site(cells, answers) for key, answers in given.items()}, {}
    if in_use and len(new := np.flatnonzero(~np.isin(cells.patients, list(its_patients)))):
        newcomers = {key: scoring.on_site(cells[new], [answers[row] for row in new]) for key, answers in given.items()}
        newcomers[IN_USE] = scoring.on_site(cells[new], list(score(new, in_use)))
    done += 1 / (len(folds) + 2)
    fitted = fit(cells, network, reference, pause)
    models = {NETWORK: None, CANDIDATE: fitted} | ({IN_USE: in_use} if in_use else {})
    checks = {key: scoring.on_reference(network, reference, model) for key, model in models.items()}
    return fitted, Evidence(
        cells=int(cells.named.sum()),
        checked=int((cells.named & cells.checked).sum()),
        smears=len(set(cells.smears)),
        patients=patients,
        site=site,
        newcomers=newcomers,
        reference=checks,
        refusals=[*_harms_reference(checks[NETWORK], checks[CANDIDATE]), *_harms_site(site[NETWORK], site[CANDIDATE])],
        cautions=[*_cautions(site, patients, fitted), *(_beside_in_use(newcomers) if in_use else ())],
    )


def _harms_reference(before: OnReference, after: OnReference) -> Iterator[str]:
    for figure, (leeway, harm) in _LEEWAY.items():
        was, now = getattr(before, figure), getattr(after, figure)
        if (now - was) / leeway > 1:
            yield f"{harm}: {now:.1%}, against the network's {was:.1%}."


def _harms_site(before: OnSite, after: OnSite) -> Iterator[str]:
    for was, now, leeway, harm in (
        (before.blasts_unflagged, after.blasts_unflagged, 0, "It flags no cell in {} smears signed with blasts"),
        (before.normal_flagged, after.normal_flagged, _MORE_FALSE_FLAGS, "It flags {} smears signed without blasts"),
    ):
        if was and now and now.value - was.value > leeway:
            yield f"{harm.format(f'{now.count} of {now.n}')}, against the network's {was.count}."


def _cautions(site: dict[str, OnSite], patients: int, fitted: SiteModel) -> Iterator[str]:
    new, old = site[CANDIDATE], site[NETWORK]
    if patients == 1:
        yield "All the cells are one patient's, so only cells could be held out. The figures flatter the candidate."
    elif patients < _FEW_PATIENTS:
        yield f"{patients} patients are too few to tell how it will do on the next one, whatever the intervals say."
    if not _agrees_more(new, old):
        yield "It agrees with the signed labels no more often than the network alone."
    if _count(new.classes.get(Label.MONOCYTE)) < _FEW_CELLS or not new.normal_flagged:
        yield (
            "There are too few monocytes, or smears without blasts, to show that it leaves your normal smears "
            "unflagged. Such a model can take monocytes for blasts and flag most of them: sign normal smears first."
        )
    until = (
        f"Until {ENOUGH_CELLS} {{}} from {ENOUGH_PATIENTS} patients are signed, it keeps every {{}}, false ones too."
    )
    if not fitted.knows_lymphocytes:
        yield until.format("normal lymphocytes", "lymphocyte that the network is sure of")
    if not fitted.knows_blasts:
        yield until.format("blasts", "blast that the network sees")
    if _count(new.checked) < _FEW_CELLS:
        yield "Hardly any labels were changed or confirmed one by one, so it has little to learn from."


def _beside_in_use(newcomers: dict[str, OnSite]) -> Iterator[str]:
    if not newcomers:
        yield "The site model in use learnt from all these patients, so the two cannot be compared fairly."
    elif not _agrees_more(newcomers[CANDIDATE], newcomers[IN_USE]):
        yield "On new patients it agrees with the signed labels no more often than the site model in use."


def _agrees_more(new: OnSite, old: OnSite) -> bool:
    return bool(new.agreement and old.agreement and new.agreement.value > old.agreement.value)


def _count(estimate: Estimate | None) -> int:
    return estimate.n if estimate else 0
