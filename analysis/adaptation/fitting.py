"""The fit: a logistic regression that starts from the network's own answer, and is held to it on the anchors."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from analysis.adaptation.signed import Signed
from analysis.labels import LYMPHOCYTES, Label
from analysis.methods.neural.naming import meant_by
from analysis.methods.neural.network import Network
from analysis.methods.neural.reference import Floats, Reference
from analysis.methods.neural.site import SiteModel

ENOUGH_CELLS, ENOUGH_PATIENTS = 20, 3  # of blasts, or of lymphocytes, for a site model to doubt one of the network's

# Weights are in checked cells.
_ANCHOR = 0.03
_MORE = 3.0  # times that, if the site lacks its class; and again for a blast
_MISTAKABLE = 24.0  # or this, for a healthy cell that could pass for one: one in a hundred would flag most smears
_MOST_OF_A_CLASS = 200.0  # or a year's neutrophils would drown the anchors and the rare classes
_BLAST = 2.0  # times a blast's weight: to miss one is the worse mistake
_PENALTY = 0.15  # on the squared coefficients, for inputs whose variances add up to 1
_CONSTANT = 0.3  # the input that carries the intercept
_STEPS = 80
_FEWEST_OF_A_CLASS = 10  # cells, for the site to have it

Pause = Callable[[], None]  # called often, for a caller that has more urgent work


def fit(cells: Signed, network: Network, reference: Reference, pause: Pause = lambda: None) -> SiteModel:
    weights = cells.weights
    cells, weights = cells[weights > 0], weights[weights > 0]
    names, kinds = np.unique(cells.labels, return_inverse=True)
    allowed = np.array([[label in meant_by(Label(name)) for label in network.labels] for name in names], bool)
    allowed = allowed.reshape(-1, len(network.labels))[kinds]
    # A class that the network lacks is no lesson; like an anchor, such a cell is to keep the answer that it has.
    taught = allowed.sum(axis=1) > 0
    logits = reference.logits_of(cells.embeddings)
    targets = softmax(np.where(allowed | ~taught[:, None], logits, -np.inf), axis=1)
    classes = np.where(taught, targets.argmax(axis=1), len(network.labels))
    weights = weights / (np.bincount(classes, weights) / _MOST_OF_A_CLASS).clip(min=1)[classes]
    weights[cells.blasts] *= _BLAST
    common = np.flatnonzero(np.bincount(classes[taught]) >= _FEWEST_OF_A_CLASS)

    anchors, anchored = reference.places[reference.anchor], reference.logits[reference.anchor]
    scale = anchors.std(axis=0) * np.sqrt(anchors.shape[1])
    places = np.vstack([reference.places_of(cells.embeddings), anchors]) / scale
    coefficients = _regression(
        np.column_stack([places, np.full(len(places), _CONSTANT, np.float32)]),
        np.vstack([logits, anchored]),
        np.vstack([targets, softmax(anchored, axis=1)]),
        np.append(weights, _anchor_weights(reference, common)).astype(np.float32),
        pause,
    )
    slopes = (reference.axes.T / scale) @ coefficients[:-1]
    shift = np.vstack([slopes, _CONSTANT * coefficients[-1] - reference.mean @ slopes])

    centres = np.array([cells.embeddings[classes == each].mean(axis=0) for each in common], np.float32)
    return SiteModel(
        network.version,
        shift.astype(np.float32),
        centres.reshape(-1, len(slopes)) @ network.familiar.whitening,
        knows_blasts=_enough(cells[cells.blasts]),
        knows_lymphocytes=_enough(cells[taught & np.isin(cells.labels, list(LYMPHOCYTES))]),
    )


def _enough(cells: Signed) -> bool:
    return len(cells) >= ENOUGH_CELLS and len(set(cells.patients)) >= ENOUGH_PATIENTS


def _anchor_weights(reference: Reference, common: NDArray[np.intp]) -> NDArray[np.float64]:
    lacking = ~np.isin(reference.logits.argmax(axis=1), common)
    mistakable = reference.healthy & np.isin(reference.labels, [Label.LYMPHOCYTE, Label.MONOCYTE])
    decisive = np.select([mistakable, reference.labels == Label.BLAST], [_MISTAKABLE, _MORE], 1)
    return (_ANCHOR * np.where(lacking, _MORE, 1) * decisive)[reference.anchor]


def _regression(inputs: Floats, offsets: Floats, targets: Floats, weights: Floats, pause: Pause) -> NDArray[np.float64]:
    """Multinomial, with an offset to each logit and soft targets; scikit-learn's takes neither."""
    shape, weighted = (inputs.shape[1], targets.shape[1]), targets * weights[:, None]

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        pause()
        chances = log_softmax(offsets + inputs @ flat.reshape(shape).astype(np.float32), axis=1)
        slope = inputs.T @ (np.exp(chances) * weights[:, None] - weighted)
        return _PENALTY / 2 * flat @ flat - (weighted * chances).sum(dtype=float), _PENALTY * flat + slope.ravel()

    found = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
    return found.x.reshape(shape)
