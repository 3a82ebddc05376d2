"""What label cleaning and feature selection do to whole jobs on a real service, as means over five seeds."""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from cleanlab.filter import find_label_issues
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict

from benchmarks import service, tables
from benchmarks.runs import print_table
from benchmarks.tables import Source
from ml.types import Flags
from tests.harness.api import Api, ok

SEEDS = range(5)
HEALTHY = "3"
FLIPPED = 0.1
THYROID_JOBS = {
    "bdr-classic, the paper's network": {"model": "mlp", "regularizer": "none", "cleaning": "bdr-classic"},
    "Swin, bdr": {"model": "swin", "cleaning": "bdr"},
    "Swin, bdr, labels flipped": {"model": "swin", "cleaning": "bdr"},
    "trees": {"model": "trees"},
    "trees, genetic selection": {"model": "trees", "feature_selection": "genetic"},
}


def flip_labels(source: Source, seed: int) -> Source:
    random, classes, position = (
        np.random.default_rng(seed),
        sorted(set(source.outcomes)),
        source.header.index(source.target),
    )
    rows = [list(row) for row in source.rows]
    for at in random.permutation(len(rows))[: round(FLIPPED * len(rows))]:
        rows[at][position] = str(random.choice([name for name in classes if name != rows[at][position]]))
    return replace(source, rows=rows)


def thyroid_job(api: Api, train: Source, test: Source, job: str, seed: int) -> dict[str, float]:
    noisy = flip_labels(train, seed) if "flipped" in job else train
    started = time.monotonic()
    version = api.train(noisy.csv(), "thyroid", seconds=3600, options=THYROID_JOBS[job] | {"seed": seed}, **train.job)
    seconds = time.monotonic() - started
    lines = api.score("thyroid", test.csv(), version=str(version["version"]))
    called, truth = np.array([line["label"] for line in lines]), np.array(test.outcomes)
    review = ok(api.get(f"/v1/models/thyroid/versions/{version['version']}/label-review"))["rows"]
    removed = np.isin(np.arange(len(train.rows)) + 1, [row["row"] for row in review if row["removed"]])
    flipped = np.array(noisy.outcomes) != train.outcomes
    result = {
        "accuracy": np.mean(called == truth),  # An abstention counts as an error.
        "diagnostic rate": np.mean(~np.isin(called[truth != HEALTHY], [HEALTHY, ""])),
        "true patients removed": removed[~flipped & (np.array(train.outcomes) != HEALTHY)].mean(),
        "seconds": seconds,
    }
    if flipped.any():
        labels = np.unique(noisy.outcomes, return_inverse=True)[1]
        unseen = cross_val_predict(
            HistGradientBoostingClassifier(early_stopping=True, random_state=seed),
            noisy.frame(),
            labels,
            method="predict_proba",
        )
        result |= _found("bdr", removed, flipped) | _found(
            "cleanlab", find_label_issues(labels, unseen, n_jobs=1), flipped
        )
    return result


def _found(method: str, flagged: Flags, flipped: Flags) -> dict[str, float]:
    return {f"{method} precision": flipped[flagged].mean(), f"{method} recall": flagged[flipped].mean()}


def cost_of_bdr(api: Api, source: Source, seed: int) -> dict[str, float]:
    plain, cleaned = (
        api.train(
            source.csv(), source.name, options={"model": "trees", "cleaning": cleaning, "seed": seed}, **source.job
        )
        for cleaning in ("none", "bdr")
    )
    ratio = cleaned["metrics"]["log_loss"]["value"] / plain["metrics"]["log_loss"]["value"]
    return {"log loss with bdr / without": ratio, "rows removed": cleaned["rows_removed"]}


def report(arguments: argparse.Namespace, title: str, run: Callable[[int], dict[str, Any]]) -> None:
    paths = [arguments.results / "cleaning" / f"{title}-{seed}.json" for seed in SEEDS]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for seed, path in zip(SEEDS, paths, strict=True):
        if not path.exists():
            path.write_text(json.dumps(run(seed)))
    results = [json.loads(path.read_text()) for path in paths]
    print_table(title, list(results[0]), [[f"{np.mean([each[name] for each in results]):.4g}" for name in results[0]]])


def main() -> None:
    arguments = tables.parser(__doc__).parse_args()
    train, test, *overlapping = (
        tables.load(arguments.data, name) for name in ("thyroid_train", "thyroid_test", "pima", "heart")
    )
    with service.embedded() as api:
        for job in THYROID_JOBS:
            report(arguments, job, partial(thyroid_job, api, train, test, job))
        for source in overlapping:
            report(arguments, source.name, partial(cost_of_bdr, api, source))


if __name__ == "__main__":
    main()
