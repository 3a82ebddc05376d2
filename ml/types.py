"""Types that every stage shares."""

from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Labels = NDArray[Any]  # What happened to each row, in the form that its kind of outcome has.

_Collection = TypeVar("_Collection")
FailFast = Annotated[_Collection, Field(fail_fast=True)]  # Or a million bad items would make a million errors.


class Frozen(BaseModel):
    """An immutable record that round-trips through JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
