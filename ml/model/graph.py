"""Joining every fold's members into one ONNX model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import compose, helper, numpy_helper, parser

from ml.outcomes.blend import LOG_FLOOR
from ml.preprocessing.encoding import Encoder

OPSET = 20
_EXACT_FLOOR = -30.0  # An equation's, so low that its printed form need not mention it.

# ArrayFeatureExtractor gathers along the last axis, several times as fast as Gather does.
_RAMPS = """
    picked = ai.onnx.ml.ArrayFeatureExtractor (filled, source)
    shifted = Sub (picked, offset)
    scaled = Mul (shifted, scale)
    raised = Max (scaled, low)
    clipped = Min (raised, high)
"""
_ENCODER = parser.parse_graph(f"""
encoder (float[rows, inputs] filled) => (float[rows, channels] x) {{
    {_RAMPS}
    equal = Equal (picked, offset)
    is_level = CastLike (equal, picked)
    marked = Mul (is_level, indicator)
    x = Add (clipped, marked)
}}""")
_ENCODER_WITHOUT_CATEGORIES = parser.parse_graph(
    f"encoder (float[rows, inputs] filled) => (float[rows, channels] clipped) {{ {_RAMPS} }}"
)

_LOG_PROBABILITIES = parser.parse_graph("""
head (float[rows, classes] logits) => (float[rows, classes] floored) {
    shifted = Add (logits, prior_shift)
    normalised = LogSoftmax <axis = 1> (shifted)
    floored = Max (normalised, floor)
}""")


@dataclass(frozen=True)
class Branch:
    """One member, from a fold's filled values to its scores."""

    encoder: Encoder[Any]
    graph: onnx.GraphProto
    weights: Mapping[str, NDArray[Any]]
    prior_shift: NDArray[Any] | None  # None where the scores are not the logits of one softmax.


def join_branches(branches: Mapping[str, Sequence[Branch]]) -> bytes:
    """A model from `fold_0`, `fold_1`... to each learner's scores, averaged over the folds."""
    joined, first = onnx.GraphProto(name="maxminus"), next(iter(branches.values()))
    precision = first[0].encoder.offset.dtype
    number = helper.np_dtype_to_tensor_dtype(precision)
    floor = np.array(LOG_FLOOR if precision == np.float32 else _EXACT_FLOOR, precision)
    for learner, by_fold in branches.items():
        ends = []
        for fold, branch in enumerate(by_fold):
            value = f"fold_{fold}"
            encoder = _ENCODER if branch.encoder.indicator.any() else _ENCODER_WITHOUT_CATEGORIES
            steps = [(encoder, vars(branch.encoder)), (branch.graph, branch.weights)]
            if branch.prior_shift is not None:
                head = {"prior_shift": branch.prior_shift.astype(precision), "floor": floor}
                steps.append((_LOG_PROBABILITIES, head))
            for step, (graph, weights) in enumerate(steps):
                value = _append(joined, graph, weights, f"{learner}/{fold}/{step}/", value)
            ends.append(value)
        joined.node.append(helper.make_node("Mean" if len(ends) > 1 else "Identity", ends, [learner]))
        joined.output.append(helper.make_tensor_value_info(learner, number, ["rows", "classes"]))
    for fold in range(len(first)):
        joined.input.append(helper.make_tensor_value_info(f"fold_{fold}", number, ["rows", "inputs"]))
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 1)]
    model = helper.make_model_gen_version(joined, opset_imports=opsets)
    return bytes(model.SerializeToString())


def _append(
    joined: onnx.GraphProto, graph: onnx.GraphProto, weights: Mapping[str, NDArray[Any]], prefix: str, source: str
) -> str:
    """Add a copy of `graph` with these weights that reads `source`, and return the name of its result."""
    part = compose.add_prefix_graph(graph, prefix)
    tensors = {tensor.name: tensor for tensor in part.initializer}
    tensors |= {prefix + name: numpy_helper.from_array(array, prefix + name) for name, array in weights.items()}
    needed = set()
    for node in part.node:
        # The prefix skips weights that the graph only names, and has not declared.
        node.input[:] = [name if not name or name.startswith(prefix) else prefix + name for name in node.input]
        needed.update(node.input)
    joined.node.append(helper.make_node("Identity", [source], [part.input[0].name]))
    joined.node.extend(part.node)
    joined.initializer.extend(tensor for name, tensor in tensors.items() if name in needed)
    return str(part.output[0].name)
