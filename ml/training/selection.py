"""Genetic feature selection: a bit for each feature, with fitness from training the BDR paper's network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.cohort.splits import assign_parts
from ml.learners.neural.comparators import MlpLearner
from ml.learners.neural.gpu import finish
from ml.learners.neural.likelihoods import likelihood_of
from ml.learners.neural.loop import Loop
from ml.options import TrainingOptions
from ml.pace import Pace
from ml.preprocessing.encoding import fit_encoder
from ml.preprocessing.imputation import Imputer
from ml.types import Flags, Floats

POPULATION = 10
GENERATIONS = 20
FITNESS_EPOCHS = 200
_ELITE = 2
_HIDDEN = 20
_MOST_ROWS = 4_000
_PARSIMONY = 0.02  # Dropping every feature would be worth this share of the loss.


class Population(nn.Module):
    """One small network for each candidate, trained side by side from the same start."""

    masks: Tensor

    def __init__(self, masks: Tensor, classes: int) -> None:
        super().__init__()
        self.register_buffer("masks", masks[:, None, :])  # (candidates, 1, channels)
        first, second = nn.Linear(masks.shape[1], _HIDDEN), nn.Linear(_HIDDEN, classes)
        starts = (first.weight, first.bias[:, None], second.weight, second.bias[:, None])
        self.layers = nn.ParameterList(start.detach().repeat(len(masks), 1, 1) for start in starts)

    def forward(self, x: Tensor) -> Tensor:
        """(rows, channels) -> (candidates, classes, rows)"""
        first, first_bias, second, second_bias = self.layers
        hidden = (((first * self.masks).flatten(0, 1) @ x.T).unflatten(0, (-1, _HIDDEN)) + first_bias).sigmoid()
        return torch.baddbmm(second_bias, second, hidden)


def select_features(schema: Schema, rows: Rows, imputer: Imputer, seed: int, pace: Pace) -> Flags:
    torch.set_num_threads(1)  # It runs in a fork, which has none of its parent's threads.
    random = np.random.default_rng(seed)
    fitness = _Fitness(schema, rows, imputer, seed)
    features = len(schema.variables)
    population = random.random((POPULATION, features)) < 0.7
    population[0] = True  # So that the result is at least as fit as no selection.
    for generation in range(GENERATIONS):
        population[~population.any(axis=1)] = True
        population = population[np.argsort(fitness.losses(population), kind="stable")]
        pace.report((generation + 1) / GENERATIONS)
        if generation + 1 == GENERATIONS or pace.is_overdue:
            break
        # The population is ranked, so the lower of two positions wins a tournament.
        mothers, fathers = population[random.integers(POPULATION, size=(2, 2, POPULATION - _ELITE)).min(axis=0)]
        children = np.where(random.random(mothers.shape) < 0.5, mothers, fathers)
        population[_ELITE:] = children ^ (random.random(children.shape) < 1 / features)
    return np.asarray(population[0])


class _Fitness:
    def __init__(self, schema: Schema, rows: Rows, imputer: Imputer, seed: int) -> None:
        self.seed, self.family = seed, schema.outcome.family
        self.likelihood, targets = likelihood_of(self.family, "cpu"), schema.outcome.targets(rows.labels)
        self.basis = None if self.family.basis is None else torch.tensor(self.family.basis).float()
        self.start = torch.tensor(self.family.starting_scores(targets)).float()
        features = len(schema.variables)
        encoder = fit_encoder(schema.variables, rows.values, np.ones(features, bool))
        parts = assign_parts(rows.strata, rows.groups, max(3, 3 * len(rows) // _MOST_ROWS), seed)
        self.fit = torch.tensor(np.flatnonzero(np.isin(parts, (1, 2))))
        self.judge = torch.tensor(np.flatnonzero(parts == 0))
        x = encoder(imputer.fill(rows.values))
        varies = x.any(axis=0)
        self.x, self.labels = torch.tensor(x[:, varies]), torch.tensor(targets)
        self.feature_of_channel = encoder.source[varies] % features
        self.recipe = MlpLearner(
            "mlp", TrainingOptions(model="mlp", epochs=FITNESS_EPOCHS), schema, len(self.fit)
        ).recipe
        self.known: dict[bytes, float] = {}

    def losses(self, population: Flags) -> Floats:
        new = {bits.tobytes(): bits for bits in population if bits.tobytes() not in self.known}
        if new and len(self.fit) and len(self.judge):
            candidates = np.array(list(new.values()))
            losses = self._train(candidates)
            losses = losses + np.abs(losses) * _PARSIMONY * candidates.mean(axis=1)
            self.known |= dict(zip(new, losses.tolist(), strict=True))
        return np.array([self.known.get(bits.tobytes(), 0.0) for bits in population])

    def _train(self, candidates: Flags) -> Any:
        torch.manual_seed(self.seed)
        network = Population(torch.tensor(candidates[:, self.feature_of_channel]).float(), self.family.outputs)

        def batch_loss(network: nn.Module, batch: Tensor) -> tuple[Tensor, Tensor]:
            losses = self._each_loss(network, batch)
            return losses.sum(), losses.mean()

        return self._each_loss(finish(Loop(network, self.recipe, batch_loss).run(self.fit)), self.judge).numpy()

    def _each_loss(self, network: nn.Module, rows: Tensor) -> Tensor:
        scores = network(self.x[rows]).mT
        if self.basis is not None:
            scores = scores @ self.basis + self.start
        labels = self.labels[rows].expand(len(scores), *self.labels[rows].shape).flatten(0, 1)
        return self.likelihood.each_loss(scores.flatten(0, 1), labels).view(len(scores), -1).mean(dim=1)
