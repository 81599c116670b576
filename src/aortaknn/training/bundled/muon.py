"""The Muon optimiser (Jordan et al., 2024): momentum, with each layer's step made orthogonal.

PyTorch's own takes no convolutions, and computes in a 16-bit type that most CPUs only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_ITERATIONS = 4


class Muon:
    def __init__(self, weights: Iterable[Tensor], rate: float, decay: float) -> None:
        self._velocities = [(weight, torch.zeros_like(weight)) for weight in weights]
        self._rate, self._decay = rate, decay

    @torch.no_grad()
    def step(self, pace: float) -> None:
        rate = pace * self._rate
        for weight, velocity in self._velocities:
            assert weight.grad is not None
            velocity.lerp_(weight.grad, 1 - _MOMENTUM)
            direction = orthogonalised(weight.grad.lerp(velocity, _MOMENTUM).flatten(1))
            weight.mul_(1 - rate * self._decay).sub_(direction.view(weight.shape), alpha=rate)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near to 1."""
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
