"""Every network, by its name in a job's options."""

from collections.abc import Callable, Sequence

from torch import nn

from ml.networks import comparators
from ml.networks.swin import TableSwin
from ml.options import NetworkName

# Each takes the features' channel counts, the number of classes and the dropout rate.
# Its last parameter is the bias of its logits.
NETWORKS: dict[NetworkName, Callable[[Sequence[int], int, float], nn.Module]] = {
    "swin": TableSwin,
    "swin-paper": comparators.paper_swin,
    "transformer": comparators.Transformer,
    "resnet50": comparators.resnet50,
    "dnn": comparators.dnn,
    "mlp": comparators.mlp,
}
