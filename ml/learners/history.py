"""What happened while one member trained."""

from pydantic import BaseModel


class History(BaseModel):
    training_loss: list[float] = []
    """After each epoch, the mean cross-entropy of the training batches."""
    validation_loss: list[float] = []
    """The same on the inner split, where there is one."""
    chosen_epoch: int | None = None
    settings: dict[str, float] = {}
    hit_time_limit: bool = False
    error_variance: list[float] = []
    """Under bdr-classic, the variance of the training errors at each check."""
