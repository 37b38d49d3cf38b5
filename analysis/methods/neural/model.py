"""A model folder: the networks for ONNX Runtime, their calibration, and the look of familiar cells."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.labels import Label

SHIPPED = Path(__file__).parents[2] / "weights" / "cellnet"
SETTINGS, CELL, FINDER, FAMILIAR = "settings.json", "cell.onnx", "finder.onnx", "familiar.npz"
WIDE, REFERENCE = "wide.onnx", "reference.npz"
FORMAT = 1
UNCALIBRATED = "uncalibrated"  # the version while a model is still being made


@dataclass(frozen=True)
class Thresholds:
    temperature: float = 1.0  # divides the logits, so that a confidence of 90% is right nine times in ten
    blast: float = 0.5  # a blast probability over this is a blast
    possible_blast: float = 0.3  # and from this up, a possible one
    classified: float = 0.35  # any other class needs at least this
    strangeness: float = np.inf  # a cell beyond this is unlike those that the network learnt from
    apl_shift: float = 0.0  # added to the APL logit, so that a smear's mean score of 0.5 is the line


@dataclass(frozen=True, eq=False)
class Familiar:
    """The training cells' embeddings, as a Gaussian for each class with one covariance (Lee et al. 2018)."""

    whitening: NDArray[np.float32]  # [d, d]
    centres: NDArray[np.float32]  # [classes, d], already whitened

    def strangeness(self, embedding: NDArray[np.float32]) -> float:
        """The mean squared Mahalanobis distance from the nearest class: about 1 for a familiar cell."""
        return float(np.square(embedding @ self.whitening - self.centres).mean(axis=1).min())


def read_settings(folder: Path) -> tuple[str, tuple[Label, ...], Thresholds]:
    """The model's version, its classes in output order, and its thresholds. Raises ValueError."""
    settings = json.loads((folder / SETTINGS).read_text(encoding="utf-8"))
    if settings["format"] != FORMAT:
        raise ValueError(f"The model in {folder} has format {settings['format']}; this version reads {FORMAT}.")
    return settings["version"], tuple(map(Label, settings["classes"])), Thresholds(**settings["thresholds"])


def has_wide(folder: Path) -> bool:
    """Folders from before the slim network have one cell network, and no word of another in their training record."""
    training = json.loads((folder / SETTINGS).read_text(encoding="utf-8")).get("training", {})
    if not (there := (folder / WIDE).exists()) and "keep_wide" in training:
        raise ValueError(f"The model in {folder} lacks {WIDE}; copy the whole folder again.")
    return there


def read_familiar(folder: Path) -> Familiar:
    with np.load(folder / FAMILIAR) as stored:
        return Familiar(**{name: values.astype(np.float32) for name, values in stored.items()})


def session(path: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the library loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # on Windows, where that variable means nothing
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # images run in parallel instead
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
