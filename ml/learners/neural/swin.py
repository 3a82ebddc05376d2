"""A Swin Transformer sized for tables."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ml.learners.neural.blocks import WINDOW, RowBlock
from ml.learners.neural.learner import NetworkLearner
from ml.learners.recipe import scarcity
from ml.outcomes.families.hazards import Hazards
from ml.outcomes.families.normal import Normal

DIM = 16
TOKENS = 2 * WINDOW  # In one row. timm turns the shift off along a side that fits in one window.
_GATE_PACE = 10  # How many times as fast as the other weights a feature's gate learns.
_MASKS = 512
_ROWS_TO_STOP_ON = 3_000  # With fewer, a seventh of the rows is worth more to train on than to stop on.


class BankedDropout(nn.Module):
    """Each row takes one of some masks that were drawn at the start, since drawing one is slow."""

    masks: Tensor

    def __init__(self, channels: int, share: float) -> None:
        super().__init__()
        self.register_buffer("masks", (torch.rand(_MASKS, channels) >= share) / (1 - share), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        return x * self.masks.index_select(0, torch.randint(_MASKS, (len(x),), device=x.device))


class TableSwin(nn.Module):
    feature_of_channel: Tensor

    def __init__(self, widths: Sequence[int], outputs: int, dropout: float, shifts: Sequence[int] = (0, 1)) -> None:
        """`shifts` has one for each block: plain windows, then shifted ones."""
        super().__init__()
        self.register_buffer("feature_of_channel", torch.repeat_interleave(torch.tensor(widths)), persistent=False)
        self.gates = nn.Parameter(torch.zeros(len(widths)))
        self.dropout = BankedDropout(sum(widths), dropout)
        # Every token reads the whole row. Patches of related features did worse.
        self.embedding = nn.Linear(sum(widths), TOKENS * DIM)
        self.blocks = nn.Sequential(*(RowBlock(TOKENS, DIM, shift=shift) for shift in shifts))
        self.norm = nn.LayerNorm(DIM)
        # Additive effects take this path, which leaves the attention to learn interactions.
        self.linear = nn.Linear(sum(widths), outputs, bias=False)
        self.head = nn.Linear(TOKENS * DIM, outputs)
        nn.init.uniform_(self.embedding.bias, -0.1, 0.1)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.head.weight)

    def input_size(self) -> Tensor:
        """The L1 norm of the weights that read the row."""
        return self.embedding.weight.abs().sum() + self.linear.weight.abs().sum()

    def forward(self, x: Tensor) -> Tensor:
        """(rows, channels) -> (rows, outputs)"""
        x, gates = self.dropout(x), (1 + _GATE_PACE * self.gates)[self.feature_of_channel]
        # Scaling the weights, not the rows, spares the gradient of every cell.
        tokens = nn.functional.linear(x, self.embedding.weight * gates, self.embedding.bias).view(-1, DIM)
        attended = self.norm(self.blocks(tokens)).view(-1, TOKENS * DIM)
        logits: Tensor = self.head(attended / 2)
        return logits + nn.functional.linear(x, self.linear.weight * gates)


class SwinLearner(NetworkLearner):
    def own_settings(self) -> dict[str, Any]:
        rows, fading = self.rows, scarcity(self.rows)
        return {
            "bins": min(16, max(3_000 // len(self.schema.variables), 2)),
            "cuts": min(max((rows - 600) // 20, 0), 64),
            "relevance_power": round(1.3 - 0.75 * fading, 3),
            "dropout": round(max(0.3 * fading, 0.02), 3),
            "hidden_share": round(0.07 + 0.23 * fading, 3),
            "sparsity": round(6e-4 * fading**2, 7),
            "negative_share": 0.25,
            "batch_size": 128 if rows < 1_500 else 256 if rows < 20_000 else 1_024,
            "learning_rate": round(5e-3 + 12.5e-3 * fading, 5),
            "decay_share": 0.6,
            "second_moment_decay": 0.95,
            "averaging": 0.9,
            "epochs": min(max(60_000 // rows, 5), 30),
            "patience": None if rows < _ROWS_TO_STOP_ON else 4,
        } | self._for_its_family()

    def _for_its_family(self) -> dict[str, Any]:
        """A censored time or a noisy number says less than a class does, and is overfitted sooner."""
        fading = scarcity(self.rows // 4) ** 2
        match self.schema.outcome.family:
            case Hazards():
                epochs = min(max(60_000 // self.rows, 5), 20)
                return {"sparsity": round(2e-3 * fading, 7), "cuts": 0, "learning_rate": 5e-3, "epochs": epochs}
            case Normal():
                return {"sparsity": round(1e-3 * fading, 7)}
        return {}

    def build(self) -> TableSwin:
        return TableSwin(self.widths, self.outputs, self.recipe.dropout)

    def penalty(self, network: TableSwin) -> Tensor:
        return self.recipe.sparsity * network.input_size()
