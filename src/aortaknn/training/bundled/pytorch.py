"""What the two networks' training has in common: a layer, the descent and the export."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import trange

from aortaknn.training.bundled.muon import Muon

_COOLING_SHARE = 0.7  # of the steps, over which the rates fall to 0

Pair = tuple[int, int]


def layer(
    inputs: int, outputs: int, size: Pair = (3, 3), stride: Pair = (1, 1), dilation: Pair = (1, 1)
) -> nn.Sequential:
    padding = (size[0] - 1) // 2 * dilation[0], (size[1] - 1) // 2 * dilation[1]
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def descend(
    network: nn.Module,
    next_loss: Callable[[], Tensor],
    muons: Sequence[Muon],
    adam: torch.optim.Adam,
    steps: int,
    warming_steps: int,
) -> None:
    """Train in place. `next_loss` is that of a new batch."""
    network.train()
    for step in trange(steps, desc="Training", unit="step", disable=None):
        network.zero_grad()
        next_loss().backward()
        pace = min((step + 1) / warming_steps, 1, (1 - step / steps) / _COOLING_SHARE)
        for muon in muons:
            muon.step(pace)
        adam.param_groups[0]["lr"] = pace * adam.defaults["lr"]
        adam.step()
    network.eval()


def traced(network: nn.Module, shape: tuple[int, ...], outputs: dict[str, dict[int, str]]) -> bytes:
    """As an ONNX file. `shape` is that of one input, and `outputs` names each output and its free axes."""
    file: Any = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but needs no further package
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, *shape),),
            file,
            input_names=["planes"],
            output_names=list(outputs),
            dynamic_axes={"planes": {2: "rows", 3: "columns"}, **outputs},
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()
