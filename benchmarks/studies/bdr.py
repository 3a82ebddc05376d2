"""Li's experiments with genetic selection, balancing and Bimodal Distribution Removal, on thyroid."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks import tables
from benchmarks.runs import print_table, run_all
from benchmarks.studies.trial import TRIALS, given_split, run_trial, spread
from ml.learners.neural.classic_bdr import EVERY_EPOCHS, HALT_VARIANCE

EPOCHS = 2_000


def _trial(data: Path, trial: int) -> dict[str, dict[str, Any]]:
    split = given_split(tables.load(data, "thyroid_train"), tables.load(data, "thyroid_test"), healthy_class="3")
    train = partial(run_trial, split, trial, model="mlp", regularizer="none", epochs=EPOCHS)
    results = {"all features": train(), "all features, balanced": train(balance=True)}
    results["selected"] = train(feature_selection="genetic")
    kept = results["selected"]["kept"]
    results["selected, balanced"] = train(kept=kept, balance=True)
    for name, balance in (("selected", False), ("selected, balanced", True)):
        results[f"{name}, BDR"] = cleaned = train(kept=kept, balance=balance, cleaning="bdr-classic")
        halted_at = cleaned["history"]["chosen_epoch"]
        results[f"{name}, no BDR, same epochs"] = train(kept=kept, balance=balance, epochs=halted_at)
    return results


def run(data: Path, folder: Path) -> None:
    trials = list(run_all({str(trial): partial(_trial, data, trial) for trial in TRIALS}, folder / "bdr").values())
    rows = []
    for variant in trials[0]:
        own = [trial[variant] for trial in trials]
        rows.append(
            (
                variant,
                *(spread([each[name] for each in own]) for name in ("accuracy", "diagnostic_rate")),
                f"{np.mean([sum(each['kept']) for each in own]):.1f}",
                f"{np.mean([each['history']['chosen_epoch'] for each in own]):.0f}",
                f"{np.mean([each.get('ill_removed', 0) for each in own]):.0%}",
            )
        )
    print_table("Thyroid", ["variant", "accuracy", "diagnostic rate", "features", "epochs", "ill rows removed"], rows)

    figure = Figure((11, 2.8), layout="constrained")
    variances, *histograms = figure.subplots(1, 3)
    for axes, variant, colour in zip(
        histograms, ("selected, BDR", "selected, balanced, BDR"), ("C0", "C1"), strict=True
    ):
        for trial in trials:
            curve = trial[variant]["history"]["error_variance"]
            epochs = EVERY_EPOCHS * (np.arange(len(curve)) + 1)
            variances.semilogy(epochs, curve, "o-", color=colour, label=variant if trial is trials[0] else None)
        counts = np.mean([trial[variant]["error_histograms"] for trial in trials], axis=0)
        for own, label in zip(counts, ("healthy", "ill"), strict=True):
            axes.stairs(own, np.linspace(0, 1, len(own) + 1), fill=True, alpha=0.5, label=label)
        axes.set(title=variant, xlabel="Error when removed, or at the halt", ylabel="Rows", yscale="symlog")
        axes.legend(frameon=False)
    variances.axhline(HALT_VARIANCE, color="grey", linestyle=":", label="halt")
    variances.set(title="Variance of the errors", xlabel="Epoch")
    variances.legend(frameon=False, loc="lower left", fontsize=7)
    figure.savefig(folder / "bdr.png", dpi=90)
