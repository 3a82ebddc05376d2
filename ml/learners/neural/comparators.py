"""The two papers' own networks, and those that they are compared with."""

import math
from collections.abc import Sequence
from typing import Any

import timm
import torch
from timm.models.swin_transformer import SwinTransformer
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from ml.learners.neural.learner import NetworkLearner
from ml.learners.neural.tokens import PatchEmbedding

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


class _ImageLearner(NetworkLearner):
    gains_from_bfloat16 = True

    def own_settings(self) -> dict[str, Any]:
        as_published = {"bins": 0, "batch_size": 32, "learning_rate": 1e-3, "averaging": 0.0, "relevance_power": 0.0}
        return as_published | {"epochs": 20, "patience": 3}


class PaperSwinLearner(_ImageLearner):
    def own_settings(self) -> dict[str, Any]:
        return super().own_settings() | {"learning_rate": 1e-4}

    def build(self) -> nn.Module:
        image = RowImage(sum(self.widths))
        swin = SwinTransformer(
            img_size=image.side,
            in_chans=1,
            num_classes=self.outputs,
            patch_size=4,
            window_size=7,
            embed_dim=96,
            depths=(2, 2, 4, 2),
            num_heads=(2, 2, 2, 4),
            proj_drop_rate=self.recipe.dropout,
            drop_path_rate=0.0,
        )
        return nn.Sequential(image, swin)


class ResNetLearner(_ImageLearner):
    def build(self) -> nn.Module:
        outputs = self.outputs
        resnet = timm.create_model("resnet50", in_chans=1, num_classes=outputs, drop_rate=self.recipe.dropout)
        return nn.Sequential(RowImage(sum(self.widths)), resnet)


class TransformerLearner(NetworkLearner):
    def build(self) -> nn.Module:
        return Transformer(self.widths, self.outputs, self.recipe.dropout)


class DnnLearner(NetworkLearner):
    def build(self) -> nn.Module:
        layers: list[nn.Module] = []
        for inputs in (sum(self.widths), 256, 256, 256, 256):
            layers += [nn.Linear(inputs, 256), nn.ReLU(), nn.Dropout(self.recipe.dropout)]
        return nn.Sequential(*layers, nn.Linear(256, self.outputs))


class MlpLearner(NetworkLearner):
    """The BDR paper's network: one hidden layer of 20."""

    def own_settings(self) -> dict[str, Any]:
        plain = {"bins": 0, "weight_decay": 0.0, "hidden_share": 0.0, "averaging": 0.0, "relevance_power": 0.0}
        full_batches = {"batch_size": 4_096, "learning_rate": 0.01, "epochs": 2_000, "patience": 200}
        dropout = 0.0 if self.options.regularizer == "none" else 0.1
        return plain | full_batches | {"dropout": dropout}

    def build(self) -> nn.Module:
        hidden = [nn.Linear(sum(self.widths), 20), nn.Sigmoid(), nn.Dropout(self.recipe.dropout)]
        return nn.Sequential(*hidden, nn.Linear(20, self.outputs))
