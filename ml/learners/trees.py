"""Boosted trees, by CatBoost."""

import json
import math
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from catboost import CatBoostClassifier
from numpy.typing import NDArray
from onnx import parser

from ml.learners.base import Learner
from ml.learners.fold import Fold, Member
from ml.learners.history import History
from ml.pace import Pace
from ml.preprocessing.encoding import fit_encoder
from ml.types import Floats

_MOST_COPIES = 3_300
_HIDDEN_SHARE = 0.3
_COPIED_SHARE = 1 / 3
_HIDDEN_WEIGHT = 0.3
_VARIETY = {"random_strength": 5, "rsm": 0.5}  # Noisier splits than CatBoost's own overfit less.


_GRAPH = parser.parse_graph("""
trees (float[rows, width] x) => (float[rows, classes] logits) <int64[1] last_axis = {-1}> {
    asked = ai.onnx.ml.ArrayFeatureExtractor (x, channels)
    above = Greater (asked, borders)
    answers = Cast <to = 1> (above)
    by_level = Reshape (answers, levels_by_trees)
    leaf = MatMul (powers, by_level)
    offset = Add (leaf, first_leaves)
    position = Cast <to = 7> (offset)
    reached = ai.onnx.ml.ArrayFeatureExtractor (leaves, position)
    scores = Reshape (reached, classes_by_rows_by_trees)
    sums = ReduceSum <keepdims = 0> (scores, last_axis)
    logits = Transpose (sums)
}""")


class TreesLearner(Learner):
    cost = 0.5

    def fit(self, fold: Fold, queries: Floats, pace: Pace) -> Member:
        rows, classes = fold.rows, fold.schema.outcome.width
        encoder = fit_encoder(fold.schema.variables, rows.values, fold.kept, scaled=False)
        # Light copies with cells hidden teach the trees what to do with a gap where training had none.
        random = np.random.default_rng(fold.seed)
        copies = rows[random.permutation(len(rows))[: min(math.ceil(_COPIED_SHARE * len(rows)), _MOST_COPIES)]]
        hidden = np.where(random.random(copies.values.shape) < _HIDDEN_SHARE, np.nan, copies.values)
        x = encoder(fold.imputer.fill(np.vstack([rows.values, hidden])))
        weights = np.repeat([1, _HIDDEN_WEIGHT], [len(rows), len(copies)])
        rounds, depth, rate = _schedule(len(rows), classes)
        history = History(settings={"learning_rate": rate})

        def after_iteration(info: Any) -> bool:
            pace.report(info.iteration / rounds)
            history.hit_time_limit = pace.is_overdue
            return not history.hit_time_limit

        if not np.ptp(x, axis=0).any():  # CatBoost refuses to start. One constant tree gives the classes' shares.
            shares = fold.schema.outcome.starting_logits(rows.labels)
            tensors = _as_tensors([{"splits": [], "leaf_values": shares}], 1, [0] * classes)
            return Member(encoder, tensors, np.tile(shares, (len(queries), 1)), history)
        model = classifier(fold.seed, iterations=rounds, depth=depth, learning_rate=rate, border_count=254, **_VARIETY)
        callback = SimpleNamespace(after_iteration=after_iteration)
        model.fit(x, np.append(rows.labels, copies.labels), sample_weight=weights, callbacks=[callback])
        logits = model.predict(encoder(fold.imputer.fill(queries)), "RawFormulaVal", thread_count=1)
        saved = saved_form(model)
        tensors = _as_tensors(saved["oblivious_trees"], *saved["scale_and_bias"])
        return Member(encoder, tensors, _per_class(logits.reshape(len(queries), -1)), history)

    def graph(self) -> onnx.GraphProto:
        return _GRAPH


def _schedule(rows: int, classes: int) -> tuple[int, int, float]:
    """The rounds, the depth and the learning rate. A fixed number of rounds leaves every row to train on."""
    is_small = rows < 1_000
    rounds = 250 if classes <= 3 or is_small else 150  # A round costs more with each class.
    depth = 5 if is_small or classes > 3 else 6
    # The rate times the rounds. CatBoost's own default also rises with the rows.
    first_distance = 9 if classes == 2 else 45
    distance = first_distance * (rows / 500) ** 0.4 * (0.92 if is_small else 1)
    return rounds, depth, min(distance, 50 if rows > 10_000 else 100) / rounds


def saved_form(model: CatBoostClassifier) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(f"{folder}/trees.json", format="json")
        return dict(json.loads(Path(folder, "trees.json").read_bytes()))


def classifier(seed: int, **settings: float) -> CatBoostClassifier:
    return CatBoostClassifier(
        random_seed=seed, thread_count=1, allow_writing_files=False, logging_level="Silent", **settings
    )


def _as_tensors(trees: list[dict[str, Any]], scale: float, bias: list[float]) -> dict[str, NDArray[Any]]:
    """Each level of a CatBoost tree asks one question, so a row's answers spell its leaf in binary."""
    depth = max(max(len(tree["splits"] or ()) for tree in trees), 1)
    channels = np.zeros((len(trees), depth), np.int64)
    borders = np.full((len(trees), depth), np.inf, np.float32)  # A shallow tree answers no at its other levels.
    leaves = np.zeros((len(trees), 2**depth, len(bias)))
    for position, tree in enumerate(trees):
        splits = tree["splits"] or []
        channels[position, : len(splits)] = [split["float_feature_index"] for split in splits]
        borders[position, : len(splits)] = [split["border"] for split in splits]
        leaves[position, : 2 ** len(splits)] = np.reshape(tree["leaf_values"], (-1, len(bias)))
    scores = _per_class((leaves * scale + np.array(bias) / len(trees)).reshape(-1, len(bias)))
    return {
        "channels": channels.T.ravel(),
        "borders": borders.T.ravel(),
        "levels_by_trees": np.array([-1, depth, len(trees)]),
        "powers": 2 ** np.arange(depth, dtype=np.float32)[None],
        "first_leaves": 2**depth * np.arange(len(trees), dtype=np.float32),
        "leaves": scores.T,
        "classes_by_rows_by_trees": np.array([scores.shape[1], -1, len(trees)]),
    }


def _per_class(scores: Floats) -> Floats:
    """Two classes come as one column, the second's odds."""
    return np.hstack([np.zeros_like(scores), scores] if scores.shape[1] == 1 else [scores]).astype(np.float32)
