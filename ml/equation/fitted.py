"""A fitted regression, as it is stored."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ml.columns.variable import Variable
from ml.equation.terms import Treatment, spans_of
from ml.outcomes.base import Outcome
from ml.outcomes.blend import Blend
from ml.outcomes.linear import LinearForm
from ml.types import Floats, Frozen

MOST_PARAMETERS = 1_500  # For intervals and a points score.


class Coefficient(Frozen):
    value: float
    interval: tuple[float, float] | None = None


class Contrast(Frozen):
    """One value of a variable against another."""

    treatment: int
    of: float
    against: float
    effects: list[Coefficient]
    """For each part."""


class Fitted(Frozen):
    form: LinearForm
    treatments: list[Treatment]
    coefficients: list[list[Coefficient]]
    """(parts, terms)"""
    contrasts: list[Contrast] = []
    bias: list[float]
    """Added to the learner's scores."""
    centres: list[float]
    """Each part's mean sum of terms, in training."""
    covariance: list[list[float]]
    """Of those sums."""
    is_shrunk: bool
    has_repeats: bool
    fills_are_fixed: bool
    blend: Blend
    """It changes nothing until the version is recalibrated."""

    @cached_property
    def weights(self) -> Floats:
        """(terms, parts)"""
        values = [[each.value for each in own] for own in self.coefficients]
        return np.array(values).reshape(len(values), -1).T

    @cached_property
    def by_treatment(self) -> list[tuple[Treatment, Floats]]:
        return [
            (each, self.weights[span]) for each, span in zip(self.treatments, spans_of(self.treatments), strict=True)
        ]

    def unbounded(self, variables: Sequence[Variable]) -> list[str]:
        """The terms that the rows leave free to be of any size."""
        if self.is_shrunk or not self.contrasts:
            return []
        names = [term.name for each in self.treatments for term in each.terms(variables[each.position])]
        return [name for at, name in enumerate(names) if any(own[at].interval is None for own in self.coefficients)]

    def sums(self, filled: Floats) -> Floats:
        """(rows, parts)"""
        sums = np.zeros((len(filled), len(self.form.parts)))
        for treatment, weights in self.by_treatment:
            sums += treatment.of_rows(filled) @ weights
        return sums

    def scores(self, sums: Floats) -> Floats:
        return np.asarray(sums @ self.form.spread + self.bias)

    def probabilities(self, outcome: Outcome, sums: Floats) -> Floats:
        return outcome.probabilities(self.blend, outcome.family.settled(self.scores(sums))[None])

    def typical_sums(self, part: int, own: Floats) -> Floats:
        """(rows, parts): where the other parts usually stand, given this one's sums."""
        covariance = np.array(self.covariance[part])
        slopes = covariance / covariance[part] if covariance[part] > 0 else np.eye(len(covariance))[part]
        return np.asarray(self.centres + np.outer(own - self.centres[part], slopes))
