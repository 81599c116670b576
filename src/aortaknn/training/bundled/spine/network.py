"""The network: the first stages of a ResNet-18 that ImageNet trained, a wide context, and a light decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from aortaknn.detector.spine import layout
from aortaknn.training.bundled.pytorch import layer

PRETRAINED = "timm/resnet18.a1_in1k"  # Apache-2.0

_WIDTH = 96
_CONTEXT_DILATIONS = ((1, 1), (2, 2), (4, 1))  # the count runs along the spine, so it looks furthest there
_DROPPED_CHANNELS = 0.1
_BODY_PRIOR_LOG_ODDS = -3.0


class _Residual(nn.Module):
    """ResNet's basic block, under the names that its published weights have."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1: nn.Module = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1: nn.Module = nn.BatchNorm2d(outputs)
        self.conv2: nn.Module = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2: nn.Module = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(outputs))

    def forward(self, planes: Tensor) -> Tensor:
        inner = self.bn1(self.conv1(planes)).relu_()
        return self.bn2(self.conv2(inner)).add_(self.downsample(planes)).relu_()


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1: nn.Module = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        self.bn1: nn.Module = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Residual(64, 64), _Residual(64, 64))
        self.layer2 = nn.Sequential(_Residual(64, 128), _Residual(128, 128))
        self.layer3 = nn.Sequential(_Residual(128, 256))

    def freeze_first_stage(self) -> None:
        """Edges and textures need no relearning, and they are the dearest to train."""
        self.eval()
        self.conv1, self.bn1 = _fused(self.conv1, self.bn1)
        for block in self.layer1:
            assert isinstance(block, _Residual)
            block.conv1, block.bn1 = _fused(block.conv1, block.bn1)
            block.conv2, block.bn2 = _fused(block.conv2, block.bn2)
        self.conv1.requires_grad_(False)
        self.layer1.requires_grad_(False)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        stem = functional.max_pool2d(self.bn1(self.conv1(planes)), 3, 2, 1).relu_()
        fine = self.layer2(self.layer1(stem))
        return fine, self.layer3(fine)


class Network(nn.Module):
    """`pretrained` is a ResNet-18's state. Without it the weights are random."""

    def __init__(self, pretrained: dict[str, Tensor] | None = None) -> None:
        super().__init__()
        self.backbone = Backbone()
        if pretrained is not None:
            grey_stem = {"conv1.weight": pretrained["conv1.weight"].sum(dim=1, keepdim=True)}
            wanted = {name: pretrained[name] for name in self.backbone.state_dict()}
            self.backbone.load_state_dict(wanted | grey_stem)
        self.backbone.freeze_first_stage()
        self.drop = nn.Dropout2d(_DROPPED_CHANNELS)
        self.narrow = layer(256, _WIDTH, (1, 1))
        self.context = nn.ModuleList(layer(_WIDTH, _WIDTH, dilation=pair) for pair in _CONTEXT_DILATIONS)
        self.lateral = layer(128, _WIDTH, (1, 1))
        self.decoder = nn.Sequential(layer(_WIDTH, _WIDTH), layer(_WIDTH, _WIDTH))
        self.head = nn.Conv2d(2 * _WIDTH, layout.CHANNELS, 1)
        bias = torch.zeros(layout.CHANNELS)
        bias[layout.BODY] = _BODY_PRIOR_LOG_ODDS
        self.head.bias = nn.Parameter(bias)

    def forward(self, planes: Tensor) -> Tensor:
        fine, coarse = self.backbone(planes)
        wide = self.narrow(self.drop(coarse))
        for context in self.context:
            wide = wide + context(wide)
        wide = functional.interpolate(wide, scale_factor=2.0, mode="bilinear")
        return self.head(torch.cat([self.decoder(self.lateral(fine) + wide), wide], dim=1))


def pretrained_resnet() -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    return load_file(hf_hub_download(PRETRAINED, "model.safetensors"))


def _fused(convolution: nn.Module, normalisation: nn.Module) -> tuple[nn.Module, nn.Module]:
    assert isinstance(convolution, nn.Conv2d) and isinstance(normalisation, nn.BatchNorm2d)
    return fuse_conv_bn_eval(convolution, normalisation), nn.Identity()
