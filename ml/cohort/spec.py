"""What a job asks of a table."""

from functools import cached_property
from typing import Annotated

from pydantic import Field

from ml.outcomes.spec import OutcomeSpec
from ml.types import FailFast


class CohortSpec(OutcomeSpec):
    exclude: FailFast[list[str]] = []
    """Columns not to train on."""
    group: str | None = None
    """The column that says which rows belong to one patient. By default, any identifier that repeats."""
    independent_rows: Annotated[bool, Field(strict=True)] = False
    """Rows that no identifier links are different patients, however alike they are."""
    site: str | None = None
    """The column that says where a patient was seen. Each site is also left out in turn. It is not a feature."""
    date: str | None = None
    """The column that says when. The latest quarter of patients is also left out. It is not a feature."""
    compare_with: Annotated[list[str], Field(max_length=5)] = []
    """Columns that hold an existing score or its risk, to compare the model with. They are not features."""

    @cached_property
    def set_apart(self) -> dict[str, str]:
        """The columns that are not to be features, each with the field that says so."""
        roles = {"group": self.group, "site": self.site, "date": self.date}
        return (
            dict.fromkeys(self.exclude, "exclude")
            | dict.fromkeys(self.compare_with, "compare_with")
            | {name: field for field, name in roles.items() if name is not None}
        )
