"""Training on a GPU, beside the same without each of its savings and beside the CPU. It needs only `ml`."""

import argparse
import os
import subprocess
import sys
import time
from itertools import pairwise
from statistics import median
from unittest.mock import patch

import torch

from benchmarks.runs import print_table
from ml import synthetic
from ml.catalogue import NetworkName
from ml.cohort.building import build_cohort
from ml.cohort.cohort import Cohort
from ml.cohort.spec import CohortSpec
from ml.learners.base import load
from ml.options import TrainingOptions
from ml.pace import Pace
from ml.tables.reading import read_table
from ml.training.pipeline import train_model
from ml.training.preparation import prepare_fold

# Each network, with its table's rows and the members that a job trains.
NETWORKS: list[tuple[NetworkName, int, int]] = [("swin", 5_000, 5), ("swin-paper", 320, 1), ("resnet50", 320, 1)]
JOB_ROWS = (1_000, 50_000)


def cohort_of(rows: int) -> Cohort:
    return build_cohort(read_table(synthetic.cohort_csv(rows)), CohortSpec(target="syndrome"))


def rows_a_second(network: NetworkName, rows: int, members: int, epochs: int = 6) -> int:
    """Over all members, in the median epoch after the first."""
    cohort, options = cohort_of(rows), TrainingOptions(model=network, epochs=epochs)
    folds = [prepare_fold(cohort.schema, cohort.rows, options, seed, Pace()) for seed in range(members)]
    ends: list[float] = []
    paces = [Pace(lambda fraction, loss: ends.append(time.perf_counter())), *[Pace()] * (members - 1)]
    load(network)(network, options, cohort.schema, rows).fit_together(folds, [cohort.rows.values[:1]] * members, *paces)
    return round(rows * members / median(later - earlier for earlier, later in pairwise(ends)))


def rates(network: NetworkName, rows: int, members: int) -> tuple[object, ...]:
    usual, alone = (rows_a_second(network, rows, count) for count in (members, 1))
    with patch("ml.learners.neural.loop.replayed", lambda function: function):
        unrecorded = rows_a_second(network, rows, 1)
    with patch("ml.learners.neural.learner.has_fast_bfloat16", lambda: False):
        in_float32 = rows_a_second(network, rows, 1) if load(network).gains_from_bfloat16 else ""
    return network, usual, alone if members > 1 else "", unrecorded, in_float32


def measured_apart(*arguments: object, has_gpu: bool) -> float:
    """In a fresh process, as a job runs."""
    environment = os.environ | ({} if has_gpu else {"CUDA_VISIBLE_DEVICES": ""})
    return float(subprocess.check_output([sys.executable, "-m", __spec__.name, *map(str, arguments)], env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", type=int, metavar="ROWS", help="print the seconds of one default job")
    parser.add_argument("--rate", nargs=2, metavar=("NETWORK", "ROWS"), help="print one member's rows a second")
    arguments = parser.parse_args()
    if arguments.job:
        print(train_model(cohort_of(arguments.job), TrainingOptions()).record.provenance.seconds)
    elif arguments.rate:
        print(rows_a_second(arguments.rate[0], int(arguments.rate[1]), members=1, epochs=2))
    elif not torch.cuda.is_available():
        print("Skipped: there is no GPU.")
    else:
        print_table(
            f"Rows trained a second on {torch.cuda.get_device_name()}",
            ["network", "GPU", "one member at a time", "and without CUDA graphs", "in float32", "CPU, one member"],
            ((*rates(*each), round(measured_apart("--rate", *each[:2], has_gpu=False))) for each in NETWORKS),
        )
        jobs = ((rows, *(measured_apart("--job", rows, has_gpu=has) for has in (True, False))) for rows in JOB_ROWS)
        print_table("Seconds for the default job", ["rows", "with the GPU", "without"], jobs)


if __name__ == "__main__":
    main()
