"""The disease network, on the first three stages of ConvNeXt-pico with ImageNet weights."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from training.radiograph.networks import doubled, unit

IMAGENET_WEIGHTS = "timm/convnext_pico.d1_in1k"


class ChannelNorm(nn.LayerNorm):
    def __init__(self, channels: int) -> None:
        super().__init__(channels, eps=1e-6)
        self.requires_grad_(False)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Block(nn.Module):
    """The spatial filters keep their ImageNet weights: their gradient is the dearest on a CPU."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(channels, channels, 7, padding=3, groups=channels).requires_grad_(False)
        self.norm = ChannelNorm(channels)
        self.mlp = nn.ModuleDict(
            {"fc1": nn.Conv2d(channels, 4 * channels, 1), "fc2": nn.Conv2d(4 * channels, channels, 1)}
        )
        self.gamma = nn.Parameter(torch.ones(channels), requires_grad=False)

    def forward(self, features: Tensor) -> Tensor:
        inner = self.mlp["fc2"](F.gelu(self.mlp["fc1"](self.norm(self.conv_dw(features)))))
        return features + inner * self.gamma.to(inner.dtype)[:, None, None]


class Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        halving = [] if inputs == outputs else [ChannelNorm(inputs), nn.Conv2d(inputs, outputs, 2, 2)]
        self.downsample = nn.Sequential(*halving)
        self.blocks = nn.Sequential(*(Block(outputs) for _ in range(depth)))

    def forward(self, features: Tensor) -> Tensor:
        return self.blocks(self.downsample(features))


class Trunk(nn.Module):
    """One grey channel from -1 to 1 in; features at an eighth and a sixteenth of its size out."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(1, 64, 4, 4), ChannelNorm(64)).requires_grad_(False)
        self.stages = nn.ModuleList([Stage(64, 64, 2).requires_grad_(False), Stage(64, 128, 2), Stage(128, 256, 6)])
        weights = load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors"))
        weights["stem.0.weight"] = 2 * weights["stem.0.weight"].sum(dim=1, keepdim=True)
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        eighth = self.stages[1](self.stages[0](self.stem(image)))
        return eighth, self.stages[2](eighth)


class DiseaseNetwork(nn.Module):
    """Features at an eighth of the image's size. Each place is seen beside its twin in the other lung, the mean of
    both lungs, and its ``anatomy``. ``logits`` turns them into abnormality and the findings of a report."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.balance = nn.BatchNorm2d(128, affine=False)  # a few of the trunk's channels dwarf the rest
        self.narrow = nn.Sequential(nn.BatchNorm2d(256, affine=False), nn.Dropout2d(0.15), unit(256, 96, 1))
        self.compare = nn.Sequential(unit(3 * 96 + 5, 96, 1), unit(96, 96, dilation=2))
        self.deep, self.skip = unit(2 * 96, 48, 1), unit(128 + 5, 48, 1)
        self.merge = unit(48, 32)
        self.logits = nn.Conv2d(32, outputs, 1)
        nn.init.constant_(self.logits.bias, -3)

    def forward(self, image: Tensor, anatomy: Tensor) -> Tensor:
        eighth, sixteenth = self.trunk(image)
        own, anatomy = self.narrow(sixteenth), anatomy.to(eighth.dtype)
        place = F.avg_pool2d(anatomy, 2)
        mean = (own * place[:, :1]).mean((2, 3), keepdim=True) / (place[:, :1].mean((2, 3), keepdim=True) + 1e-3)
        compared = self.compare(torch.cat([own, own.flip(3), mean.expand_as(own), place], dim=1))
        deep = doubled(self.deep(torch.cat([own, compared], dim=1)))
        return self.merge(deep + self.skip(torch.cat([self.balance(eighth), anatomy], dim=1)))


class BothWays(nn.Module):
    """The mean of a network's features for an image and for its mirror image."""

    def __init__(self, network: DiseaseNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, anatomy: Tensor) -> Tensor:
        both = self.network(torch.cat([image, image.flip(3)]), torch.cat([anatomy, anatomy.flip(3)]))
        return (both[:1] + both[1:].flip(3)) / 2
