"""Seconds to train a synthetic table on the GPU and on the CPU. It needs only `ml`."""

import argparse
import os
import subprocess
import sys

import torch

from benchmarks.runs import print_table
from ml import synthetic
from ml.cohort.building import build_cohort
from ml.cohort.spec import CohortSpec
from ml.options import TrainingOptions
from ml.tables.reading import read_table
from ml.training.pipeline import train_model

ROWS = {"swin": 20_000, "swin-paper": 500, "resnet50": 500}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=ROWS, help="time this one on whatever device there is")
    if model := parser.parse_args().model:
        cohort = build_cohort(read_table(synthetic.cohort_csv(ROWS[model])), CohortSpec(target="syndrome"))
        print(train_model(cohort, TrainingOptions(model=model, epochs=3)).record.provenance.seconds)
    elif not torch.cuda.is_available():
        print("Skipped: there is no GPU.")
    else:
        rows = [(model, count, _time(model), _time(model, CUDA_VISIBLE_DEVICES="")) for model, count in ROWS.items()]
        print_table("Seconds for three epochs", ["model", "rows", "GPU", "CPU"], rows)


def _time(model: str, **environment: str) -> float:
    command = [sys.executable, "-m", "benchmarks.gpu", "--model", model]
    return float(subprocess.check_output(command, env=os.environ | environment))


if __name__ == "__main__":
    main()
