"""A row as tokens: neighbouring features share a patch, and each patch has its own projection."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn


class PatchEmbedding(nn.Module):
    channels: Tensor
    in_use: Tensor

    def __init__(self, widths: Sequence[int], tokens: int, dim: int) -> None:
        """`widths` gives each feature's number of channels."""
        super().__init__()
        bounds = np.cumsum([0, *(int(patch.sum()) for patch in np.array_split(np.array(widths), tokens))])
        sizes = torch.tensor(np.diff(bounds))
        steps = torch.arange(int(sizes.max()))
        in_use = steps < sizes[:, None]  # Narrow patches are padded to the widest.
        self.register_buffer("channels", (torch.tensor(bounds[:-1])[:, None] + steps) * in_use)
        self.register_buffer("in_use", in_use[..., None].float())
        spread = sizes.clamp(min=1).rsqrt()[:, None, None]
        self.weight = nn.Parameter(torch.empty(tokens, len(steps), dim).uniform_(-1, 1) * spread)
        self.position = nn.Parameter(torch.randn(tokens, dim) * 0.02)

    def forward(self, x: Tensor) -> Tensor:
        """(rows, channels) -> (rows, tokens, dim)"""
        patches = x[:, self.channels].transpose(0, 1)
        return torch.bmm(patches, self.weight * self.in_use).transpose(0, 1) + self.position
