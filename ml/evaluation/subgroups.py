"""The same figures within each value of a column, such as sex or site."""

import numpy as np

from ml.evaluation.performance import Performance, measure
from ml.evaluation.scored import Decision, Scored
from ml.messages import InputError, quote, suggestion
from ml.schema.profiling import survey_column
from ml.schema.survey import commonest, in_natural_order
from ml.schema.words import key
from ml.tables.table import Table
from ml.types import Frozen

MOST_SUBGROUPS = 20
FEWEST_ROWS = 10  # Figures for fewer would come close to showing a patient.
SMALL_CLASS = 30


class Subgroup(Frozen):
    column: str
    value: str | None
    """None gathers the rows in which the column is missing."""
    rows: int
    is_small: bool
    """Whether some class has under 30 rows here, which makes the figures unsteady."""
    performance: Performance | None
    """None for fewer than ten rows."""


def measure_subgroups(table: Table, column: str, scored: Scored, decision: Decision) -> list[Subgroup]:
    if column not in table.columns:
        hint = suggestion(column, table.columns)
        raise InputError("unknown_column", f"`subgroup` names {quote(column)}, which is not a column. {hint}")
    survey = survey_column(table, column)
    if len(survey.spellings) > MOST_SUBGROUPS:
        raise InputError(
            "too_many_subgroups",
            f"Column {quote(column)} has {len(survey.spellings):,} values, and the limit is {MOST_SUBGROUPS}.",
        )
    keys = np.array([key(text) if text in survey.texts else "" for text in survey.cells.distinct])
    by_row = keys[survey.cells.codes[scored.numbers - 1]]
    subgroups = []
    for value in [*in_natural_order(map(commonest, survey.spellings.values())), None]:
        own = scored[by_row == key(value or "")]
        if rows := len(own.labels):
            subgroups.append(
                Subgroup(
                    column=column,
                    value=value,
                    rows=rows,
                    is_small=bool(np.bincount(own.labels, minlength=len(decision.classes)).min() < SMALL_CLASS),
                    performance=measure(own, decision, with_curves=False) if rows >= FEWEST_ROWS else None,
                )
            )
    return subgroups
