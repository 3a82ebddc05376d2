"""What the model says of each patient."""

from itertools import compress

import numpy as np

from ml.messages import Notice
from ml.model.predictor import Predictor
from ml.prediction.explanation import Explanation, explain
from ml.prediction.inputs import Inputs
from ml.types import Frozen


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
    schema, manifest = predictor.schema, predictor.manifest
    probabilities = predictor.probabilities(inputs.values)
    gap_warnings, abstentions = manifest.doubts(inputs.values)
    warnings = inputs.warnings | {row: [*inputs.warnings.get(row, []), each] for row, each in gap_warnings.items()}
    names = [feature.name for feature in schema.features]
    starts = [span.start for span in schema.spans]
    missing = np.logical_or.reduceat(np.isnan(inputs.values), starts, axis=1).tolist()
    own_fields = schema.outcome.answers(probabilities, manifest.cutoffs_for(inputs.values), abstentions)
    return [
        Prediction(
            **fields,
            imputed=list(compress(names, missing[row])),
            warnings=warnings.get(row, []),
            abstention=abstentions.get(row),
            explanation=explain(predictor, inputs.values[row], probabilities[row]) if with_explanations else None,
        )
        for row, fields in enumerate(own_fields)
    ]
