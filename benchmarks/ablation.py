"""What each part of the Swin is worth: one network to a fold, uncalibrated, with and without that part."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from benchmarks import tables
from benchmarks.runs import print_table, run_all
from benchmarks.tables import Source
from ml.learners.neural.swin import SwinLearner, TableSwin
from ml.options import TrainingOptions
from ml.pace import Pace
from ml.prediction.inputs import read_rows
from ml.tables.reading import read_table
from ml.training.preparation import prepare_fold

# The blocks' shifts, the job's options and the recipe's changes.
VARIANTS: dict[str, tuple[tuple[int, ...], dict[str, Any], dict[str, Any]]] = {
    "nothing": ((0, 1), {}, {}),
    "the attention blocks": ((), {}, {}),
    "the shift": ((0, 0), {}, {}),
    "max-minus": ((0, 1), {"regularizer": "none"}, {}),
    "the steps": ((0, 1), {}, {"cuts": 0}),
}


def run_fold(source: Source, fold: int, variant: str) -> dict[str, Any]:
    shifts, chosen, changes = VARIANTS[variant]

    class Ablated(SwinLearner):
        def own_settings(self) -> dict[str, Any]:
            return super().own_settings() | changes

        def build(self) -> TableSwin:
            return TableSwin(self.widths, self.schema.outcome.width, self.recipe.dropout, shifts)

    train, test = source.splits()[fold]
    cohort, options, held_out = source.cohort(train), TrainingOptions(**chosen), read_table(source.csv(test))
    prepared = prepare_fold(cohort.schema, cohort.rows, options, fold, Pace())
    learner = Ablated("swin", options, cohort.schema, len(cohort.rows))
    logits = learner.fit(prepared, read_rows(cohort.schema, held_out).values, Pace()).logits
    return {"labels": cohort.schema.outcome.match(held_out), "probabilities": softmax(logits.astype(float), axis=1)}


def loss_ratio(by_table: Sequence[Sequence[Any]]) -> str:
    """Each table's labels and two models' probabilities. The geometric mean of the first's loss over the second's,
    with an interval from resampling tables, and rows within each."""
    random, logs = np.random.default_rng(0), []
    for labels, *models in by_table:
        losses = np.array([-np.log(each[np.arange(len(labels)), labels]) for each in models])
        weights = np.vstack([np.ones(len(labels)), random.poisson(size=(2000, len(labels)))])
        first, second = losses @ weights.T
        logs.append(np.log(first / second))
    observed, draws = np.array(logs)[:, 0], np.array(logs)[:, 1:]
    resampled = np.take_along_axis(draws, random.integers(len(draws), size=draws.shape), axis=0).mean(axis=0)
    low, high = np.exp(np.percentile(resampled, [2.5, 97.5]))
    return f"{np.exp(observed.mean()):.3f} ({low:.3f} to {high:.3f})"


def main() -> None:
    arguments = tables.parser(__doc__).parse_args()
    sources = tables.suite(arguments.data)
    runs = {
        f"{source.name}-{fold}-{variant}": partial(run_fold, source, fold, variant)
        for source in sources
        for fold in range(3)
        for variant in VARIANTS
    }
    results = run_all(runs, arguments.results / "ablation")

    def pooled(source: Source, variant: str, field: str) -> Any:
        return np.concatenate([results[f"{source.name}-{fold}-{variant}"][field] for fold in range(3)])

    def paired(source: Source, variant: str) -> list[Any]:
        whole = pooled(source, "nothing", "probabilities")
        return [pooled(source, variant, "labels"), pooled(source, variant, "probabilities"), whole]

    rows = [(variant, loss_ratio([paired(source, variant) for source in sources])) for variant in list(VARIANTS)[1:]]
    print_table("Ablation", ["without", "log loss over that with it"], rows)


if __name__ == "__main__":
    main()
