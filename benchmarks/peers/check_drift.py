"""Evidently's default drift check. For each line of the input, a training file and a month's, it prints a result."""

import json
import sys

import pandas
from evidently import Report
from evidently.presets import DataDriftPreset

for line in sys.stdin:
    training, month, only = json.loads(line)
    reference, current = (pandas.read_csv(path, usecols=only).dropna(axis=1, how="all") for path in (training, month))
    shared = [name for name in reference if name in current]  # It refuses a column that is empty.
    drifted = 0
    if shared:
        result = Report([DataDriftPreset()]).run(current[shared], reference[shared])
        drifted = result.dict()["metrics"][0]["value"]["count"]
    print(json.dumps({"drifted": drifted, "columns": len(shared)}), flush=True)
