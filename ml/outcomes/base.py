"""What the rest of the product asks of an outcome, whatever its kind.

A learner gives `width` numbers for a row, whose softmax are its probabilities. The outcome says what they mean.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

from ml.cells.rules import Format
from ml.columns.survey import Survey
from ml.columns.withheld import Withheld
from ml.limits import Limits
from ml.metrics.bootstrap import Estimate
from ml.metrics.sample_size import SampleSize
from ml.outcomes.blend import Blend, Prior
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.outcomes.spec import OutcomeSpec
from ml.tables.table import Table
from ml.types import Floats, Frozen, Integers

# The labels of rows that are set aside.
NO_OUTCOME = -1
LEFT_OUT = -2


class Statement(NamedTuple):
    text: str
    is_caution: bool = False


class Headline(Protocol):
    """An outcome's chief figures on some scored rows, ready to be resampled."""

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        """Weights are (rows,) or (rows, resamples)."""

    def mended(self, key: str, resampled: Estimate) -> Estimate:
        """With the interval that suits that figure."""


class Outcome(Frozen, ABC):
    target: str
    missing_codes: list[str] = []
    """Texts that the job declared to mean no outcome."""
    withheld: Withheld | None = None
    """The texts of rows that are set aside, where too few patients had them."""
    trained_under: Format = 2

    # Reading

    @classmethod
    @abstractmethod
    def read(cls, survey: Survey, spec: OutcomeSpec, limits: Limits) -> tuple[Self, Integers]:
        """The outcome of a training table, and each row's label."""

    @abstractmethod
    def match(self, table: Table) -> Integers:
        """Another table's labels."""

    @property
    @abstractmethod
    def texts(self) -> list[str]:
        """The cells' texts that it holds."""

    @abstractmethod
    def withholding(self, must_withhold: Callable[[str], bool]) -> Self:
        """It reads every cell as before, but knows those texts by their digests only."""

    @abstractmethod
    def statement(self, spec: OutcomeSpec) -> Statement:
        """For the study's design: what counts as the event, and who said so."""

    @property
    def lacks_event(self) -> bool:
        """Whether a person could be asked which stratum is the event."""
        return False

    @property
    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """What jobs and lists of versions show of it."""

    @abstractmethod
    def difference_from(self, summary: Mapping[str, Any]) -> tuple[str, str] | None:
        """The other and this one in words, unless they are one outcome."""

    # Splitting

    @property
    @abstractmethod
    def stratum_names(self) -> list[str]: ...

    @abstractmethod
    def strata(self, labels: Integers) -> Integers:
        """Each row's position in `stratum_names`. Every fold gets its share of each."""

    # Learning

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def starting_logits(self, labels: Integers) -> Floats:
        """(width,): the best guess without any feature."""

    @abstractmethod
    def losses(self, probabilities: Floats, labels: Integers) -> Floats:
        """Each row's negative log likelihood."""

    @abstractmethod
    def calibrate(self, by_learner: Floats, labels: Integers, shares: Sequence[float], prior: Prior) -> Blend:
        """`by_learner` has log probabilities: (learners, rows, width). With no rows, the result is the prior's."""

    # Judging

    @abstractmethod
    def as_asked(self, threshold: float | None, positive_class: str | None) -> Self:
        """With a reader's own threshold and event."""

    @abstractmethod
    def measure(self, scored: Scored, *, with_curves: bool = True, resamples: int | None = None) -> Performance: ...

    @abstractmethod
    def headline(self, scored: Scored) -> Headline: ...

    @abstractmethod
    def figures_of_event(self, performance: Performance) -> dict[str, Estimate]:
        """Those to show beside the headline for a site or a period."""

    @abstractmethod
    def discrimination(self, scored: Scored) -> float:
        """One figure that is 0.5 by chance and 1 at best."""

    @abstractmethod
    def judge_sample_size(self, scored: Scored, parameters: int, patients: int) -> SampleSize: ...

    @abstractmethod
    def fit_cutoffs(self, scored: Scored, *, has_repeats: bool = False) -> list[float]:
        """For prediction sets. With `has_repeats`, each row is there several times, blanked in different ways."""

    @abstractmethod
    def coverage(self, scored: Scored, cutoffs: Floats | list[float]) -> dict[str, float]:
        """For each stratum, the share of its rows whose set held the truth."""

    # Answering

    @abstractmethod
    def answers(
        self, probabilities: Floats, cutoffs: Floats | list[float], abstained: Collection[int]
    ) -> list[dict[str, Any]]:
        """For each row, a prediction's own fields."""

    @abstractmethod
    def explained(self, probabilities: Floats) -> tuple[int, str]:
        """Given one row's: the position and name of the probability that an explanation is of."""

    @property
    @abstractmethod
    def result_columns(self) -> list[str]:
        """Of a scored file."""

    @abstractmethod
    def result_cells(self, answer: Mapping[str, Any]) -> list[str | float]: ...
