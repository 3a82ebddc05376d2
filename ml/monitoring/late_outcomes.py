"""Outcomes that became known after their predictions, and how those predictions did."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ml.columns.features import DateFeature
from ml.columns.outliers import suspect_values
from ml.columns.profiling import ColumnOverride, read_column
from ml.columns.withheld import FEWEST_PATIENTS
from ml.evaluation.external import ValidationSpec, corrected
from ml.evaluation.population import Characteristic
from ml.messages import InputError, listing, quote, suggestion
from ml.metrics.bootstrap import Estimate
from ml.outcomes.base import Corrections, Outcome
from ml.outcomes.performance import Performance
from ml.outcomes.quantities import is_like_a_code
from ml.outcomes.scored import Scored
from ml.tables.table import Table
from ml.types import Frozen, Labels

REFERENCE = "reference"
FEWEST_ROWS = 20
_FAR = 5  # Times.
_DISTANT = 3  # Standard deviations.
_RESAMPLES_OF_A_MONTH = 200


@dataclass(frozen=True)
class Reported:
    """One line of a file of outcomes."""

    row: int
    cells: dict[str, str]


class Month(Frozen):
    month: str
    """In which the predictions were made."""
    rows: int
    metrics: dict[str, Estimate]


class LateFigures(Frozen):
    rows: int = 0
    metrics: dict[str, Estimate] = {}
    """Empty under 20 rows."""
    performance: Performance | None = None
    by_month: list[Month] = []


def as_reference(text: str) -> str:
    """Some systems write an accent as a character of its own."""
    return unicodedata.normalize("NFC", text).strip()


def reference_column(table: Table) -> str:
    return next((name for name in table.columns if name.casefold() == REFERENCE), REFERENCE)


def doubts_about(outcome: Outcome, labels: Labels, population: Sequence[Characteristic]) -> list[str]:
    """Numbers may be codes or in another unit. A short file shows that only beside training."""
    in_training, doubts = {each.column: each for each in population if each.level is None}, []
    for name, values in outcome.measurements(labels).items():
        usual, spread = in_training[name].mean or 0, in_training[name].standard_deviation or 0
        distant, apart = set(values[np.abs(values - usual) > _DISTANT * spread].tolist()), set(suspect_values(values))
        if codes := sorted({*filter(is_like_a_code, distant | apart), *(distant & apart)}):
            doubts.append(
                f"{quote(name)} holds {listing(f'{code:g}' for code in codes)}, and averaged {usual:.4g} in training. "
                "If that means missing, leave those cells blank."
            )
        mean = float(values.mean()) if len(values) >= FEWEST_PATIENTS else 0
        if mean > 0 and usual > 0 and not 1 / _FAR < mean / usual < _FAR:
            doubts.append(
                f"{quote(name)} averages {mean:.4g} in this file, against {usual:.4g} in training. If its unit "
                "differs, send it in that of training."
            )
    return doubts


def with_plain_dates(table: Table, outcome: Outcome, corrections: Corrections) -> Table:
    """Its outcome's dates as 2021-05-23, so that they can share a column with those of any other file."""
    columns = dict(table.columns)
    for name in set(outcome.columns) - {outcome.target}:
        as_a_count = corrections.get(name, ColumnOverride()).model_copy(update={"kind": "number"})
        if isinstance(feature := read_column(table, name, {name: as_a_count}).feature, DateFeature):
            columns[name] = columns[name].mapped(feature.respell)
    return replace(table, columns=columns)


def check_columns(table: Table, outcome: Outcome) -> None:
    for name in (reference_column(table), *outcome.columns):
        if name not in table.columns:
            raise InputError(
                "unknown_column", f"The file needs a column {quote(name)}. {suggestion(name, table.columns)}"
            )


def read_outcomes(table: Table, outcome: Outcome) -> dict[str, Reported]:
    """By reference."""
    own_name, reported = reference_column(table), dict[str, Reported]()
    for row in range(table.rows):
        reference = as_reference(table.columns[own_name][row])
        own = Reported(row + 1, {name: table.columns[name][row].strip() for name in outcome.columns})
        if not reference:
            raise InputError("wrong_reference", f"Row {own.row} has no reference.")
        if (first := reported.setdefault(reference, own)).cells != own.cells:
            raise InputError("wrong_reference", f"Rows {first.row} and {own.row} give one reference two outcomes.")
    return reported


def labels_of(table: Table, outcome: Outcome, reading: ValidationSpec) -> Labels:
    return outcome.observe(corrected(table, reading), reading.columns).labels


def judge(outcome: Outcome, scored: Scored, months: Sequence[str]) -> LateFigures:
    by_month, month_of_row = [], np.array(months)
    for month in sorted(set(months)):
        own = scored[month_of_row == month]
        metrics = _metrics(outcome, _measured(outcome, own, _RESAMPLES_OF_A_MONTH, with_curves=False))
        by_month.append(Month(month=month, rows=len(own.labels), metrics=metrics))
    whole = _measured(outcome, scored, None, with_curves=True)
    return LateFigures(rows=len(months), metrics=_metrics(outcome, whole), performance=whole, by_month=by_month)


def _measured(outcome: Outcome, scored: Scored, resamples: int | None, *, with_curves: bool) -> Performance | None:
    return (
        outcome.measure(scored, with_curves=with_curves, resamples=resamples)
        if len(scored.labels) >= FEWEST_ROWS
        else None
    )


def _metrics(outcome: Outcome, performance: Performance | None) -> dict[str, Estimate]:
    return performance.metrics | outcome.figures_of_event(performance) if performance else {}
