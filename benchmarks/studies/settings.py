"""A search for the setting in which max-minus beats plain training, with each trial compared with its own twin."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import ttest_1samp

from benchmarks import tables
from benchmarks.runs import print_table, run_all
from benchmarks.studies.max_minus import TABLES
from benchmarks.studies.trial import TRIALS, held_out_fifth, run_trial
from ml.cohort.cohort import Rows
from ml.cohort.splits import assign_parts

REGULARIZERS = ("none", "r-drop", "max-minus")


def _a_quarter(rows: Rows) -> Rows:
    return rows[assign_parts(rows.labels, rows.groups, 4, seed=0) == 0]


def _with_wrong_labels(rows: Rows) -> Rows:
    random, classes = np.random.default_rng(0), rows.labels.max() + 1
    steps = random.integers(1, classes, len(rows)) * (random.random(len(rows)) < 0.1)
    wrong = (rows.labels + steps) % classes
    return replace(rows, labels=wrong, strata=wrong)


# What each does to the training rows, and its options.
SETTINGS: dict[str, tuple[Callable[[Rows], Rows], dict[str, Any]]] = {
    "defaults": (lambda rows: rows, {}),
    "dropout 0.5, the paper's best": (lambda rows: rows, {"dropout": 0.5}),
    "a quarter of the training rows": (_a_quarter, {}),
    "10% of training labels wrong": (_with_wrong_labels, {}),
}


def _log_loss(data: Path, setting: str, regularizer: str, table: str, trial: int) -> float:
    split, (change, options) = held_out_fifth(tables.load(data, table), trial), SETTINGS[setting]
    split = replace(split, train=change(split.train))
    return float(run_trial(split, trial, model="swin", regularizer=regularizer, **options)["log_loss"])


def _change(log_ratios: np.ndarray) -> str:
    low, high = np.expm1(ttest_1samp(log_ratios, 0).confidence_interval())
    return f"{np.expm1(log_ratios.mean()):+.1%} ({low:+.1%} to {high:+.1%})"


def run(data: Path, folder: Path) -> None:
    cases = product(SETTINGS, REGULARIZERS, TABLES, TRIALS)
    runs = {"-".join(map(str, case)): partial(_log_loss, data, *case) for case in cases}
    losses = np.log(list(run_all(runs, folder / "settings").values())).reshape(len(SETTINGS), len(REGULARIZERS), -1)
    rows = [
        (setting, _change(r_drop - plain), _change(max_minus - plain), _change(max_minus - r_drop))
        for setting, (plain, r_drop, max_minus) in zip(SETTINGS, losses, strict=True)
    ]
    print_table("Change in log loss", ["setting", "R-Drop / plain", "max-minus / plain", "max-minus / R-Drop"], rows)
