"""One pass over the folds: its members together are the model, and their held-out predictions its figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ml.catalogue import LearnerName
from ml.cohort.cohort import Cohort, Rows, scarcest
from ml.cohort.holdouts import Holdout
from ml.cohort.splits import CROSS_VALIDATION, FOLDS, ONE_SPLIT, Splitter, assign_parts
from ml.learners.base import load
from ml.learners.fold import Fold
from ml.messages import TrainingError
from ml.model.graph import Branch, join_branches
from ml.model.parity import probe_rows
from ml.options import TrainingOptions
from ml.outcomes.base import Outcome
from ml.outcomes.families.softmax import Softmax
from ml.pace import Pace, Progress
from ml.training.preparation import prepare_fold
from ml.training.scheduling.budget import affordable, training_seconds
from ml.training.scheduling.parallel import Report, Task, run_tasks
from ml.training.teams import Team, train_teams
from ml.types import Floats, Integers

SHARE_OF_JOB = 0.85
_FEWEST_PATIENTS = 2  # Of each sort, to train without a site: one to fit, and one to stop on.


@dataclass(frozen=True)
class Crossing:
    splitter: Splitter
    folds: list[Fold]
    teams: dict[LearnerName, Team]
    unseen: Rows  # Every row that some fold held out, in the table's order.
    fold_of_row: Integers
    scores: Floats  # (learners, unseen rows, width), each from the fold that held the row out
    probe: Floats
    probe_answers: Floats  # (folds, learners, probe rows, width)
    by_holdout: dict[Holdout, Floats]  # (learners, held rows, width), for those that could be trained without

    @property
    def shares(self) -> list[float]:
        """Those of the blend that the teams start from."""
        return [team.learner.schema.outcome.shares(team.learner.options)[name] for name, team in self.teams.items()]

    def graph(self, folds: Sequence[int] | None = None) -> bytes:
        """The ONNX model of these folds' members, or of all."""
        chosen = range(len(self.folds)) if folds is None else folds
        is_softmax = isinstance(self.folds[0].schema.outcome.family, Softmax)
        shifts = [fold.prior_shift if is_softmax else None for fold in self.folds]
        return join_branches(
            {
                learner: [
                    Branch(team.members[at].encoder, team.graph, team.members[at].weights, shifts[at]) for at in chosen
                ]
                for learner, team in self.teams.items()
            }
        )


def cross_train(
    cohort: Cohort, options: TrainingOptions, processes: int, report: Callable[[Progress], None], started: float
) -> Crossing:
    rows, outcome = cohort.rows, cohort.schema.outcome
    effort, kinds = options.effort, {name: load(name) for name in outcome.shares(options)}
    splitter = CROSS_VALIDATION if effort.trains_every_fold else ONE_SPLIT
    parts = assign_parts(rows.strata, rows.groups, FOLDS, options.seed)
    served = splitter.held_out
    holdouts = [each for each in cohort.holdouts if _can_train(rows[each.training], outcome)]
    training = [*(parts != part for part in range(served)), *(each.training for each in holdouts)]
    held_out = [np.flatnonzero(parts == part) for part in range(served)]
    held_out += [np.flatnonzero(each.held) for each in holdouts]
    budget = training_seconds(options.time_limit_seconds, len(rows))
    has_gpu = any(kind.find_device() == "cuda" for kind in kinds.values())
    cores = 1 if has_gpu else min(processes, FOLDS)  # One core sets up all of a GPU's networks.

    def prepare(part: int, pace: Pace) -> Fold:
        seed, offered = options.seed * FOLDS + part, rows[training[part]]
        taken = affordable(offered, budget * cores * served / len(training), seed)
        return replace(prepare_fold(cohort.schema, taken, options, seed, pace), is_sample=len(taken) < len(offered))

    def span(stage: str, start: float, end: float) -> Report:
        return lambda done, curves: report(
            Progress(stage=stage, fraction=start + done * (end - start), learning_curves=curves)
        )

    share = 0.4 if options.cleaning == "bdr" or options.feature_selection != "none" else 0.03
    in_parent = options.feature_selection == "genetic" and load("mlp").find_device() == "cuda"
    tasks = [Task(partial(prepare, part), in_parent=in_parent) for part in range(len(held_out))]
    folds = run_tasks(tasks, processes, span("preparing folds", 0.02, share), started + budget * 0.4)

    probe = probe_rows(rows.values, effort.probe_rows)
    queries = [np.vstack([probe, rows.values[held]]) for held in held_out]
    learners = [kind(name, options, cohort.schema, len(folds[0].rows)) for name, kind in kinds.items()]
    trained = train_teams(learners, folds, queries, processes, span("training", share, SHARE_OF_JOB), started + budget)
    teams = {team.learner.name: team for team in trained}

    answers = [_answers(teams, at, fold) for at, fold in enumerate(folds)]
    positions = np.concatenate(held_out[:served])
    order = np.argsort(positions)
    unseen_answers = [each[:, len(probe) :] for each in answers]
    return Crossing(
        splitter=splitter,
        folds=folds[:served],
        teams={learner: replace(team, members=team.members[:served]) for learner, team in teams.items()},
        unseen=rows[positions[order]],
        fold_of_row=parts[positions[order]],
        scores=np.concatenate(unseen_answers[:served], axis=1)[:, order],
        probe=probe,
        probe_answers=np.stack([each[:, : len(probe)] for each in answers[:served]]),
        by_holdout=dict(zip(holdouts, unseen_answers[served:], strict=True)),
    )


def _can_train(rows: Rows, outcome: Outcome) -> bool:
    return scarcest(outcome, rows.labels, rows.groups)[0] >= _FEWEST_PATIENTS


def _answers(teams: dict[LearnerName, Team], position: int, fold: Fold) -> Floats:
    logits = np.stack([team.members[position].logits + fold.prior_shift for team in teams.values()])
    if not np.isfinite(logits).all():
        raise TrainingError("prediction_not_finite", "A trained model gave a result that is not a finite number.")
    return fold.schema.outcome.family.settled(logits)
