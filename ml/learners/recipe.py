"""A network's settings: the job's own where it gave them, else by a rule on the size of the table."""

from ml.catalogue import NetworkName
from ml.cohort.schema import Schema
from ml.types import Frozen

_FEW_ROWS = 500
_MOST_BINS = 3_000  # Over all features, so that a wide table's first layer stays small.


class Recipe(Frozen):
    network: NetworkName
    alpha: float
    dropout: float
    bins: int
    """Quantile bins for each number."""
    relevance_power: float
    """Each feature is scaled by its relevance to this power. At 0 all are alike."""
    hidden_share: float
    """The share of cells hidden at random in training."""
    sparsity: float = 0.0
    """The weight of an L1 penalty on the Swin's first layer."""
    batch_size: int
    learning_rate: float
    second_moment_decay: float = 0.999
    """Adam's β₂."""
    weight_decay: float
    averaging: float
    """The decay of the running average of weights. At 0 the latest weights are used."""
    epochs: int
    patience: int | None
    """Stop after this many epochs that are clearly worse on the inner split. None trains for all of `epochs`."""


def usual_recipe(network: NetworkName, schema: Schema, rows: int) -> Recipe:
    scarcity = round(min(_FEW_ROWS / rows, 1), 2)  # Every regulariser fades as the rows grow.
    batch_size = 64 if rows < 1_500 else 128 if rows < 20_000 else 512
    steps = max(rows // batch_size, 1)
    return Recipe(
        network=network,
        alpha=min(schema.outcome.width, 10) / 20,  # The negative term is a mean over classes, so it shrinks with them.
        dropout=round(max(0.2 * scarcity, 0.02), 3),
        bins=min(16 if rows < 1_000 else 32, max(_MOST_BINS // len(schema.variables), 2)),
        relevance_power=round(1 - scarcity / 2, 3),  # A small table can hardly tell which features matter.
        hidden_share=round(0.07 + 0.18 * scarcity, 3),
        sparsity=round(4e-4 * scarcity**2, 7),
        batch_size=batch_size,
        learning_rate=round(2e-3 + 5e-3 * scarcity, 5),
        second_moment_decay=0.95,
        weight_decay=0.05,
        averaging=0.98,
        epochs=min(max(120_000 // rows, 8), 60),
        patience=max(100 // steps, 2 if rows > 20_000 else 6),
    )
