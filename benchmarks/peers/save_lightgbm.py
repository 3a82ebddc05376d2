"""Save a LightGBM model of a CSV in MLflow's format. Arguments: the file, its target and a folder."""

import sys

import lightgbm
import mlflow
import pandas

table = pandas.read_csv(sys.argv[1])
outcome = table.pop(sys.argv[2])
mlflow.lightgbm.save_model(
    lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(table, outcome)),
    sys.argv[3],
    pip_requirements=[],
)
