"""Scoring a file: one line out for each row in."""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from ml.cohort.schema import Schema
from ml.columns.names import misspelling_of
from ml.messages import InputError, Notice, quote
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.outcomes.base import Outcome
from ml.prediction.answers import as_fields
from ml.prediction.inputs import NOTHING_KNOWN, Inputs, read_rows, with_earlier_values
from ml.tables.header import numbered_name
from ml.tables.options import ReadOptions
from ml.tables.reading import read_table
from ml.tables.table import Table
from ml.types import Floats

_CELLS_AT_A_TIME = 100_000
_MOST_THREADS = 4
_MOST_NAMES = 100
_FORMULA = re.compile(r"[\t\r]|\s*(?:[=@＝＠]|[+\-＋－](?![0-9]*\.?[0-9]+\Z))")


@dataclass(frozen=True)
class ScoredFile:
    csv: bytes
    rows: int


class Watcher(Protocol):
    receipt: str  # It goes on every line, as `prediction_id`.

    def check(self, table: Table) -> list[Notice]:
        """Warnings for every line."""

    def note(
        self, table: Table, start: int, inputs: Inputs, probabilities: Floats, answers: list[dict[str, Any]]
    ) -> None: ...


def score_file(
    bundle: bytes, data: bytes, options: ReadOptions | None = None, watcher: Watcher | None = None
) -> ScoredFile:
    return score_with(Predictor(Bundle.from_bytes(bundle)), data, options, watcher)


def score_with(
    predictor: Predictor, data: bytes, options: ReadOptions | None = None, watcher: Watcher | None = None
) -> ScoredFile:
    schema = predictor.schema
    table = read_table(data, replace(options or ReadOptions(), expected_names=schema.known_names))
    identifiers = _check_columns(schema, table)
    completed = with_earlier_values(schema, table)
    receipt, alerts = ([watcher.receipt], watcher.check(completed)) if watcher else ([], [])
    results = [*result_columns(schema.outcome), "error"]

    output = io.BytesIO()
    # Excel takes a CSV for UTF-8 only if it starts with a byte order mark.
    text = io.TextIOWrapper(output, "utf-8-sig", newline="")
    writer = csv.writer(text)
    echoed = [f"input_{name}" if name in ("row", "prediction_id", *results) else name for name in identifiers]
    writer.writerow(map(as_inert_text, ["row", *echoed, *results, *["prediction_id"] * len(receipt)]))
    own_cells = [table.columns[name].mapped(lambda cell: as_inert_text(cell.strip())) for name in identifiers]
    no_result = [""] * (len(results) - 1)
    for start, inputs, probabilities in _scored_spans(predictor, completed):
        for offset in np.flatnonzero(np.isnan(inputs.values).all(axis=1)).tolist():
            inputs.errors.setdefault(offset, NOTHING_KNOWN)
        answers = as_fields(predictor.manifest, inputs, probabilities)
        for fields in answers if alerts else ():
            fields["warnings"] = [*alerts, *fields["warnings"]]
        if watcher:
            watcher.note(completed, start, inputs, probabilities, answers)
        for offset, fields in enumerate(answers):
            row, error = start + offset, inputs.errors.get(offset)
            cells = _inert(result_cells(schema.outcome, fields)) if error is None else no_result
            writer.writerow([row + 1, *[own[row] for own in own_cells], *cells, error, *receipt])
    text.flush()
    return ScoredFile(output.getvalue(), table.rows)


def _scored_spans(predictor: Predictor, table: Table) -> Iterator[tuple[int, Inputs, Floats]]:
    """In order. The model runs in threads, on some spans, while others are read and written."""
    step = max(_CELLS_AT_A_TIME // len(predictor.schema.variables), 1)
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    waiting = deque[tuple[int, Inputs, Future[Floats]]]()
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, table.rows, step):
            inputs = read_rows(predictor.schema, table, start, start + step)
            waiting.append((start, inputs, pool.submit(predictor.probabilities, inputs.values)))
            while waiting and (len(waiting) > threads + 1 or start + step >= table.rows):
                first, earliest, running = waiting.popleft()
                yield first, earliest, running.result()


@lru_cache(maxsize=4096)  # Labels, sets and lists of gaps recur.
def as_inert_text(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return "'" + text if _FORMULA.match(text) else text


def result_columns(outcome: Outcome) -> list[str]:
    return [*outcome.result_columns, "imputed", "warnings", "abstention"]


def result_cells(outcome: Outcome, fields: Mapping[str, Any]) -> list[str | float]:
    warnings = " ".join([f"{each.column}: {each.message}" for each in fields["warnings"]])
    abstention = fields["abstention"].message if fields["abstention"] else ""
    return [*outcome.result_cells(fields), _shortened(fields["imputed"]), warnings, abstention]


def _inert(cells: list[str | float]) -> list[str | float]:
    return [as_inert_text(cell) if cell and isinstance(cell, str) else cell for cell in cells]


def _shortened(names: list[str]) -> str:
    """Or a narrow file on a wide model would come back a thousand times its size."""
    rest = [f"and {len(names) - _MOST_NAMES:,} more"] if len(names) > _MOST_NAMES else []
    return "; ".join([*names[:_MOST_NAMES], *rest])


def _check_columns(schema: Schema, table: Table) -> list[str]:
    """Refuse a file whose columns cannot be matched, and return those to echo: identifiers, and any new ones."""
    if not table.has_header:
        is_numbered = schema.columns[0] == numbered_name(0)
        own = schema.outcome.columns
        without_outcome = schema.columns[: -len(own)] if set(schema.columns[-len(own) :]) == set(own) else None
        if not is_numbered or list(table.columns) not in (schema.columns, without_outcome):
            raise InputError(
                "no_header",
                "The file's first row names none of the model's features. Without a header, a file must have the "
                "same numbered columns as the training table.",
            )
    new = [name for name in table.columns if name not in schema.known_names]
    features = {feature.name for feature in schema.features}
    absent = sorted(features - table.columns.keys())
    for name in new:
        if table.repeated.get(name) in features:
            raise InputError("duplicate_column", f"Two columns are named {quote(table.repeated[name])}. Remove one.")
        # The feature would otherwise be imputed, and give a plausible wrong number.
        if meant := misspelling_of(name, absent):
            raise InputError(
                "unknown_field",
                f"The file has a column {quote(name)}, which the model does not know. Did you mean {quote(meant)}? "
                "If it is something else, remove it, or add that feature as an empty column.",
            )
    if not any(feature.name in table.columns for feature in schema.features):
        raise InputError("no_values", "The file has none of the model's features.")
    return [name for name in table.columns if name in schema.identifiers or name in new]
