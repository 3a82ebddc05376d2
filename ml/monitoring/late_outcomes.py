"""Outcomes that became known after their predictions, and how those predictions did."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.columns.withheld import FEWEST_PATIENTS
from ml.evaluation.external import ValidationSpec, corrected
from ml.evaluation.population import Characteristic
from ml.messages import InputError, quote, suggestion
from ml.metrics.bootstrap import Estimate
from ml.outcomes.base import Outcome
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.tables.table import Table
from ml.types import Frozen, Labels

REFERENCE = "reference"
FEWEST_ROWS = 20
_FAR = 5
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
    """An outcome's numbers may have come in another unit."""
    before, doubts = {each.column: each.mean for each in population if each.level is None}, []
    for name, values in outcome.measurements(labels).items():
        mean, trained_on = float(values.mean()) if len(values) >= FEWEST_PATIENTS else 0, before.get(name) or 0
        if mean > 0 and trained_on > 0 and not 1 / _FAR < mean / trained_on < _FAR:
            doubts.append(
                f"{quote(name)} averages {mean:.4g} in this file, against {trained_on:.4g} in training. If its unit "
                "differs, the figures are wrong until you send the file again in that of training."
            )
    return doubts


def read_outcomes(table: Table, outcome: Outcome) -> dict[str, Reported]:
    """By reference."""
    own_name = reference_column(table)
    for name in (own_name, *outcome.columns):
        if name not in table.columns:
            raise InputError(
                "unknown_column", f"The file needs a column {quote(name)}. {suggestion(name, table.columns)}"
            )
    reported: dict[str, Reported] = {}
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
