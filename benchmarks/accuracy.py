"""The default model on the suite's held-out rows: beside its peers, with cells blanked, and against its own report."""

import csv
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from scipy.stats import gmean
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks import tables
from benchmarks.ablation import loss_ratio
from benchmarks.runs import print_table, run_all
from benchmarks.tables import Source
from ml.columns.survey import in_natural_order
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.options import TrainingOptions
from ml.outcomes.classes.calibration import fit_blend
from ml.prediction.answers import answer
from ml.prediction.inputs import Inputs, read_rows
from ml.tables.reading import read_table
from ml.training.crossing import cross_train
from ml.training.pipeline import assemble
from ml.types import Floats

BLANKED = 0.3
SETS_BLANKED = (0.0, BLANKED, 0.5)


def run_fold(source: Source, fold: int) -> dict[str, Any]:
    train, test = source.splits()[fold]
    cohort, options, started = source.cohort(train), TrainingOptions(), time.monotonic()
    crossing = cross_train(cohort, options, 1, lambda progress: None, started)
    trained = assemble(cohort, options, crossing, 1, lambda progress: None, started)
    predictor, classes = Predictor(Bundle.from_bytes(trained.bundle)), cohort.schema.outcome.classes

    frame = source.frame()
    inputs = read_rows(cohort.schema, read_table(source.csv(test)))
    draws = _draws(source, fold)[:, [frame.columns.get_loc(each.column) for each in cohort.schema.variables]]
    blanked = {share: np.where(draws < share, np.nan, inputs.values) for share in SETS_BLANKED}
    outcomes = np.array(source.outcomes)
    by_learner = predictor.learner_scores(inputs.values)
    # What `model: swin` would serve: the same five networks, calibrated alone.
    is_swin, shares = np.array(list(crossing.teams)) == "swin", np.array(crossing.shares)
    swin = fit_blend(crossing.scores[is_swin], crossing.unseen.labels)
    others = fit_blend(crossing.scores[~is_swin], crossing.unseen.labels, shares[~is_swin])

    return {
        "labels": [classes.index(outcome) for outcome in outcomes[test]],
        "default": predictor.manifest.blend.probabilities(by_learner),
        "swin": swin.probabilities(by_learner[is_swin]),
        "without_swin": others.probabilities(by_learner[~is_swin]),
        "default_blanked": predictor.probabilities(blanked[BLANKED]),
        "reported_auroc": trained.record.performance.metrics["auroc"].value,
        **{
            f"{name} {share}": each
            for share, values in blanked.items()
            for name, each in _sets(predictor, values, outcomes[test].tolist()).items()
        },
    }


def _sets(predictor: Predictor, values: Floats, outcomes: list[str]) -> dict[str, list[Any]]:
    answers = answer(predictor, Inputs(values))
    return {
        "covered": [outcome in each.prediction_set for outcome, each in zip(outcomes, answers, strict=True)],
        "size": [len(each.prediction_set) for each in answers],
        "warned": [bool(each.warnings) for each in answers],
        "abstained": [each.label is None for each in answers],
    }


def run_blanked_catboost(source: Source, fold: int) -> Floats:
    (train, test), frame = source.splits()[fold], source.frame()
    classes = in_natural_order(set(source.outcomes))
    filled = dict.fromkeys(frame.select_dtypes(exclude="number"), "missing")
    peer = CatBoostClassifier(
        cat_features=list(filled), thread_count=1, allow_writing_files=False, logging_level="Silent"
    )
    peer.fit(frame.iloc[train].fillna(filled), [classes.index(outcome) for outcome in np.array(source.outcomes)[train]])
    return peer.predict_proba(frame.iloc[test].mask(_draws(source, fold) < BLANKED).fillna(filled))


def _draws(source: Source, fold: int) -> Floats:
    """A cell is blanked where its draw is below the share."""
    return np.random.default_rng(fold).random((len(source.splits()[fold][1]), source.frame().shape[1]))


def auroc(labels: list[int], probabilities: Floats) -> float:
    scores = probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
    return float(roc_auc_score(labels, scores, multi_class="ovr"))


def report_accuracy(folds: dict[str, list[dict[str, Any]]], peers: dict[str, dict[str, float]]) -> None:
    def loss(table: str, model: str) -> float:
        return float(log_loss(_pooled(folds[table], "labels"), _pooled(folds[table], model)))

    names = sorted(next(iter(peers.values())))
    rows = [
        (
            table,
            loss(table, "default"),
            loss(table, "swin"),
            *(peers[table][name] for name in names),
            loss(table, "default") / min(peers[table].values()),
        )
        for table in folds
    ]
    print_table("Log loss", ["table", "default", "swin", *names, "default / best peer"], rows)
    ratios = {f"default / {name}": [loss(table, "default") / peers[table][name] for table in folds] for name in names}
    ratios["default / best peer"] = [row[-1] for row in rows]
    ratios["swin / catboost"] = [loss(table, "swin") / peers[table]["catboost"] for table in folds]
    ratios["default / catboost, both blanked"] = [
        loss(table, "default_blanked") / loss(table, "catboost_blanked") for table in folds
    ]
    summaries = [(name, float(gmean(each)), float(np.median(each))) for name, each in ratios.items()]
    print_table("Over the tables", ["ratio", "geometric mean", "median"], summaries)
    paired = [[_pooled(own, name) for name in ("labels", "without_swin", "default")] for own in folds.values()]
    print_table("Ablation", ["without", "log loss over that with it"], [("the Swin, in the blend", loss_ratio(paired))])


def report_honesty(folds: dict[str, list[dict[str, Any]]]) -> None:
    gaps = [
        np.mean([fold["reported_auroc"] - auroc(fold["labels"], np.array(fold["default"])) for fold in own])
        for own in folds.values()
    ]
    rows = [
        ("reported minus held-out AUROC, mean", float(np.mean(gaps))),
        ("the same, mean size by table", float(np.mean(np.abs(gaps)))),
    ]
    print_table("The report against held-out rows", ["figure", "value"], rows)


def report_sets(folds: dict[str, list[dict[str, Any]]]) -> None:
    labels = {table: _pooled(own, "labels") for table, own in folds.items()}
    is_rarest = np.concatenate([own == np.bincount(own).argmin() for own in labels.values()])
    is_of_two = np.concatenate([np.full(len(own), own.max() == 1) for own in labels.values()])
    columns = []
    for share in SETS_BLANKED:
        covered, size, warned, abstained = (
            np.concatenate([_pooled(own, f"{name} {share}") for own in folds.values()])
            for name in ("covered", "size", "warned", "abstained")
        )
        by_table = {table: _pooled(own, f"covered {share}") for table, own in folds.items()}
        by_class = {
            f"{table}, {np.sum(own == label)} rows": by_table[table][own == label].mean()
            for table, own in labels.items()
            for label in np.unique(own)
        }
        worst_table, worst_class = (
            min(by_table, key=lambda table: by_table[table].mean()),
            min(by_class, key=by_class.get),
        )
        columns.append(
            {
                "coverage, pooled": f"{covered.mean():.1%}",
                "of each table's rarest class, pooled": f"{covered[is_rarest].mean():.1%}",
                "of the lowest table": f"{by_table[worst_table].mean():.1%} ({worst_table})",
                "of the lowest class": f"{by_class[worst_class]:.1%} ({worst_class})",
                "mean size, two classes": f"{size[is_of_two].mean():.2f}",
                "mean size, more classes": f"{size[~is_of_two].mean():.2f}",
                "warned of gaps": f"{warned.mean():.1%}",
                "abstained on": f"{abstained.mean():.1%}",
            }
        )
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    print_table("Prediction sets", ["cells blanked", *(f"{share:.0%}" for share in SETS_BLANKED)], rows)


def _pooled(folds: list[dict[str, Any]], field: str) -> Any:
    return np.concatenate([fold[field] for fold in folds])


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="a CSV of table, peer and log_loss on the same folds")
    arguments = parser.parse_args()
    sources = sorted(tables.suite(arguments.data), key=lambda source: -len(source.rows))
    ours, catboost = (
        run_all(
            {f"{source.name}-{fold}": partial(run, source, fold) for source in sources for fold in range(3)},
            arguments.results / folder,
        )
        for folder, run in (("accuracy", run_fold), ("catboost-blanked", run_blanked_catboost))
    )
    folds = {
        name: [ours[f"{name}-{fold}"] | {"catboost_blanked": catboost[f"{name}-{fold}"]} for fold in range(3)]
        for name in sorted(source.name for source in sources)
    }
    peers: dict[str, dict[str, float]] = {}
    for row in csv.DictReader(arguments.peers.read_text().splitlines()):
        peers.setdefault(row["table"], {})[row["peer"]] = float(row["log_loss"])
    report_accuracy(folds, peers)
    report_honesty(folds)
    report_sets(folds)


if __name__ == "__main__":
    main()
