"""What a review does with a whole table. Services run this through `isolation`."""

import hashlib
from collections.abc import Sequence

from app.datasets.work import Upload
from ml.cohort.schema import Schema
from ml.columns.profiling import profile_table
from ml.evaluation.external import ValidationSpec, corrected
from ml.evaluation.held_out_rows import identifiers_of, most_surprising
from ml.evaluation.label_review import LabelReview
from ml.evaluation.revision import Changes, Decision, revise
from ml.outcomes.scored import Scored
from ml.tables.table import Table


def with_cells(
    review: LabelReview, schema: Schema, table: bytes, reading: ValidationSpec, scored: bytes
) -> LabelReview:
    cells = corrected(Table.from_bytes(table), reading)
    rows = [each.model_copy(update={"identifiers": identifiers_of(schema, cells, each.row)}) for each in review.rows]
    return review.model_copy(
        update={"rows": rows, "surprising": most_surprising(schema, cells, Scored.from_bytes(scored))}
    )


def revised(
    schema: Schema, table: bytes, reading: ValidationSpec, decisions: Sequence[Decision], earlier: Changes
) -> tuple[Upload, Changes]:
    cells, changes = revise(schema, Table.from_bytes(table), reading, decisions, earlier)
    return Upload(cells.to_bytes(), profile_table(cells), hashlib.sha256(cells.to_csv()).hexdigest(), False), changes
