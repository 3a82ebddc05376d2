"""What a job says of its outcome."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ml.cells.values import as_text
from ml.columns.profiling import ColumnOverride
from ml.messages import InputError
from ml.types import FailFast, Frozen

# Classes are strings, but 1 and true are what people type.
ClassName = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, int | float) else value)]
ClassNames = FailFast[list[ClassName]]
TimeUnit = Literal["minutes", "hours", "days", "weeks", "months", "years"]
MOST_HORIZONS = 10


class ClassesDefinition(Frozen):
    """Each patient is of one class."""

    kind: Literal["classes"] = "classes"


class OrderedDefinition(Frozen):
    """Each patient is of one grade."""

    kind: Literal["ordered"] = "ordered"
    order: ClassNames | None = None
    """Every grade, lowest first. It may be left out where the grades are numbers."""


class LabelsDefinition(Frozen):
    """A cell lists any number of labels, such as `damp heat; blood stasis`, or says `none`."""

    kind: Literal["labels"] = "labels"


class NumberDefinition(Frozen):
    """A measurement."""

    kind: Literal["number"] = "number"


class TimeToEventDefinition(Frozen):
    """The target says how each patient's follow-up ended. The three lists together must name its every value."""

    kind: Literal["time_to_event"] = "time_to_event"
    time: str | None = None
    """The column that says how long a patient was followed."""
    start: str | None = None
    """In place of `time`, the column of dates on which follow-up began."""
    end: str | None = None
    """And that of the event or the last contact."""
    event: ClassNames = []
    censored: ClassNames = []
    """Follow-up ended, and the event could still come."""
    competing: ClassNames = []
    """Something happened that rules the event out, such as death from another cause."""
    horizons: Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=1, max_length=MOST_HORIZONS)] | None = (
        None
    )
    """The times by which risks are wanted. By default up to three round ones that the follow-up supports."""
    unit: TimeUnit | None = None
    """Of the times and the horizons. By default the column's own, and days between dates."""

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.time, self.start, self.end) if name is not None]

    @model_validator(mode="after")
    def _needs_one_form_of_time(self) -> Self:
        if (self.time is None, self.start is None, self.end is None) not in ((False, True, True), (True, False, False)):
            raise ValueError("give the column of follow-up as `time`, or else two of dates as `start` and `end`")
        return self


Definition = Annotated[
    ClassesDefinition | TimeToEventDefinition | NumberDefinition | OrderedDefinition | LabelsDefinition,
    Field(discriminator="kind"),
]


class OutcomeSpec(Frozen):
    target: str
    """The column that holds the outcome."""
    outcome: Definition | None = None
    """Its kind. By default, classes."""
    positive_class: ClassName | None = None
    """Of two classes, the event. By default the one whose words say so, such as yes, 1 beside 0, dead or malignant.
    Otherwise there is none."""
    healthy_class: ClassName | None = None
    """The class that means not ill, for the diagnostic rate. By default the one whose words say so, or the one of
    two that is not the event."""
    threshold: Annotated[float, Field(gt=0, lt=1, strict=True)] | None = None
    """Of two classes, call the positive one from this risk upward. By default the likelier class is called. A label
    is called from this chance, by default a half."""
    exclude_classes: ClassNames = []
    """Classes whose rows are set aside, or labels that are not to be predicted."""
    columns: FailFast[dict[str, ColumnOverride]] = {}
    """Corrections to how columns are read."""

    @property
    def outcome_columns(self) -> list[str]:
        return [self.target, *getattr(self.outcome, "columns", ())]

    def refuse(self, *fields: str, because: str) -> None:
        for field in fields:
            if getattr(self, field) not in (None, []):
                raise not_for_this_outcome(field, because)


def not_for_this_outcome(field: str, because: str) -> InputError:
    return InputError("wrong_option", f"`{field}` has no meaning for this outcome, since {because}. Leave it out.")
