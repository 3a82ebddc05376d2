"""The gate before registration: the stored bundle must answer as the trained learners did."""

import numpy as np

from ml.messages import TrainingError
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.types import Floats

TOLERANCE = 1e-4  # In probability, or for a number in standard deviations.


def probe_rows(values: Floats, count: int) -> Floats:
    """Some of the table's rows, as they are and with a third of their cells blanked."""
    random = np.random.default_rng(0)
    sample = values[random.permutation(len(values))[:count]]
    return np.vstack([sample, np.where(random.random(sample.shape) < 1 / 3, np.nan, sample)])


def check_parity(bundle: bytes, probe: Floats, expected: Floats) -> None:
    """`expected` holds the learners' own scores for the probe: (learners, rows, width)."""
    predictor = Predictor(Bundle.from_bytes(bundle))
    natural = predictor.schema.outcome.family.natural
    for rows in (len(probe), 1):  # An export can freeze its batch size.
        served = predictor.learner_scores(probe[:rows])
        gap = np.abs(natural(served) - natural(expected[:, :rows])).max()
        if not gap <= TOLERANCE:
            raise TrainingError(
                "parity_failed",
                f"The exported model differs from the trained one by {gap:.2g} in probability, so it was not "
                "registered. Check that torch and onnxruntime are the versions in constraints.txt.",
            )
