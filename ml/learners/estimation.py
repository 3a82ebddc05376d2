"""Fitting the regression that can be printed, in the features' own units."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.linalg import block_diag, helmert

from ml.equation.fitted import MOST_PARAMETERS, Coefficient, Contrast, Fitted
from ml.equation.terms import Treatment, scaled_columns, spans_of, treat
from ml.learners import problems
from ml.learners.fold import Fold
from ml.learners.newton import by_patient, refine
from ml.learners.ridge import Line, Problem, Ridge
from ml.metrics.bootstrap import Z
from ml.outcomes.blend import Blend
from ml.outcomes.families.chances import Chances
from ml.outcomes.families.hazards import Hazards
from ml.outcomes.families.normal import Normal
from ml.outcomes.linear import LinearForm
from ml.pace import Pace
from ml.types import Floats

# Inverse penalties, which are the variances of a prior on the effect of a level or of a standard deviation.
UNPENALISED = 1e6  # It only keeps a level without events finite.
_WEAK = 25.0
_UNBOUNDED = 30.0  # A standard error past this says nothing.
_OWED_TO_PRIOR = 0.25  # Nor does one that keeps this share of the prior's variance.

_MOSTLY_STRANGERS = 0.9  # Patients to a row.
_EVENTS_TO_A_PARAMETER = 10
_EVENTS_FOR_FOUR_KNOTS = 2_000


class _Piece(NamedTuple):
    """Some parts of a regression that are fitted together."""

    problem: Problem
    as_parts: Floats  # (effects, its parts)
    shifts: Floats


@dataclass(frozen=True)
class Settings:
    inverse_penalty: float | None  # None has it chosen by cross-validation.
    splines: bool = True
    rows: int | None = None  # Of the whole table, so that the folds judge a model with the same terms.
    with_intervals: bool = False


class Estimation:
    def __init__(self, fold: Fold, settings: Settings, pace: Pace) -> None:
        self._fold, self._settings, self._outcome = fold, settings, fold.schema.outcome
        self._is_shrunk = settings.inverse_penalty != UNPENALISED
        self.treatments = self._treatments()
        x, self._scalings, self._centres = scaled_columns(self.treatments, fold.imputer.fill(fold.rows.values, float))
        self.ridge = Ridge(fold, x, pace)
        self._targets = fold.targets(fold.rows)

    def in_own_units(self, line: Line) -> Line:
        spans = zip(self._scalings, spans_of(self.treatments), strict=True)
        weight = np.vstack([line.weight[:0], *(scaling @ line.weight[span] for scaling, span in spans)])
        return Line(weight, line.bias - self._centres @ weight)

    def fit(self) -> tuple[Fitted, Floats]:
        """And the rows' scores under it."""
        form, terms = self._outcome.linear_form, len(self._centres)
        pieces, contrasts = self._pieces(form), _contrasts(self.treatments)
        is_bounded = self._settings.with_intervals and 0 < terms * pieces[0].as_parts.shape[1] <= MOST_PARAMETERS
        # Each term, then each contrast, as a sum of the terms.
        asked = np.vstack([np.eye(terms), *(sums for *_, sums in contrasts)]) if is_bounded else None
        lines, intervals = zip(*(self._solve(piece, asked) for piece in pieces), strict=True)

        by_part = np.hstack([line.weight @ piece.as_parts for line, piece in zip(lines, pieces, strict=True)])
        sums = self.ridge.x @ by_part
        bias = self._bias(lines, sums @ form.spread)
        weights, offsets = self.in_own_units(Line(by_part, np.zeros(len(form.parts))))
        values = np.vstack([weights, *(own @ weights for *_, own in contrasts)])
        ends = np.concatenate(intervals, axis=1) if is_bounded else np.full((*values.shape, 2), np.nan)
        found = [list(map(_coefficient, *each)) for each in zip(values, ends, strict=True)]
        fitted = Fitted(
            form=form,
            treatments=self.treatments,
            coefficients=[[own[part] for own in found[:terms]] for part in range(len(form.parts))],
            contrasts=[
                Contrast(treatment=at, of=of, against=against, effects=effects)
                for (at, of, against, _), effects in zip(contrasts, found[terms:], strict=True)
            ],
            bias=(bias + offsets @ form.spread + self._fold.prior_shift).tolist(),
            centres=(sums.mean(axis=0) - offsets).tolist(),
            covariance=np.atleast_2d(np.cov(sums.T)).tolist(),
            is_shrunk=self._is_shrunk,
            has_repeats=self._has_repeats,
            fills_are_fixed=not self._fold.imputer.discrete,
            blend=Blend(weights=[1], slope=1, bias=[0] * self._outcome.width),
        )
        return fitted, sums @ form.spread + bias

    def _treatments(self) -> list[Treatment]:
        """With splines if the rarest outcome still has ten patients to a parameter."""
        fold, rows = self._fold, self._fold.rows
        treated = partial(
            treat, fold.schema.variables, rows.values, fold.kept, fold.imputer.fills, is_capped=self._is_shrunk
        )
        events = self._outcome.informative_rows(rows.labels) * (self._settings.rows or len(rows)) / len(rows)
        for knots in ((4, 3) if events >= _EVENTS_FOR_FOUR_KNOTS else (3,)) if self._settings.splines else ():
            treatments = treated(knots=knots)
            if sum(each.width for each in treatments) * _EVENTS_TO_A_PARAMETER <= events:
                return treatments
        return treated(knots=0)

    def _pieces(self, form: LinearForm) -> list[_Piece]:
        family, targets, one = self._outcome.family, self._targets, np.eye(1)
        match family:
            case Chances() if len(form.parts) < family.width:
                return [_Piece(problems.proportional_odds(family, targets), one, np.eye(family.width))]
            case Chances():
                return [_Piece(problems.yes_or_no(Chances(1), own[:, None]), one, one) for own in targets.T]
            case Hazards():
                labels = self._fold.rows.labels
                return [_Piece(problems.cox(labels, cause + 1), one, one[:0]) for cause in range(family.causes)]
            case Normal():
                return [_Piece(problems.least_squares(targets), one / form.spread[0][0], one)]
            case _:
                # Contrasts at right angles, so that the penalty treats every class alike.
                parallel = np.eye(2)[1:] if family.width == 2 else helmert(family.width)
                spread = np.array(form.spread)
                against_reference = spread - (1 - spread.sum(axis=0))
                return [_Piece(problems.multinomial(targets, parallel), parallel @ against_reference.T, parallel)]

    def _solve(self, piece: _Piece, asked: Floats | None) -> tuple[Line, Floats | None]:
        """And the intervals of what is asked: (asked, its parts, 2)."""
        ridge, problem, penalty = self.ridge, piece.problem, self._settings.inverse_penalty
        line = ridge.tuned(problem) if penalty is None else ridge.fixed(problem, penalty)
        if asked is None:
            return line, None
        weakest = _WEAK if self._is_shrunk else UNPENALISED
        start = ridge.fixed(problem, weakest, line) if self._is_shrunk else line
        free, covariance = refine(ridge.x, problem, piece.shifts, weakest, start)

        asked = asked @ block_diag(*self._scalings)
        weights, groups = slice(free.weight.size), self._fold.rows.groups

        def errors_under(whole: Floats) -> Floats:
            by_effect = whole[weights, weights].reshape(*free.weight.shape * 2)
            by_part = np.einsum("iejf,ep,fp->pij", by_effect, piece.as_parts, piece.as_parts, optimize=True)
            return np.asarray(np.sqrt(((asked @ by_part) * asked).sum(axis=2).clip(min=0)).T)

        errors = errors_under(covariance)
        is_unbounded = errors > min(_UNBOUNDED, np.sqrt(_OWED_TO_PRIOR * weakest)) * np.outer(
            np.linalg.norm(asked, axis=1), np.linalg.norm(piece.as_parts, axis=0)
        )
        reach = self._standard_errors_to_an_end(free, covariance[weights, weights]) * errors
        if self._has_repeats:  # Never surer than if the rows were independent.
            reach = np.maximum(
                reach, Z * errors_under(by_patient(ridge.x, problem, piece.shifts, free, covariance, groups))
            )
        centres, reach = asked @ free.weight @ piece.as_parts, np.where(is_unbounded, np.nan, reach)
        return line if self._is_shrunk else free, np.stack([centres - reach, centres + reach], axis=-1)

    @property
    def _has_repeats(self) -> bool:
        return len(np.unique(self._fold.rows.groups)) < _MOSTLY_STRANGERS * len(self._fold.rows)

    def _standard_errors_to_an_end(self, free: Line, covariance: Floats) -> float:
        """Least squares leaves the errors' own spread out of its curvature."""
        if not isinstance(self._outcome.family, Normal):
            return Z
        residuals = self._targets - free(self.ridge.x)[:, 0]
        owed_to_penalty = np.trace(covariance) / (_WEAK if self._is_shrunk else UNPENALISED)
        freedom = len(residuals) - 1 - round(len(covariance) - owed_to_penalty)
        return float(stats.t.ppf(0.975, freedom) * np.sqrt(residuals @ residuals / freedom)) if freedom > 0 else np.nan

    def _bias(self, lines: tuple[Line, ...], effects: Floats) -> Floats:
        family = self._outcome.family
        match family:
            case Hazards():
                return family.efron(effects, *self._fold.rows.labels.T)
            case Normal():
                return np.append(lines[0].bias, family.starting_scores(self._targets - effects[:, 0])[1])
            case _:
                return np.concatenate([line.bias for line in lines])


def _contrasts(treatments: list[Treatment]) -> list[tuple[int, float, float, Floats]]:
    """For each: its treatment, the two values, and their difference in every term."""
    contrasts, spans = [], spans_of(treatments)
    for at, treatment in enumerate(treatments):
        pairs = [(float(level), float(treatment.reference or 0)) for level in treatment.levels]
        if treatment.quartiles:
            pairs = [(treatment.quartiles[2], treatment.quartiles[0])]
        for pair in pairs:
            difference = np.zeros(spans[-1].stop)
            difference[spans[at]] = np.subtract(*treatment.at(pair))
            contrasts.append((at, *pair, difference))
    return contrasts


def _coefficient(value: float, ends: Floats) -> Coefficient:
    if np.isnan(ends).any():
        return Coefficient(value=value)
    return Coefficient(value=value, interval=(min(ends[0], value), max(ends[1], value)))
