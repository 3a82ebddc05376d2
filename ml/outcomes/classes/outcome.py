"""Classes, as the rest of the product sees them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ml.cells import words
from ml.cells.rules import RULES
from ml.columns.kinds import infer_kind
from ml.columns.profiling import survey_column
from ml.columns.survey import Survey
from ml.limits import Limits
from ml.messages import InputError, listing, quote, suggestion
from ml.metrics.bootstrap import Estimate
from ml.metrics.sample_size import SampleSize
from ml.outcomes.base import LEFT_OUT, NO_OUTCOME, Corrections, Cutoffs, Figures, Headline, Observed, Outcome, Statement
from ml.outcomes.blend import Blend, Prior
from ml.outcomes.classes import calibration, measuring, reading, sample_size, sets
from ml.outcomes.classes.decision import Decision
from ml.outcomes.classes.event import adverse_among
from ml.outcomes.classes.figures import Scorer
from ml.outcomes.classes.intervals import Intervals
from ml.outcomes.families.softmax import Softmax
from ml.outcomes.linear import Constants, LinearForm
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.outcomes.spec import OutcomeSpec, not_for_this_outcome
from ml.tables.table import Table
from ml.types import Flags, Floats, Integers, Labels


class Classes(Outcome):
    title = "classes"
    figures = Figures("auroc", "log_loss", ("auroc", "log_loss", "brier", "accuracy", "macro_f1"))
    regression = "logistic"
    cleanings: ClassVar[tuple[str, ...]] = ("none", "bdr", "bdr-classic")
    can_be_balanced = True
    stratified_by = "class"

    kind: Literal["classes"] = "classes"
    classes: list[str]
    positive_class: str | None = None
    healthy_class: str | None = None
    threshold: float | None = None
    left_out: list[str] = []

    @property
    def decision(self) -> Decision:
        named = (self.positive_class, self.healthy_class)
        positive, healthy = (None if name is None else self.classes.index(name) for name in named)
        return Decision(self.classes, positive, healthy, self.threshold)

    @property
    def lacks_event(self) -> bool:
        return len(self.classes) == 2 and self.positive_class is None

    @classmethod
    def read(cls, table: Table, spec: OutcomeSpec, limits: Limits) -> tuple[Self, Observed]:
        reading.check_correction(spec.target, spec.columns)
        survey = survey_column(table, spec.target, spec.columns.get(spec.target))
        if survey.unrecorded and infer_kind(survey)[0] in ("boolean", "number"):  # As the profile has reported.
            survey = Survey(survey.name, survey.cells, [*survey.missing_codes, *survey.unrecorded])
        found = reading.find_classes(survey, spec, limits)
        outcome = cls(
            target=spec.target,
            classes=found.classes,
            positive_class=found.positive_class,
            healthy_class=found.healthy_class,
            threshold=spec.threshold,
            missing_codes=survey.missing_codes,
            left_out=spec.exclude_classes,
        )
        return outcome, Observed(found.labels)

    def observe(self, table: Table, corrections: Corrections) -> Observed:
        reading.check_correction(self.target, corrections)
        cells, rules = table.columns[self.target], RULES[self.trained_under]
        declared = set(map(rules.key, table.declared_missing.get(self.target, ())))
        class_key = reading.class_keys(set(map(rules.fold, self.classes)), self.trained_under)
        known = {class_key(name): NO_OUTCOME for name in self.missing_codes}
        known |= {class_key(name): LEFT_OUT for name in self.left_out}
        known |= {class_key(name): label for label, name in enumerate(self.classes)}

        def label_of(text: str) -> int:
            if rules.fold(text) in rules.missing or rules.key(text) in declared:
                return NO_OUTCOME
            if class_key(text) in known:
                return known[class_key(text)]
            if self.withheld and (label := self.withheld.meaning_of(rules.key(text))) is not None:
                return label
            if rules.fold(text) in rules.not_recorded:
                return NO_OUTCOME
            raise InputError(
                "unknown_class",
                f"Row {cells.first_row(text)} has the outcome {quote(text)}, which the model does not know. "
                f"{suggestion(text, self.classes)}",
            )

        return Observed(np.array(list(map(label_of, cells.distinct)))[cells.codes])

    def match(self, table: Table, corrections: Corrections) -> Observed:
        labels = self.observe(table, corrections).labels
        if len(np.unique(labels[labels >= 0])) < 2:
            raise InputError("one_class", f"Column {quote(self.target)} needs rows of two classes or more.")
        return Observed(labels)

    @property
    def texts(self) -> list[str]:
        return [*self.classes, *self.missing_codes, *self.left_out]

    def withholding(self, must_withhold: Callable[[str], bool]) -> Self:
        return self._withholding(
            must_withhold, RULES[self.trained_under].key, {"missing_codes": NO_OUTCOME, "left_out": LEFT_OUT}
        )

    def statement(self, spec: OutcomeSpec) -> Statement:
        if len(self.classes) > 2:
            return Statement(f"Each of the {len(self.classes)} classes is judged against the rest.")
        if self.positive_class is None:
            return Statement(
                f"Nothing says whether {quote(self.classes[0])} or {quote(self.classes[1])} is the event, so both have "
                "their figures. A job can say so with `positive_class`.",
                is_caution=True,
            )
        if spec.positive_class is not None or spec.healthy_class is not None:
            reason = "as the job stated"
        elif words.truth(words.key(self.positive_class)):
            reason = f"the yes of {quote(self.target)}, so that is what a risk is the chance of"
        else:
            reason = "going by the words of the classes"
        return Statement(f"The event is {quote(self.positive_class)}, {reason}.")

    def as_time_to_event(self, time: str) -> dict[str, Any] | None:
        event = adverse_among(self.classes, self.target)
        censored = [name for name in self.classes if name != event] if event else ["?"]
        return {"kind": "time_to_event", "time": time, "event": [event or "?"], "censored": censored}

    @property
    def definition(self) -> dict[str, Any]:
        return {"kind": self.kind}

    @property
    def summary(self) -> dict[str, Any]:
        return super().summary | self.model_dump(include={"classes", "positive_class", "threshold"})

    def is_same_as(self, other: Outcome) -> bool:
        return isinstance(other, Classes) and reading.is_same_outcome(
            (other.target, other.classes), (self.target, self.classes)
        )

    @property
    def in_words(self) -> str:
        return f"{quote(self.target)} ({listing(self.classes)})"

    @property
    def stratum_names(self) -> list[str]:
        return self.classes

    def strata(self, labels: Labels) -> Integers:
        return labels

    def indicators(self, labels: Labels) -> dict[str, Flags]:
        return {name: labels == label for label, name in enumerate(self.classes)}

    def essentials(self, labels: Labels) -> dict[str, Flags]:
        return {f"of class {quote(name)}": rows for name, rows in self.indicators(labels).items()}

    @cached_property
    def family(self) -> Softmax:
        return Softmax(len(self.classes))

    def probabilities(self, blend: Blend, by_learner: Floats) -> Floats:
        return blend.probabilities(by_learner)

    def scores_of(self, probabilities: Floats) -> Floats:
        return np.log(probabilities)

    def losses(self, probabilities: Floats, labels: Labels) -> Floats:
        return np.asarray(-np.log(probabilities[np.arange(len(labels)), labels]))

    def calibrate(self, by_learner: Floats, labels: Labels, shares: Sequence[float], prior: Prior) -> Blend:
        return calibration.fit_blend(by_learner, labels, shares, prior)

    @property
    def _events(self) -> list[int]:
        """Of two classes, the second stands for the event where nothing says which it is."""
        return self.decision.reported[-1:] if len(self.classes) == 2 else self.decision.reported

    def predicted(self, probabilities: Floats) -> dict[str, Floats]:
        return {f"Risk of {self.classes[at]}": probabilities[:, at] for at in self._events}

    @property
    def linear_form(self) -> LinearForm:
        reference = 1 - self._events[0] if len(self.classes) == 2 else self.decision.healthy or 0
        others = [at for at in range(len(self.classes)) if at != reference]
        return LinearForm(
            parts=[self.classes[at] for at in others],
            spread=np.eye(len(self.classes))[others].tolist(),
            ratio="odds ratio",
            scored_parts=len(others),
            against=self.classes[reference],
            rule=f"The risk of {quote(self.classes[others[0]])} is 1 / (1 + exp(−predictor))."
            if len(others) == 1
            else f"A class's odds against {quote(self.classes[reference])} are the exponential of its predictor. Its "
            "probability is those odds over 1 plus the sum of all the odds.",
        )

    def constants(self, form: LinearForm, part: int, bias: Floats, centre: float) -> Constants:
        return Constants(intercept=bias @ form.spread[part] - bias[_reference(form)])

    def read_off(self, probabilities: Floats, form: LinearForm, part: int) -> dict[str, Floats]:
        if len(form.parts) == 1:
            return self.predicted(probabilities)
        name = f"Odds against {self.classes[_reference(form)]}"
        return {name: probabilities @ form.spread[part] / probabilities[:, _reference(form)]}

    def from_chances(self, chances: Floats) -> Floats | None:
        if len(self.classes) > 2:
            return None
        return np.where(np.arange(2) == self._events[0], chances[:, None], 1 - chances[:, None])

    def adopting(self, threshold: float, positive_class: str | None) -> Self:
        if len(self.classes) > 2:
            raise not_for_this_outcome("threshold", "of three classes or more a patient is given the likeliest")
        if self.positive_class is not None and positive_class not in (None, self.positive_class):
            raise InputError(
                "wrong_positive_class", f"This version's event is {quote(self.positive_class)}, and stays so."
            )
        return self.as_asked(threshold, positive_class)

    def as_asked(self, threshold: float | None, positive_class: str | None) -> Self:
        event = self.positive_class if positive_class is None else positive_class
        can_change = len(self.classes) == 2 and event in self.classes and self.threshold is None
        if event != self.positive_class and not can_change:
            raise InputError(
                "wrong_positive_class",
                "`positive_class` must be one of exactly two classes, and cannot change the event of a version "
                f"that has a threshold. The classes are {listing(map(quote, self.classes))}.",
            )
        if threshold is not None:
            reading.check_threshold(self.classes, event)
        return self.model_copy(update={"positive_class": event, "threshold": threshold or self.threshold})

    def measure(self, scored: Scored, *, with_curves: bool = True, resamples: int | None = None) -> Performance:
        return measuring.measure(scored, self.decision, with_curves=with_curves, resamples=resamples)

    def headline(self, scored: Scored) -> Headline:
        return Intervals(Scorer(scored, self.decision), scored)

    def figures_of_event(self, performance: Performance) -> dict[str, Estimate]:
        positive = self.decision.positive
        return {} if positive is None else performance.by_class[positive].metrics

    def discrimination(self, scored: Scored) -> float:
        return float(Scorer(scored, Decision(self.classes)).headline(np.ones(len(scored.labels)))["auroc"])

    def judge_sample_size(self, scored: Scored, parameters: int, patients: int) -> SampleSize:
        return sample_size.judge_sample_size(scored, parameters, patients)

    def fit_cutoffs(self, scored: Scored, *, has_repeats: bool = False) -> list[float]:
        return sets.fit_repeated_cutoffs(scored) if has_repeats else sets.fit_cutoffs(scored)

    def _sets(self, probabilities: Floats, cutoffs: Cutoffs) -> Flags:
        return sets.prediction_sets(probabilities, cutoffs, self.decision.call(probabilities))

    def coverage(self, scored: Scored, cutoffs: Cutoffs) -> dict[str, float]:
        included = self._sets(scored.probabilities, cutoffs)
        present = np.unique(scored.labels)
        return {self.classes[label]: included[scored.labels == label, label].mean() for label in present}

    def answers(self, probabilities: Floats, cutoffs: Cutoffs, abstained: Collection[int]) -> list[dict[str, Any]]:
        called = self.decision.call(probabilities)
        included = self._sets(probabilities, cutoffs).tolist()
        return [
            {
                "label": None if row in abstained else self.classes[label],
                "probabilities": dict(zip(self.classes, risks, strict=True)),
                "prediction_set": list(compress(self.classes, included[row])),
            }
            for row, (label, risks) in enumerate(zip(called.tolist(), probabilities.tolist(), strict=True))
        ]

    def agrees(self, one: Floats, others: Floats) -> Flags:
        return np.asarray(self.decision.call(others) == self.decision.call(one))

    def explained(self, probabilities: Floats) -> tuple[int, str]:
        positive = self.decision.positive
        position = int(probabilities.argmax()) if positive is None else positive
        return position, self.classes[position]

    @property
    def result_columns(self) -> list[str]:
        return ["label", *(f"probability_{name}" for name in self.classes), "prediction_set"]

    def result_cells(self, answer: Mapping[str, Any]) -> list[str | float]:
        return [answer["label"] or "", *answer["probabilities"].values(), "; ".join(answer["prediction_set"])]


def _reference(form: LinearForm) -> int:
    return int(np.sum(form.spread, axis=0).argmin())
