"""All that is measured of a trained model, shared out among the cores."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np

from ml.catalogue import effort_of
from ml.cohort.cohort import Cohort, Rows
from ml.cohort.holdouts import Holdout
from ml.columns.survey import in_natural_order
from ml.equation.points import ScoreFigures
from ml.evaluation import importance
from ml.evaluation.comparison import Comparison, compare
from ml.evaluation.effects import LEADING, Effect, effect_of, spread_rows
from ml.evaluation.gap_trials import Trial, fit_gaps, try_gaps
from ml.evaluation.importance import Importance
from ml.evaluation.paired import Paired
from ml.evaluation.travel import HeldOut, LatestFigures, SiteFigures, measure_held_out
from ml.model.bundle import Bundle, Manifest
from ml.model.gaps import Gaps
from ml.model.parity import check_parity
from ml.model.predictor import Predictor
from ml.options import TrainingOptions
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.pace import Pace
from ml.training import simpler
from ml.training.crossing import Crossing
from ml.training.final import Served
from ml.training.result import Size
from ml.training.scheduling.parallel import Report, Task, run_tasks
from ml.types import Floats, Integers


@dataclass(frozen=True)
class Findings:
    graph: bytes  # It has passed the parity check.
    performance: Performance
    comparison: Comparison | None
    importance: list[Importance]
    gaps: Gaps
    by_site: list[SiteFigures]
    by_time: LatestFigures | None
    effects: list[Effect]
    comparisons: list[Paired]
    by_size: list[Size]
    score_figures: ScoreFigures | None


def examine(
    cohort: Cohort,
    crossing: Crossing,
    served: Served,
    manifest: Manifest,
    scored: Scored,
    parts: Integers,
    options: TrainingOptions,
    processes: int,
    report: Report,
) -> Findings:
    outcome, rows = cohort.schema.outcome, cohort.rows
    tested = [(holdout, name) for holdout in cohort.holdouts for name in holdout.tested]
    sizes = simpler.sizes_to_try(crossing, options.max_features) if options.max_features else []
    groups = [
        [
            Task(lambda pace: outcome.measure(scored), cost=3),
            Task(lambda pace: _checked_graph(served, manifest), cost=2),
            Task(lambda pace: _compared(crossing, manifest, scored, parts)),
            Task(lambda pace: simpler.by_points(crossing, scored)),
        ],
        [Task(partial(_probe_fold, crossing, served, manifest, fold)) for fold in range(len(crossing.folds))],
        [Task(partial(_measure_holdout, cohort, crossing, *each)) for each in tested],
        [Task(partial(simpler.beside_score, cohort, scored, parts, each)) for each in cohort.existing_scores],
        [Task(partial(simpler.with_fewer_features, crossing, scored, size)) for size in sizes],
    ]
    results = iter(run_tasks(list(chain(*groups)), processes, report))
    chief, probed, held_out, comparisons, by_size = (list(islice(results, len(group))) for group in groups)
    performance, graph, comparison, score_figures = chief

    shuffles, trials = zip(*probed, strict=True)
    movements = np.sum([each.movements for each in shuffles], axis=0)
    auroc = performance.metrics[outcome.figures.ranking].value
    gaps = fit_gaps(outcome, trials, movements, rows.values[:, served.kept], auroc, manifest.set_cutoffs)
    by_site, by_time = {}, None
    for (holdout, name), figures in zip(tested, held_out, strict=True):
        if holdout is cohort.latest:
            by_time = LatestFigures(first_day=name, **dict(figures))
        else:
            by_site[name] = SiteFigures(site=name, **dict(figures))
    sites = [by_site[name] for name in in_natural_order(by_site)]
    ranked = importance.rank_features(served.schema, shuffles)
    names = [variable.name for variable in served.schema.variables]
    leading = [names.index(each.feature) for each in ranked[:LEADING]]
    effects = _effects(Bundle(manifest, graph), crossing.unseen.values[:, served.kept], scored, leading, processes)
    return Findings(
        graph, performance, comparison, ranked, gaps, sites, by_time, effects, comparisons, by_size, score_figures
    )


def _effects(bundle: Bundle, values: Floats, scored: Scored, positions: list[int], processes: int) -> list[Effect]:
    schema = bundle.manifest.table
    *_, predicted = schema.outcome.predicted(scored.probabilities).values()
    patients = spread_rows(values, predicted, effort_of(bundle.manifest.learners).trials)
    probabilities = Predictor(bundle).probabilities
    with ThreadPoolExecutor(processes) as pool:
        return list(pool.map(lambda at: effect_of(schema, probabilities, at, values[:, at], patients), positions))


def _compared(crossing: Crossing, manifest: Manifest, scored: Scored, parts: Integers) -> Comparison | None:
    by_learner = dict(zip(crossing.teams, crossing.scores, strict=True))
    return compare(manifest.table.outcome, scored, by_learner, parts, manifest.blend) if len(by_learner) > 1 else None


def _checked_graph(served: Served, manifest: Manifest) -> bytes:
    graph = served.graph()
    check_parity(Bundle(manifest, graph).to_bytes(), served.probe, served.probe_answers)
    return graph


def _probe_fold(
    crossing: Crossing, served: Served, manifest: Manifest, fold: int, pace: Pace
) -> tuple[importance.Shuffled, Trial]:
    """Its rows with cells shuffled and blanked, by its members alone, since the other folds have seen those rows.

    Only the served features are shuffled. Any other that this fold chose is blanked as often as they are.
    """
    outcome, others = manifest.table.outcome, crossing.fold_of_row != fold
    alone = manifest.model_copy(update={"imputers": [crossing.folds[fold].imputer], "blend": crossing.blend(others)})
    predictor, whole = Predictor(Bundle(alone, crossing.graph([fold]))), crossing.unseen[~others]

    def probabilities(rows: Rows, *, with_gaps: bool = False) -> Floats:
        values = whole.values[np.searchsorted(whole.numbers, rows.numbers)]
        if with_gaps:
            values[np.random.default_rng(fold).random(values.shape) < np.isnan(rows.values).mean(axis=1)[:, None]] = (
                np.nan
            )
        values[:, served.kept] = rows.values
        return predictor.probabilities(values)

    rows, predictions = whole.with_values(whole.values[:, served.kept]), effort_of(manifest.learners).trials
    shuffled = importance.shuffle_each(outcome, probabilities, importance.sample_rows(rows, predictions))
    return shuffled, try_gaps(partial(probabilities, with_gaps=True), rows, shuffled.movements, predictions, seed=fold)


def _measure_holdout(cohort: Cohort, crossing: Crossing, holdout: Holdout, name: str, pace: Pace) -> HeldOut:
    rows, scored = cohort.rows[holdout.tested[name]], None
    if holdout in crossing.by_holdout:
        by_learner = crossing.by_holdout[holdout][:, holdout.tested[name][holdout.held]]
        # At the starting shares and uncalibrated, since every fitted blend has seen these rows.
        blend = crossing.blend(slice(0))
        scored = Scored(rows.numbers, rows.labels, rows.groups, cohort.schema.outcome.probabilities(blend, by_learner))
    return measure_held_out(len(rows), scored, cohort.schema.outcome)
