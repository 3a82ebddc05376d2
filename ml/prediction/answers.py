"""What the model says of each patient."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ml.cohort.schema import Schema
from ml.messages import Notice
from ml.model.bundle import Manifest
from ml.model.predictor import Predictor
from ml.prediction.explanation import Explanation, explain
from ml.prediction.inputs import NOTHING_KNOWN, Inputs
from ml.prediction.interview import NextQuestion, is_settled, next_questions
from ml.types import Floats, Frozen


class _Prediction(Frozen):
    imputed: list[str]
    """The features that were missing and have been filled in."""
    warnings: list[Notice]
    abstention: Notice | None = None
    """Why the model declines. There is then no label, and the numbers are not to be trusted."""
    explanation: Explanation | None = None
    next_questions: list[NextQuestion] | None = None
    """With `ask_next`: the missing features, the most telling first."""
    is_settled: bool | None = None
    """With `ask_next`: whether answering them all is unlikely to change the result."""


class _Class(Frozen):
    label: str | None
    """The likeliest class, or the one that the version's threshold calls. Null when the model abstains."""
    probabilities: dict[str, float]
    prediction_set: list[str]
    """A set that holds the true class about 90% of the time. It widens with what is missing."""


class Risk(Frozen):
    horizon: float
    risk: float


class RiskCurve(Frozen):
    """From a risk of 0 before time 0, up to the last horizon."""

    times: list[float]
    risks: list[float]


class _Risks(Frozen):
    risks: list[Risk]
    """The chance of the event by each horizon."""
    competing_risks: list[Risk]
    """That of a competing event coming first. Empty where training had none."""
    curve: RiskCurve


class _Number(Frozen):
    value: float
    """The mean among patients like this one."""
    interval: tuple[float, float]
    """It holds the true value about 90% of the time."""


class _Labels(Frozen):
    labels: list[str] | None
    """Those whose chance reaches the version's threshold. Null when the model abstains."""
    probabilities: dict[str, float]
    """Each label's own. They need not add up to 1."""


class ClassPrediction(_Prediction, _Class):
    """Of classes, or of grades."""


class TimeToEventPrediction(_Prediction, _Risks):
    pass


class NumberPrediction(_Prediction, _Number):
    pass


class LabelsPrediction(_Prediction, _Labels):
    pass


Prediction = ClassPrediction | TimeToEventPrediction | NumberPrediction | LabelsPrediction
_PREDICTIONS: dict[str, type[Prediction]] = {
    "classes": ClassPrediction,
    "ordered": ClassPrediction,
    "time_to_event": TimeToEventPrediction,
    "number": NumberPrediction,
    "labels": LabelsPrediction,
}


def answer(
    predictor: Predictor,
    inputs: Inputs,
    probabilities: Floats | None = None,
    *,
    with_explanations: bool = False,
    cannot_answer: Collection[str] | None = None,
) -> list[Prediction]:
    """With `cannot_answer`, even an empty one, each also says what to ask next."""
    probabilities = predictor.probabilities(inputs.values) if probabilities is None else probabilities
    answers = as_fields(predictor.manifest, inputs, probabilities)
    if with_explanations:
        for fields, patient, own in zip(answers, inputs.values, probabilities, strict=True):
            fields["explanation"] = explain(predictor, patient, own)
    if cannot_answer is not None:
        for fields, patient, own in zip(answers, inputs.values, probabilities, strict=True):
            fields["next_questions"] = questions = next_questions(predictor, patient, cannot_answer)
            fields["is_settled"] = not fields["abstention"] and is_settled(predictor, patient, own, questions)
    return [as_prediction(predictor.schema, fields) for fields in answers]


def as_prediction(schema: Schema, fields: dict[str, Any]) -> Prediction:
    return _PREDICTIONS[schema.outcome.kind](**fields)


def as_fields(manifest: Manifest, inputs: Inputs, probabilities: Floats) -> list[dict[str, Any]]:
    """Each row's prediction as a plain dictionary, since a file has too many rows for an object each."""
    schema = manifest.table
    gap_warnings, abstentions = manifest.doubts(inputs.values)
    for row in np.flatnonzero(np.isnan(inputs.values).all(axis=1)).tolist():
        abstentions[row] = Notice(code="too_much_missing", message=NOTHING_KNOWN)
    answers = schema.outcome.answers(probabilities, manifest.cutoffs_for(inputs.values), abstentions)
    for row, fields in enumerate(answers):
        fields.update(imputed=[], warnings=inputs.warnings.get(row, []), abstention=abstentions.get(row))
    for row, warning in gap_warnings.items():
        answers[row]["warnings"] = [*answers[row]["warnings"], warning]
    is_missing = np.logical_or.reduceat(np.isnan(inputs.values), [span.start for span in schema.spans], axis=1)
    for row, position in np.argwhere(is_missing).tolist():
        answers[row]["imputed"].append(schema.features[position].name)
    return answers
