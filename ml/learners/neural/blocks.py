"""timm's Swin block, run in the way that suits a handful of tokens."""

import torch
from timm.models.swin_transformer import SwinTransformerBlock
from torch import Tensor

WINDOW = 2
_APART = -100.0  # As timm's own mask.


class RowBlock(SwinTransformerBlock):
    """For tokens in one row, with one head.

    Cutting so few tokens into windows takes longer than attending to them all, so here a window is a bias on attention.
    The weights and the result are timm's, which a test holds it to.
    """

    offsets: Tensor
    barrier: Tensor

    def __init__(self, tokens: int, dim: int, *, shift: int, mlp_ratio: float = 2) -> None:
        super().__init__(dim, (1, tokens), num_heads=1, window_size=WINDOW, shift_size=shift, mlp_ratio=mlp_ratio)
        self.tokens = tokens
        places = torch.arange(tokens)
        window = (places + self.shift_size[1]) // WINDOW
        offsets = (places[:, None] - places + WINDOW - 1).clamp(0, 2 * WINDOW - 2)
        self.register_buffer("offsets", offsets, persistent=False)
        self.register_buffer("barrier", (window[:, None] != window) * _APART, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        """(rows × tokens, dim), in and out"""
        bias = self.attn.relative_position_bias_table[:, 0][self.offsets] + self.barrier
        queries, keys, values = self.attn.qkv(self.norm1(x)).view(-1, self.tokens, 3 * self.dim).split(self.dim, dim=2)
        attention = (queries @ keys.transpose(1, 2) * self.attn.scale + bias).softmax(dim=-1)
        x = x + self.attn.proj((attention @ values).view(-1, self.dim))
        mixed: Tensor = x + self.mlp(self.norm2(x))
        return mixed
