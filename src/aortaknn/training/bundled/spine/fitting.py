"""Gradient descent on the network."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aortaknn.detector.spine import layout
from aortaknn.training.bundled.muon import Muon
from aortaknn.training.bundled.spine.batches import Sources, draw_batch
from aortaknn.training.bundled.spine.network import Network
from aortaknn.training.bundled.spine.targets import NO_LEVEL, Targets

_PRETRAINED_RATE, _NEW_RATE, _OTHER_RATE = 0.004, 0.012, 0.002
_DECAY = 0.02
_WARM_UP_STEPS = 40
_COOLING_SHARE = 0.7
_LOSS_WEIGHTS = 10.0, 0.5, 2.0, 0.2  # of the bodies, the levels, the offsets and their errors
_LEVEL_SMOOTHING = 0.05


def fit(network: Network, sources: Sources, steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Trains the network in place, and yields the parts of each step's loss."""
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    learnt = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    kernels = {name: weight for name, weight in learnt.items() if weight.ndim == 4 and "head" not in name}
    for kernel in kernels.values():
        _normalise(kernel)
    pretrained = Muon([kernel for name, kernel in kernels.items() if "backbone" in name], _DECAY)
    new = Muon([kernel for name, kernel in kernels.items() if "backbone" not in name], _DECAY)
    others = torch.optim.Adam([weight for name, weight in learnt.items() if name not in kernels])
    for step in range(steps):
        planes, targets = draw_batch(sources, rng)
        network.train().zero_grad()
        losses = _losses(network(torch.from_numpy(planes).float()), targets)
        (losses @ torch.tensor(_LOSS_WEIGHTS)).backward()
        pace = min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / steps) / _COOLING_SHARE)
        pretrained.step(pace * _PRETRAINED_RATE)
        new.step(pace * _NEW_RATE)
        others.param_groups[0]["lr"] = pace * _OTHER_RATE
        others.step()
        yield losses.detach().numpy()


@torch.no_grad()
def _normalise(kernel: nn.Parameter) -> None:
    """A normalisation follows each kernel, so its size only sets how far a step turns it."""
    kernel.mul_(len(kernel) ** 0.5 / kernel.norm())


def _losses(output: Tensor, targets: Targets) -> Tensor:
    cells = output.flatten(2).transpose(1, 2)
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
    return torch.stack([body_loss, level_loss, (weight * misses).sum(), (weight * surprise).sum()])
