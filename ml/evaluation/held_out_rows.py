"""A version's held-out predictions, row by row."""

import csv
import io

import numpy as np

from ml.cohort.schema import Schema
from ml.cohort.splits import FOLDS, assign_parts
from ml.evaluation.calibration import cross_fitted_cutoffs
from ml.evaluation.label_review import SurprisingRow
from ml.outcomes.scored import Scored
from ml.prediction.files import as_inert_text
from ml.tables.table import Table

_MOST_SURPRISING = 50


def identifiers_of(schema: Schema, table: Table, number: int) -> dict[str, str]:
    return {name: table.columns[name][number - 1].strip() for name in schema.identifiers if name in table.columns}


def as_csv(schema: Schema, table: Table, scored: Scored) -> bytes:
    """A row's set or interval is from cut-offs that were fitted without its fold."""
    outcome = schema.outcome
    parts = (
        assign_parts(outcome.strata(scored.labels), scored.groups, FOLDS, 0) if scored.folds is None else scored.folds
    )
    answers = outcome.answers(scored.probabilities, cross_fitted_cutoffs(outcome, scored, parts), ())
    identifiers = [name for name in schema.identifiers if name in table.columns]
    reserved = ("row", "fold", *outcome.result_columns)
    own = [
        [f"input_{name}" if name in reserved else name for name in names] for names in (identifiers, outcome.columns)
    ]

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(as_inert_text, ["row", *own[0], "fold", *own[1], *outcome.result_columns]))
    for at, (number, answer) in enumerate(zip(scored.numbers.tolist(), answers, strict=True)):
        named, observed = (
            [table.columns[name][number - 1].strip() for name in each] for each in (identifiers, outcome.columns)
        )
        fold = "" if scored.folds is None else int(scored.folds[at]) + 1
        cells = [number, *named, fold, *observed, *outcome.result_cells(answer)]
        writer.writerow([as_inert_text(cell) if isinstance(cell, str) else cell for cell in cells])
    return text.getvalue().encode("utf-8-sig")  # Excel takes a CSV for UTF-8 only with the byte order mark.


def most_surprising(schema: Schema, table: Table, scored: Scored) -> list[SurprisingRow]:
    outcome, predicted = schema.outcome, schema.outcome.predicted(scored.probabilities)
    worst = np.argsort(-outcome.losses(scored.probabilities, scored.labels), kind="stable")
    return [
        SurprisingRow(
            row=(number := int(scored.numbers[at])),
            identifiers=identifiers_of(schema, table, number),
            outcome={name: table.columns[name][number - 1].strip() for name in outcome.columns},
            predicted={name: own[at] for name, own in predicted.items()},
        )
        for at in worst[: min(_MOST_SURPRISING, len(worst) // 10)]
    ]
