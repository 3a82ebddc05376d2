"""What a job says of its outcome."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ml.cells.values import as_text
from ml.types import FailFast, Frozen

# Classes are strings, but 1 and true are what people type.
ClassName = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, int | float) else value)]


class OutcomeSpec(Frozen):
    target: str
    """The column that holds the outcome."""
    positive_class: ClassName | None = None
    """Of two classes, the event. By default the one whose words say so, such as yes, 1 beside 0, dead or malignant.
    Otherwise there is none."""
    healthy_class: ClassName | None = None
    """The class that means not ill, for the diagnostic rate. By default the one whose words say so, or the one of
    two that is not the event."""
    threshold: Annotated[float, Field(gt=0, lt=1, strict=True)] | None = None
    """Of two classes, call the positive one from this risk upward. By default the likelier class is called."""
    exclude_classes: FailFast[list[ClassName]] = []
    """Classes whose rows are set aside."""
