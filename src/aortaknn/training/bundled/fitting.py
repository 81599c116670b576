"""Fitting the network to batches that are each seen once."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aortaknn.detector.features.learnt import input_planes
from aortaknn.simulate.aorta import VISIBLE_PATH_MM
from aortaknn.training.bundled.materials import Materials
from aortaknn.training.bundled.muon import Muon
from aortaknn.training.bundled.network import Network
from aortaknn.training.bundled.pytorch import descend
from aortaknn.training.bundled.scenes import compose_scene

_STRIPS, _ROWS = 5, 128
_COLUMNS = (112, 128, 128)  # varied, so that the network does not learn where a strip ends
_MUON_RATE, _ADAM_RATE, _DECAY = 0.01, 0.005, 0.03
_WARMING_STEPS = 30
_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # twice as fast; slower if emulated
_CALCIUM_WEIGHT = 3.0
_FAINT_PATH_MM, _FAINT_WEIGHT = 0.8, 0.5
_DICE_WEIGHT = 0.05
_STRETCH_ROWS, _STRETCH_WEIGHT = 8, 0.4


@dataclass(frozen=True, eq=False)
class Batch:
    planes: np.ndarray  # (strips, planes, rows, columns)
    path_mm: np.ndarray  # (strips, rows, columns)
    inside: np.ndarray
    anterior: np.ndarray  # the cells in front of the aorta's axis


def draw_batch(materials: Materials, rng: np.random.Generator) -> Batch:
    shape = _ROWS, int(rng.choice(_COLUMNS))
    examples = []
    for _ in range(_STRIPS):
        scene = compose_scene(materials, shape, rng)
        order = slice(None, None, rng.choice([-1, 1]))  # a film is also read upside down
        labels = scene.path_mm, scene.strip.inside, scene.strip.ahead_mm > scene.axis_mm[:, None]
        planes = input_planes(scene.imaged(rng).strip)
        examples.append((planes[:, order], *(label[order] for label in labels)))
    return Batch(*map(np.stack, zip(*examples, strict=True)))


def fit(network: Network, materials: Materials, steps: int, rng: np.random.Generator) -> None:
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [weight for weight in network.parameters() if weight.ndim == 4]
    others = [weight for weight in network.parameters() if weight.ndim != 4]
    muon, adam = Muon(kernels, _MUON_RATE, _DECAY), torch.optim.Adam(others, _ADAM_RATE, fused=True)
    descend(network, lambda: _loss(network, draw_batch(materials, rng)), [muon], adam, steps, _WARMING_STEPS)


def settle(network: Network, batches: Iterable[Batch]) -> None:
    """Take the normalisation's statistics from many batches, and not from the last few of the training."""
    torch.optim.swa_utils.update_bn((_planes(batch) for batch in batches), network)


def _planes(batch: Batch) -> Tensor:
    return torch.from_numpy(batch.planes).contiguous(memory_format=torch.channels_last)


def _loss(network: Network, batch: Batch) -> Tensor:
    path, inside = torch.from_numpy(batch.path_mm), torch.from_numpy(batch.inside).float()
    with torch.autocast("cpu", torch.bfloat16, enabled=_HAS_BFLOAT16):
        filters = network(_planes(batch))
    visible, faint = network.head(filters.float()).unbind(-1)
    truth, any_calcium = _soft_mask(path, VISIBLE_PATH_MM), _soft_mask(path, _FAINT_PATH_MM)
    entropy = functional.binary_cross_entropy_with_logits
    # A deposit's faint rim weighs as much as its core, or favouring calcium would draw it too wide.
    loss = entropy(visible, truth, inside * (1 + (_CALCIUM_WEIGHT - 1) * any_calcium))
    loss = loss + _FAINT_WEIGHT * entropy(faint, any_calcium, inside)
    probability = torch.sigmoid(visible) * inside
    loss = loss / inside.mean() + _DICE_WEIGHT * _dice_loss(probability, truth * inside)
    anterior = torch.from_numpy(batch.anterior)
    for wall in inside * anterior, inside * ~anterior:
        loss = loss + _STRETCH_WEIGHT / 2 * _stretch_loss(visible, path, wall)
    return loss


def _soft_mask(path_mm: Tensor, threshold_mm: float) -> Tensor:
    """A half at the threshold. Calcium just under it looks the same as calcium just over it."""
    return ((path_mm / threshold_mm - 1) / 0.6 + 0.5).clamp(0, 1)


def _dice_loss(found: Tensor, truth: Tensor) -> Tensor:
    """By strip, so that a lone fleck, or a false one on a clear film, counts as it does in the score."""
    slack = 60.0  # cells
    overlap, total = (found * truth).sum((1, 2)), (found + truth).sum((1, 2))
    return (1 - (2 * overlap + slack) / (total + slack)).mean()


def _stretch_loss(log_odds: Tensor, path_mm: Tensor, inside: Tensor) -> Tensor:
    """Of the brightest cell of each stretch of one wall, since one cell is enough to raise the score."""
    stretches = -1, _STRETCH_ROWS * log_odds.shape[-1]
    peaks = log_odds.masked_fill(inside == 0, -20).reshape(stretches).max(dim=1).values
    truth = _soft_mask((path_mm * inside).reshape(stretches).amax(dim=1), VISIBLE_PATH_MM)
    return functional.binary_cross_entropy_with_logits(peaks, truth)
