"""From background films to the ONNX file of the learnt filters."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from aortaknn._base.runtime import generator, serial_blas
from aortaknn._base.storage import StrPath, replacing
from aortaknn.detector.features.learnt import BLOCK, FILTERS, INPUT_PLANES
from aortaknn.training.bundled.fitting import Batch, draw_batch, fit, settle
from aortaknn.training.bundled.materials import Materials, Sources, load_materials
from aortaknn.training.bundled.network import Network
from aortaknn.training.bundled.pytorch import traced

STEPS = 14_000

_STEPS_PER_AORTA = 6
_FINISHING_BATCHES = 100
_OTHER_SPREAD = 0.25  # in log-odds: of the widest direction that does not bear on the verdict
_DOUBTFUL_LOG_ODDS = -4.0


def train_filters(sources: Sources, out: StrPath, *, steps: int = STEPS, seed: int = 0) -> None:
    """Train on one core, so that the result does not depend on how many there are, and write `out`."""
    rng = generator(seed, "filters")
    torch.manual_seed(int(rng.integers(2**31)))
    with replacing(out) as scratch, serial_blas(), _one_quick_core():
        scratch.touch()  # fails now, and not after the training, if the folder cannot be written
        materials = load_materials(sources, steps // _STEPS_PER_AORTA + 1, seed)
        network = Network()
        fit(network, materials, steps, rng)
        scratch.write_bytes(_finished(network, materials, min(steps, _FINISHING_BATCHES), seed))


def _finished(network: Network, materials: Materials, count: int, seed: int) -> bytes:
    rng = generator(seed, "filters", "export")
    batches = [draw_batch(materials, rng) for _ in range(count)]
    settle(network, batches)
    return _as_onnx(network, batches)


@contextmanager
def _one_quick_core() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # the gradients of cells that are plainly clear would slow every step
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


class _Exported(nn.Module):
    def __init__(self, network: Network, metric: np.ndarray) -> None:
        super().__init__()
        self.network = network
        self.metric = nn.Parameter(torch.from_numpy(metric).float())

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        filters = self.network(planes)
        features, log_odds = filters @ self.metric, self.network.head(filters)[..., :1]
        return features.permute(0, 3, 1, 2), log_odds.permute(0, 3, 1, 2)


@torch.no_grad()
def _as_onnx(network: Network, batches: Iterable[Batch]) -> bytes:
    """With the filters scaled for a Euclidean kNN. `batches` show how their values spread."""
    filters = torch.cat([network(torch.from_numpy(batch.planes))[batch.inside][::7] for batch in batches])
    log_odds = network.head(filters)[:, 0]
    doubtful = log_odds >= min(_DOUBTFUL_LOG_ODDS, float(log_odds.quantile(0.95)))
    metric = _metric(filters[doubtful].numpy(), network.head.weight[0].numpy())
    outputs = {name: {2: "rows", 3: "columns"} for name in ("features", "log_odds")}
    return traced(_Exported(network, metric), (INPUT_PLANES, 4 * BLOCK[0], 4 * BLOCK[1]), outputs)


def _metric(filters: np.ndarray, verdict: np.ndarray) -> np.ndarray:
    """A linear map: first the direction of the verdict, then the principal axes of what that leaves."""
    centred = filters.astype(float) - filters.mean(axis=0)
    score = centred @ verdict
    residual = np.eye(FILTERS) - np.outer(verdict, score @ centred / (score @ score))
    variances, axes = np.linalg.eigh(np.cov((centred @ residual).T))
    others = residual @ axes[:, :0:-1] * _OTHER_SPREAD / np.sqrt(variances[-1])
    return np.column_stack([verdict, others])
