"""The per-cell network: a MobileNetV3-Large body, with heads that name, embed and outline the central cell.

The body's parameters are named as in timm's `mobilenetv3_large_100`, so that its public weights load as they are.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.imaging.arrays import GLASS
from analysis.labels import Label

CLASSES = tuple(
    Label(name)
    for name in (
        *("segmented_neutrophil", "band_neutrophil", "metamyelocyte", "myelocyte", "promyelocyte", "blast"),
        *("lymphocyte", "reactive_lymphocyte", "plasma_cell", "monocyte", "eosinophil", "basophil"),
        *("nrbc", "smudge", "platelet", "artefact"),
    )
)
EMBEDDING = 384

# Howard et al. 2019, table 1. A stage is its blocks, each (kernel, expanded width, output width, squeezed width).
_STAGES = (
    ((3, 64, 24, 0), (3, 72, 24, 0)),
    ((5, 72, 40, 24), (5, 120, 40, 32), (5, 120, 40, 32)),
    ((3, 240, 80, 0), (3, 200, 80, 0), (3, 184, 80, 0), (3, 184, 80, 0)),
    ((3, 480, 112, 120), (3, 672, 112, 168)),
    ((5, 672, 160, 168), (5, 960, 160, 240), (5, 960, 160, 240)),
)
_LEVELS = {0: (16, 16), 1: (24, 24), 2: (40, 32), 4: (112, 48), 6: (960, 64)}  # stage: its width, and the decoder's


class Outputs(NamedTuple):
    classes: Tensor  # [n, classes] logits
    apl: Tensor  # [n] logits
    embedding: Tensor  # [n, EMBEDDING]
    outline: Tensor  # [n, 3, 80, 80] logits: background, cytoplasm, nucleus


def density(pictures: Tensor) -> Tensor:
    """The optical density of pictures in which glass is 1."""
    return -pictures.clamp(0.02, 1.05).log()


def _convolution(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


def _normed(convolution: nn.Conv2d, norm: nn.BatchNorm2d, x: Tensor) -> Tensor:
    """Both layers. Training with fixed statistics scales the weights instead of the maps, which is much quicker."""
    if norm.training or not convolution.training:
        return norm(convolution(x))
    assert norm.running_mean is not None and norm.running_var is not None
    gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
    weight, bias = convolution.weight * gain[:, None, None, None], norm.bias - norm.running_mean * gain
    return functional.conv2d(x, weight, bias, convolution.stride, convolution.padding, groups=convolution.groups)


class _Gate(nn.Module):
    """Squeeze and excitation."""

    def __init__(self, width: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand = nn.Conv2d(width, squeezed, 1), nn.Conv2d(squeezed, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * functional.hardsigmoid(self.conv_expand(self.conv_reduce(x.mean((2, 3), keepdim=True)).relu()))


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, shape: tuple[int, int, int, int], stride: int, activation: nn.Module) -> None:
        super().__init__()
        kernel, width, outputs, squeezed = shape
        self.conv_pw, self.bn1 = _convolution(inputs, width), nn.BatchNorm2d(width)
        self.conv_dw, self.bn2 = _convolution(width, width, kernel, stride, width), nn.BatchNorm2d(width)
        self.se = _Gate(width, squeezed) if squeezed else nn.Identity()
        self.conv_pwl, self.bn3 = _convolution(width, outputs), nn.BatchNorm2d(outputs)
        self.activation, self.residual = activation, stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation(_normed(self.conv_pw, self.bn1, x))
        y = self.activation(_normed(self.conv_dw, self.bn2, y))
        y = _normed(self.conv_pwl, self.bn3, self.se(y))
        return x + y if self.residual else y


class _First(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_dw, self.bn1 = _convolution(16, 16, 3, groups=16), nn.BatchNorm2d(16)
        self.conv_pw, self.bn2 = _convolution(16, 16), nn.BatchNorm2d(16)

    def forward(self, x: Tensor) -> Tensor:
        return x + _normed(self.conv_pw, self.bn2, _normed(self.conv_dw, self.bn1, x).relu())


class _Last(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv, self.bn1 = _convolution(160, 960), nn.BatchNorm2d(960)

    def forward(self, x: Tensor) -> Tensor:
        return functional.hardswish(_normed(self.conv, self.bn1, x))


class Body(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = _convolution(3, 16, 3, 2), nn.BatchNorm2d(16)
        self.blocks, width = nn.ModuleList([nn.Sequential(_First())]), 16
        for number, shapes in enumerate(_STAGES, 1):
            stage = nn.Sequential()
            for shape in shapes:
                stride = 2 if not len(stage) and number != 4 else 1
                stage.append(_Bottleneck(width, shape, stride, nn.ReLU() if number < 3 else nn.Hardswish()))
                width = shape[2]
            self.blocks.append(stage)
        self.blocks.append(nn.Sequential(_Last()))

    def fix_first_stages(self) -> None:
        """Leave them out of further training: they hold few of the weights, and take a quarter of its time."""
        for part in (self.conv_stem, self.bn1, self.blocks[:2]):
            part.requires_grad_(False)

    def forward(self, x: Tensor) -> list[Tensor]:
        """The feature maps at each halving of the size."""
        x, maps = functional.hardswish(_normed(self.conv_stem, self.bn1, x)), []
        for stage in self.blocks:
            maps.append(x := stage(x))
        return [maps[stage] for stage in _LEVELS]


class CellNet(nn.Module):
    """Takes [n, 3, 160, 160] windows in which glass is 1."""

    def __init__(self) -> None:
        super().__init__()
        self.body = Body()
        self.embed = nn.Sequential(nn.Linear(960, EMBEDDING), nn.LayerNorm(EMBEDDING))
        self.name, self.apl = nn.Linear(EMBEDDING, len(CLASSES)), nn.Linear(EMBEDDING, 1)
        self.side = nn.ModuleList(nn.Conv2d(*widths, 1) for widths in _LEVELS.values())
        widths = [width for _, width in _LEVELS.values()]
        self.up = nn.ModuleList(
            nn.Sequential(
                _convolution(wide, wide, 3, groups=wide), _convolution(wide, slim), nn.BatchNorm2d(slim), nn.ReLU()
            )
            for slim, wide in pairwise(widths)
        )
        self.place = nn.Parameter(torch.zeros(1, widths[3], 10, 10))  # convolutions alone cannot tell the middle
        self.outline = nn.Sequential(
            nn.ReLU(), nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.ReLU(), nn.Conv2d(16, 3, 1)
        )

    def forward(self, windows: Tensor) -> Outputs:
        maps = self.body(_prepared(windows))
        embedding = self.embed(maps[-1][:, :, 1:4, 1:4].mean((2, 3)))
        y = self.side[-1](maps[-1])
        for level in reversed(range(len(self.up))):
            y = functional.interpolate(self.up[level](y), scale_factor=2.0, mode="bilinear") + self.side[level](
                maps[level]
            )
            if level == 3:
                y = y + self.place
        return Outputs(self.name(embedding), self.apl(embedding)[:, 0], embedding, self.outline(y))


def _prepared(windows: Tensor) -> Tensor:
    """Makes the deepest stain near the middle equally dark in every window, then centres as for ImageNet."""
    stain = density(windows)
    deepest = functional.avg_pool2d(stain[:, :, 32:128, 32:128].mean(1, keepdim=True), 8, 4).amax((2, 3), keepdim=True)
    levelled = (stain * (-1.3 / deepest.clamp(min=0.25))).exp()
    return ((levelled * (GLASS / 255) - 0.45) / 0.226).contiguous(memory_format=torch.channels_last)
