"""Columns that hold an existing score, for the model to be compared with."""

from dataclasses import dataclass

import numpy as np

from ml.cohort import privacy
from ml.columns.features import Feature
from ml.columns.profiling import Column
from ml.messages import InputError, quote
from ml.outcomes.base import Outcome
from ml.tables.table import Cells
from ml.types import Floats, Integers, Labels

_FEWEST_PATIENTS = 10  # Of each sort.
_MOST_LEVELS = 20


@dataclass(frozen=True)
class ExistingScore:
    feature: Feature
    values: Floats  # (rows in use, 1), NaN where a patient has none.


def read_score(
    column: Column,
    cells: Cells,
    used: Integers,
    outcome: Outcome,
    labels: Labels,
    groups: Integers,
    *,
    is_confirmed: bool,
) -> ExistingScore:
    subject, feature = f"`compare_with` names {quote(column.profile.name)}", column.feature
    if column.doubt and column.role != "doubtful":
        raise InputError(column.doubt.code, f"Column {quote(column.profile.name)}: {column.doubt.message}")
    if feature is None or feature.kind in ("choices", "pair", "date") or len(feature.labels) > _MOST_LEVELS:
        raise InputError(
            "wrong_score", f"{subject}, which is not one number or a few bands. If it is, set its `kind` to number."
        )
    if feature.kind == "number" and feature.words:
        raise InputError("wrong_score", f"{subject}, which has words among its numbers. List them under `missing`.")
    if feature.labels:
        feature = privacy.without_rare_labels(feature, feature.read_column(cells)[used], groups)
    if (suspects := getattr(feature, "suspects", None)) and not is_confirmed:
        raise InputError(
            "wrong_score",
            f"{subject}, in which {suspects[0]:g} stands far from the other values. If that means missing, list it "
            'under `missing` for this column. If it is real, set {"confirmed": true}.',
        )
    values = feature.read_column(cells)[used]
    is_known = ~np.isnan(values[:, 0])
    for sort, rows in outcome.essentials(labels).items():
        if (count := len(np.unique(groups[rows & is_known]))) < _FEWEST_PATIENTS:
            raise InputError(
                "wrong_score", f"{subject}, which {count} patients {sort} have. It takes {_FEWEST_PATIENTS}."
            )
    if not np.ptp(values[is_known]):
        raise InputError("wrong_score", f"{subject}, which is the same for every patient.")
    return ExistingScore(feature, values)
