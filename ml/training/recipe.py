"""A network's settings: the job's own where it gave them, else by a rule on the number of rows."""

from ml.options import NetworkName, TrainingOptions
from ml.types import Frozen

HEAVY_NETWORKS = ("swin-paper", "resnet50")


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
    batch_size: int
    learning_rate: float
    weight_decay: float
    averaging: float
    """The decay of the running average of weights. At 0 the latest weights are used."""
    epochs: int
    patience: int | None
    """Stop after this many epochs with no gain on the inner split. None trains for all of `epochs`."""


def choose_recipe(network: NetworkName, options: TrainingOptions, rows: int) -> Recipe:
    batch_size = 64 if rows < 2_000 else 128 if rows < 20_000 else 512
    steps = max(rows // batch_size, 1)
    recipe = Recipe(
        network=network,
        alpha=0.1,
        dropout=0.4 if rows < 800 else 0.2,
        bins=8 if rows < 1_200 else 32,
        relevance_power=round(min(rows / 800, 1), 2),  # A small table cannot tell which features matter.
        hidden_share=0.1,
        batch_size=batch_size,
        learning_rate=2e-3,
        weight_decay=0.01,
        averaging=0.97,
        epochs=min(max(150_000 // rows, 6), 150),
        patience=min(max(100 // steps, 2 if rows > 20_000 else 6), 20),
    )
    changes: dict[str, object] = {}
    if network in HEAVY_NETWORKS:
        changes = {"bins": 0, "batch_size": 32, "learning_rate": 1e-4 if network == "swin-paper" else 1e-3}
        changes |= {"averaging": 0.0, "relevance_power": 0.0, "epochs": 20, "patience": 3}
    elif network == "mlp":
        changes = {"bins": 0, "batch_size": 4_096, "learning_rate": 0.01, "weight_decay": 0.0, "hidden_share": 0.0}
        changes |= {"averaging": 0.0, "relevance_power": 0.0, "epochs": 2_000, "patience": 200}
        changes["dropout"] = 0.0 if options.regularizer == "none" else 0.1
    if options.epochs is not None or options.cleaning == "bdr-classic":  # As published, it has its own halt.
        changes["patience"] = None
    given = options.model_dump(include={"alpha", "dropout", "epochs"}, exclude_none=True)
    return recipe.model_copy(update=changes | given)
