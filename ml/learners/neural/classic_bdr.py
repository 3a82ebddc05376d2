"""Bimodal Distribution Removal as Slade and Gedeon published it in 1993."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ml.evaluation.label_review import Cleaning
from ml.types import Integers

EVERY_EPOCHS = 50
FRACTION = 0.5  # Of the high subset's standard deviation.
HALT_VARIANCE = 0.01


class ClassicBdr:
    """A hook for the training loop that removes rows for good, and halts it once the errors hardly vary."""

    def __init__(self, logits: Callable[[nn.Module], Tensor], labels: Tensor, classes: int) -> None:
        self.logits, self.labels = logits, labels
        self.variances: list[float] = []
        self.removed = torch.zeros_like(labels, dtype=torch.bool)
        self.last_probabilities: Tensor = nn.functional.one_hot(labels, classes).float()

    def __call__(self, epoch: int, network: nn.Module, rows: Tensor) -> Tensor | None:
        if epoch % EVERY_EPOCHS:
            return rows
        logits = self.logits(network)[rows]
        self.last_probabilities[rows] = logits.softmax(dim=1)
        errors = cross_entropy(logits, self.labels[rows], reduction="none")
        self.variances.append(errors.var(correction=0).item())
        if self.variances[-1] < HALT_VARIANCE:
            return None
        outlying = outliers(errors)
        self.removed[rows[outlying]] = True
        return rows[~outlying]

    def outcome(self, numbers: Integers) -> Cleaning:
        return Cleaning(numbers, self.last_probabilities.cpu().numpy(), self.removed.cpu().numpy())


def outliers(errors: Tensor) -> Tensor:
    high = errors[errors > errors.mean()]
    return errors > high.mean() + FRACTION * high.std(correction=0)
