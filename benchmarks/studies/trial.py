"""One trial as the papers run it: a single uncalibrated network, scored on rows that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from benchmarks.tables import Source
from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.cohort.splits import FOLDS, assign_parts
from ml.evaluation.external import ValidationSpec, read_external
from ml.learners.base import load
from ml.options import TrainingOptions
from ml.outcomes.scored import Scored
from ml.pace import Pace
from ml.tables.reading import read_table
from ml.training.preparation import prepare_fold
from ml.types import Flags

TRIALS = range(5)


@dataclass(frozen=True)
class Split:
    schema: Schema
    train: Rows
    test: Rows


def held_out_fifth(source: Source, trial: int) -> Split:
    """The five trials hold out the five folds in turn, so every variant meets the same rows."""
    cohort = source.cohort()
    held = assign_parts(cohort.rows.labels, cohort.rows.groups, FOLDS, seed=0) == trial
    return Split(cohort.schema, cohort.rows[~held], cohort.rows[held])


def given_split(train: Source, test: Source, healthy_class: str) -> Split:
    cohort = train.cohort()
    schema = cohort.schema.model_copy(
        update={"outcome": cohort.schema.outcome.model_copy(update={"healthy_class": healthy_class})}
    )
    return Split(schema, cohort.rows, read_external(schema, read_table(test.csv()), ValidationSpec()).rows)


def run_trial(split: Split, trial: int, *, kept: Flags | None = None, **chosen: Any) -> dict[str, Any]:
    options = TrainingOptions(**chosen)
    fold = prepare_fold(split.schema, split.train, options, trial, Pace())
    fold = fold if kept is None else replace(fold, kept=kept)
    learner, test = load(options.model)(options.model, options, split.schema, len(fold.rows)), split.test
    member = learner.fit(fold, test.values, Pace())
    scored = Scored(test.numbers, test.labels, test.groups, softmax(member.logits.astype(float), axis=1))
    figures = split.schema.outcome.headline(scored)(np.ones(len(test)))
    result: dict[str, Any] = {name: float(value) for name, value in figures.items()}
    result |= {"kept": fold.kept, "history": member.history.model_dump()}
    if cleaning := member.cleaning:
        errors = 1 - cleaning.probabilities[np.arange(len(fold.rows)), fold.rows.labels]
        is_ill = fold.rows.labels != split.schema.outcome.decision.healthy
        result["ill_removed"] = cleaning.removed[is_ill].mean()
        result["error_histograms"] = [np.histogram(errors[rows], 20, (0, 1))[0] for rows in (~is_ill, is_ill)]
    return result


def spread(values: Sequence[float]) -> str:
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}"
