"""A Swin Transformer sized for tables."""

from collections.abc import Sequence

from timm.models.swin_transformer import SwinTransformerStage
from torch import Tensor, nn

from ml.networks.tokens import PatchEmbedding

DIM = 32
WINDOW = 2


def token_grid(features: int) -> tuple[int, int]:
    """timm turns the shift off along a side that fits in one window, so a grid is two windows wide if it can be."""
    if features < 4:
        return 1, features
    return (1, 4) if features < 40 else (2, 4) if features < 200 else (4, 4)


class TableSwin(nn.Module):
    def __init__(self, widths: Sequence[int], classes: int, dropout: float) -> None:
        super().__init__()
        self.grid = token_grid(len(widths))
        tokens = self.grid[0] * self.grid[1]
        self.input_dropout = nn.Dropout(dropout / 2)
        self.embedding = PatchEmbedding(widths, tokens, DIM)
        self.stage = SwinTransformerStage(
            dim=DIM,
            out_dim=DIM,
            input_resolution=self.grid,
            depth=2,  # Plain windows, then shifted ones.
            downsample=False,
            num_heads=2,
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

    def forward(self, x: Tensor) -> Tensor:
        """(rows, channels) -> (rows, classes)"""
        x = self.input_dropout(x)
        grid = self.embedding(x).reshape(-1, *self.grid, DIM)
        logits: Tensor = self.head(self.norm(self.stage(grid)).mean(dim=(1, 2))) + self.linear(x)
        return logits
