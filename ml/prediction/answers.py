"""What the model says of each patient."""

from typing import Any

import numpy as np

from ml.messages import Notice
from ml.model.bundle import Manifest
from ml.model.predictor import Predictor
from ml.prediction.explanation import Explanation, explain
from ml.prediction.inputs import Inputs
from ml.types import Floats, Frozen


class Prediction(Frozen):
    label: str | None
    """The likeliest class, or the one that the version's threshold calls. Null when the model abstains."""
    probabilities: dict[str, float]
    prediction_set: list[str]
    """A set that holds the true class about 90% of the time. It widens with what is missing."""
    imputed: list[str]
    """The features that were missing and have been filled in."""
    warnings: list[Notice]
    abstention: Notice | None = None
    """Why there is no label. The probabilities are then not to be trusted."""
    explanation: Explanation | None = None


def answer(predictor: Predictor, inputs: Inputs, *, with_explanations: bool = False) -> list[Prediction]:
    probabilities = predictor.probabilities(inputs.values)
    answers = as_fields(predictor.manifest, inputs, probabilities)
    if with_explanations:
        for fields, patient, own in zip(answers, inputs.values, probabilities, strict=True):
            fields["explanation"] = explain(predictor, patient, own)
    return [Prediction(**fields) for fields in answers]


def as_fields(manifest: Manifest, inputs: Inputs, probabilities: Floats) -> list[dict[str, Any]]:
    """Each row's prediction as a plain dictionary, since a file has too many rows for an object each."""
    schema = manifest.table
    gap_warnings, abstentions = manifest.doubts(inputs.values)
    answers = schema.outcome.answers(probabilities, manifest.cutoffs_for(inputs.values), abstentions)
    for row, fields in enumerate(answers):
        fields.update(imputed=[], warnings=inputs.warnings.get(row, []), abstention=abstentions.get(row))
    for row, warning in gap_warnings.items():
        answers[row]["warnings"] = [*answers[row]["warnings"], warning]
    is_missing = np.logical_or.reduceat(np.isnan(inputs.values), [span.start for span in schema.spans], axis=1)
    for row, position in np.argwhere(is_missing).tolist():
        answers[row]["imputed"].append(schema.features[position].name)
    return answers
