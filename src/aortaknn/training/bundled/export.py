"""The fitted network as an ONNX file, with its filters scaled for a Euclidean kNN."""

import copy
import io
import warnings
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from aortaknn.detector.features.learnt import BLOCK, FILTERS, INPUT_PLANES
from aortaknn.training.bundled.batches import Batch
from aortaknn.training.bundled.network import Network

_OTHER_SPREAD = 0.25  # in log-odds: of the widest direction that does not bear on the verdict
_DOUBTFUL_LOG_ODDS = -4.0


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
def as_onnx(network: Network, batches: Iterable[Batch]) -> bytes:
    """`batches` show how the filters' values spread."""
    network = copy.deepcopy(network).eval()
    filters = torch.cat([network(torch.from_numpy(batch.planes))[batch.inside][::7] for batch in batches])
    log_odds = network.head(filters)[:, 0]
    doubtful = log_odds >= min(_DOUBTFUL_LOG_ODDS, float(log_odds.quantile(0.95)))
    metric = _metric(filters[doubtful].numpy(), network.head.weight[0].numpy())
    file, free_axes = io.BytesIO(), {2: "rows", 3: "columns"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but needs no further package
        torch.onnx.export(
            _Exported(network, metric).eval(),
            (torch.zeros(1, INPUT_PLANES, 4 * BLOCK[0], 4 * BLOCK[1]),),
            file,  # type: ignore[arg-type]
            input_names=["planes"],
            output_names=["features", "log_odds"],
            dynamic_axes=dict.fromkeys(["planes", "features", "log_odds"], free_axes),
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()


def _metric(filters: np.ndarray, verdict: np.ndarray) -> np.ndarray:
    """A linear map: first the direction of the verdict, then the principal axes of what that leaves."""
    centred = filters.astype(float) - filters.mean(axis=0)
    score = centred @ verdict
    residual = np.eye(FILTERS) - np.outer(verdict, score @ centred / (score @ score))
    variances, axes = np.linalg.eigh(np.cov((centred @ residual).T))
    others = residual @ axes[:, :0:-1] * _OTHER_SPREAD / np.sqrt(variances[-1])
    return np.column_stack([verdict, others])
