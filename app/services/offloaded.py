"""The work that reads a whole table. Services run it through `app.isolation`, on bytes and plain records."""

import hashlib
from dataclasses import dataclass, replace

from app.reports import plots
from ml.bundle.format import Bundle
from ml.cohort.building import build_cohort
from ml.cohort.cohort import Schema
from ml.cohort.spec import CohortSpec
from ml.evaluation import validation
from ml.evaluation.performance import Performance, measure
from ml.evaluation.scored import Decision, Scored
from ml.evaluation.subgroups import Subgroup, measure_subgroups
from ml.limits import Limits
from ml.schema.profiling import TableProfile, missing_by_band, profile_table
from ml.tables.options import ReadOptions
from ml.tables.reading import read_table
from ml.tables.table import Table


@dataclass(frozen=True)
class Upload:
    table: bytes
    profile: TableProfile
    sha256: str


def read_upload(data: bytes, options: ReadOptions) -> Upload:
    table = read_table(data, options)
    return Upload(table.to_bytes(), profile_table(table), hashlib.sha256(data).hexdigest())


def check_training(table: bytes, spec: CohortSpec, limits: Limits) -> Schema:
    return build_cohort(Table.from_bytes(table), spec, limits).schema


def check_validation(table: bytes, schema: Schema, development: bytes | None) -> None:
    cells = Table.from_bytes(table)
    external = validation.read_external(schema, cells)
    if development is not None:
        validation.check_unseen(schema, cells, external.rows, Table.from_bytes(development))


def measure_again(scored: bytes, decision: Decision) -> Performance:
    return measure(Scored.from_bytes(scored), decision)


def measure_by(table: bytes, columns: list[str], scored: bytes, decision: Decision) -> list[Subgroup]:
    cells, rows = Table.from_bytes(table), Scored.from_bytes(scored)
    return [subgroup for column in columns for subgroup in measure_subgroups(cells, column, rows, decision)]


def recalibrate(bundle: bytes, scored: bytes) -> tuple[bytes, bytes, Performance]:
    adjusted, rescored = validation.recalibrate(Bundle.from_bytes(bundle), Scored.from_bytes(scored))
    return adjusted.to_bytes(), rescored.to_bytes(), measure(rescored, Decision.of(adjusted.manifest.table))


def plot_missing(table: bytes, names: list[str]) -> plots.Plot:
    whole = Table.from_bytes(table)
    chosen = replace(whole, columns={name: whole.columns[name] for name in names})
    return plots.missing_map(names, missing_by_band(chosen), whole.rows)
