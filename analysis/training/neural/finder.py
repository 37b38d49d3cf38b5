"""The network that finds cells: small, fully convolutional, and giving a map that peaks at each nucleated cell."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.imaging.arrays import GLASS
from analysis.training.neural.cellnet import density


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class FinderNet(nn.Module):
    """Takes uint8 [n, h, w, 3] overviews, each side a multiple of 8; gives [n, h/4, w/4] logits."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_layer(6, 16, 2), _layer(16, 32, 2), _layer(32, 32))
        # Wide enough to see a whole monocyte, and the red cells that its stain is to be compared with.
        self.coarse = nn.Sequential(_layer(32, 48, 2), _layer(48, 48), _layer(48, 48), nn.Conv2d(48, 32, 1))
        self.peaks = nn.Sequential(_layer(32, 32), last := nn.Conv2d(32, 1, 1))
        nn.init.constant_(last.bias, -4)  # type: ignore[arg-type]

    def forward(self, overviews: Tensor) -> Tensor:
        stain = density(overviews.permute(0, 3, 1, 2).float() / GLASS)
        grey = stain.mean(1, keepdim=True)
        hue = (stain - grey) / (grey.clamp(min=0) + 0.15)  # the same for a pale stain as for a deep one
        fine = self.fine(torch.cat([stain, 2 * hue], 1))
        return self.peaks(fine + functional.interpolate(self.coarse(fine), scale_factor=2.0))[:, 0]
