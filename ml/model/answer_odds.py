"""How likely each answer is, given those so far: a mixture of patterns, within each of which answers are independent.

A pattern is smoothed shares over many patients, so no row is kept.
"""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.columns.outliers import without_suspects
from ml.columns.variable import Variable
from ml.types import Floats, Frozen, Integers

MOST_VARIABLES = 100
_BANDS = 5
_MOST_LEVELS = 12
_MOST_PATTERNS = 40
_ROWS_TO_A_PATTERN = 60
_MOST_ROWS = 10_000
_SMOOTHING = 2.0  # Rows, with everyone's shares.
_ROUNDS = 12


class Answers(Frozen):
    """One variable's."""

    position: int
    values: list[float]
    """Its commonest levels, or the mean of each band."""
    starts: list[float] | None
    """Of a number's bands, from the second on."""
    shares: list[list[float]] = []
    """(patterns, values)"""

    def places(self, values: Floats) -> Integers:
        """-1 for a gap or a rare level."""
        if self.starts is not None:
            return np.where(np.isnan(values), -1, np.searchsorted(self.starts, values, "right"))
        matches = values[:, None] == self.values
        return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)

    @cached_property
    def table(self) -> Floats:
        shares = np.array(self.shares)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class AnswerOdds(Frozen):
    sizes: list[float]
    """Each pattern's share of the patients."""
    strata: list[int]
    """The outcome that each is of."""
    variables: list[Answers]
    """The most useful hundred."""

    def patterns_given(self, patient: Floats) -> Floats:
        scores = np.log(self.sizes)
        for each in self.variables:
            if not np.isnan(patient[each.position]) and (place := each.places(patient[[each.position]])[0]) >= 0:
                scores = scores + np.log(each.table[:, place])
        return np.asarray(softmax(scores))

    def drawn(self, patterns: Floats, count: int, width: int) -> Floats:
        """(count, width): synthetic patients, from these shares of the patterns. The same each time."""
        random, values = np.random.default_rng(0), np.full((count, width), np.nan)
        own = np.searchsorted(patterns.cumsum()[:-1], (np.arange(count) + 0.5) / count)
        for each in self.variables:
            places = (each.table[own].cumsum(axis=1)[:, :-1] < random.random((count, 1))).sum(axis=1)
            values[:, each.position] = np.array(each.values)[places]
        return values


def fit_answer_odds(schema: Schema, rows: Rows, worth: list[float]) -> AnswerOdds:
    random = np.random.default_rng(0)
    rows = rows[random.permutation(len(rows))[:_MOST_ROWS]]
    leading = sorted(np.argsort(np.negative(worth), kind="stable")[:MOST_VARIABLES].tolist())
    variables = [_answers(at, schema.variables[at], rows.values[:, at]) for at in leading]
    blocks = [each.places(rows.values[:, each.position])[:, None] == np.arange(len(each.values)) for each in variables]
    given, owner = np.hstack(blocks) * 1.0, np.repeat(range(len(blocks)), [block.shape[1] for block in blocks])
    same_variable = (owner[:, None] == owner) * 1.0

    def shares_of(counts: Floats) -> Floats:
        return np.asarray(counts / (counts @ same_variable))

    overall, sizes, shares = shares_of(given.sum(axis=0) + 0.5), [], []
    strata: list[int] = []
    # Each stratum of the outcome has patterns of its own, so that what tells them apart is never averaged away.
    for stratum in np.unique(rows.strata):
        own = given[rows.strata == stratum]
        count = max(min(len(own) // _ROWS_TO_A_PATTERN, _MOST_PATTERNS * len(own) // len(rows)), 1)
        belonging = random.dirichlet(np.ones(count), len(own))
        for _ in range(_ROUNDS if count > 1 else 1):
            size, share = belonging.sum(axis=0) + 1, shares_of(belonging.T @ own + _SMOOTHING * overall)
            belonging = softmax(own @ np.log(share).T + np.log(size), axis=1)
        strata += [int(stratum)] * count
        sizes.append(size)
        shares.append(share)
    rounded = np.vstack(shares).round(4).clip(min=1e-4)
    return AnswerOdds(
        sizes=(np.concatenate(sizes) / np.concatenate(sizes).sum()).tolist(),
        strata=strata,
        variables=[
            each.model_copy(update={"shares": rounded[:, owner == at].tolist()}) for at, each in enumerate(variables)
        ],
    )


def _answers(position: int, variable: Variable, values: Floats) -> Answers:
    seen = values[~np.isnan(values)]
    if variable.levels or not len(seen):
        counts = np.bincount(seen.astype(int), minlength=max(variable.levels, 1))
        return Answers(
            position=position, values=sorted(np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist()), starts=None
        )
    seen = without_suspects(seen)
    starts = np.unique(seen)[1:]
    if len(starts) >= _BANDS:
        starts = np.unique([*np.quantile(seen, np.arange(1, _BANDS) / _BANDS, method="higher")])
        starts = starts[starts > seen.min()] if starts[-1] > seen.min() else np.unique(seen)[1:2]
    bands = np.searchsorted(starts, seen, "right")
    means = np.bincount(bands, seen) / np.bincount(bands)
    return Answers(position=position, values=means.tolist(), starts=starts.tolist())
