"""The loss of Hu, Cheng, Wen and Ren (2023): CE + α (KL - NG)."""

from dataclasses import dataclass, field

from torch import Tensor

from ml.learners.neural.likelihoods import Likelihood
from ml.options import NegativeLoss

KL_CAP = 1.0  # Nats a row. A divergence that is maximised would otherwise grow without bound.


@dataclass(frozen=True)
class Objective:
    alpha: float
    negative_loss: NegativeLoss = "mse"
    likelihood: Likelihood = field(default_factory=Likelihood)

    def __call__(
        self, labels: Tensor, first: Tensor, second: Tensor | None = None, negative: Tensor | None = None
    ) -> Tensor:
        """The loss, from the scores of up to three passes. Without the negative pass this is R-Drop."""
        loss, logits = self.likelihood.loss, self.likelihood.logits
        if second is None:
            return loss(first, labels)
        one, other = logits(first), logits(second)
        regularizer = consistency(one, other)
        if negative is not None:
            own = slice(len(negative))  # Only the first rows may have one.
            regularizer = regularizer - separation(one[own], other[own], logits(negative), self.negative_loss)
        return loss(first, labels) + loss(second, labels) + self.alpha * regularizer


def consistency(first: Tensor, second: Tensor) -> Tensor:
    """L_KL: how far two dropout passes disagree."""
    return _bidirectional_kl(first.log_softmax(-1), second.log_softmax(-1)).mean()


def separation(first: Tensor, second: Tensor, negative: Tensor, loss: NegativeLoss = "mse") -> Tensor:
    """L_NG: how far the negatives' predictions lie from the mean of the two passes."""
    positive = (first.softmax(-1) + second.softmax(-1)) / 2
    if loss == "mse":
        return (positive - negative.softmax(-1)).square().mean()
    return _bidirectional_kl(positive.clamp(min=1e-30).log(), negative.log_softmax(-1)).clamp(max=KL_CAP).mean()


def _bidirectional_kl(log_p: Tensor, log_q: Tensor) -> Tensor:
    """½ (KL(P‖Q) + KL(Q‖P)) for each row."""
    return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(-1) / 2
