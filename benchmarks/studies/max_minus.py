"""The experiments of Hu, Cheng, Wen and Ren (2023)."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks import tables
from benchmarks.runs import print_table, run_all
from benchmarks.studies.trial import TRIALS, held_out_fifth, run_trial, spread

TABLES = ("pima", "wbc", "dermatology", "hepatitis")  # The last two stand in for the paper's private cohort.

VARIANTS: dict[str, dict[str, Any]] = {
    "DNN": {"model": "dnn", "regularizer": "none"},
    "Transformer": {"model": "transformer", "regularizer": "none"},
    "Swin, plain": {"regularizer": "none"},
    "Swin, R-Drop": {"regularizer": "r-drop"},
    "Swin, max-minus": {},
    "in-batch negatives": {"regularizer": "in-batch"},
    "random negatives": {"regularizer": "random"},
    "negative loss KL": {"negative_loss": "kl"},
    **{f"dropout {dropout}": {"dropout": dropout} for dropout in (0.1, 0.5)},
    **{f"alpha {alpha}": {"alpha": alpha} for alpha in (1, 5)},
}
# Only hepatitis has gaps in booleans, which is where the imputers differ.
IMPUTERS = {f"{method} imputation": {"imputation": method} for method in ("random", "bayes", "constant")}


def _trial(data: Path, table: str, trial: int, **options: Any) -> dict[str, Any]:
    return run_trial(held_out_fifth(tables.load(data, table), trial), trial, **{"model": "swin"} | options)


def run(data: Path, folder: Path) -> None:
    def runs(variants: dict[str, dict[str, Any]], names: tuple[str, ...]) -> dict[str, Any]:
        return {
            f"{variant}-{table}-{trial}": partial(_trial, data, table, trial, **options)
            for variant, options in variants.items()
            for table in names
            for trial in TRIALS
        }

    results = run_all(runs(VARIANTS, TABLES) | runs(IMPUTERS, ("hepatitis",)), folder / "max-minus")

    def figures(variant: str, table: str, name: str) -> list[Any]:
        return [results[f"{variant}-{table}-{trial}"][name] for trial in TRIALS]

    for name in ("log_loss", "accuracy", "macro_f1"):
        rows = [(variant, *(spread(figures(variant, table, name)) for table in TABLES)) for variant in VARIANTS]
        print_table(name, ["variant", *TABLES], rows)
    rows = [
        (variant, *(spread(figures(variant, "hepatitis", name)) for name in ("log_loss", "accuracy", "macro_f1")))
        for variant in ("Swin, max-minus", *IMPUTERS)
    ]
    print_table("Imputers, on hepatitis", ["variant", "log loss", "accuracy", "macro F1"], rows)

    figure = Figure((11, 2.8), layout="constrained")
    for axes, table in zip(figure.subplots(1, len(TABLES)), TABLES, strict=True):
        for variant in list(VARIANTS)[:5]:
            curves = [history["training_loss"] for history in figures(variant, table, "history")]
            shared = np.array([curve[: min(map(len, curves))] for curve in curves])  # Until the first trial stops.
            epochs, mean, deviation = np.arange(shared.shape[1]) + 1, shared.mean(axis=0), shared.std(axis=0, ddof=1)
            axes.plot(epochs, mean, label=variant)
            axes.fill_between(epochs, mean - deviation, mean + deviation, alpha=0.1)
        axes.set(title=table, xlabel="Epoch")
    figure.axes[0].set_ylabel("Log loss of the training batches")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    figure.savefig(folder / "learning-curves.png", dpi=90)
