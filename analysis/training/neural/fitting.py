"""The training loop that the networks share: seeded, resumable, and on a GPU if there is one."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import cv2
import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset, default_collate

Batch = dict[str, Tensor]
Net = TypeVar("Net", bound=nn.Module)
_SAVE_EVERY = 60  # seconds


class Course(Protocol):
    """What a network is to learn."""

    def lesson(self, rng: np.random.Generator) -> dict[str, np.ndarray]: ...

    def loss(self, network: nn.Module, batch: Batch) -> Tensor: ...


@dataclass(frozen=True)
class Schedule:
    views: int
    batch: int
    rate: float
    seed: int
    keep_statistics: bool = False  # of the batch norms: right for a short run from weights that know these images

    @property
    def steps(self) -> int:
        return math.ceil(self.views / self.batch)

    def share_of_rate(self, step: int) -> float:
        """A short warm-up, then a half cosine."""
        done = step / self.steps
        return min(0.02 + done / 0.03, (1 + math.cos(math.pi * done)) / 2)


class _Batches(Dataset):
    """A step's batch depends only on the seed and the step, so neither resuming nor more processes change it."""

    def __init__(self, lesson: Callable[[np.random.Generator], dict[str, np.ndarray]], schedule: Schedule) -> None:
        self._lesson, self._schedule = lesson, schedule

    def __getitem__(self, step: int) -> Batch:
        cv2.setNumThreads(1)
        rng = np.random.default_rng([self._schedule.seed, step])
        return default_collate([self._lesson(rng) for _ in range(self._schedule.batch)])


def fit(title: str, network: Net, course: Course, schedule: Schedule, checkpoint: Path, jobs: int) -> Net:
    """The running average of the network's weights, on the CPU. It goes on from `checkpoint` if that exists."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    average = copy.deepcopy(network).eval()
    for layer in network.modules():
        if schedule.keep_statistics and isinstance(layer, nn.BatchNorm2d):
            layer.eval()
    groups = [
        {"params": [p for p in network.parameters() if (p.ndim > 1) == decays], "weight_decay": 0.05 * decays}
        for decays in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    parts = {"network": network, "average": average, "optimiser": optimiser}
    first = 0
    if checkpoint.exists():
        stored = torch.load(checkpoint, device, weights_only=True)
        first = stored["steps"]
        for name, part in parts.items():
            part.load_state_dict(stored[name])

    # On a CPU the network needs every core; a GPU needs them all to keep it fed.
    loaders = jobs if device.type == "cuda" else 0
    torch.set_num_threads(jobs)
    steps, saved_at = range(first, schedule.steps), time.monotonic()
    batches = DataLoader(_Batches(course.lesson, schedule), None, sampler=steps, num_workers=loaders)
    for step, batch in zip(steps, track(batches, title, len(steps), console=Console(stderr=True)), strict=True):
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate * schedule.share_of_rate(step)
        with torch.autocast("cuda", torch.bfloat16, enabled=device.type == "cuda"):
            loss = course.loss(network, {name: values.to(device) for name, values in batch.items()})
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3.0, error_if_nonfinite=True)
        optimiser.step()
        get_ema_multi_avg_fn(min(0.998, step / (step + 9)))(_floats(average), _floats(network), step)
        if step == steps[-1] or time.monotonic() > saved_at + _SAVE_EVERY:
            unfinished, saved_at = checkpoint.with_suffix(".part"), time.monotonic()
            torch.save({name: part.state_dict() for name, part in parts.items()} | {"steps": step + 1}, unfinished)
            unfinished.replace(checkpoint)
    return average.cpu()


def _floats(network: nn.Module) -> list[Tensor]:
    return [values for values in network.state_dict().values() if values.is_floating_point()]
