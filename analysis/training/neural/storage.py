"""Networks to and from ONNX. One file both runs in the product and serves as the start of further training."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxscript import optimizer
from torch import nn

from analysis.methods.window import PIXELS
from analysis.training.neural.cellnet import Outputs
from analysis.training.neural.finder import FinderNet

_HALF = ".half"
_SMALL = 2000  # numbers; smaller tensors, the batch norms' among them, keep their full precision


def save(network: nn.Module, path: Path) -> None:
    finder = isinstance(network, FinderNet)
    sides = {1: 8 * torch.export.Dim("rows", max=4096), 2: 8 * torch.export.Dim("columns", max=4096)}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (torch.zeros(1, PIXELS, PIXELS, 3, dtype=torch.uint8),),
            input_names=["overview" if finder else "windows"],
            output_names=["peaks"] if finder else list(Outputs._fields),
            dynamic_shapes=(sides,) if finder else None,
            optimize=False,  # it would fold the batch norms away; ONNX Runtime does that as it loads
            verbose=False,
        )
    assert program
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    optimizer.remove_unused_nodes(program.model)
    graph = (model := program.model_proto).graph
    for stored in graph.initializer:
        values = numpy_helper.to_array(stored)
        if values.dtype == np.float32 and values.size > _SMALL:
            graph.node.insert(0, helper.make_node("Cast", [stored.name + _HALF], [stored.name], to=stored.data_type))
            stored.CopyFrom(numpy_helper.from_array(values.astype(np.float16), stored.name + _HALF))
    parts: list[Any] = [model, graph, *graph.node, *graph.initializer, *graph.value_info, *graph.input, *graph.output]
    for part in parts:
        del part.metadata_props[:]  # the exporter notes the paths of the source files there
    onnx.save(model, path)


def restore(network: nn.Module, path: Path) -> None:
    stored = _weights(path)
    for name, values in network.state_dict().items():
        if values.is_floating_point():
            values.copy_(torch.tensor(stored[name]))


def head(path: Path) -> np.ndarray:
    """The cell network's last layer, [d + 1, classes], with its bias as the last row."""
    stored = _weights(path)
    return np.vstack([stored["name.weight"].T, stored["name.bias"]]).astype(np.float32)


def _weights(path: Path) -> dict[str, np.ndarray]:
    stored = onnx.load(path).graph.initializer  # some shipped files hold the network within a wrapper
    return {each.name.removeprefix("network.").removesuffix(_HALF): numpy_helper.to_array(each) for each in stored}
