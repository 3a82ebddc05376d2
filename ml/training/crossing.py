"""One pass over the folds: its members together are the model, and their held-out predictions its figures."""

from collections.abc import Callable, Mapping, Sequence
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
from ml.outcomes.blend import SHRINKING_PRIOR, Blend
from ml.outcomes.families.softmax import Softmax
from ml.pace import Pace, Progress
from ml.training.preparation import prepare_fold
from ml.training.scheduling.budget import affordable, training_seconds
from ml.training.scheduling.parallel import Report, Task, run_tasks
from ml.training.teams import Team, train_teams
from ml.types import Flags, Floats, Integers

SHARE_OF_JOB = 0.85
SHARE_BEFORE_FINAL_FIT = 0.7  # Of that.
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
        return graph_of(self.teams, {at: self.folds[at] for at in folds or range(len(self.folds))})

    def blend(self, among: Flags | slice = slice(None)) -> Blend:
        """Fitted on these held-out rows. An equation is served as it was fitted, so it learns from none."""
        learner = next(iter(self.teams.values())).learner
        among = slice(0) if learner.options.is_equation else among
        labels = self.unseen.labels[among]
        return learner.schema.outcome.calibrate(self.scores[:, among], labels, self.shares, SHRINKING_PRIOR)


def graph_of(teams: Mapping[LearnerName, Team], folds: Mapping[int, Fold]) -> bytes:
    def branch(team: Team, at: int) -> Branch:
        is_softmax = isinstance(folds[at].schema.outcome.family, Softmax)
        member = team.members[at]
        return Branch(member.encoder, team.graph, member.weights, folds[at].prior_shift if is_softmax else None)

    return join_branches({learner: [branch(team, at) for at in folds] for learner, team in teams.items()})


def span(report: Callable[[Progress], None], stage: str, start: float, end: float) -> Report:
    return lambda done, curves: report(
        Progress(stage=stage, fraction=start + done * (end - start), learning_curves=curves)
    )


def selects_on_gpu(options: TrainingOptions) -> bool:
    return options.feature_selection == "genetic" and load("mlp").find_device() == "cuda"


def cross_train(
    cohort: Cohort, options: TrainingOptions, processes: int, report: Callable[[Progress], None], started: float
) -> Crossing:
    rows, outcome = cohort.rows, cohort.schema.outcome
    effort, kinds = options.effort, {name: load(name, options) for name in outcome.shares(options)}
    splitter = CROSS_VALIDATION if effort.trains_every_fold else ONE_SPLIT
    parts = assign_parts(rows.strata, rows.groups, FOLDS, options.seed)
    served = splitter.held_out
    holdouts = [each for each in cohort.holdouts if _can_train(rows[each.training], outcome)]
    training = [*(parts != part for part in range(served)), *(each.training for each in holdouts)]
    held_out = [np.flatnonzero(parts == part) for part in range(served)]
    held_out += [np.flatnonzero(each.held) for each in holdouts]
    own_share = SHARE_BEFORE_FINAL_FIT if options.has_final_fit else 1
    budget = own_share * training_seconds(options.time_limit_seconds, len(rows))
    has_gpu = any(kind.find_device() == "cuda" for kind in kinds.values())
    cores = 1 if has_gpu else min(processes, FOLDS)  # One core sets up all of a GPU's networks.

    def prepare(part: int, pace: Pace) -> Fold:
        seed, offered = options.seed * FOLDS + part, rows[training[part]]
        taken = affordable(offered, budget * cores * served / len(training), seed)
        return replace(prepare_fold(cohort.schema, taken, options, seed, pace), is_sample=len(taken) < len(offered))

    share = 0.4 if options.cleaning == "bdr" or options.feature_selection != "none" else 0.03
    tasks = [Task(partial(prepare, part), in_parent=selects_on_gpu(options)) for part in range(len(held_out))]
    folds = run_tasks(tasks, processes, span(report, "preparing folds", 0.02, share), started + budget * 0.4)

    probe = probe_rows(rows.values, effort.probe_rows)
    queries = [np.vstack([probe, rows.values[held]]) for held in held_out]
    size = len(rows if options.is_equation else folds[0].rows)
    learners = [kind(name, options, cohort.schema, size) for name, kind in kinds.items()]
    trained = train_teams(
        learners, folds, queries, processes, span(report, "training", share, own_share * SHARE_OF_JOB), started + budget
    )
    teams = {team.learner.name: team for team in trained}

    answers = [answers_of(teams, at, fold) for at, fold in enumerate(folds)]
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


def answers_of(teams: dict[LearnerName, Team], position: int, fold: Fold) -> Floats:
    logits = np.stack([team.members[position].logits + fold.prior_shift for team in teams.values()])
    if not np.isfinite(logits).all():
        raise TrainingError("prediction_not_finite", "A trained model gave a result that is not a finite number.")
    return fold.schema.outcome.family.settled(logits)
