"""All that is measured of a trained model, shared out among the cores."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ml.catalogue import effort_of
from ml.cohort.cohort import Cohort
from ml.cohort.holdouts import Holdout
from ml.columns.survey import in_natural_order
from ml.evaluation import importance
from ml.evaluation.comparison import Comparison, compare
from ml.evaluation.gap_trials import Trial, fit_gaps, try_gaps
from ml.evaluation.importance import Importance
from ml.evaluation.travel import HeldOut, LatestFigures, SiteFigures, measure_held_out
from ml.model.bundle import Bundle, Manifest
from ml.model.gaps import Gaps
from ml.model.parity import check_parity
from ml.model.predictor import Predictor
from ml.outcomes.blend import SHRINKING_PRIOR
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.pace import Pace
from ml.training.crossing import Crossing
from ml.training.scheduling.parallel import Report, Task, run_tasks
from ml.types import Integers


@dataclass(frozen=True)
class Findings:
    graph: bytes  # It has passed the parity check.
    performance: Performance
    comparison: Comparison | None
    importance: list[Importance]
    gaps: Gaps
    by_site: list[SiteFigures]
    by_time: LatestFigures | None


def examine(
    cohort: Cohort,
    crossing: Crossing,
    manifest: Manifest,
    scored: Scored,
    parts: Integers,
    processes: int,
    report: Report,
) -> Findings:
    outcome, folds = cohort.schema.outcome, len(crossing.folds)
    tested = [(holdout, name) for holdout in cohort.holdouts for name in holdout.tested]
    tasks = [
        Task(lambda pace: outcome.measure(scored), cost=3),
        Task(lambda pace: _checked_graph(crossing, manifest), cost=2),
        Task(lambda pace: _compared(crossing, manifest, scored, parts)),
        *(Task(partial(_probe_fold, crossing, manifest, fold)) for fold in range(folds)),
        *(Task(partial(_measure_holdout, cohort, crossing, *each)) for each in tested),
    ]
    performance, graph, comparison, *rest = run_tasks(tasks, processes, report)

    shuffles, trials = zip(*rest[:folds], strict=True)
    movements = np.sum([each.movements for each in shuffles], axis=0)
    auroc = performance.metrics[outcome.figures.ranking].value
    gaps = fit_gaps(outcome, trials, movements, cohort.rows.values, auroc, manifest.set_cutoffs)
    by_site, by_time = {}, None
    for (holdout, name), figures in zip(tested, rest[folds:], strict=True):
        if holdout is cohort.latest:
            by_time = LatestFigures(first_day=name, **dict(figures))
        else:
            by_site[name] = SiteFigures(site=name, **dict(figures))
    sites = [by_site[name] for name in in_natural_order(by_site)]
    return Findings(
        graph, performance, comparison, importance.rank_features(cohort.schema, shuffles), gaps, sites, by_time
    )


def _compared(crossing: Crossing, manifest: Manifest, scored: Scored, parts: Integers) -> Comparison | None:
    by_learner = dict(zip(crossing.teams, crossing.scores, strict=True))
    return compare(manifest.table.outcome, scored, by_learner, parts, manifest.blend) if len(by_learner) > 1 else None


def _checked_graph(crossing: Crossing, manifest: Manifest) -> bytes:
    graph = crossing.graph()
    check_parity(Bundle(manifest, graph).to_bytes(), crossing.probe, crossing.probe_answers.mean(axis=0))
    return graph


def _probe_fold(crossing: Crossing, manifest: Manifest, fold: int, pace: Pace) -> tuple[importance.Shuffled, Trial]:
    """Its rows with cells shuffled and blanked, by its members alone, since the other folds have seen those rows."""
    outcome, others = manifest.table.outcome, crossing.fold_of_row != fold
    labels = crossing.unseen.labels[others]
    blend = outcome.calibrate(crossing.scores[:, others], labels, crossing.shares, SHRINKING_PRIOR)
    alone = manifest.model_copy(update={"imputers": [manifest.imputers[fold]], "blend": blend})
    probabilities, rows = Predictor(Bundle(alone, crossing.graph([fold]))).probabilities, crossing.unseen[~others]
    predictions = effort_of(manifest.learners).trials
    shuffled = importance.shuffle_each(outcome, probabilities, importance.sample_rows(rows, predictions))
    return shuffled, try_gaps(probabilities, rows, shuffled.movements, predictions, seed=fold)


def _measure_holdout(cohort: Cohort, crossing: Crossing, holdout: Holdout, name: str, pace: Pace) -> HeldOut:
    rows, scored = cohort.rows[holdout.tested[name]], None
    if holdout in crossing.by_holdout:
        by_learner = crossing.by_holdout[holdout][:, holdout.tested[name][holdout.held]]
        # At the starting shares and uncalibrated, since every fitted blend has seen these rows.
        blend = cohort.schema.outcome.calibrate(by_learner[:, :0], rows.labels[:0], crossing.shares, SHRINKING_PRIOR)
        scored = Scored(rows.numbers, rows.labels, rows.groups, cohort.schema.outcome.probabilities(blend, by_learner))
    return measure_held_out(len(rows), scored, cohort.schema.outcome)
