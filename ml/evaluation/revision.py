"""A table whose labels a person revised after seeing a model's doubts, and figures on the labels as they were."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.evaluation.external import ValidationSpec, corrected, read_external
from ml.messages import InputError, quote
from ml.metrics.bootstrap import Estimate
from ml.model.predictor import Predictor
from ml.outcomes.base import Corrections
from ml.outcomes.scored import Scored
from ml.outcomes.spec import ClassName
from ml.tables.table import Cells, Table, check_text
from ml.types import Frozen, Integers


class Decision(Frozen):
    """Give one of `label`, `accept` and `exclude`."""

    row: Annotated[int, Field(ge=1, strict=True)]
    label: Annotated[ClassName, Field(max_length=1_000)] | None = None
    """What the outcome's cell should say."""
    accept: Annotated[bool, Field(strict=True)] = False
    """The label was checked, and stands as it was recorded."""
    exclude: Annotated[bool, Field(strict=True)] = False

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.label is not None) + self.accept + self.exclude != 1:
            raise ValueError("give one of `label`, `accept` and `exclude`")
        return self


class Changes(Frozen):
    """All that differs from the table as it was first uploaded, over any number of reviews. Rows are that table's."""

    excluded: list[int] = []
    original_labels: dict[str, dict[int, str]] = {}
    """By column and row."""

    def first_numbers(self, rows: int) -> Integers:
        return np.setdiff1d(np.arange(1, rows + len(self.excluded) + 1), self.excluded)

    @property
    def relabelled(self) -> int:
        return len({row for rows in self.original_labels.values() for row in rows} - set(self.excluded))


@dataclass(frozen=True)
class Original:
    changes: Changes
    decided_by: list[str]
    table: bytes | None  # Until it is deleted.


class Revised(Frozen):
    """Of a model that was trained on such a table."""

    relabelled: int
    excluded: int
    decided_by: list[str]
    rows: int = 0
    """Those in the figures below."""
    excluded_rows_count: bool = False
    """False where the first table was deleted, or its rows cannot be read as this model's."""
    original_metrics: dict[str, Estimate] = {}
    """Against the labels as they were. Excluded rows are scored by the served model, which never saw them."""


def revise(
    schema: Schema, table: Table, reading: ValidationSpec, decisions: Sequence[Decision], earlier: Changes
) -> tuple[Table, Changes]:
    for row, times in Counter(each.row for each in decisions).items():
        if row > table.rows or times > 1:
            reason = "has two decisions" if times > 1 else f"is past the table's {table.rows:,} rows"
            raise InputError("wrong_decision", f"Row {row} {reason}.")
    outcome = schema.outcome
    column = next((own for own, name in reading.rename.items() if name == outcome.target), outcome.target)
    given = {each.row: each.label.strip() for each in decisions if each.label is not None}
    check_text("".join(given.values()), "A label")
    relabelled, overrides = _with_cells(table, column, given), _overrides(reading)
    before, after = (outcome.match(corrected(each, reading), overrides).labels for each in (table, relabelled))
    for row, label in given.items():
        if outcome.strata(after[[row - 1]])[0] < 0:
            raise InputError("wrong_decision", f"{quote(label)} leaves row {row} with no outcome. Exclude it instead.")
    given = {row: label for row, label in given.items() if not np.array_equal(before[row - 1], after[row - 1])}

    numbers, cells = earlier.first_numbers(table.rows), table.columns[column]
    originals = {int(numbers[row - 1]): cells[row - 1] for row in given} | earlier.original_labels.get(column, {})
    excluded = np.array([each.row - 1 for each in decisions if each.exclude], int)
    if len(excluded) == table.rows:
        raise InputError("wrong_decision", "That would exclude every row.")
    changes = Changes(
        excluded=sorted([*earlier.excluded, *numbers[excluded].tolist()]),
        original_labels=earlier.original_labels | ({column: originals} if originals else {}),
    )
    kept, revised = np.delete(np.arange(table.rows), excluded), _with_cells(table, column, given)
    return replace(revised, columns={name: own.at(kept) for name, own in revised.columns.items()}), changes


def judge_on_original(
    predictor: Predictor, table: Table, reading: ValidationSpec, scored: Scored, original: Original
) -> Revised:
    outcome, changes, rows = predictor.schema.outcome, original.changes, table.rows
    account = Revised(relabelled=changes.relabelled, excluded=len(changes.excluded), decided_by=original.decided_by)
    place_of = {number: at + 1 for at, number in enumerate(changes.first_numbers(rows).tolist())}
    for column, labels in changes.original_labels.items():
        table = _with_cells(table, column, {place_of[row]: text for row, text in labels.items() if row in place_of})
    try:
        restored = outcome.match(corrected(table, reading), _overrides(reading)).labels[scored.numbers - 1]
    except InputError:  # Every row of some class was given another, so the model cannot predict it.
        return account
    parts = [replace(scored, labels=restored, intervals=None)[outcome.strata(restored) >= 0]]
    left_out = _excluded_rows(predictor.schema, reading, original)
    if left_out:
        groups, probabilities = scored.groups.max() + 1 + left_out.groups, predictor.probabilities(left_out.values)
        folds = None if scored.folds is None else left_out.groups % (scored.folds.max() + 1)
        parts.append(Scored(left_out.numbers, left_out.labels, groups, probabilities, folds=folds))
    whole = replace(Scored.joined(parts), widening=scored.widening)
    figures = {
        "rows": len(whole.labels),
        "excluded_rows_count": left_out is not None or not changes.excluded,
        "original_metrics": outcome.measure(whole, with_curves=False).metrics,
    }
    return account.model_copy(update=figures)


def _excluded_rows(schema: Schema, reading: ValidationSpec, original: Original) -> Rows | None:
    if not (original.changes.excluded and original.table):
        return None
    try:
        first = read_external(schema, Table.from_bytes(original.table), reading).rows
    except InputError:  # Such as where every row of some class was excluded.
        return None
    return first[np.isin(first.numbers, original.changes.excluded)]


def _overrides(reading: ValidationSpec) -> Corrections:
    return {reading.rename.get(name, name): each for name, each in reading.columns.items()}


def _with_cells(table: Table, column: str, texts: Mapping[int, str]) -> Table:
    cells = table.columns[column]
    changed = Cells.of(texts.get(row + 1, cells[row]) for row in range(table.rows))
    return replace(table, columns=table.columns | {column: changed})
