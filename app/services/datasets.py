"""Uploaded tables."""

from functools import partial

from sqlalchemy import select, update
from sqlalchemy.orm import Session, undefer

from app.db import blobs
from app.db.tables import Dataset, Job, ModelVersion, Validation, VersionSource
from app.errors import ConflictError, NotFoundError
from app.isolation import isolated
from app.records import forgotten
from app.services import audit, offloaded
from app.services.context import Actor, Context, Page, Window, read_page
from ml.tables.options import ReadOptions


def create(context: Context, actor: Actor, *, data: bytes, name: str, options: ReadOptions) -> Dataset:
    upload = isolated(partial(offloaded.read_upload, data, options), len(data))
    with blobs.staged(context.engine, upload.table) as (table_id,), context.session() as session, session.begin():
        profile = upload.profile
        dataset = Dataset(
            name=name, rows=profile.rows, sha256=upload.sha256, profile=profile.model_dump(), table_id=table_id
        )
        session.add(dataset)
        session.flush()
        audit.record(session, audit.entry(actor.name, "upload", subject=dataset.id, rows=dataset.rows))
    return dataset


def get(context: Context, dataset_id: str) -> Dataset:
    with context.session() as session:
        return _found(session.get(Dataset, dataset_id, options=[undefer(Dataset.profile)]))


def search(context: Context, window: Window) -> Page[Dataset]:
    with context.session() as session:
        return read_page(session, select(Dataset).order_by(Dataset.created_at.desc(), Dataset.id), window)


def stored_table(session: Session, dataset_id: str | None) -> bytes:
    return blobs.read(session, _found(session.get(Dataset, dataset_id or "")).table_id)


def hold(session: Session, dataset_id: str) -> Dataset:
    """Lock a dataset until the transaction ends, so that deleting it and starting to use it take turns."""
    touch = update(Dataset).where(Dataset.id == dataset_id).values(rows=Dataset.rows).returning(Dataset)
    return _found(session.scalar(touch))


def delete(context: Context, actor: Actor, *, dataset_id: str) -> None:
    """Remove a table, every row-by-row result made from it and its text in jobs. Its models go on serving."""
    blobs.delete_owner(context.engine, partial(_delete, actor=actor, dataset_id=dataset_id))


def _delete(session: Session, actor: Actor, dataset_id: str) -> list[str | None]:
    dataset = hold(session, dataset_id)
    for job in session.scalars(select(Job).filter_by(dataset_id=dataset_id)).all():
        if job.status in ("queued", "running"):
            raise ConflictError("dataset_in_use", f"Job {job.id} needs this dataset. Wait for it, or cancel it.")
        session.execute(update(Job).filter_by(id=job.id).values(forgotten(job.request, job.error)))
    session.execute(update(VersionSource).filter_by(dataset_id=dataset_id).values(reading={}))
    doomed: list[str | None] = [dataset.table_id]
    for owner, more in ((ModelVersion, {"label_review": None}), (Validation, {})):
        doomed += session.scalars(select(owner.scored_id).filter_by(dataset_id=dataset_id))
        session.execute(update(owner).filter_by(dataset_id=dataset_id).values(dataset_id=None, scored_id=None, **more))
    session.delete(dataset)
    audit.record(session, audit.entry(actor.name, "delete_dataset", subject=dataset_id, rows=dataset.rows))
    return doomed


def _found(dataset: Dataset | None) -> Dataset:
    if dataset is None:
        raise NotFoundError("dataset_not_found", "No dataset has this id. It may have been deleted.")
    return dataset
