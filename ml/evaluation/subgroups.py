"""The same figures within each value of a column, such as sex or site."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ml.cohort.corrections import check_names
from ml.columns.features import Feature
from ml.columns.features.base import Reading
from ml.columns.profiling import ColumnOverride, read_columns, survey_column
from ml.columns.survey import commonest, in_natural_order
from ml.columns.withheld import FEWEST_PATIENTS
from ml.messages import InputError, quote
from ml.metrics.bootstrap import resamples_for
from ml.outcomes.base import Outcome
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.tables.table import Table
from ml.types import Frozen

MOST_SUBGROUPS = 20
FEWEST_ROWS = 10  # Figures for fewer would come close to showing a patient.
SMALL_CLASS = 30
_RARER = "(rarer values)"


class Subgroup(Frozen):
    column: str
    value: str | None
    """None gathers the rows in which the column is missing."""
    rows: int
    is_small: bool
    """Whether some class, some label or the event has under 30 rows here, which makes the figures unsteady."""
    performance: Performance | None
    """None for fewer than ten rows."""


def measure_subgroups(
    table: Table, column: str, reading: Feature | ColumnOverride, scored: Scored, outcome: Outcome
) -> list[Subgroup]:
    """`reading` is the model's feature, or for any other column the job's correction."""
    check_names(table.columns, {"subgroup": [column]})
    names = _name_of_each_text(table, column, reading)
    by_row = np.array(names)[table.columns[column].codes[scored.numbers - 1]]
    values = in_natural_order(set(by_row.tolist()) - {""})
    if rare := [value for value in values if len(np.unique(scored.groups[by_row == value])) < FEWEST_PATIENTS]:
        by_row = np.where(np.isin(by_row, rare), _RARER, by_row)
        values = [*(value for value in values if value not in rare), _RARER]
    subgroups, resamples = [], resamples_for(len(scored.labels), outcome.width)
    for value in [*values, None]:
        own = scored[by_row == (value or "")]
        if rows := len(own.labels):
            subgroups.append(
                Subgroup(
                    column=column,
                    value=value,
                    rows=rows,
                    is_small=bool(min(each.sum() for each in outcome.essentials(own.labels).values()) < SMALL_CLASS),
                    performance=outcome.measure(own, with_curves=False, resamples=resamples)
                    if rows >= FEWEST_ROWS
                    else None,
                )
            )
    return subgroups


def _is_missing(reading: Reading) -> bool:
    return not reading.values and not reading.warning


def _name_of_each_text(table: Table, column: str, reading: Feature | ColumnOverride) -> list[str]:
    """The commonest spelling of the value that it is read as, or nothing where it is read as missing."""
    feature: Feature | None
    if isinstance(reading, ColumnOverride):
        alone = replace(table, columns={column: table.columns[column]})
        feature = read_columns(alone, {column: reading})[column].feature
    else:
        feature = reading
    survey = survey_column(table, column, reading if isinstance(reading, ColumnOverride) else None)

    def meaning(text: str) -> str | tuple[float, ...]:
        # A category is taken by its text, since another table may hold some that the model has not met.
        values = () if feature is None or feature.kind == "category" else feature.read(text).values
        return values or survey.key(text)

    meanings = {text: meaning(text) for text in survey.texts if not (feature and _is_missing(feature.read(text)))}
    spellings: dict[str | tuple[float, ...], Counter[str]] = {}
    for text in meanings:
        spellings.setdefault(meanings[text], Counter())[survey.matching.label(text)] += survey.texts[text]
    if len(spellings) > MOST_SUBGROUPS:
        raise InputError(
            "too_many_subgroups",
            f"Column {quote(column)} has {len(spellings):,} values, and the limit is {MOST_SUBGROUPS}.",
        )
    names = {value: commonest(own) for value, own in spellings.items()}
    if feature and feature.kind == "boolean" and any(len(own) > 1 for own in spellings.values()):
        names |= {(0,): "no", (1,): "yes"}
    return [names[meanings[text]] if text in meanings else "" for text in survey.cells.distinct]
