"""Training every learner on every fold, and gathering each learner's ONNX graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import onnx

from ml.learners.base import Learner
from ml.learners.fold import Fold, Member
from ml.pace import Pace
from ml.training.scheduling.parallel import Report, Task, run_tasks
from ml.types import Floats


@dataclass(frozen=True)
class Team:
    """One learner's members, in the order of the folds."""

    learner: Learner
    members: list[Member]
    graph: onnx.GraphProto


def train_teams(
    learners: Sequence[Learner],
    folds: Sequence[Fold],
    queries: Sequence[Floats],
    processes: int,
    report: Report,
    deadline: float,
) -> list[Team]:
    owners, tasks = [], []
    for learner in sorted(learners, key=lambda each: -each.cost):  # Short tasks fill the last gaps.
        on_gpu = learner.device == "cuda"
        at_once = len(folds) if on_gpu else 1
        for first in range(0, len(folds), at_once):
            own = slice(first, first + at_once)
            fit = partial(learner.fit_together, folds[own], queries[own])
            owners.append(learner)
            tasks.append(Task(fit, learner.cost * at_once, in_parent=on_gpu, parts=at_once))
    graphs = [Task(partial(_graph_of, each), cost=0.02, in_parent=each.device == "cuda") for each in learners]
    results = run_tasks([*graphs, *tasks], processes, report, deadline)

    teams = {learner: Team(learner, [], graph) for learner, graph in zip(learners, results, strict=False)}
    for learner, members in zip(owners, results[len(graphs) :], strict=True):
        teams[learner].members.extend(members)
    return list(teams.values())


def _graph_of(learner: Learner, pace: Pace) -> onnx.GraphProto:
    return learner.graph()
