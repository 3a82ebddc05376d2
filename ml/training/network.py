"""Training a network on each fold."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import joblib
import numpy as np
import torch
from torch import nn

from ml.cohort.cohort import Rows, Schema
from ml.networks.catalogue import NETWORKS
from ml.networks.swin import TableSwin
from ml.networks.swin_graph import graph_weights
from ml.options import HEAVY_NETWORKS, TrainingOptions
from ml.preprocessing.encoding import Encoder, channel_counts, fit_encoder
from ml.training.classic_bdr import ClassicBdr
from ml.training.fold import Fold, Member
from ml.training.gpu import Steps, choose_device, finish, side_by_side
from ml.training.loop import Loop
from ml.training.pace import Pace
from ml.training.passes import Passes
from ml.training.recipe import Recipe
from ml.training.trees import feature_relevance
from ml.types import Floats

_INPUT_VARIANCE = 25.0  # What the features' gains share out, however many features there are.


@dataclass(frozen=True)
class _Setup:
    """What is worked out on the CPU before a fold's network can start."""

    fold: Fold
    fit: Rows
    stop: Rows | None
    encoder: Encoder[Any]


def build_network(schema: Schema, recipe: Recipe) -> nn.Module:
    return NETWORKS[recipe.network](channel_counts(schema.variables, recipe.bins), len(schema.classes), recipe.dropout)


def fit_networks(
    folds: Sequence[Fold], queries: Sequence[Floats], recipe: Recipe, options: TrainingOptions, *paces: Pace
) -> list[Member]:
    """All at once on a GPU, and otherwise in turn."""
    device = choose_device()
    torch.set_num_threads(joblib.cpu_count() if recipe.network in HEAVY_NETWORKS else 1)
    with ThreadPoolExecutor(len(folds)) as threads:  # One after another, these would keep a GPU waiting.
        setups = list(threads.map(partial(_set_up, recipe), folds))
    runs = [_fit(*each, recipe, options, device) for each in zip(setups, queries, paces, strict=True)]
    with _numerics():
        return side_by_side(runs) if device == "cuda" else list(map(finish, runs))


def _set_up(recipe: Recipe, fold: Fold) -> _Setup:
    fit, stop = (fold.rows, None) if recipe.patience is None else fold.inner_split()
    return _Setup(fold, fit, stop, _encoder(fold, fit, recipe))


def _fit(
    setup: _Setup, queries: Floats, pace: Pace, recipe: Recipe, options: TrainingOptions, device: str
) -> Steps[Member]:
    fold, fit, stop, encoder = setup.fold, setup.fit, setup.stop, setup.encoder
    torch.manual_seed(fold.seed)
    passes = Passes(fold, fit, encoder, recipe, options, device)

    network = build_network(fold.schema, recipe)
    *_, output_bias = network.parameters()
    output_bias.data = torch.tensor(np.log(np.bincount(fit.labels) / len(fit))).float()  # Start at the prevalence.
    validation = None if stop is None else (passes.logits_for(stop.values), passes.tensor(stop.labels).long())
    loop = Loop(network.to(device), recipe, passes.batch_loss, validation, pace=pace)
    bdr = None
    if options.cleaning == "bdr-classic":
        loop.after_epoch = bdr = ClassicBdr(passes.logits_for(fit.values), passes.labels, len(fold.schema.classes))
        loop.history.error_variance = bdr.variances

    network = yield from loop.run(torch.arange(len(fit), device=device))
    logits = passes.logits_for(queries)(network).cpu().numpy()
    tensors = graph_weights(network) if isinstance(network, TableSwin) else network.state_dict()
    weights = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    return Member(encoder, weights, logits, loop.history, bdr.outcome(fit.numbers) if bdr else None)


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
    gains = feature_relevance(fold, fit) ** recipe.relevance_power
    return encoder.amplified(gains * np.sqrt(_INPUT_VARIANCE / np.square(gains).sum()))
