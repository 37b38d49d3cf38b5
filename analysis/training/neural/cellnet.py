"""The per-cell network: a slimmed MobileNetV3-Large body, with heads that name, embed and outline the central cell.

The body's parameters are named as in timm's `mobilenetv3_large_100`, so that its public weights load into a WIDE one.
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


class Widths(NamedTuple):
    stages: tuple[tuple[int, ...], ...]  # the expanded width of each block
    last: int


# Howard et al. 2019, table 1. A stage is its blocks, each (kernel, output width, squeezed width).
_STAGES = (
    ((3, 24, 0), (3, 24, 0)),
    ((5, 40, 24), (5, 40, 32), (5, 40, 32)),
    ((3, 80, 0),) * 4,
    ((3, 112, 120), (3, 112, 168)),
    ((5, 160, 168), (5, 160, 240), (5, 160, 240)),
)
WIDE = Widths(((64, 72), (72, 120, 120), (240, 200, 184, 184), (480, 672), (672, 960, 960)), 960)
# Multiples of 16, to which ONNX Runtime pads them anyway.
SLIM = Widths(((48, 48), (64, 80, 80), (160, 112, 96, 96), (256, 256), (320, 256, 256)), 448)
_LEVELS = {0: 16, 1: 24, 2: 32, 4: 48, 6: 64}  # stage: the decoder's width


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


class Bottleneck(nn.Module):
    def __init__(
        self, inputs: int, width: int, shape: tuple[int, int, int], stride: int, activation: nn.Module
    ) -> None:
        super().__init__()
        kernel, outputs, squeezed = shape
        self.conv_pw, self.bn1 = _convolution(inputs, width), nn.BatchNorm2d(width)
        self.conv_dw, self.bn2 = _convolution(width, width, kernel, stride, width), nn.BatchNorm2d(width)
        self.se = _Gate(width, squeezed) if squeezed else nn.Identity()
        self.conv_pwl, self.bn3 = _convolution(width, outputs), nn.BatchNorm2d(outputs)
        self.activation, self.residual = activation, stride == 1 and inputs == outputs

    def expanded(self, x: Tensor) -> Tensor:
        return self.activation(_normed(self.conv_dw, self.bn2, self.activation(_normed(self.conv_pw, self.bn1, x))))

    def forward(self, x: Tensor) -> Tensor:
        y = _normed(self.conv_pwl, self.bn3, self.se(self.expanded(x)))
        return x + y if self.residual else y


class _First(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_dw, self.bn1 = _convolution(16, 16, 3, groups=16), nn.BatchNorm2d(16)
        self.conv_pw, self.bn2 = _convolution(16, 16), nn.BatchNorm2d(16)

    def forward(self, x: Tensor) -> Tensor:
        return x + _normed(self.conv_pw, self.bn2, _normed(self.conv_dw, self.bn1, x).relu())


class _Last(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv, self.bn1 = _convolution(160, width), nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        return functional.hardswish(_normed(self.conv, self.bn1, x))


class Body(nn.Module):
    def __init__(self, widths: Widths) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = _convolution(3, 16, 3, 2), nn.BatchNorm2d(16)
        self.blocks, inputs = nn.ModuleList([nn.Sequential(_First())]), 16
        for number, (shapes, expanded) in enumerate(zip(_STAGES, widths.stages, strict=True), 1):
            stage = nn.Sequential()
            for shape, width in zip(shapes, expanded, strict=True):
                stride = 2 if not len(stage) and number != 4 else 1
                stage.append(Bottleneck(inputs, width, shape, stride, nn.ReLU() if number < 3 else nn.Hardswish()))
                inputs = shape[1]
            self.blocks.append(stage)
        self.blocks.append(nn.Sequential(_Last(widths.last)))

    def fix_first_stages(self) -> None:
        """Leave them out of further training: they hold few of the weights, and take a quarter of its time."""
        for part in (self.conv_stem, self.bn1, self.blocks[:2]):
            part.requires_grad_(False)

    def stem(self, windows: Tensor) -> Tensor:
        return functional.hardswish(_normed(self.conv_stem, self.bn1, _prepared(windows)))

    def forward(self, windows: Tensor) -> list[Tensor]:
        """The feature maps at each halving of the size."""
        x, maps = self.stem(windows), []
        for stage in self.blocks:
            maps.append(x := stage(x))
        return [maps[stage] for stage in _LEVELS]


class CellNet(nn.Module):
    """Takes uint8 [n, 160, 160, 3] windows."""

    def __init__(self, body: Widths = SLIM) -> None:
        super().__init__()
        self.body = Body(body)
        self.embed = nn.Sequential(nn.Linear(body.last, EMBEDDING), nn.LayerNorm(EMBEDDING))
        self.name, self.apl = nn.Linear(EMBEDDING, len(CLASSES)), nn.Linear(EMBEDDING, 1)
        widths = list(_LEVELS.values())
        self.side = nn.ModuleList(
            nn.Conv2d(*each, 1) for each in zip((16, 24, 40, 112, body.last), widths, strict=True)
        )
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
        maps = self.body(windows)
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
    """Makes the deepest stain near the middle equally dark in every window, then centres as for ImageNet.

    Logarithms are slow, so it takes one for each pixel of the middle, and looks the result up for the 256 levels.
    """
    planes = windows.permute(0, 3, 1, 2)
    red, green, blue = (planes[:, :, 32:128, 32:128].float() / GLASS).clamp(0.02, 1.05).split(1, 1)
    deepest = functional.avg_pool2d(functional.avg_pool2d((red * green * blue).log(), 4), 2, 1).amin((2, 3)) / -3
    levels = (density(torch.arange(256, device=windows.device) / GLASS) * (-1.3 / deepest.clamp(min=0.25))).exp()
    return ((levels * (GLASS / 255) - 0.45) / 0.226).gather(1, planes.flatten(1).long()).view(planes.shape)
