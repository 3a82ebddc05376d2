"""What all networks share as learners: the recipe, the encoding, the loop and the export."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ml.catalogue import LEARNERS, LearnerName
from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.learners.base import Learner
from ml.learners.fold import Fold, Member
from ml.learners.neural.classic_bdr import ClassicBdr
from ml.learners.neural.export import export_graph
from ml.learners.neural.gpu import Steps, choose_device, finish, has_fast_bfloat16, side_by_side
from ml.learners.neural.likelihoods import Spread
from ml.learners.neural.loop import Loop
from ml.learners.neural.passes import Passes
from ml.learners.recipe import Recipe, usual_recipe
from ml.learners.scout import scout
from ml.options import TrainingOptions
from ml.pace import Pace
from ml.preprocessing.encoding import Encoder, channel_counts, fit_encoder, steps_at
from ml.types import Floats

_INPUT_VARIANCE = 25.0  # What the features' gains share out, however many features there are.


@dataclass(frozen=True)
class _Setup:
    """What is worked out on the CPU before a fold's network can start."""

    fold: Fold
    fit: Rows
    stop: Rows | None
    encoder: Encoder[Any]


class NetworkLearner(Learner):
    recipe: Recipe
    gains_from_bfloat16 = False

    def __init__(self, name: LearnerName, options: TrainingOptions, schema: Schema, rows: int) -> None:
        super().__init__(name, options, schema, rows)
        settings = self.own_settings()
        if options.epochs is not None or options.cleaning == "bdr-classic":  # As published, it has its own halt.
            settings["patience"] = None
        settings |= options.model_dump(include={"alpha", "dropout", "epochs"}, exclude_none=True)
        self.recipe = usual_recipe(name, schema, rows).model_copy(update=settings)
        self.widths = channel_counts(schema.variables, self.recipe.bins) + [1] * self.recipe.cuts
        self.outputs = schema.outcome.family.outputs

    @staticmethod
    def find_device() -> str:
        return choose_device()

    @abstractmethod
    def build(self) -> nn.Module:
        """From channels to `outputs`. Its last parameter is their bias."""

    def own_settings(self) -> dict[str, Any]:
        """Where its recipe departs from the usual one."""
        return {}

    def penalty(self, network: Any) -> Tensor | float:
        """Added to the loss of each pass."""
        return 0.0

    def _scoring(self, start: Floats) -> nn.Module:
        """The network whose outputs are scores, and which starts out near these."""
        network, basis = self.build(), self.schema.outcome.family.basis
        *_, output_bias = network.parameters()
        if basis is None:
            output_bias.data = torch.tensor(start).float()
            return network
        nn.init.zeros_(output_bias)
        return Spread(network, basis, start)

    def _penalty(self, network: nn.Module) -> Tensor | float:
        return self.penalty(network.inner if isinstance(network, Spread) else network)

    def graph(self) -> onnx.GraphProto:
        torch.set_num_threads(1)  # With more, a fork would wait for ever on threads that only its parent has.
        return export_graph(self._scoring(np.zeros(self.schema.outcome.width)), sum(self.widths))

    def fit(self, fold: Fold, queries: Floats, pace: Pace) -> Member:
        return self.fit_together([fold], [queries], pace)[0]

    def fit_together(self, folds: Sequence[Fold], queries: Sequence[Floats], *paces: Pace) -> list[Member]:
        torch.set_num_threads(1 if LEARNERS[self.name].effort.forks else joblib.cpu_count())
        with ThreadPoolExecutor(len(folds)) as threads:  # One after another, these would keep a GPU waiting.
            setups = list(threads.map(self._set_up, folds))
        runs = list(map(self._train, setups, queries, paces))
        with _numerics():
            return side_by_side(runs) if self.device == "cuda" else list(map(finish, runs))

    def _set_up(self, fold: Fold) -> _Setup:
        fit, stop = (fold.rows, None) if self.recipe.patience is None else fold.inner_split()
        return _Setup(fold, fit, stop, _encoder(fold, fit, self.recipe))

    def _train(self, setup: _Setup, queries: Floats, pace: Pace) -> Steps[Member]:
        fold, fit, stop, outcome = setup.fold, setup.fit, setup.stop, self.schema.outcome
        torch.manual_seed(fold.seed)
        is_mixed = self.gains_from_bfloat16 and self.device == "cuda" and has_fast_bfloat16()
        passes = Passes(fold, fit, setup.encoder, self.recipe, self.options, self.device, self._penalty, is_mixed)

        network = self._scoring(outcome.family.starting_scores(fold.targets(fit)))
        validation = None if stop is None else (passes.logits_for(stop.values), passes.tensor(fold.targets(stop)))
        loop = Loop(
            network.to(self.device), self.recipe, passes.batch_loss, validation, pace=pace, judge=passes.likelihood.loss
        )
        bdr = None
        if self.options.cleaning == "bdr-classic":
            loop.after_epoch = bdr = ClassicBdr(passes.logits_for(fit.values), passes.targets, outcome.width)
            loop.history.error_variance = bdr.variances

        network = yield from loop.run(torch.arange(len(fit), device=self.device))
        logits = passes.logits_for(queries)(network).cpu().numpy()
        weights = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
        return Member(setup.encoder, weights, logits, loop.history, bdr.outcome(fit.numbers) if bdr else None)


@contextmanager
def _numerics() -> Iterator[None]:
    torch.set_flush_denormal(True)  # The mask of a shifted window leaves numbers so small that they are slow.
    try:
        # Full precision outside autocast, or a GPU's convolutions would fail the parity check.
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_flush_denormal(False)


def _encoder(fold: Fold, fit: Rows, recipe: Recipe) -> Encoder[Any]:
    encoder = fit_encoder(fold.schema.variables, fold.rows.values, fold.kept, bins=recipe.bins)
    if not recipe.relevance_power:
        return encoder
    # A network learns noise from weak features as fast as signal from strong ones, unless they are turned down.
    lookout = scout(fold, fit)
    gains = lookout.relevance**recipe.relevance_power
    # Nor does it find a threshold as readily as trees do.
    encoder = encoder.extended(steps_at(lookout.cuts, recipe.cuts, fold.imputer.fill(fit.values)))
    return encoder.amplified(gains * np.sqrt(_INPUT_VARIANCE / np.square(gains).sum()))
