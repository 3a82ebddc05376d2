"""Grades. Learners give the chance of reaching each, and the grades' own probabilities are the steps between those."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from scipy.special import logit

from ml.cells import grades, numbers, words
from ml.limits import Limits
from ml.messages import InputError, listing, quote, suggestion
from ml.metrics.bootstrap import estimate, resamples_for
from ml.metrics.intervals import widened
from ml.metrics.sample_size import SampleSize
from ml.outcomes.base import Cutoffs, Observed, Statement
from ml.outcomes.blend import Blend, Prior, normalised
from ml.outcomes.classes import questions, reading
from ml.outcomes.classes.outcome import Classes
from ml.outcomes.families.chances import Chances
from ml.outcomes.linear import Constants, Cut, LinearForm
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.outcomes.spec import OrderedDefinition, OutcomeSpec
from ml.tables.table import Table
from ml.types import Flags, Floats, Labels

_LEAST_CHANCE = 1e-4  # Two cuts may meet, and must not rule out the grade between them.


class Ordered(Classes):
    title = "a grade"
    cleanings = ("none", "bdr")
    can_be_balanced = False
    stratified_by = "grade"
    blend_shares = (0.4, 0.25, 0.35)

    kind: Literal["ordered"] = "ordered"  # type: ignore[assignment]

    @classmethod
    def read(cls, table: Table, spec: OutcomeSpec, limits: Limits) -> tuple[Self, Observed]:
        assert isinstance(spec.outcome, OrderedDefinition)
        spec.refuse("positive_class", "threshold", because="it is for two classes, and each cut here has its figures")
        unordered, (labels, _) = super().read(table, spec, limits)
        if len(unordered.classes) < 3:
            raise InputError(
                "wrong_order", f"Column {quote(spec.target)} has only two grades. Predict them as classes."
            )
        order = _in_order(unordered, spec.outcome.order)
        places = np.array([order.index(name) for name in unordered.classes])
        return unordered.model_copy(update={"classes": order}), Observed(np.where(labels < 0, labels, places[labels]))

    def statement(self, spec: OutcomeSpec) -> Statement:
        return Statement(f"The grades rise in this order: {listing(map(quote, self.classes), most=20)}.")

    @property
    def definition(self) -> dict[str, Any]:
        return {"kind": self.kind, "order": self.classes}

    @cached_property
    def family(self) -> Chances:  # type: ignore[override]
        return Chances(len(self.classes) - 1, are_cuts=True)

    def targets(self, labels: Labels) -> Labels:
        return (labels[:, None] > np.arange(self.width)).astype(np.float32)

    def calibrate(self, by_learner: Floats, labels: Labels, shares: Sequence[float], prior: Prior) -> Blend:
        return self.family.fit_blend(by_learner, self.targets(labels), shares, prior)

    def probabilities(self, blend: Blend, by_learner: Floats) -> Floats:
        reaching = -np.sort(-self.family.natural(self.family.blended(blend, by_learner)), axis=1)
        return normalised((-np.diff(reaching, axis=1, prepend=1, append=0)).clip(min=_LEAST_CHANCE))

    def scores_of(self, probabilities: Floats) -> Floats:
        return np.asarray(logit(_reaching(probabilities)))

    @property
    def _cut_names(self) -> list[str]:
        return [f"{name} or above" for name in self.classes[1:]]

    def predicted(self, probabilities: Floats) -> dict[str, Floats]:
        return {f"Risk of {name}": own for name, own in zip(self._cut_names, _reaching(probabilities).T, strict=True)}

    @property
    def linear_form(self) -> LinearForm:
        return LinearForm(
            parts=["a higher grade"],
            spread=[[1] * self.width],
            ratio="odds ratio",
            scored_parts=1,
            rule="With a cut's own intercept, the chance of reaching it is 1 / (1 + exp(−predictor)). A grade's "
            "probability is the step from its cut to the next, or the least value if that is more. All are then "
            "scaled to add up to 1.",
            least=_LEAST_CHANCE,
        )

    def constants(self, form: LinearForm, part: int, bias: Floats, centre: float) -> Constants:
        cuts = [Cut(of=name, intercept=own) for name, own in zip(self._cut_names, bias.tolist(), strict=True)]
        return Constants(intercept=cuts[0].intercept, cuts=cuts)

    def informative_rows(self, labels: Labels) -> float:
        """Whitehead's effective sample size, on the scale of the events of two even classes."""
        return float(len(labels) * (1 - ((np.bincount(labels) / len(labels)) ** 3).sum()) * 2 / 3)

    def measure(self, scored: Scored, *, with_curves: bool = True, resamples: int | None = None) -> Performance:
        resamples = resamples or resamples_for(len(scored.labels), 2 * self.width + 1)
        as_classes, cuts = super().measure(scored, with_curves=with_curves, resamples=resamples), self._cuts(scored)
        errors = np.square(cuts.probabilities - cuts.labels).mean(axis=1)
        ranked = estimate(lambda weights: {"": errors @ weights / weights.sum(axis=0)}, scored.groups, resamples)[""]
        by_cut = questions.measure_questions(
            cuts, self._cut_names, self.threshold or 0.5, with_curves=with_curves, resamples=resamples
        )
        metrics = as_classes.metrics | {"ranked_probability_score": widened(ranked, scored.widening)}
        return as_classes.model_copy(update={"metrics": metrics, "by_cut": by_cut})

    def judge_sample_size(self, scored: Scored, parameters: int, patients: int) -> SampleSize:
        return questions.judge_sample_size(self._cuts(scored), parameters, patients)

    def _sets(self, probabilities: Floats, cutoffs: Cutoffs) -> Flags:
        included = super()._sets(probabilities, cutoffs)
        return np.asarray((included.cumsum(axis=1) > 0) & (included[:, ::-1].cumsum(axis=1)[:, ::-1] > 0))

    def _cuts(self, scored: Scored) -> Scored:
        rankings = None if scored.rankings is None else _reaching(scored.rankings)
        return replace(
            scored, labels=self.targets(scored.labels), probabilities=_reaching(scored.probabilities), rankings=rankings
        )


def _reaching(probabilities: Floats) -> Floats:
    """The chance of each grade or a higher one, from the second grade on."""
    return np.asarray(probabilities[:, ::-1].cumsum(axis=1)[:, -2::-1])


def order_by_value(classes: list[str]) -> list[str] | None:
    """Where each is a number, or a grade such as 2+."""
    if all(numbers.scan(words.fold(name)) for name in classes):
        values = [scan.under(".") for name in classes if (scan := numbers.scan(words.fold(name)))]
    else:
        values = [value for name in classes if (value := grades.grade(words.fold(name))) is not None]
    return [name for _, name in sorted(zip(values, classes, strict=True))] if len(set(values)) == len(classes) else None


def _in_order(found: Classes, stated: list[str] | None) -> list[str]:
    if stated is None:
        if order := order_by_value(found.classes):
            return order
        raise InputError(
            "wrong_order",
            f"Nothing says how {listing(map(quote, found.classes), most=20)} rank. List them as `order`, lowest first.",
        )
    key = reading.class_keys(set(map(words.fold, found.classes)))
    by_key, set_aside = {key(name): name for name in found.classes}, set(map(key, found.texts))
    for name in stated:
        if key(name) not in set_aside:
            raise InputError(
                "wrong_order",
                f"No row has the grade {quote(name)}, so it cannot be in `order`. {suggestion(name, found.classes)}",
            )
    order = [by_key[key(name)] for name in stated if key(name) in by_key]
    if wrong := [quote(name) for name in found.classes if order.count(name) != 1]:
        raise InputError("wrong_order", f"`order` must name each grade once, which is not so of {listing(wrong)}.")
    return order
