"""Measuring again from stored rows. Services run this through `isolation`."""

from dataclasses import dataclass

import numpy as np

from ml.cohort.schema import Schema
from ml.columns.features import Feature
from ml.columns.profiling import ColumnOverride
from ml.evaluation.external import ValidationSpec, corrected, read_external
from ml.evaluation.held_out_rows import as_csv
from ml.evaluation.paired import Paired, Side
from ml.evaluation.subgroups import Subgroup, measure_subgroups
from ml.evaluation.two_versions import compare_versions
from ml.model.bundle import Bundle
from ml.monitoring import recalibrating
from ml.outcomes.base import Outcome
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.prediction.inputs import with_earlier_values
from ml.tables.table import Table


@dataclass(frozen=True)
class Predictions:
    """A version's scored rows and their table, as they are stored."""

    schema: Schema
    scored: bytes
    table: bytes
    reading: ValidationSpec

    @property
    def side(self) -> Side:
        return Side(self.schema.outcome, Scored.from_bytes(self.scored))

    @property
    def cells(self) -> Table:
        return corrected(Table.from_bytes(self.table), self.reading)

    @property
    def size(self) -> int:
        return len(self.scored) + len(self.table)


def measure_again(scored: bytes, outcome: Outcome, before: Performance | None) -> Performance:
    """`before` is of the same event. Its curves stand, since no threshold moves them."""
    performance = outcome.measure(Scored.from_bytes(scored), with_curves=before is None)
    return performance.with_curves_of(before) if before else performance


def measure_by(
    table: bytes,
    schema: Schema,
    spec: ValidationSpec,
    readings: dict[str, Feature | ColumnOverride],
    scored: bytes,
    outcome: Outcome,
) -> list[Subgroup]:
    cells, rows = with_earlier_values(schema, corrected(Table.from_bytes(table), spec)), Scored.from_bytes(scored)
    return [each for name, how in readings.items() for each in measure_subgroups(cells, name, how, rows, outcome)]


def compare(own: Predictions, other: Predictions, name: str) -> Paired:
    return compare_versions(own.side, own.cells, other.side, other.cells, name)


def held_out_csv(predictions: Predictions) -> bytes:
    return as_csv(predictions.schema, predictions.cells, predictions.side.scored)


def with_outcome(bundle: bytes, scored: bytes, outcome: Outcome) -> tuple[bytes, Performance]:
    frozen = Bundle.from_bytes(bundle)
    manifest = frozen.manifest.model_copy(
        update={"table": frozen.manifest.table.model_copy(update={"outcome": outcome})}
    )
    return Bundle(manifest, frozen.graph).to_bytes(), outcome.measure(Scored.from_bytes(scored))


def recalibrate(bundle: bytes, scored: bytes, table: bytes, spec: ValidationSpec) -> recalibrating.Recalibrated:
    frozen, validated = Bundle.from_bytes(bundle), Scored.from_bytes(scored)
    rows = read_external(frozen.manifest.table, Table.from_bytes(table), spec).rows
    return recalibrating.recalibrate(frozen, validated, rows[np.isin(rows.numbers, validated.numbers)])
