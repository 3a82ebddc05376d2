"""Every learner, by its name in a job's options. This is all that the server knows of them, since it has no torch.

Stored versions name their learners, so a name that was released stays here.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal


@dataclass(frozen=True)
class Effort:
    """How much of a job's routine a learner can afford."""

    trains_every_fold: bool = True
    forks: bool = True  # Or else one process has all the cores.
    probe_rows: int = 96
    trials: int = 4_000  # Predictions for each fold, with cells shuffled or blanked.
    recalibration_trials: int = 12_000


HEAVY = Effort(trains_every_fold=False, forks=False, probe_rows=4, trials=300, recalibration_trials=300)


@dataclass(frozen=True)
class Entry:
    title: str
    where: str  # Its `Learner`, within `ml.learners`.
    is_network: bool = False  # Whether the options for networks apply to it.
    is_regression: bool = False  # Each kind of outcome has one.
    effort: Effort = Effort()


LEARNERS = {
    "swin": Entry("Swin Transformer", "neural.swin:SwinLearner", is_network=True),
    "swin-paper": Entry(
        "Swin at the paper's size", "neural.comparators:PaperSwinLearner", is_network=True, effort=HEAVY
    ),
    "transformer": Entry("Transformer", "neural.comparators:TransformerLearner", is_network=True),
    "resnet50": Entry("ResNet50", "neural.comparators:ResNetLearner", is_network=True, effort=HEAVY),
    "dnn": Entry("Deep network", "neural.comparators:DnnLearner", is_network=True),
    "mlp": Entry("Small network", "neural.comparators:MlpLearner", is_network=True),
    "logistic": Entry("Logistic regression", "regression:RegressionLearner", is_regression=True),
    "cox": Entry("Cox regression", "regression:RegressionLearner", is_regression=True),
    "linear": Entry("Linear regression", "regression:RegressionLearner", is_regression=True),
    "trees": Entry("Boosted trees", "trees:TreesLearner"),
}

BLENDED = ("swin", "logistic", "trees")  # In `auto`, though the regression is that of the kind of outcome.

if TYPE_CHECKING:
    LearnerName = str
    NetworkName = str
    ModelName = str
else:
    LearnerName = Literal[*LEARNERS]
    NetworkName = Literal[*(name for name, entry in LEARNERS.items() if entry.is_network)]
    ModelName = Literal["auto", *LEARNERS]


def effort_of(learners: Iterable[str]) -> Effort:
    """That of the one that can afford least."""
    return min((LEARNERS[name].effort for name in learners), key=lambda effort: effort.trials)
