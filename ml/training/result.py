"""What a job leaves behind."""

from dataclasses import dataclass

from ml.cohort.cohort import RowFlow, Schema
from ml.evaluation.comparison import Comparison
from ml.evaluation.importance import Importance
from ml.evaluation.label_review import LabelReview
from ml.evaluation.performance import Performance
from ml.evaluation.population import Characteristic
from ml.evaluation.sample_size import SampleSize
from ml.evaluation.scored import Scored
from ml.messages import Notice
from ml.options import Learner, TrainingOptions
from ml.training.history import History
from ml.training.recipe import Recipe
from ml.types import Frozen


class LearningCurve(History):
    learner: Learner
    fold: int


class Provenance(Frozen):
    """With the table and the job's request, all that it takes to train the same model again."""

    options: TrainingOptions
    recipe: Recipe | None
    """The network's settings, as the job's options and the rules resolved them."""
    device: str
    libraries: dict[str, str]
    seconds: float


class Record(Frozen):
    """The account of a trained model. It holds no patient's row."""

    table: Schema
    method: str
    """How the figures were obtained."""
    rows: RowFlow
    performance: Performance
    comparison: Comparison | None
    sample_size: SampleSize
    population: list[Characteristic]
    importance: list[Importance]
    learning_curves: list[LearningCurve]
    selected_features: dict[str, int] | None
    """With feature selection, how many folds kept each feature."""
    rows_removed: int | None
    """With label cleaning, how many rows most folds left out of training."""
    notices: list[Notice]
    provenance: Provenance


@dataclass(frozen=True)
class Trained:
    bundle: bytes
    record: Record
    scored: Scored  # Row by row, like the label review.
    label_review: LabelReview
