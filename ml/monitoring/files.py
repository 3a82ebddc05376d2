"""Scoring a file for the service, which also checks it, counts it and may keep its rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ml.columns.features import Feature
from ml.messages import Notice
from ml.monitoring.alerts import Alert, find_alerts, of_unreadable
from ml.monitoring.late_outcomes import as_reference, reference_column
from ml.monitoring.tally import Tallier
from ml.prediction.answers import as_prediction
from ml.prediction.files import ScoredFile, score_file
from ml.prediction.inputs import Inputs, read_rows
from ml.tables.options import ReadOptions
from ml.tables.table import Table
from ml.types import Floats, Integers

_ROWS_CHECKED = 2_000


@dataclass(frozen=True)
class Keepable:
    reference: str | None
    inputs: dict[str, Any]
    answer: dict[str, Any]
    probabilities: Floats


@dataclass
class WatchedFile:
    tallier: Tallier
    receipt: str
    keeps: bool
    alerts: list[Alert] = field(default_factory=list)
    tallies: list[Integers] = field(default_factory=list)
    kept: list[Keepable] = field(default_factory=list)

    def check(self, table: Table) -> list[Notice]:
        """On a sample, before any row is written, so that every line can carry the alerts."""
        rows = np.sort(np.random.default_rng(0).permutation(table.rows)[:_ROWS_CHECKED])
        columns = {name: cells.at(rows) for name, cells in table.columns.items()}
        inputs = read_rows(self.tallier.schema, replace(table, columns=columns, faults={}))
        self.alerts = of_unreadable(inputs.unreadable, len(rows))
        self.alerts += find_alerts(self.tallier, self.tallier.tally(inputs, None))
        return [Notice(code=each.code, column="In this file", message=each.message) for each in self.alerts]

    def note(
        self, table: Table, start: int, inputs: Inputs, probabilities: Floats, answers: list[dict[str, Any]]
    ) -> None:
        abstained = [row for row, each in enumerate(answers) if each["abstention"]]
        self.tallies = [sum(self.tallies, self.tallier.tally(inputs, probabilities, abstained))]
        schema, references = self.tallier.schema, table.columns.get(reference_column(table))
        for row in range(len(answers) * self.keeps):
            if row not in inputs.errors:
                own = (
                    (feature, inputs.values[row, span])
                    for feature, span in zip(schema.features, schema.spans, strict=True)
                )
                # As they were read, since the file's units are not kept.
                cells = {
                    feature.name: _as_given(feature, values.tolist())
                    for feature, values in own
                    if not np.isnan(values).all()
                }
                answer = as_prediction(schema, answers[row]).model_dump(mode="json")
                reference = (as_reference(references[start + row]) or None) if references else None
                self.kept.append(Keepable(reference, cells, answer, probabilities[row]))


def _as_given(feature: Feature, values: list[float]) -> str | float:
    """A number stays one, since the model may read a point in a text as the mark of thousands."""
    if feature.kind != "number" or any(values[1:]):
        return feature.spell(values)
    return int(values[0]) if values[0].is_integer() else values[0]


def score_watched(
    bundle: bytes, data: bytes, options: ReadOptions, watcher: WatchedFile
) -> tuple[ScoredFile, WatchedFile]:
    return score_file(bundle, data, options, watcher), watcher
