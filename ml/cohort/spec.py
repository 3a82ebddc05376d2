"""What a job asks of a table."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ml.schema.profiling import ColumnOverride
from ml.tables.values import as_text
from ml.types import FailFast, Frozen

# Classes are strings, but 1 and true are what people type.
ClassName = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, int | float) else value)]


class CohortSpec(Frozen):
    target: str
    """The column that holds the outcome."""
    positive_class: ClassName | None = None
    """Of two classes, the event. By default yes, true or 1, or else the rarer class."""
    healthy_class: ClassName | None = None
    """The class that means not ill, for the diagnostic rate. By default the negative class, or one that holds
    most rows."""
    threshold: Annotated[float, Field(gt=0, lt=1, strict=True)] | None = None
    """Of two classes, call the positive one from this risk upward. By default the likelier class is called."""
    exclude: FailFast[list[str]] = []
    """Columns not to train on."""
    exclude_classes: FailFast[list[ClassName]] = []
    """Classes whose rows are set aside."""
    group: str | None = None
    """The column that says which rows belong to one patient. By default, any identifier that repeats."""
    columns: FailFast[dict[str, ColumnOverride]] = {}
    """Corrections to how columns are read."""
