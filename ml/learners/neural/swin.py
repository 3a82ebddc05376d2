"""A Swin Transformer sized for tables."""

from collections.abc import Sequence

import torch
from timm.models.swin_transformer import SwinTransformerStage
from torch import Tensor, nn

from ml.learners.neural.learner import NetworkLearner

DIM = 32
HEADS = 2
WINDOW = 2
TOKENS = 2 * WINDOW  # In one row. timm turns the shift off along a side that fits in one window.
_GATE_PACE = 10  # How many times as fast as the other weights a feature's gate learns.


class TableSwin(nn.Module):
    feature_of_channel: Tensor

    def __init__(self, widths: Sequence[int], classes: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("feature_of_channel", torch.repeat_interleave(torch.tensor(widths)), persistent=False)
        self.gates = nn.Parameter(torch.zeros(len(widths)))
        self.input_dropout = nn.Dropout(dropout)
        # Every token reads the whole row, since a column's neighbours in a table are an accident.
        self.embedding = nn.Linear(sum(widths), TOKENS * DIM)
        self.stage = SwinTransformerStage(
            dim=DIM,
            out_dim=DIM,
            input_resolution=(1, TOKENS),
            depth=2,  # Plain windows, then shifted ones.
            downsample=False,
            num_heads=HEADS,
            window_size=WINDOW,
            mlp_ratio=2,
            proj_drop=dropout,
        )
        self.norm = nn.LayerNorm(DIM)
        # Additive effects take this path, which leaves the attention to learn interactions.
        self.linear = nn.Linear(sum(widths), classes, bias=False)
        self.head = nn.Linear(DIM, classes)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.head.weight)

    def gate_of_channel(self) -> Tensor:
        """(channels,): how far each feature has been turned up or down."""
        return (1 + _GATE_PACE * self.gates)[self.feature_of_channel]

    def input_size(self) -> Tensor:
        """The L1 norm of the weights that read the row."""
        return self.embedding.weight.abs().sum() + self.linear.weight.abs().sum()

    def forward(self, x: Tensor) -> Tensor:
        """(rows, channels) -> (rows, classes)."""
        x, gates = self.input_dropout(x), self.gate_of_channel()
        # Scaling the weights, not the rows, spares the gradient of every cell.
        grid = nn.functional.linear(x, self.embedding.weight * gates, self.embedding.bias).view(-1, 1, TOKENS, DIM)
        logits: Tensor = self.head(self.norm(self.stage(grid)).mean(dim=(1, 2)))
        return logits + nn.functional.linear(x, self.linear.weight * gates)


class SwinLearner(NetworkLearner):
    def build(self) -> TableSwin:
        return TableSwin(self.widths, self.schema.outcome.width, self.recipe.dropout)

    def penalty(self, network: TableSwin) -> Tensor:
        return self.recipe.sparsity * network.input_size()
