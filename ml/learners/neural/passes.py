"""Running a network over a fold's rows, which stay on its device."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ml.cohort.cohort import Rows
from ml.learners.fold import Fold
from ml.learners.neural.likelihoods import likelihood_of
from ml.learners.neural.negatives import Negatives
from ml.learners.neural.objective import Objective
from ml.learners.recipe import Recipe
from ml.options import TrainingOptions
from ml.preprocessing.encoding import Encoder
from ml.types import Floats


class Passes:
    def __init__(
        self,
        fold: Fold,
        rows: Rows,
        encoder: Encoder[Any],
        recipe: Recipe,
        options: TrainingOptions,
        device: str,
        penalty: Callable[[nn.Module], Tensor | float] = lambda network: 0.0,
        mixed_precision: bool = False,
    ) -> None:
        self.fold, self.recipe, self.device = fold, recipe, device
        self.encoder = encoder.converted(self.tensor)
        self.values, self.missing = self.tensor(fold.imputer.fill(rows.values)).chunk(2, dim=1)
        self.guesses = self.tensor(fold.imputer.guesses(rows.values).astype(np.float32))
        self.targets, self.strata = self.tensor(fold.targets(rows)), self.tensor(rows.strata)
        self.likelihood = likelihood_of(fold.schema.outcome.family, self.device)
        self.objective = Objective(recipe.alpha, options.negative_loss, self.likelihood)
        self.positive_passes = 1 if options.regularizer == "none" else 2
        self.negatives = (
            Negatives(options.regularizer, fold.schema.variables, self.values) if options.uses_negatives else None
        )
        self.penalty, self.mixed_precision = penalty, mixed_precision

    def tensor(self, array: Any) -> Tensor:
        return torch.tensor(array, device=self.device)

    def batch_loss(self, network: nn.Module, batch: Tensor) -> tuple[Tensor, Tensor]:
        values, missing, targets = self.values[batch], self.missing[batch], self.targets[batch]
        if self.recipe.hidden_share:
            # Each row hides its own share, so that the network meets complete rows and sparse ones.
            share = torch.rand(len(batch), 1, device=self.device) * 2 * self.recipe.hidden_share
            hidden = torch.rand_like(values) < share
            values, missing = torch.where(hidden, self.guesses[batch], values), torch.maximum(missing, hidden)
        inputs = [self.encoder(torch.cat([values, missing], dim=1))] * self.positive_passes
        if self.negatives is not None:
            # The batch is in random order, so its first rows are a fair sample.
            some = math.ceil(self.recipe.negative_share * len(batch))
            inputs.append(self.encoder(torch.cat([self.negatives(values, self.strata[batch]), missing], dim=1)[:some]))
        # One batch holds all the passes. Dropout still draws a mask for each row of each.
        with torch.autocast(self.device, torch.bfloat16, enabled=self.mixed_precision):
            logits = network(torch.cat(inputs))
        passes = logits.float().split([len(each) for each in inputs])
        loss = self.objective(targets, *passes) + self.positive_passes * self.penalty(network)
        return loss, self.likelihood.loss(passes[0].detach(), targets)

    def logits_for(self, values: Floats) -> Callable[[nn.Module], Tensor]:
        chunks = self.tensor(self.fold.imputer.fill(values)).split(8 * self.recipe.batch_size)

        @torch.no_grad()
        def logits(network: nn.Module) -> Tensor:
            return torch.cat([network(self.encoder(chunk)) for chunk in chunks])

        return logits
