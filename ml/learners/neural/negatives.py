"""Negative samples, made from imputed values in their own units, before any encoding."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ml.columns.variable import Variable
from ml.options import Regularizer


class Negatives:
    def __init__(self, method: Regularizer, variables: Sequence[Variable], training_values: Tensor) -> None:
        self.method = method
        self.levels = training_values.new_tensor([variable.levels for variable in variables])
        nominal = [variable.kind == "category" for variable in variables]
        self.nominal = torch.tensor(nominal, device=training_values.device) if any(nominal) else None
        self.low, self.high = training_values.aminmax(dim=0)
        weights = torch.randint(2**31, training_values.shape[1:], generator=torch.Generator().manual_seed(0))
        self.fingerprint_weights = weights.to(training_values.device)
        self.known_rows = self._fingerprints(training_values).sort().values if method == "random" else None

    def __call__(self, values: Tensor, labels: Tensor) -> Tensor:
        """(rows, variables) -> (rows, variables)"""
        if self.method == "in-batch":
            return self._from_another_class(values, labels)
        return self._unseen_rows(values) if self.method == "random" else self._max_minus(values)

    def _max_minus(self, values: Tensor) -> Tensor:
        negatives = values.amax(dim=0) - values
        if self.nominal is None:
            return negatives
        # Categories have no maximum. Each moves to another at random, which for two is a boolean's flip.
        step = 1 + (torch.rand_like(values) * (self.levels - 1)).floor()
        return torch.where(self.nominal, (values + step) % self.levels.clamp(min=1), negatives)

    @staticmethod
    def _from_another_class(values: Tensor, labels: Tensor) -> Tensor:
        differs = labels[:, None] != labels
        chosen = (differs + torch.rand(differs.shape, device=values.device)).argmax(dim=1)
        # In a batch of one class, a row is its own negative, which leaves nothing to push away.
        return torch.where(differs.any(dim=1, keepdim=True), values[chosen], values)

    def _unseen_rows(self, values: Tensor) -> Tensor:
        assert self.known_rows is not None
        rows = self._random_rows(values)
        for _ in range(3):  # A few booleans may leave no row unseen.
            drawn = self._fingerprints(rows)  # Looked up without `isin`, which waits for a GPU.
            seen = self.known_rows[torch.searchsorted(self.known_rows[:-1], drawn)] == drawn
            rows = torch.where(seen[:, None], self._random_rows(values), rows)
        return rows

    def _random_rows(self, values: Tensor) -> Tensor:
        uniform = torch.rand_like(values)
        return torch.where(self.levels > 0, (uniform * self.levels).floor(), torch.lerp(self.low, self.high, uniform))

    def _fingerprints(self, values: Tensor) -> Tensor:
        return (values.contiguous().view(torch.int32) * self.fingerprint_weights).sum(dim=1)
