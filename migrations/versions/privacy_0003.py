"""Format 2: rare text leaves models and jobs, workers say what they train on, and Postgres keeps room in reserve."""

import hashlib
import logging
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op
from sqlalchemy.orm import Session

from app.db import blobs
from app.jobs.requests import forgotten
from ml import stored
from ml.cohort import grouping, privacy
from ml.cohort.schema import Schema
from ml.columns.profiling import survey_column
from ml.columns.withheld import FEWEST_PATIENTS
from ml.messages import ExplainedError, Notice
from ml.model.bundle import Bundle
from ml.tables.table import Table

revision = "0003"
down_revision = "0002"

log = logging.getLogger("app.migrations")


def _table(name: str, columns: str, documents: str = "") -> sa.TableClause:
    typed = (sa.column(each, sa.JSON(none_as_null=True)) for each in documents.split())
    return sa.table(name, *map(sa.column, columns.split()), *typed)


_BLOBS = sa.table(
    "blobs", *map(sa.column, ("id", "sha256", "size")), sa.column("created_at", sa.DateTime(timezone=True))
)
_CHUNKS = _table("blob_chunks", "blob_id position data")
_DATASETS = _table("datasets", "id table_id")
_JOBS = _table("jobs", "id dataset_id", "request instructions resolved error")
_VERSIONS = _table("model_versions", "id name version job_id bundle_id", "record")
_VALIDATIONS = _table("validations", "id version_id", "record")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("instructions", sa.JSON(none_as_null=True), nullable=True))
    for name in ("device", "reason", "card"):
        op.add_column("workers", sa.Column(name, sa.Text(), nullable=True))
    op.create_index(op.f("workers_card_index"), "workers", ["card"], unique=True)
    op.create_table("reserve", sa.Column("filler", sa.Integer(), nullable=True))
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE reserve SET (fillfactor = 10, autovacuum_enabled = false)")

    session = Session(op.get_bind())
    redactors = {}
    for version_id in session.scalars(sa.select(_VERSIONS.c.id)).all():
        version = session.execute(sa.select(_VERSIONS).filter_by(id=version_id)).one()
        redactors[version.job_id] = _mend_version(session, version)
    for job in session.execute(sa.select(_JOBS)).all():
        if job.dataset_id is None:
            changes = forgotten(job.request, job.error)
        else:
            allows = redactors[job.id].allows if job.id in redactors else job.resolved["classes"].__contains__
            changes = {"instructions": job.request, "request": privacy.redact_request(job.request, allows)}
        session.execute(_JOBS.update().where(_JOBS.c.id == job.id).values(changes))


def _mend_version(session: Session, version: Any) -> privacy.Redactor:
    record = stored.up_to_date("version", version.record)
    before = Schema.model_validate(record["table"])
    rarity = _rarity(session, before, record)
    features = [privacy.withhold_texts(feature, rarity(feature.name)) for feature in before.features]
    outcome = before.outcome.withholding(privacy.withholder(rarity(before.outcome.target)))
    schema = before.model_copy(update={"features": features, "outcome": outcome})
    redactor = privacy.Redactor(schema)
    withheld = {
        (old.name, name)
        for old, new in zip(before.features, features, strict=True)
        for name in set(getattr(old, "categories", ())) - set(getattr(new, "categories", ()))
    }

    def is_shown(characteristic: dict[str, Any]) -> bool:
        return (characteristic["column"], characteristic["level"]) not in withheld

    def redacted(notices: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [each.model_dump() for each in redactor.notices(map(Notice.model_validate, notices))]

    record["table"], record["notices"] = schema.model_dump(), redacted(record["notices"])
    record["request"] = privacy.redact_request(record["request"], redactor.allows)
    record["population"] = list(filter(is_shown, record["population"]))
    if update := record.get("recalibration"):
        update["development_population"] = list(filter(is_shown, update["development_population"]))
    changes = {"record": stored.marked(record), "bundle_id": version.bundle_id}
    if any(feature.withheld for feature in features) or outcome.withheld:
        changes["bundle_id"] = _mended_bundle(session, version, schema)
    session.execute(_VERSIONS.update().where(_VERSIONS.c.id == version.id).values(changes))
    if changes["bundle_id"] != version.bundle_id:
        session.execute(_CHUNKS.delete().where(_CHUNKS.c.blob_id == version.bundle_id))
        session.execute(_BLOBS.delete().where(_BLOBS.c.id == version.bundle_id))

    for validation in session.execute(sa.select(_VALIDATIONS).filter_by(version_id=version.id)).all():
        shifts = [shift for shift in validation.record["population"] if is_shown(shift["development"])]
        mended = validation.record | {"population": shifts}
        session.execute(_VALIDATIONS.update().where(_VALIDATIONS.c.id == validation.id).values(record=mended))
    return redactor


def _rarity(session: Session, schema: Schema, record: dict[str, Any]) -> Callable[[str], privacy.IsRare]:
    """For each column. Once the table is gone, only a category whose recorded share is large enough is common."""
    if table := _training_table(session, record):
        keys = [survey_column(table, name).levels for name in schema.grouped_by]
        patients = grouping.link_rows(table.rows, keys)
        used = np.flatnonzero(schema.outcome.match(table, {}).labels >= 0)

        def counted(name: str) -> privacy.IsRare:
            rows = np.arange(table.rows) if name == schema.outcome.target else used
            return privacy.rarity_in(table.columns[name], rows, patients[rows])

        return counted
    update, patients = record.get("recalibration"), record["sample_size"]["patients"]
    flow = update["development_rows"] if update else record["rows"]
    rows = flow["used"] if flow else patients
    # Enough rows for five patients if one of them has every repeat visit, or if each has far more than is usual.
    enough = FEWEST_PATIENTS * max(10, 4 * rows / patients)
    enough = min(enough, FEWEST_PATIENTS + rows - patients) if flow else enough
    common = {
        (each["column"], each["level"])
        for each in (update["development_population"] if update else record["population"])
        if round((each["mean"] or 0) * (1 - each["missing"]) * rows) >= enough
    }
    return lambda name: lambda text: (name, text) not in common and not privacy.is_everyday(text)


def _training_table(session: Session, record: dict[str, Any]) -> Table | None:
    table_id = session.scalar(sa.select(_DATASETS.c.table_id).filter_by(id=record["request"]["dataset_id"]))
    try:
        return Table.from_bytes(blobs.read_where(session, table_id)) if table_id else None
    except ExplainedError:
        return None


def _mended_bundle(session: Session, version: Any, schema: Schema) -> str:
    try:
        bundle = Bundle.from_bytes(blobs.read_where(session, version.bundle_id))
    except ExplainedError:  # One damaged bundle must not keep the service from starting.
        log.warning("The bundle of a version is damaged, and was left as it is")
        return str(version.bundle_id)
    data = Bundle(bundle.manifest.model_copy(update={"table": schema}), bundle.graph).to_bytes()
    blob_id, digest = str(uuid.uuid4()), hashlib.sha256(data).hexdigest()
    session.execute(_BLOBS.insert().values(id=blob_id, sha256=digest, size=len(data), created_at=datetime.now(UTC)))
    for position, chunk in enumerate(blobs.chunks_of(data)):
        session.execute(_CHUNKS.insert().values(blob_id=blob_id, position=position, data=chunk))
    return blob_id
