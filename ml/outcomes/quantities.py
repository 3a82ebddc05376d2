"""An outcome's column of numbers or of dates, read as a feature's would be, except that nothing is made up."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ml.cells import units, words
from ml.cells.quantities import number_part
from ml.columns.features import DateFeature, NumberFeature
from ml.columns.profiling import ColumnOverride, read_column
from ml.messages import InputError, Notice, listing, quote
from ml.outcomes.base import Corrections
from ml.tables.table import Table
from ml.types import Floats

IsCode = Callable[[str], bool]

_LIKE_A_CODE = re.compile(r"-[19]|-?(9{2,}[789]?|8{2,}|7{2,})(\.9+)?")


@dataclass(frozen=True)
class Quantities:
    name: str
    values: Floats  # NaN where missing. A date counts days.
    unit: str | None
    are_dates: bool
    missing_codes: list[str]  # As the job declared them.
    notices: list[Notice]

    def in_unit(self, unit: str | None) -> Floats:
        if unit is None or self.unit is None:
            return self.values
        zero, one = (units.convert(value, words.fold(self.unit), words.fold(unit)) for value in (0, 1))
        if zero is None or one is None:
            raise InputError(
                "wrong_unit",
                f"Column {quote(self.name)} is in {quote(self.unit)}, which cannot be converted to {quote(unit)}.",
            )
        return self.values if (zero, one) == (0, 1) else np.round(zero + (one - zero) * self.values, 9)


def is_like_a_code(value: float) -> bool:
    return bool(_LIKE_A_CODE.fullmatch(f"{value:g}"))


def read_quantities(
    table: Table, name: str, corrections: Corrections, is_known_code: IsCode = lambda key: False
) -> Quantities:
    """`is_known_code` says whether a text's key meant missing in training."""
    given = corrections.get(name, ColumnOverride())
    if given.kind not in (None, "number", "date"):
        raise InputError(
            "wrong_correction",
            f"Column {quote(name)}: It is part of the outcome, which only `missing`, `decimal` and `unit` can correct.",
        )
    keys = {key for text in table.columns[name].distinct for key in (words.key(text), number_part(words.fold(text)))}
    known_codes = [key for key in keys if key and is_known_code(key)]
    own = given.model_copy(update={"kind": "number", "missing": [*given.missing, *known_codes]})
    column = read_column(table, name, {**corrections, name: own})
    if column.doubt:
        raise InputError(column.doubt.code, f"Column {quote(name)}: {column.doubt.message}")
    feature = column.feature
    if not isinstance(feature, NumberFeature | DateFeature):
        raise InputError("wrong_kind", f"Column {quote(name)} needs one number in each cell.")
    if feature.labels:
        raise InputError(
            "wrong_kind",
            f"Column {quote(name)} holds {listing(map(quote, feature.labels))} among its numbers. Put a number in "
            "their place, or list them under `missing` for this column to set those rows aside.",
        )
    codes = [value for value in getattr(feature, "suspects", ()) if is_like_a_code(value)]
    if codes and not given.confirmed:
        raise InputError(
            "suspect_outcome",
            f"Column {quote(name)} holds {listing(f'{value:g}' for value in codes)}, far from its other values. "
            'If that means missing, list it under `missing` for this column. If it is real, set {"confirmed": true}.',
        )
    return Quantities(
        name=name,
        values=feature.read_column(table.columns[name])[:, 0],
        unit=getattr(feature, "unit", None),
        are_dates=isinstance(feature, DateFeature),
        missing_codes=given.missing_codes,
        notices=[each for each in column.notices if each.code != "likely_site"],
    )
