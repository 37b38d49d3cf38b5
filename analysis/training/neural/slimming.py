"""From a wide cell network to a slim one that gives nearly the same answers, without any training.

Block by block, it keeps the channels from which the wide block's output is best predicted, and refits the layer that
reads them by least squares. The idea is that of He, Zhang and Sun (2017), with a greedy choice for their lasso.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from analysis.training.neural.cellnet import SLIM, Bottleneck, CellNet, Widths

_LAST = "body.blocks.6.0"
_AT_ONCE = 16  # windows
_RIDGE = 1e-4  # of the channels' mean variance


class _Regression:
    """Of one feature map's channels on another's, over all their places. Both are [n, channels, h, w]."""

    def __init__(self, inputs: Callable[[slice], Tensor], outputs: Tensor) -> None:
        count, sums, products = 0, torch.zeros(()), torch.zeros(())
        for part in _parts(outputs):
            rows = torch.cat([inputs(part), outputs[part]], 1).movedim(1, -1).flatten(0, 2)
            count, sums, products = count + len(rows), sums + rows.sum(0).double(), products + (rows.T @ rows).double()
        self._inputs, self._means = len(sums) - outputs.shape[1], sums / count
        self._spread = (products / count - self._means.outer(self._means))[: self._inputs]
        variances = self._spread.diagonal()
        variances += _RIDGE * variances.mean()

    def best(self, count: int) -> Tensor:
        """So many input channels, each the one that explains most of what those before it left."""
        left, chosen = self._spread.clone(), list[int]()
        for _ in range(count):
            gains = left[:, self._inputs :].square().sum(1) / left.diagonal()
            gains[chosen] = -1
            chosen.append(best := int(gains.argmax()))
            left -= left[:, best].outer(left[best] / left[best, best])
        return torch.tensor(sorted(chosen))

    def fitted(self, kept: Tensor | slice = slice(None)) -> tuple[Tensor, Tensor]:
        """[outputs, kept] weights, and the bias."""
        inputs, outputs = self._spread[kept].split_with_sizes([self._inputs, len(self._means) - self._inputs], 1)
        weights = torch.linalg.solve(inputs[:, kept], outputs).T
        return weights, self._means[self._inputs :] - weights @ self._means[: self._inputs][kept]


@torch.no_grad()
def slimmed(wide: CellNet, windows: Tensor, widths: Widths = SLIM) -> CellNet:
    """`windows` are uint8 [n, 160, 160, 3]: a thousand or more, as varied as those that it is to be right on."""
    slim = CellNet(widths).eval()
    own = slim.state_dict()
    alike = {name: values for name, values in wide.eval().state_dict().items() if values.shape == own[name].shape}
    slim.load_state_dict(alike, strict=False)
    first, last = wide.body.blocks[0], wide.get_submodule(_LAST)
    wanted = given = _through(lambda part: first(wide.body.stem(part)), windows)
    for block, slim_block in zip(_blocks(wide), _blocks(slim), strict=True):
        wanted = _through(block, wanted)
        _slim_block(block, slim_block, given, wanted - given if block.residual else wanted)
        given = _through(slim_block, given)

    readers = wide.get_submodule("embed.0"), wide.get_submodule("side.4")
    weights, biases = (
        torch.cat([each.get_parameter(name).squeeze() for each in readers]) for name in ("weight", "bias")
    )
    read = _through(lambda part: nn.functional.conv2d(last(part), weights[..., None, None], biases), wanted)
    regression = _Regression(lambda part: last(given[part]), read)
    kept = regression.best(widths.last)
    _keep(last, slim.get_submodule(_LAST), kept, "")
    sizes = [len(each.get_parameter("bias")) for each in readers]
    for name, *fitted in zip(
        ("embed.0", "side.4"), *(part.split(sizes) for part in regression.fitted(kept)), strict=True
    ):
        _set(slim.get_submodule(name), *fitted)
    return slim


def _blocks(network: CellNet) -> list[Bottleneck]:
    return [block for block in network.modules() if isinstance(block, Bottleneck)]


def _slim_block(wide: Bottleneck, slim: Bottleneck, given: Tensor, wanted: Tensor) -> None:
    """`wanted` is what its last layer should make of `given`, which makes up for the errors of the blocks before."""
    kept = _Regression(lambda part: wide.se(wide.expanded(given[part])), wanted).best(slim.conv_dw.out_channels)
    _keep(wide, slim, kept, ("conv_pw.", "bn1", "conv_dw", "bn2", "se.conv_expand"))
    if not isinstance(wide.se, nn.Identity):
        means = _through(lambda part: wide.expanded(part).mean((2, 3), keepdim=True), given)
        squeezed = _Regression(lambda part: means[part][:, kept], wide.se.conv_reduce(means))
        _set(slim.get_submodule("se.conv_reduce"), *squeezed.fitted())
    weights, bias = _Regression(lambda part: slim.se(slim.expanded(given[part])), wanted).fitted()
    norm = slim.bn3
    assert norm.running_mean is not None and norm.running_var is not None
    gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
    slim.conv_pwl.weight.copy_((weights / gain[:, None])[..., None, None])
    norm.running_mean.copy_((norm.bias - bias) / gain)


def _keep(wide: nn.Module, slim: nn.Module, kept: Tensor, layers: str | tuple[str, ...]) -> None:
    """Copy the `kept` output channels of the layers whose names start so."""
    stored = wide.state_dict().items()
    slim.load_state_dict({name: each[kept] for name, each in stored if name.startswith(layers) and each.ndim}, False)


def _set(layer: nn.Module, weights: Tensor, bias: Tensor) -> None:
    layer.load_state_dict({"weight": weights.reshape(layer.get_parameter("weight").shape), "bias": bias})


def _through(layer: Callable[[Tensor], Tensor], maps: Tensor) -> Tensor:
    return torch.cat([layer(maps[part]) for part in _parts(maps)])


def _parts(maps: Tensor) -> list[slice]:
    return [slice(start, start + _AT_ONCE) for start in range(0, len(maps), _AT_ONCE)]
