"""What a job leaves behind."""

from dataclasses import dataclass

from ml.catalogue import LearnerName
from ml.cohort.cohort import RowFlow
from ml.cohort.schema import Schema
from ml.cohort.study import Study
from ml.equation.printed import Regression
from ml.evaluation.comparison import Comparison
from ml.evaluation.effects import Effect
from ml.evaluation.importance import Importance
from ml.evaluation.label_review import LabelReview
from ml.evaluation.paired import Paired
from ml.evaluation.population import Characteristic
from ml.evaluation.revision import Revised
from ml.evaluation.stability import Stability
from ml.evaluation.table_one import TableOne
from ml.evaluation.travel import LatestFigures, SiteFigures
from ml.learners.history import History
from ml.learners.recipe import Recipe
from ml.messages import Notice
from ml.metrics.bootstrap import Estimate
from ml.metrics.sample_size import SampleSize
from ml.model.gaps import Gaps
from ml.monitoring.baseline import Baseline
from ml.options import TrainingOptions
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.types import Frozen


class LearningCurve(History):
    learner: LearnerName
    fold: int


class Provenance(Frozen):
    """With the table and the job's request, all that it takes to train the same model again."""

    options: TrainingOptions
    recipe: Recipe | None
    """The network's settings, as the job's options and the rules resolved them."""
    device: str
    libraries: dict[str, str]
    seconds: float


class Size(Frozen):
    features: int
    metrics: dict[str, Estimate]


class Record(Frozen):
    """The account of a trained model. It holds no patient's row."""

    table: Schema
    method: str
    """How the figures were obtained."""
    study: Study | None = None
    """Null for a version stored in format 1, whose design was not recorded."""
    rows: RowFlow
    performance: Performance
    by_site: list[SiteFigures] = []
    """With a `site`: each one's figures, from a model trained on the others."""
    by_time: LatestFigures | None = None
    """With a `date`: the latest patients' figures, from a model trained on the earlier ones."""
    gaps: Gaps | None = None
    """How the model did on held-out rows with cells blanked."""
    comparison: Comparison | None
    sample_size: SampleSize
    population: list[Characteristic]
    table_one: TableOne | None = None
    importance: list[Importance]
    effects: list[Effect] = []
    """Of the leading features."""
    stability: Stability | None = None
    comparisons: list[Paired] = []
    """With each column of `compare_with`."""
    regression: Regression | None = None
    by_size: list[Size] = []
    """With `max_features`: the figures of a regression on so many features, chosen inside each fold."""
    revised: Revised | None = None
    baseline: Baseline | None = None
    """What monitoring compares later patients with."""
    learning_curves: list[LearningCurve]
    selected_features: dict[str, int] | None
    """With feature selection, how many folds kept each feature."""
    rows_removed: int | None
    """With label cleaning, how many rows most folds left out of training."""
    rows_removed_by_fold: list[int] | None = None
    """And how many each fold did."""
    notices: list[Notice]
    provenance: Provenance


@dataclass(frozen=True)
class Trained:
    bundle: bytes
    record: Record
    scored: Scored  # Row by row, like the label review.
    label_review: LabelReview
    digests: bytes  # Of the rows that it has seen.
