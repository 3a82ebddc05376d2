"""The two papers' own networks, and those that they are compared with."""

import math
from collections.abc import Sequence

import timm
import torch
from timm.models.swin_transformer import SwinTransformer
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from ml.networks.tokens import PatchEmbedding

IMAGE_SIDE = 56  # The smallest at which the paper's first Swin stage has more than one window a side.


class RowImage(nn.Module):
    """A row as a grey image: its channels fill a square in reading order, each enlarged to a block of pixels."""

    pixels: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        cells = math.isqrt(channels - 1) + 1
        self.side = IMAGE_SIDE * math.ceil(cells / IMAGE_SIDE)
        cell = torch.arange(self.side) * cells // self.side
        self.register_buffer("pixels", (cell[:, None] * cells + cell).clamp(max=channels))

    def forward(self, x: Tensor) -> Tensor:
        """(rows, channels) -> (rows, 1, side, side)"""
        return nn.functional.pad(x, (0, 1))[:, self.pixels].unsqueeze(1)


def paper_swin(widths: Sequence[int], classes: int, dropout: float) -> nn.Module:
    image = RowImage(sum(widths))
    swin = SwinTransformer(
        img_size=image.side,
        in_chans=1,
        num_classes=classes,
        patch_size=4,
        window_size=7,
        embed_dim=96,
        depths=(2, 2, 4, 2),
        num_heads=(2, 2, 2, 4),
        proj_drop_rate=dropout,
        drop_path_rate=0.0,
    )
    return nn.Sequential(image, swin)


def resnet50(widths: Sequence[int], classes: int, dropout: float) -> nn.Module:
    resnet = timm.create_model("resnet50", in_chans=1, num_classes=classes, drop_rate=dropout)
    return nn.Sequential(RowImage(sum(widths)), resnet)


class Transformer(nn.Module):
    """Full attention over one token a feature, or a patch of features on a wide table."""

    def __init__(self, widths: Sequence[int], classes: int, dropout: float) -> None:
        super().__init__()
        dim = 32
        self.embedding = PatchEmbedding(widths, min(len(widths), 32), dim)
        self.blocks = nn.Sequential(*(Block(dim, num_heads=2, mlp_ratio=2, proj_drop=dropout) for _ in range(2)))
        self.norm = nn.LayerNorm(dim)
        self.head = nn.Linear(dim, classes)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.norm(self.blocks(self.embedding(x))).mean(dim=1))
        return logits


def dnn(widths: Sequence[int], classes: int, dropout: float) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs in (sum(widths), 256, 256, 256, 256):
        layers += [nn.Linear(inputs, 256), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(256, classes))


def mlp(widths: Sequence[int], classes: int, dropout: float) -> nn.Module:
    """The BDR paper's network: one hidden layer of 20."""
    return nn.Sequential(nn.Linear(sum(widths), 20), nn.Sigmoid(), nn.Dropout(dropout), nn.Linear(20, classes))
