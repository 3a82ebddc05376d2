"""A comparator's ONNX graph. One export serves every fold, since only the weights differ."""

import logging
import warnings

import onnx
import torch
from torch import nn


def export_graph(network: nn.Module, channels: int) -> onnx.GraphProto:
    """A graph from `x` to `logits`, whose initializers are named as in the network's state dict."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The exporter warns of its own internals. The parity check judges it.
        program = torch.onnx.export(
            network.eval(),
            (torch.zeros(3, channels),),
            input_names=["x"],
            output_names=["logits"],
            dynamic_shapes=({0: "rows"},),
            opset_version=20,
            optimize=False,  # It would fold these untrained weights into constants.
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph: onnx.GraphProto = program.model_proto.graph
    del graph.value_info[:]
    for node in graph.node:
        del node.metadata_props[:]  # Stack traces, with this machine's paths.
    return graph
