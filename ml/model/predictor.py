"""From parsed values to calibrated probabilities, by ONNX Runtime."""

import numpy as np
import onnxruntime

from ml.model.bundle import Bundle
from ml.types import Floats

CHUNK_ROWS = 256  # Small enough for the intermediate values to stay in the processor's cache.


class Predictor:
    def __init__(self, bundle: Bundle) -> None:
        self.manifest = bundle.manifest
        self.schema = bundle.manifest.table
        self.size = len(bundle.graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Requests run side by side. Idle threads would spin.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(bundle.graph, options, providers=["CPUExecutionProvider"])
        self._precision = np.float64 if self._session.get_inputs()[0].type == "tensor(double)" else np.float32

    def probabilities(self, values: Floats) -> Floats:
        """(rows, features) with NaN where missing -> the outcome's probabilities"""
        return self.schema.outcome.probabilities(self.manifest.blend, self.learner_scores(values))

    def learner_scores(self, values: Floats) -> Floats:
        """(rows, features) -> (learners, rows, width)"""
        result = np.empty((len(self.manifest.learners), len(values), self.schema.outcome.width))
        for start in range(0, len(values), CHUNK_ROWS):
            chunk = values[start : start + CHUNK_ROWS]
            feed = {
                f"fold_{fold}": imputer.fill(chunk, self._precision)
                for fold, imputer in enumerate(self.manifest.imputers)
            }
            result[:, start : start + CHUNK_ROWS] = self._session.run(self.manifest.learners, feed)
        return result
