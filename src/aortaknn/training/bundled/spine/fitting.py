"""Gradient descent on the network."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aortaknn.detector.spine import layout
from aortaknn.training.bundled.muon import Muon
from aortaknn.training.bundled.pytorch import descend
from aortaknn.training.bundled.spine.batches import Sources, draw_batch
from aortaknn.training.bundled.spine.network import Network
from aortaknn.training.bundled.spine.targets import NO_LEVEL, Targets

_PRETRAINED_RATE, _NEW_RATE, _OTHER_RATE = 0.004, 0.012, 0.002
_DECAY = 0.02
_WARM_UP_STEPS = 40
_LOSS_WEIGHTS = 10.0, 0.5, 2.0, 0.2  # of the bodies, the levels, the offsets and their errors
_LEVEL_SMOOTHING = 0.05


def fit(network: Network, sources: Sources, steps: int, rng: np.random.Generator) -> None:
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    learnt = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    kernels = {name: weight for name, weight in learnt.items() if weight.ndim == 4 and "head" not in name}
    for kernel in kernels.values():
        _normalise(kernel)
    pretrained = [kernel for name, kernel in kernels.items() if "backbone" in name]
    new = [kernel for name, kernel in kernels.items() if "backbone" not in name]
    muons = Muon(pretrained, _PRETRAINED_RATE, _DECAY), Muon(new, _NEW_RATE, _DECAY)
    adam = torch.optim.Adam([weight for name, weight in learnt.items() if name not in kernels], _OTHER_RATE)
    descend(network, lambda: _loss(network, *draw_batch(sources, rng)), muons, adam, steps, _WARM_UP_STEPS)


@torch.no_grad()
def _normalise(kernel: nn.Parameter) -> None:
    """A normalisation follows each kernel, so its size only sets how far a step turns it."""
    kernel.mul_(len(kernel) ** 0.5 / kernel.norm())


def _loss(network: Network, planes: np.ndarray, targets: Targets) -> Tensor:
    cells = network(torch.from_numpy(planes).float()).flatten(2).transpose(1, 2)
    body, body_weight, level, offsets, weight = (torch.from_numpy(part).float() for part in targets)
    body_loss = functional.binary_cross_entropy_with_logits(cells[..., layout.BODY], body, body_weight)
    level_loss = functional.cross_entropy(
        cells[..., layout.LEVEL].flatten(0, 1),
        level.long().flatten(),
        ignore_index=NO_LEVEL,
        label_smoothing=_LEVEL_SMOOTHING,
    )
    misses = ((cells[..., layout.OFFSETS].unflatten(-1, (4, 2)) - offsets).square().sum(dim=-1) + 1e-3).sqrt()
    log_errors = cells[..., layout.LOG_ERRORS]
    surprise = misses.detach() / log_errors.exp() + log_errors
    weight = weight / weight.sum()
    losses = torch.stack([body_loss, level_loss, (weight * misses).sum(), (weight * surprise).sum()])
    return losses @ torch.tensor(_LOSS_WEIGHTS)
