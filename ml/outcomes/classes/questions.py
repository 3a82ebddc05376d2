"""Questions of yes or no, such as each label or each cut of a grade, judged as two classes are."""

from dataclasses import replace

import numpy as np

from ml.metrics.sample_size import SampleSize
from ml.outcomes.classes import measuring, sample_size
from ml.outcomes.classes.decision import Decision
from ml.outcomes.performance import ClassPerformance
from ml.outcomes.scored import Scored
from ml.types import Floats


def each_question(scored: Scored) -> list[Scored]:
    """Given rows whose labels and probabilities have a column for each."""

    def both_ways(chances: Floats | None, at: int) -> Floats | None:
        return None if chances is None else np.column_stack([1 - chances[:, at], chances[:, at]])

    return [
        replace(
            scored,
            labels=scored.labels[:, at].astype(int),
            probabilities=np.column_stack([1 - chances, chances]),
            rankings=both_ways(scored.rankings, at),
        )
        for at, chances in enumerate(scored.probabilities.T)
    ]


def measure_questions(
    scored: Scored, names: list[str], threshold: float, *, with_curves: bool, resamples: int
) -> list[ClassPerformance]:
    return [
        measuring.measure(
            own, Decision(["", name], positive=1, threshold=threshold), with_curves=with_curves, resamples=resamples
        ).by_class[1]
        for name, own in zip(names, each_question(scored), strict=True)
    ]


def judge_sample_size(scored: Scored, parameters: int, patients: int) -> SampleSize:
    """By the question that needs most patients."""
    each = (sample_size.judge_sample_size(own, parameters, patients) for own in each_question(scored))
    return max(each, key=lambda size: size.needed)
