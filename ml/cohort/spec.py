"""What a job asks of a table."""

from functools import cached_property
from typing import Annotated

from pydantic import BeforeValidator, Field

from ml.cells.values import as_text
from ml.columns.profiling import ColumnOverride
from ml.types import FailFast, Frozen

# Classes are strings, but 1 and true are what people type.
ClassName = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, int | float) else value)]


class CohortSpec(Frozen):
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
    exclude: FailFast[list[str]] = []
    """Columns not to train on."""
    exclude_classes: FailFast[list[ClassName]] = []
    """Classes whose rows are set aside."""
    group: str | None = None
    """The column that says which rows belong to one patient. By default, any identifier that repeats."""
    independent_rows: Annotated[bool, Field(strict=True)] = False
    """Rows that no identifier links are different patients, however alike they are."""
    site: str | None = None
    """The column that says where a patient was seen. Each site is also left out in turn. It is not a feature."""
    date: str | None = None
    """The column that says when. The latest quarter of patients is also left out. It is not a feature."""
    columns: FailFast[dict[str, ColumnOverride]] = {}
    """Corrections to how columns are read."""

    @cached_property
    def set_apart(self) -> dict[str, str]:
        """The columns that are not to be features, each with the field that says so."""
        roles = {"group": self.group, "site": self.site, "date": self.date}
        return dict.fromkeys(self.exclude, "exclude") | {
            name: field for field, name in roles.items() if name is not None
        }
