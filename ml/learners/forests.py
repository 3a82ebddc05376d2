"""CatBoost's trees as tensors, and the ONNX graph that walks them."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
from catboost import CatBoost
from numpy.typing import NDArray
from onnx import parser

from ml.types import Floats, Integers

GRAPH: onnx.GraphProto = parser.parse_graph("""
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
    logits = Gemm <transA = 1> (sums, spread, bias)
}""")


def booster(seed: int, loss: str, **settings: float | str) -> CatBoost:
    quiet = {"thread_count": 1, "allow_writing_files": False, "logging_level": "Silent"}
    return CatBoost({"loss_function": loss, "random_seed": seed, **quiet, **settings})


def saved_form(model: CatBoost) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(f"{folder}/trees.json", format="json")
        return dict(json.loads(Path(folder, "trees.json").read_bytes()))


@dataclass(frozen=True)
class Forest:
    """Each level of a CatBoost tree asks one question, so a row's answers spell its leaf in binary."""

    channels: Integers  # (trees, depth)
    borders: Floats  # The same. A shallow tree answers no at its other levels.
    leaves: Floats  # (trees, leaves, outputs)

    @classmethod
    def empty(cls, outputs: int, trees: int = 1, depth: int = 1) -> Self:
        shape = (trees, depth)
        return cls(np.zeros(shape, np.int64), np.full(shape, np.inf, np.float32), np.zeros((trees, 2**depth, outputs)))

    @classmethod
    def of(cls, model: CatBoost) -> Self:
        saved = saved_form(model)
        trees, (scale, bias) = saved["oblivious_trees"], saved["scale_and_bias"]
        forest = cls.empty(len(bias), len(trees), max(max(len(tree["splits"] or ()) for tree in trees), 1))
        for position, tree in enumerate(trees):
            splits = tree["splits"] or []
            forest.channels[position, : len(splits)] = [split["float_feature_index"] for split in splits]
            forest.borders[position, : len(splits)] = [split["border"] for split in splits]
            forest.leaves[position, : 2 ** len(splits)] = np.reshape(tree["leaf_values"], (-1, len(bias)))
        return cls(forest.channels, forest.borders, forest.leaves * scale + np.array(bias) / len(trees))

    @classmethod
    def side_by_side(cls, forests: Sequence[Self]) -> Self:
        """With the outputs of them all."""
        trees, _, outputs = np.sum([each.leaves.shape for each in forests], axis=0)
        whole, tree, output = cls.empty(outputs, trees, max(each.channels.shape[1] for each in forests)), 0, 0
        for each in forests:
            (count, depth), width = each.channels.shape, each.leaves.shape[2]
            own = slice(tree, tree + count)
            whole.channels[own, :depth], whole.borders[own, :depth] = each.channels, each.borders
            whole.leaves[own, : 2**depth, output : output + width] = each.leaves
            tree, output = tree + count, output + width
        return whole

    def for_each(self, channel: int, values: Sequence[float]) -> Self:
        """One that no longer reads that channel, and has the outputs for each of its values."""
        reads, leaves = self.channels == channel, np.arange(self.leaves.shape[1])
        bits = [(reads & (value > self.borders)) @ 2 ** np.arange(reads.shape[1]) for value in values]
        outputs = [np.take_along_axis(self.leaves, (leaves | each[:, None])[..., None], axis=1) for each in bits]
        borders = np.where(reads, np.inf, self.borders).astype(np.float32)
        return type(self)(np.where(reads, 0, self.channels), borders, np.concatenate(outputs, axis=2))

    def tensors(self, spread: Floats, bias: Floats) -> dict[str, NDArray[Any]]:
        """The weights of GRAPH, whose scores are this forest's outputs @ spread + bias."""
        (trees, depth), outputs = self.channels.shape, self.leaves.shape[2]
        return {
            "channels": self.channels.T.ravel(),
            "borders": self.borders.T.ravel(),
            "levels_by_trees": np.array([-1, depth, trees]),
            "powers": 2 ** np.arange(depth, dtype=np.float32)[None],
            "first_leaves": 2**depth * np.arange(trees, dtype=np.float32),
            "leaves": self.leaves.reshape(-1, outputs).T.astype(np.float32),
            "classes_by_rows_by_trees": np.array([outputs, -1, trees]),
            "spread": spread.astype(np.float32),
            "bias": bias.astype(np.float32),
        }
