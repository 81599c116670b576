"""The trained network as an ONNX file, whose filters suit a Euclidean kNN and one threshold for all films."""

from collections.abc import Iterable

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from aortaknn.detector.features.learnt import (
    AHEAD_PLANE,
    BLOCK,
    DOWN_PLANE,
    FILTERS,
    INPUT_PLANES,
    WIDTHS_KEY,
)
from aortaknn.training.bundled.fitting import Batch
from aortaknn.training.bundled.network import Network
from aortaknn.training.bundled.pytorch import traced

_OTHER_SPREAD = 0.1  # in log-odds: of the widest direction that does not bear on the verdict
_DOUBTFUL_LOG_ODDS = -4.0

# The two shares were chosen on films that nothing here learns from: see the model card.
_CLUTTER_SHARE, _PEAK_SHARE = 0.25, 0.15
_CLUTTER_LOG_ODDS, _USUAL_CLUTTER = (-8.0, -1.5), -5.0  # the limits keep calcium from counting as clutter
_BAND = -1.0, 0.7  # in AHEAD_PLANE: from the vertebrae to 34 mm in front
_PEAK_CELLS, _LEAST_PEAK = (9, 13), -1.25


def levelled(log_odds: Tensor, planes: Tensor) -> Tensor:
    """The verdict, lowered all over a cluttered film and round a bright deposit.

    A threshold low enough for faint flecks would otherwise call the clutter, and draw the deposit too wide.
    """
    ahead, down = planes[:, AHEAD_PLANE, None], planes[:, DOWN_PLANE, None]
    band = ((ahead > _BAND[0]) & (ahead < _BAND[1]) & (down.abs() < 1)).float()
    excess = (log_odds.clamp(*_CLUTTER_LOG_ODDS) - _USUAL_CLUTTER) * band
    clutter = excess.sum((2, 3), keepdim=True) / (band.sum((2, 3), keepdim=True) + 1)
    log_odds = log_odds - _CLUTTER_SHARE * clutter
    peaks = functional.max_pool2d(log_odds, _PEAK_CELLS, 1, [cells // 2 for cells in _PEAK_CELLS])
    return log_odds - _PEAK_SHARE * (peaks - _LEAST_PEAK).relu()


class _Exported(nn.Module):
    def __init__(self, network: Network, axes: np.ndarray) -> None:
        super().__init__()
        self.network = network
        self.axes = nn.Parameter(torch.from_numpy(axes).float())

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        filters = self.network(planes)
        verdict = levelled(self.network.head(filters)[:, None, :, :, 0], planes)
        return torch.cat([verdict, (filters @ self.axes).permute(0, 3, 1, 2)], dim=1), verdict


@torch.no_grad()
def as_onnx(network: Network, batches: Iterable[Batch]) -> bytes:
    """The first feature is the verdict. `batches` show how the filters' values spread."""
    filters = torch.cat([network(torch.from_numpy(batch.planes))[batch.inside][::7] for batch in batches])
    log_odds = network.head(filters)[:, 0]
    doubtful = log_odds >= min(_DOUBTFUL_LOG_ODDS, float(log_odds.quantile(0.95)))
    axes = _other_axes(filters[doubtful].numpy(), network.head.weight[0].numpy())
    outputs = {name: {2: "rows", 3: "columns"} for name in ("features", "log_odds")}
    shape = INPUT_PLANES, 4 * BLOCK[0], 4 * BLOCK[1]
    graph = onnx.load_from_string(traced(_Exported(network, axes), shape, outputs))
    onnx.helper.set_model_props(graph, {WIDTHS_KEY: "1"})
    return graph.SerializeToString()


def _other_axes(filters: np.ndarray, verdict: np.ndarray) -> np.ndarray:
    """A linear map to the principal axes of what the direction of the verdict leaves."""
    centred = filters.astype(float) - filters.mean(axis=0)
    score = centred @ verdict
    residual = np.eye(FILTERS) - np.outer(verdict, score @ centred / (score @ score))
    variances, axes = np.linalg.eigh(np.cov((centred @ residual).T))
    return residual @ axes[:, :0:-1] * _OTHER_SPREAD / np.sqrt(variances[-1])
