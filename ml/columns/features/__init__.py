"""The frozen readers: how each feature's text becomes numbers, in training and ever after."""

from typing import Annotated

from pydantic import Field

from ml.columns.features.boolean import BooleanFeature
from ml.columns.features.category import CategoryFeature
from ml.columns.features.choices import ChoicesFeature
from ml.columns.features.date import DateFeature
from ml.columns.features.grades import GradesFeature
from ml.columns.features.number import NumberFeature
from ml.columns.features.pair import PairFeature

__all__ = [
    "BooleanFeature",
    "CategoryFeature",
    "ChoicesFeature",
    "DateFeature",
    "Feature",
    "GradesFeature",
    "NumberFeature",
    "PairFeature",
]

Feature = Annotated[
    NumberFeature | BooleanFeature | CategoryFeature | DateFeature | ChoicesFeature | GradesFeature | PairFeature,
    Field(discriminator="kind"),
]
