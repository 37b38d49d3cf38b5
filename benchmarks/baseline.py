"""The whole pipeline against a plain classifier, side by side: `python -m benchmarks.baseline DATA`.

The baseline is ResNet-50 at 224 pixels in ONNX Runtime on all cores, given ready-made crops in memory and its best
batch size. Its weights are random, which costs the same. Building it needs the `train` extra.
"""

import gc
import random
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from analysis import pipeline
from analysis.datasets import read_dataset
from benchmarks.clock import timed

CELLS, ROUNDS = 100, 9


def layer(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)]


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        narrow = [*layer(inputs, width, 1), nn.ReLU(), *layer(width, width, 3, stride), nn.ReLU()]
        self.path = nn.Sequential(*narrow, *layer(width, 4 * width, 1))
        self.skip = nn.Sequential(*layer(inputs, 4 * width, 1, stride) if inputs != 4 * width else [])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.path(x) + self.skip(x)).relu()


def resnet50() -> nn.Module:
    layers, inputs = [*layer(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for number in range(blocks):
            layers.append(Block(inputs, width, 2 if width > 64 and not number else 1))
            inputs = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, 16)).eval()


def main(data: Path) -> None:
    pipeline.methods.load("neural")  # first, since it turns ONNX Runtime's telemetry off
    import onnxruntime

    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        path, shapes = Path(scratch) / "resnet.onnx", ({0: "batch"},)
        torch.onnx.export(
            resnet50(), (torch.zeros(2, 3, 224, 224),), path, input_names=["x"], dynamic_shapes=shapes, verbose=False
        )
        baseline = onnxruntime.InferenceSession(path)
    crops = np.random.default_rng(0).random((CELLS, 3, 224, 224), np.float32)
    cells = [sample for sample in read_dataset(data, "test") if sample.kind == "cell"]

    gc.freeze()  # torch's objects, which the product never has, would be searched in our time

    def classify(batch: int) -> None:
        for start in range(0, CELLS, batch):
            baseline.run(None, {"x": crops[start : start + batch]})

    for source in ("barcelona", "hopkins", "munich"):
        paths = [sample.path for sample in cells if sample.source == source]
        ours, theirs = [], []
        for seed in range(ROUNDS):
            ours.append(
                timed(lambda seed=seed, paths=paths: pipeline.analyse(random.Random(seed).sample(paths, CELLS)))
            )
            theirs.append(timed(lambda seed=seed: classify((1, 4, 20)[seed % 3])))
            time.sleep(0.5)  # its threads spin for a while
        mine, best = 1000 * np.median(ours) / CELLS, 1000 * min(theirs) / CELLS
        spread = f"{1000 * min(ours) / CELLS:.2f} to {1000 * max(ours) / CELLS:.2f}"
        print(
            f"{source}: ours {mine:.2f} ms a cell ({spread}), ResNet-50 {best:.2f} (best): {best / mine:.1f}× as fast"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
