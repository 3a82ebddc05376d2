"""The one training loop."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ml.learners.history import History
from ml.learners.neural.gpu import Steps, replayed
from ml.learners.recipe import Recipe
from ml.messages import TrainingError
from ml.pace import Pace

# Over the whole inner split. A small split's very best epoch is mostly luck, and usually too early.
TIE_NATS = 1.5

# The loss to descend and its plain cross-entropy, for a network and a batch of row positions.
BatchLoss = Callable[[nn.Module, Tensor], tuple[Tensor, Tensor]]
# Called with the epoch, the averaged network and the rows in use. Returns the rows to go on with, or None to halt.
EpochHook = Callable[[int, nn.Module, Tensor], Tensor | None]


@dataclass
class Loop:
    network: nn.Module
    recipe: Recipe
    batch_loss: BatchLoss
    validation: tuple[Callable[[nn.Module], Tensor], Tensor] | None = None  # The inner split's logits and labels.
    after_epoch: EpochHook = lambda epoch, network, rows: rows
    pace: Pace = field(default_factory=Pace)
    judge: Callable[[Tensor, Tensor], Tensor] = cross_entropy  # The mean loss of the inner split's scores.

    def __post_init__(self) -> None:
        self.history = History()
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self._averaged, self._current = _float_state(self.average), _float_state(self.network)
        # A tensor, so that a step which a GPU has recorded still follows it.
        self._rate = torch.tensor(self.recipe.learning_rate, device=self._current[0].device)
        self._optimizer = torch.optim.AdamW(
            self.network.parameters(),
            self._rate,
            betas=(0.9, self.recipe.second_moment_decay),
            weight_decay=self.recipe.weight_decay,
            fused=True,
            capturable=self._current[0].is_cuda,
        )
        self._steps = 0

    def run(self, rows: Tensor) -> Steps[nn.Module]:
        """Train on the rows at these positions. Returns the averaged network at the last epoch that tied for best."""
        best_loss, best_state = math.inf, None
        step, judge = replayed(self._step), replayed(self._validation_loss)
        for epoch in range(1, self.recipe.epochs + 1):
            training_loss = yield from self._train_epoch(step, rows)
            self.history.training_loss.append(_finite(training_loss, epoch))
            if self.validation is None:
                self.history.chosen_epoch = epoch
            else:
                validation_loss = judge(self.validation[1])
                yield
                loss = _finite(validation_loss, epoch)
                self.history.validation_loss.append(loss)
                if loss < best_loss + TIE_NATS / len(self.validation[1]):
                    best_loss, best_state = min(loss, best_loss), [tensor.clone() for tensor in self._averaged]
                    self.history.chosen_epoch = epoch
            self.pace.report(
                epoch / self.recipe.epochs, (self.history.validation_loss or self.history.training_loss)[-1]
            )
            remaining = self.after_epoch(epoch, self.average, rows)
            if remaining is None or self.history.hit_time_limit or self._has_stalled(epoch):
                break
            rows = remaining
        if best_state is not None:
            torch._foreach_copy_(self._averaged, best_state)
        return self.average

    def _has_stalled(self, epoch: int) -> bool:
        patience = self.recipe.patience
        return patience is not None and epoch - (self.history.chosen_epoch or 0) >= patience

    def _validation_loss(self, labels: Tensor) -> Tensor:
        assert self.validation is not None
        return self.judge(self.validation[0](self.average), labels)

    def _step(self, batch: Tensor) -> Tensor:
        self._optimizer.zero_grad()
        loss, plain = self.batch_loss(self.network, batch)
        loss.backward()
        self._optimizer.step()
        return plain.detach() + 0 * loss.detach()  # 0 × loss carries a NaN along.

    def _train_epoch(self, step: Callable[[Tensor], Tensor], rows: Tensor) -> Steps[Tensor]:
        shuffled = rows[torch.randperm(len(rows), device=rows.device)]
        losses = []
        # Equal batches, since a last batch of one row would be its own maximum.
        batches = shuffled.tensor_split(math.ceil(len(rows) / self.recipe.batch_size))
        for batch in batches:
            if self.recipe.decay_share:
                left = 1 - self._steps / (self.recipe.epochs * len(batches))
                self._rate.fill_(self.recipe.learning_rate * min(left / self.recipe.decay_share, 1))
            losses.append(step(batch))
            self._steps += 1
            decay = min(self.recipe.averaging, self._steps / (self._steps + 4))  # Forget the random start soon.
            torch._foreach_lerp_(self._averaged, self._current, 1 - decay)
            yield
            if self.pace.is_overdue:
                self.history.hit_time_limit = True
                break
        return torch.stack(losses).mean()


def _float_state(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


def _finite(loss: Tensor, epoch: int) -> float:
    if not math.isfinite(value := loss.item()):
        raise TrainingError(
            "loss_not_finite",
            f"The loss stopped being a finite number in epoch {epoch}, so no model was registered. "
            "Look for extreme values in the table, or try a smaller `alpha`.",
        )
    return value
