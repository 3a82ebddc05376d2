"""Each family of scores in torch: its loss, and the distributions that the max-minus objective compares."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.outcomes.families import hazards, normal
from ml.outcomes.families.base import Family
from ml.outcomes.families.chances import Chances
from ml.types import Floats


class Likelihood:
    """Of one softmax."""

    def each_loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(scores, targets, reduction="none")

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return self.each_loss(scores, targets).mean()

    def logits(self, scores: Tensor) -> Tensor:
        """Of a softmax along the last axis. A row may have several."""
        return scores


class _OfChances(Likelihood):
    def each_loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(scores, targets, reduction="none").sum(dim=1)

    def logits(self, scores: Tensor) -> Tensor:
        return torch.stack([torch.zeros_like(scores), scores], dim=-1)


class _OfHazards(Likelihood):
    def __init__(self, causes: int) -> None:
        self._causes = causes

    def each_loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return -(self._log_chances(scores) * targets).sum(dim=(1, 2))

    def logits(self, scores: Tensor) -> Tensor:
        """For each interval: that nothing happens in it, and then each cause."""
        return self._log_chances(scores).mT

    def _log_chances(self, scores: Tensor) -> Tensor:
        scores = scores.unflatten(1, (self._causes, -1)).clamp(hazards.LEAST, hazards.MOST)
        whole = scores.exp().sum(dim=1, keepdim=True)
        return torch.cat([-whole, scores + (-torch.expm1(-whole) / whole).log()], dim=1)


class _OfNumbers(Likelihood):
    def __init__(self, device: str) -> None:
        self._bins = torch.linspace(-3, 3, 7, device=device)

    def each_loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        # Least squares for the mean. A joint likelihood would let the spread explain the hard rows away.
        errors, spread = scores[:, 0] - targets, scores[:, 1].clamp(normal.LEAST_LOG_SPREAD, normal.MOST_LOG_SPREAD)
        misfit = torch.hypot(errors.detach(), spread.new_full((), 0.02)) * (-spread).exp() * 1.25 + spread
        return errors.square() + 0.25 * misfit

    def logits(self, scores: Tensor) -> Tensor:
        return -((self._bins - scores[:, :1]) / scores[:, 1:].exp().clamp(0.5, 10)).square() / 2


def likelihood_of(family: Family, device: str) -> Likelihood:
    match family:
        case Chances():
            return _OfChances()
        case hazards.Hazards():
            return _OfHazards(family.causes)
        case normal.Normal():
            return _OfNumbers(device)
    return Likelihood()


class Spread(nn.Module):
    """A network whose few outputs move the scores along a family's basis."""

    basis: Tensor

    def __init__(self, inner: nn.Module, basis: Floats, start: Floats) -> None:
        super().__init__()
        self.inner, self.level = inner, nn.Parameter(torch.zeros(len(start)))
        self.register_buffer("basis", torch.tensor(basis).float())
        self.register_buffer("start", torch.tensor(start).float())  # Apart from the level, which decays towards 0.

    def forward(self, x: Tensor) -> Tensor:
        scores: Tensor = self.inner(x) @ self.basis + self.start + self.level
        return scores
