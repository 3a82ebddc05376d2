"""A network's settings: the job's own where it gave them, else by a rule on the size of the table."""

from ml.catalogue import NetworkName
from ml.cohort.schema import Schema
from ml.outcomes.families.softmax import Softmax
from ml.types import Frozen

_FEW_ROWS = 500
_MOST_BINS = 3_000  # Over all features, so that a wide table's first layer stays small.


class Recipe(Frozen):
    network: NetworkName
    alpha: float
    dropout: float
    bins: int
    """Quantile bins for each number."""
    cuts: int = 0
    """Steps, at the values where a small boosted model splits the numbers."""
    relevance_power: float
    """Each feature is scaled by its relevance to this power. At 0 all are alike."""
    hidden_share: float
    """The share of cells hidden at random in training."""
    sparsity: float = 0.0
    """The weight of an L1 penalty on the Swin's first layer."""
    negative_share: float = 1.0
    """The share of each batch that gets a negative."""
    batch_size: int
    learning_rate: float
    decay_share: float = 0.0
    """The last share of the steps, over which the learning rate falls to nothing."""
    second_moment_decay: float = 0.999
    """Adam's β₂."""
    weight_decay: float
    averaging: float
    """The decay of the running average of weights. At 0 the latest weights are used."""
    epochs: int
    patience: int | None
    """Stop after this many epochs that are clearly worse on the inner split. None trains for all of `epochs`."""


def scarcity(rows: int) -> float:
    """From 1 down to 0. Every regulariser fades as the rows grow."""
    return round(min(_FEW_ROWS / rows, 1), 2)


def usual_recipe(network: NetworkName, schema: Schema, rows: int) -> Recipe:
    fading = scarcity(rows)
    batch_size = 64 if rows < 1_500 else 128 if rows < 20_000 else 512
    classes = schema.outcome.width if isinstance(schema.outcome.family, Softmax) else 2
    steps = max(rows // batch_size, 1)
    return Recipe(
        network=network,
        alpha=min(classes, 10) / 20,  # The negative term is a mean over classes, so it shrinks with them.
        dropout=round(max(0.2 * fading, 0.02), 3),
        bins=min(16 if rows < 1_000 else 32, max(_MOST_BINS // len(schema.variables), 2)),
        relevance_power=round(1 - fading / 2, 3),  # A small table can hardly tell which features matter.
        hidden_share=round(0.07 + 0.18 * fading, 3),
        batch_size=batch_size,
        learning_rate=2e-3,
        weight_decay=0.05,
        averaging=0.98,
        epochs=min(max(120_000 // rows, 8), 60),
        patience=max(100 // steps, 2 if rows > 20_000 else 6),
    )
