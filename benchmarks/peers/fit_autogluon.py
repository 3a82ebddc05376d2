"""Print the seconds that AutoGluon's default preset takes to fit a CSV. Arguments: the file and its target."""

import sys
import tempfile
import time

import pandas
from autogluon.tabular import TabularPredictor

with tempfile.TemporaryDirectory() as folder:
    table = pandas.read_csv(sys.argv[1], keep_default_na=False, na_values=[""], dtype={sys.argv[2]: str})
    started = time.monotonic()
    predictor = TabularPredictor(sys.argv[2], eval_metric="log_loss", path=f"{folder}/model", verbosity=0)
    predictor.fit(table, excluded_model_types=["FASTAI"])
    print(time.monotonic() - started)
