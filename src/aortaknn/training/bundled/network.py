"""A small U-Net. It works on square cells of 1, 2, 4 and 8 mm, and halves the finest again at its end."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from aortaknn.detector.features.learnt import FILTERS, INPUT_PLANES
from aortaknn.training.bundled.pytorch import layer

_WIDTHS = 32, 48, 64, 96


class _Residual(nn.Sequential):
    def forward(self, planes: Tensor) -> Tensor:
        return planes + super().forward(planes)


class _Overview(nn.Sequential):
    """Tells each cell what the whole strip is like: how cluttered, and whether it has calcium elsewhere."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.Conv2d(width, width, 1), nn.ReLU(), nn.Conv2d(width, width, 1))

    def forward(self, planes: Tensor) -> Tensor:
        return planes + super().forward(planes.mean((2, 3), keepdim=True))


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        one, two, four, eight = _WIDTHS
        self.encoders = nn.ModuleList(
            [
                nn.Sequential(layer(INPUT_PLANES, one, (3, 4), (1, 2)), layer(one, one)),
                nn.Sequential(layer(one, two, stride=(2, 2)), _Residual(layer(two, two))),
                nn.Sequential(layer(two, four, stride=(2, 2)), _Residual(layer(four, four))),
                nn.Sequential(
                    layer(four, eight, stride=(2, 2)),
                    _Residual(layer(eight, eight)),
                    _Residual(layer(eight, eight, dilation=(3, 1))),  # far up and down the aorta
                    _Overview(eight),
                ),
            ]
        )
        self.narrowers = nn.ModuleList(
            nn.Conv2d(coarse, fine, 1) for coarse, fine in ((eight, four), (four, two), (two, one))
        )
        self.decoders = nn.ModuleList(layer(width, width) for width in (four, two, one))
        self.halves = nn.Conv2d(one, 2 * FILTERS, 1)
        self.head = nn.Linear(FILTERS, 2)  # the log-odds of calcium in the mask, and of any calcium
        nn.init.constant_(self.head.bias, -3.0)

    def forward(self, planes: Tensor) -> Tensor:
        """(strips, planes, rows, columns) → the filters, as (strips, rows, columns, filters)."""
        levels = []
        for encoder in self.encoders:
            planes = encoder(planes)
            levels.append(planes)
        for narrower, decoder, finer in zip(self.narrowers, self.decoders, levels[-2::-1], strict=True):
            planes = decoder(finer + functional.interpolate(narrower(planes), scale_factor=2.0))
        halves = torch.relu(self.halves(planes)).permute(0, 2, 3, 1)
        return halves.reshape(halves.shape[0], halves.shape[1], -1, FILTERS)
