"""The lung-field network, on the first three stages of ResNet-18 with ImageNet weights, and shared layers."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

IMAGENET_WEIGHTS = "timm/resnet18.tv_in1k"


def unit(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def doubled(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0, mode="nearest")


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential() if stride == 1 else unit(inputs, outputs, 1, stride)[:2]

    def forward(self, features: Tensor) -> Tensor:
        inner = F.relu(self.bn1(self.conv1(features)), inplace=True)
        return F.relu(self.bn2(self.conv2(inner)) + self.downsample(features), inplace=True)


class Trunk(nn.Module):
    """One grey channel from -1 to 1 in; features at a quarter, an eighth and a sixteenth of its size out."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256), Residual(256, 256))
        weights = load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors"))
        weights["conv1.weight"] = 2 * weights["conv1.weight"].sum(dim=1, keepdim=True)
        self.load_state_dict({name: weights.get(name, value) for name, value in self.state_dict().items()})
        self.conv1.requires_grad_(False)  # edge filters need no retraining, and their gradient is the dearest
        self.bn1.requires_grad_(False)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        quarter = self.layer1(F.relu(F.max_pool2d(self.bn1(self.conv1(image)), 3, 2, 1)))
        eighth = self.layer2(quarter)
        return quarter, eighth, self.layer3(eighth)


class LungFieldNetwork(nn.Module):
    """A U-shaped network.

    ``maps``, at a quarter of the input's size, are logits for background, right lung and left lung (both with the
    part behind the heart) and for being covered by heart or mediastinum. ``view`` has logits for being an upright
    frontal chest, for being mirrored, and for being an AP view.
    """

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.context = nn.Sequential(unit(256, 128, stride=2), unit(128, 128), unit(128, 128, dilation=2))
        self.whole = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(128, 128, 1), nn.ReLU())
        self.view = nn.Conv2d(128, 3, 1)
        self.skips = nn.ModuleList([unit(256, 128, 1), unit(128, 64, 1), unit(64, 32, 1)])
        self.merges = nn.ModuleList([unit(128, 64), unit(64, 32), unit(32, 32)])
        self.maps = nn.Conv2d(32, 4, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        stages = self.trunk(image)
        features = self.context(stages[-1])
        whole = self.whole(features)
        features = features + whole
        for stage, skip, merge in zip(reversed(stages), self.skips, self.merges, strict=True):
            features = merge(doubled(features) + skip(stage))
        return self.maps(features), self.view(whole).flatten(1)


def on_cpu(network: nn.Module) -> nn.Module:
    return network.to(memory_format=torch.channels_last)
