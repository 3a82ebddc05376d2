"""The code of an exported MLflow model. The service copies this file, and never imports it."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from ml.messages import ExplainedError
from ml.prediction.travelling import lines_for, open_checked


class Maxminus(PythonModel):
    def load_context(self, context: Any) -> None:
        self._predictor, _ = open_checked(Path(context.artifacts["bundle"]).read_bytes())

    def predict(self, context: Any, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        frame = pd.DataFrame(model_input)
        cells = frame.astype(object).where(frame.notna(), None)
        patients = [{str(name): value for name, value in each.items()} for each in cells.to_dict("records")]
        try:
            return pd.DataFrame(lines_for(self._predictor, patients), index=frame.index)
        except ExplainedError as error:
            raise MlflowException.invalid_parameter_value(error.detail) from None


set_model(Maxminus())
