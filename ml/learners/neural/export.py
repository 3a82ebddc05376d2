"""A network's ONNX graph, traced from its torch module. One trace serves every fold, since only the weights differ."""

import io
import warnings

import onnx
import torch
from torch import nn

from ml.model.graph import OPSET


def export_graph(network: nn.Module, channels: int) -> onnx.GraphProto:
    """A graph from `x` to `logits`, whose initializers are named as in the network's state dict."""
    with torch.no_grad():
        for tensor in network.state_dict().values():
            if tensor.is_floating_point():
                tensor.uniform_(1, 2)  # The exporter merges weights that are equal, as untrained ones often are.
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The exporter warns of its own internals. The parity check judges it.
        torch.onnx.export(
            network.eval(),
            (torch.zeros(3, channels),),
            file,  # type: ignore[arg-type]
            input_names=["x"],
            output_names=["logits"],
            dynamic_axes={"x": {0: "rows"}},
            opset_version=OPSET,
            do_constant_folding=False,  # It would fold these untrained weights into constants.
            dynamo=False,  # Tracing takes a tenth of a second, where the newer exporter takes several seconds.
        )
    return onnx.load_from_string(file.getvalue()).graph
