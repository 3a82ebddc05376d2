"""Training every learner on every fold, and gathering each learner's ONNX graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import onnx

from ml.bundle import graph
from ml.networks import swin_graph
from ml.networks.export import export_graph
from ml.options import Learner, TrainingOptions
from ml.preprocessing.encoding import channel_counts
from ml.training.fold import Fold, Member
from ml.training.gpu import choose_device
from ml.training.logistic import fit_logistic
from ml.training.network import build_network, fit_networks
from ml.training.pace import Pace
from ml.training.parallel import Report, Task, run_tasks
from ml.training.recipe import Recipe, choose_recipe
from ml.training.trees import fit_trees
from ml.types import Floats

_COSTS: dict[Learner, float] = {"logistic": 0.1, "trees": 0.5}  # Beside 1 for a network.
_WRITTEN = {"logistic": graph.LOGISTIC, "trees": graph.TREES, "swin": swin_graph.GRAPH}  # The others are exported.


@dataclass(frozen=True)
class Team:
    """One learner's members, in the order of the folds."""

    members: list[Member]
    graph: onnx.GraphProto
    recipe: Recipe | None


def recipe_for(learner: Learner, options: TrainingOptions, fold: Fold) -> Recipe | None:
    if learner == "logistic" or learner == "trees":
        return None
    return choose_recipe(learner, options, fold.schema, len(fold.rows))


def fit_members(
    learner: Learner,
    recipe: Recipe | None,
    options: TrainingOptions,
    folds: Sequence[Fold],
    queries: Sequence[Floats],
    *paces: Pace,
) -> list[Member]:
    if recipe is not None:
        return fit_networks(folds, queries, recipe, options, *paces)
    return list(map(fit_logistic if learner == "logistic" else fit_trees, folds, queries, paces))


def train_teams(
    folds: Sequence[Fold],
    queries: Sequence[Floats],
    options: TrainingOptions,
    processes: int,
    report: Report,
    deadline: float,
) -> dict[Learner, Team]:
    # One recipe for all folds gives their networks one shape, so that one graph serves them.
    recipes = {learner: recipe_for(learner, options, folds[0]) for learner in options.learners}
    tasks: dict[tuple[Learner, int | None], Task] = {}
    for learner, recipe in recipes.items():
        on_gpu = recipe is not None and choose_device() == "cuda"
        if recipe is not None and learner not in _WRITTEN:
            tasks[learner, None] = Task(partial(_export, folds[0], recipe), cost=0.2, in_parent=on_gpu)
        at_once = len(folds) if on_gpu else 1
        for first in range(0, len(folds), at_once):
            own = slice(first, first + at_once)
            fit = partial(fit_members, learner, recipe, options, folds[own], queries[own])
            tasks[learner, first] = Task(fit, _COSTS.get(learner, 1) * at_once, in_parent=on_gpu, parts=at_once)
    order = sorted(tasks, key=lambda key: (key[1] is not None, -tasks[key].cost))  # Short tasks fill the last gaps.
    results = dict(zip(order, run_tasks([tasks[key] for key in order], processes, report, deadline), strict=True))
    return {
        learner: Team(
            [member for first in range(len(folds)) for member in results.get((learner, first), ())],
            _WRITTEN.get(learner) or results[learner, None],
            recipe,
        )
        for learner, recipe in recipes.items()
    }


def _export(fold: Fold, recipe: Recipe, pace: Pace) -> onnx.GraphProto:
    return export_graph(build_network(fold.schema, recipe), sum(channel_counts(fold.schema.variables, recipe.bins)))
