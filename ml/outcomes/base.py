"""What the rest of the product asks of an outcome, whatever its kind.

A row's `labels` are what happened, in the outcome's own form. Learners train towards its `targets` and give scores,
whose meaning is the `family`'s. A blend of those gives a row's `probabilities`, which for a number are its mean and
its spread.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from ml.catalogue import LEARNERS, LearnerName
from ml.cells import words
from ml.cells.rules import Format
from ml.columns.profiling import ColumnOverride
from ml.columns.withheld import Withheld
from ml.limits import Limits
from ml.messages import InputError, Notice
from ml.metrics.bootstrap import Estimate
from ml.metrics.sample_size import SampleSize
from ml.options import TrainingOptions
from ml.outcomes.blend import Blend, Prior
from ml.outcomes.families.base import Family
from ml.outcomes.linear import Constants, LinearForm
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.outcomes.spec import OutcomeSpec, not_for_this_outcome
from ml.tables.table import Table
from ml.types import Flags, Floats, Frozen, Integers, Labels

# The strata of rows that are set aside.
NO_OUTCOME = -1
LEFT_OUT = -2

Cutoffs = Floats | list[float]  # For all rows, or for each. A lower one widens a set or an interval.
Corrections = Mapping[str, ColumnOverride]


class Statement(NamedTuple):
    text: str
    is_caution: bool = False


class Observed(NamedTuple):
    """A table's outcomes, with those of the rows that will be set aside."""

    labels: Labels
    notices: Sequence[Notice] = ()


class Figures(NamedTuple):
    """Names among a kind's `metrics`."""

    ranking: str  # 0.5 by chance, and 1 at best.
    loss: str  # By which one model is preferred to another.
    compared: tuple[str, ...]  # Given for each member of a blend.


class Headline(Protocol):
    """An outcome's chief figures on some scored rows, ready to be resampled."""

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        """Weights are (rows,) or (rows, resamples)."""

    def mended(self, key: str, resampled: Estimate) -> Estimate:
        """With the interval that suits that figure."""


class Outcome(Frozen, ABC):
    title: ClassVar[str]
    figures: ClassVar[Figures]
    regression: ClassVar[LearnerName]  # What a blend must beat to be worth its complexity.
    blend_shares: ClassVar[tuple[float, float, float]] = (0.4, 0.1, 0.5)  # Swin, regression, trees, to start from.
    cleanings: ClassVar[tuple[str, ...]] = ("none",)
    can_be_balanced: ClassVar[bool] = False
    stratified_by: ClassVar[str]

    target: str
    missing_codes: list[str] = []
    """Texts that the job declared to mean no outcome."""
    withheld: Withheld | None = None
    """The texts that too few patients had."""
    trained_under: Format = 2

    # Reading

    @classmethod
    @abstractmethod
    def read(cls, table: Table, spec: OutcomeSpec, limits: Limits) -> tuple[Self, Observed]:
        """The outcome of a training table."""

    @abstractmethod
    def observe(self, table: Table, corrections: Corrections) -> Observed:
        """Another table's, however few its rows."""

    @abstractmethod
    def match(self, table: Table, corrections: Corrections) -> Observed:
        """The same, of a table that must be enough to validate on."""

    def check_patients(self, labels: Labels, groups: Integers, values: Floats, corrections: Corrections) -> None:
        """Once it is known which rows are one patient's."""
        return

    @property
    def columns(self) -> list[str]:
        return [self.target]

    @property
    @abstractmethod
    def texts(self) -> list[str]:
        """The cells' texts that it holds."""

    @abstractmethod
    def withholding(self, must_withhold: Callable[[str], bool]) -> Self:
        """It reads every cell as before, but knows those texts by their digests only."""

    def _is_code(self, codes: list[str], meaning: int) -> Callable[[str], bool]:
        """Whether a key is that of one of these texts, or of one that was withheld from among them."""
        keys, withheld = set(map(words.key, codes)), self.withheld
        return lambda key: key in keys or (withheld is not None and withheld.meaning_of(key) == meaning)

    def _withholding(
        self, must_withhold: Callable[[str], bool], key: Callable[[str], str], meaning_of_field: Mapping[str, int]
    ) -> Self:
        """Those fields are lists of texts."""
        kept, meanings = {}, dict[str, int]()
        for field, meaning in meaning_of_field.items():
            kept[field] = [text for text in getattr(self, field) if not must_withhold(text)]
            meanings |= {key(text): meaning for text in getattr(self, field) if must_withhold(text)}
        return self.model_copy(update={**kept, "withheld": Withheld.of(meanings)})

    @abstractmethod
    def statement(self, spec: OutcomeSpec) -> Statement:
        """For the study's design: what counts as the event, and who said so."""

    @property
    def lacks_event(self) -> bool:
        """Whether a person could be asked which stratum is the event."""
        return False

    def as_time_to_event(self, time: str) -> dict[str, Any] | None:
        """A job's `outcome` that takes this for how follow-up ended, if it could be. A ? is for a person to fill in."""
        return None

    @property
    @abstractmethod
    def definition(self) -> dict[str, Any]:
        """A job's `outcome`, with the defaults filled in."""

    @property
    def summary(self) -> dict[str, Any]:
        """What jobs and lists of versions show of it."""
        shared = {"target": self.target, "outcome": self.definition}
        return shared | {"classes": [], "positive_class": None, "threshold": None}

    @abstractmethod
    def is_same_as(self, other: "Outcome") -> bool:
        """Whether a caller could take one's predictions for the other's."""

    @property
    @abstractmethod
    def in_words(self) -> str: ...

    # Splitting

    @property
    @abstractmethod
    def stratum_names(self) -> list[str]: ...

    @abstractmethod
    def strata(self, labels: Labels) -> Integers:
        """Each row's position in `stratum_names`, NO_OUTCOME or LEFT_OUT. Every fold gets its share of each."""

    @abstractmethod
    def indicators(self, labels: Labels) -> dict[str, Flags]:
        """The rows to count for the report, by name."""

    def measurements(self, labels: Labels) -> dict[str, Floats]:
        """The outcome's numbers, by name."""
        return {}

    @abstractmethod
    def essentials(self, labels: Labels) -> dict[str, Flags]:
        """The rows that a sample's size is judged by, under words that can follow "patients"."""

    def views(self, labels: Labels) -> list[Integers]:
        """The outcome as classes, in each way in which a feature could give it away."""
        return [self.strata(labels)]

    # Learning

    @property
    @abstractmethod
    def family(self) -> Family: ...

    @property
    def width(self) -> int:
        return self.family.width

    def targets(self, labels: Labels) -> Labels:
        return labels

    def shares(self, options: TrainingOptions) -> dict[LearnerName, float]:
        """The learners to train, and the share of the blend that each starts from."""
        if options.model != "auto":
            return {options.model: 1.0}
        return dict(zip(("swin", self.regression, "trees"), self.blend_shares, strict=True))

    def check(self, options: TrainingOptions) -> None:
        if options.model not in ("auto", self.regression) and LEARNERS[options.model].is_regression:
            raise InputError(
                "wrong_option",
                f"Model {options.model} cannot predict {self.title}. The regression for that is {self.regression}.",
            )
        if options.cleaning not in self.cleanings:
            reason = f"{options.cleaning} looks for rows that were given the wrong one of unordered classes"
            raise not_for_this_outcome("cleaning", f"{reason}, and this is {self.title}")
        if options.balance and not self.can_be_balanced:
            raise not_for_this_outcome("balance", f"it resamples unordered classes, and this is {self.title}")

    @abstractmethod
    def calibrate(self, by_learner: Floats, labels: Labels, shares: Sequence[float], prior: Prior) -> Blend:
        """`by_learner` has scores: (learners, rows, width). With no rows, the result is the prior's."""

    @abstractmethod
    def probabilities(self, blend: Blend, by_learner: Floats) -> Floats: ...

    @abstractmethod
    def scores_of(self, probabilities: Floats) -> Floats:
        """The scores from which a lone learner would give them."""

    def recalibrated(self, blend: Blend, update: Blend) -> Blend:
        """The one blend that does what these two do in turn."""
        bias = update.slope * np.array(blend.bias) + update.bias
        return Blend(weights=blend.weights, slope=update.slope * blend.slope, bias=bias.tolist())

    @abstractmethod
    def losses(self, probabilities: Floats, labels: Labels) -> Floats:
        """Each row's log loss."""

    def of_interest(self, probabilities: Floats) -> Floats:
        """The columns that are what a user asks for."""
        return probabilities

    @abstractmethod
    def predicted(self, probabilities: Floats) -> dict[str, Floats]:
        """The chances or the value that a reader would plot, by name."""

    # As an equation

    @property
    @abstractmethod
    def linear_form(self) -> LinearForm: ...

    @abstractmethod
    def constants(self, form: LinearForm, part: int, bias: Floats, centre: float) -> Constants:
        """`bias` is what is added to the scores, and `centre` the part's mean sum of terms."""

    def read_off(self, probabilities: Floats, form: LinearForm, part: int) -> dict[str, Floats]:
        """What one part's linear predictor is enough to tell."""
        return self.predicted(probabilities)

    def informative_rows(self, labels: Labels) -> float:
        """Those that limit how many parameters can be fitted: the rarer side of the rarest event."""
        return float(min(min(own.sum(), (~own).sum()) for own in self.indicators(labels).values()))

    # Judging

    def from_chances(self, chances: Floats) -> Floats | None:
        """As its probabilities, if one chance is all that it predicts."""
        return None

    def adopting(self, threshold: float, positive_class: str | None) -> Self:
        """With a threshold that its predictions follow."""
        return self.as_asked(threshold, positive_class)

    def as_asked(self, threshold: float | None, positive_class: str | None) -> Self:
        """With a reader's own threshold and event."""
        for field, value in (("threshold", threshold), ("positive_class", positive_class)):
            if value is not None:
                raise not_for_this_outcome(field, f"it chooses a class, and this is {self.title}")
        return self

    @abstractmethod
    def measure(self, scored: Scored, *, with_curves: bool = True, resamples: int | None = None) -> Performance: ...

    @abstractmethod
    def headline(self, scored: Scored) -> Headline: ...

    def figures_of_event(self, performance: Performance) -> dict[str, Estimate]:
        """Those to show beside the headline for a site or a period."""
        return {}

    def discrimination(self, scored: Scored) -> float:
        return float(self.headline(scored)(np.ones(len(scored.labels)))[self.figures.ranking])

    @abstractmethod
    def judge_sample_size(self, scored: Scored, parameters: int, patients: int) -> SampleSize: ...

    def fit_cutoffs(self, scored: Scored, *, has_repeats: bool = False) -> list[float]:
        """For sets and intervals. With `has_repeats`, each row is there several times, blanked in different ways."""
        return []

    def with_intervals(self, scored: Scored, cutoffs: Cutoffs) -> Scored:
        """For a kind whose figures include those of its intervals."""
        return scored

    def coverage(self, scored: Scored, cutoffs: Cutoffs) -> dict[str, float]:
        """For each class, the share of its rows whose set held it."""
        return {}

    # Answering

    @abstractmethod
    def answers(self, probabilities: Floats, cutoffs: Cutoffs, abstained: Collection[int]) -> list[dict[str, Any]]:
        """For each row, a prediction's own fields."""

    @abstractmethod
    def agrees(self, one: Floats, others: Floats) -> Flags:
        """Which of these rows' probabilities come to the same result as that one row's."""

    @abstractmethod
    def explained(self, probabilities: Floats) -> tuple[int, str]:
        """Given one row's: the position and name of the one that an explanation is of."""

    @property
    @abstractmethod
    def result_columns(self) -> list[str]:
        """Of a scored file."""

    @abstractmethod
    def result_cells(self, answer: Mapping[str, Any]) -> list[str | float]: ...
