"""The per-cell network: a folder of weights and settings, run by ONNX Runtime."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analysis.imaging.arrays import Plane, Rgb
from analysis.labels import Label
from analysis.methods.window import MICRONS, PIXELS

SHIPPED = Path(__file__).parents[2] / "weights" / "cellnet"
FORMAT = 1


@dataclass(frozen=True)
class Thresholds:
    blast: float  # a blast probability over this is a blast
    possible_blast: float  # and from this up, a possible one
    classified: float  # any other class needs at least this


@dataclass(frozen=True, eq=False)
class Answer:
    """What the network says about the cell in the middle of a window."""

    probabilities: NDArray[np.float32]  # by class
    apl_score: float
    embedding: NDArray[np.float32]
    outline: Plane  # [3, h, w] logits over the window: background, cytoplasm, nucleus


class Network:
    def __init__(self, folder: Path = SHIPPED) -> None:
        settings = json.loads((folder / "settings.json").read_text(encoding="utf-8"))
        if settings["format"] != FORMAT:
            raise ValueError(f"The model in {folder} has format {settings['format']}; this version reads {FORMAT}.")
        self.version: str = settings["version"]
        self.labels = tuple(Label(name) for name in settings["classes"])
        self.thresholds = Thresholds(**settings["thresholds"])
        if (settings["window_microns"], settings["window_pixels"]) != (MICRONS, PIXELS):
            raise ValueError(f"The model in {folder} needs another window than {PIXELS} pixels of {MICRONS:g} µm.")

        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the library loads
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # images run in parallel instead
        self._session = onnxruntime.InferenceSession(folder / settings["weights"], options, ["CPUExecutionProvider"])

    def ask(self, window: Rgb) -> Answer:
        """Run the pixels of one `Window`."""
        logits, apl, embedding, outline = self._session.run(
            ["classes", "apl", "embedding", "outline"], {"windows": np.ascontiguousarray(window[None])}
        )
        odds = np.exp(logits[0] - logits.max())
        return Answer(odds / odds.sum(), float(1 / (1 + np.exp(-apl.item()))), embedding[0], outline[0])
