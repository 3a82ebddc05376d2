"""Format 2: the tables that each version has learnt from, and a recalibrated version's two populations kept apart."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.orm import Session

from app.db import blobs
from ml import stored
from ml.cohort.schema import Schema
from ml.evaluation.lineage import digests_of
from ml.messages import ExplainedError
from ml.prediction.inputs import read_rows
from ml.tables.table import Table

revision = "0002"
down_revision = "0001"

_DATASETS = sa.table("datasets", *map(sa.column, ("id", "name", "sha256", "table_id")))
_VERSIONS = sa.table(
    "model_versions", *map(sa.column, ("id", "name", "version", "dataset_id")), sa.column("record", sa.JSON())
)
_VALIDATIONS = sa.table(
    "validations", sa.column("version_id"), sa.column("summary", sa.JSON()), sa.column("record", sa.JSON())
)


def upgrade() -> None:
    sources = op.create_table(
        "version_sources",
        sa.Column("version_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=True),
        sa.Column("reading", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("digests", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["version_id"], ["model_versions.id"], name=op.f("version_sources_version_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("version_sources_dataset_id_fk"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("version_id", "position", name=op.f("version_sources_pk")),
    )
    op.create_index(op.f("version_sources_dataset_id_index"), "version_sources", ["dataset_id"])

    session = Session(op.get_bind())
    for version_id in session.scalars(sa.select(_VERSIONS.c.id)).all():
        ancestry = _ancestry(session, version_id)
        record = ancestry[-1].record
        recalibrations = [each.dataset_id for each in ancestry if each.record.get("recalibrated_from")]
        for position, dataset_id in enumerate([record["request"]["dataset_id"], *recalibrations]):
            source = _source(session, Schema.model_validate(stored.up_to_date("version", record)["table"]), dataset_id)
            session.execute(sources.insert().values(version_id=version_id, position=position, reading={}, **source))
        if recalibrations:
            mended = record | _populations_apart(session, ancestry)
            session.execute(_VERSIONS.update().where(_VERSIONS.c.id == version_id).values(record=mended))


def _ancestry(session: Session, version_id: str) -> list[Any]:
    """The version, after those that it was recalibrated from, as far as they still exist."""
    ancestry = [session.execute(sa.select(_VERSIONS).filter_by(id=version_id)).one()]
    while number := ancestry[0].record.get("recalibrated_from"):
        parent = session.execute(sa.select(_VERSIONS).filter_by(name=ancestry[0].name, version=number)).first()
        if parent is None:
            break
        ancestry.insert(0, parent)
    return ancestry


def _source(session: Session, schema: Schema, dataset_id: str | None) -> dict[str, Any]:
    table_id = session.scalar(sa.select(_DATASETS.c.table_id).filter_by(id=dataset_id))
    if table_id is None:
        return {"dataset_id": None, "digests": b""}
    try:
        table = Table.from_bytes(blobs.read_where(session, table_id))
    except ExplainedError:  # One damaged table must not keep the service from starting.
        return {"dataset_id": dataset_id, "digests": b""}
    is_used = schema.outcome.match(table, {}).labels >= 0
    return {"dataset_id": dataset_id, "digests": digests_of(read_rows(schema, table).values[is_used])}


def _populations_apart(session: Session, ancestry: list[Any]) -> dict[str, Any]:
    """Format 1 kept the recalibration's row counts beside the development rows' characteristics."""
    record, root = ancestry[-1].record, ancestry[0].record
    is_trained = not root.get("recalibrated_from")
    recalibration = {
        "dataset_name": "another table",
        "dataset_sha256": None,
        "notices": [],
        "development_rows": root["rows"] if is_trained else None,
        "development_population": record["population"],
    }
    population = []
    if len(ancestry) > 1:
        for validation in session.execute(sa.select(_VALIDATIONS).filter_by(version_id=ancestry[-2].id)):
            name = validation.summary["dataset_name"]
            if validation.record["rows"] == record["rows"] and f"rows of {name}. " in record["method"]:
                recalibration |= {"dataset_name": name, "dataset_sha256": validation.summary["dataset_sha256"]}
                recalibration["notices"] = validation.record["notices"]
                population = [shift["validation"] for shift in validation.record["population"]]
    return {"recalibration": recalibration, "population": population}
