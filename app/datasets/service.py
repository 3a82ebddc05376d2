"""Uploaded tables."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from sqlalchemy import select, update
from sqlalchemy.orm import Session, undefer

from app.audit import service as audit
from app.core.actor import Actor
from app.core.errors import ConflictError, NotFoundError
from app.core.isolation import isolated
from app.datasets import copies, work
from app.datasets.copies import Origin
from app.datasets.revisions import Revision, revision_of
from app.datasets.tables import Dataset, DatasetFile
from app.db import blobs
from app.db.context import Context, Scope
from app.db.paging import Page, Window, read_page
from app.jobs.requests import forgotten
from app.jobs.tables import Job
from app.registry.tables import ModelVersion, Validation, VersionSource
from ml.cohort.proposal import Proposal
from ml.cohort.spec import CohortSpec
from ml.columns.profiling import ColumnOverride
from ml.messages import InputError
from ml.tables.options import ReadOptions


def create(scope: Scope, *, data: bytes, name: str, options: ReadOptions) -> Dataset:
    upload = isolated(partial(work.read_upload, data, options), len(data))
    return store(scope, Dataset(name=name, sha256=upload.sha256), upload, data)


def reread(scope: Scope, *, dataset_id: str, options: ReadOptions) -> Dataset:
    """A new dataset from the same file. Jobs and versions go on resting on the old one."""
    with scope.session() as session:
        first = _found(session.get(Dataset, dataset_id))
        if revision_of(first):
            raise InputError("file_not_kept", "This table came of a label review, and has no file to read again.")
        file = session.get(DatasetFile, dataset_id)
        data = blobs.read(session, file.blob_id if file else first.table_id)
    if file is None:
        data = isolated(partial(work.as_file, data, options), len(data))
    upload = isolated(partial(work.read_upload, data, options), len(data))
    return store(scope, Dataset(name=first.name, sha256=first.sha256), upload, data, origin=Origin(dataset_id))


def store(
    scope: Scope,
    dataset: Dataset,
    upload: work.Upload,
    file: bytes = b"",
    revision: Revision | None = None,
    origin: Origin | None = None,
) -> Dataset:
    contents = [upload.table, file] if upload.needs_file else [upload.table]
    with (
        blobs.staged(scope.engine, *contents) as (table_id, *file_ids),
        scope.session() as session,
        session.begin(),
    ):
        dataset.rows, dataset.profile, dataset.table_id = upload.profile.rows, upload.profile.model_dump(), table_id
        if revision:
            dataset.profile |= {"revision": revision.model_dump(mode="json")}
        session.add(dataset)
        session.flush()
        session.add_all(DatasetFile(dataset_id=dataset.id, blob_id=blob_id) for blob_id in file_ids)
        if origin:
            if origin.dataset_id:
                hold(session, origin.dataset_id)  # Or it could be deleted first, and leave nothing to inherit.
            copies.record(session, dataset.id, origin)
        entry = audit.entry(scope.actor, "upload", subject=dataset.id, detail=dataset.name, rows=dataset.rows)
        if revision and not (origin and origin.kept):  # An update only inherits its table's revision.
            entry |= {"action": "revise_labels", "model": revision.model, "version": revision.version}
        audit.record(session, entry)
    return dataset


def propose_outcome(scope: Scope, *, dataset_id: str, spec: CohortSpec) -> Proposal:
    with scope.session() as session:
        table = stored_table(session, dataset_id)
    return isolated(partial(work.propose_outcome, table, spec), len(table))


def preview(
    scope: Scope,
    *,
    dataset_id: str,
    corrections: Mapping[str, ColumnOverride],
    with_map: bool = False,
) -> work.Preview:
    """The table as a job with these corrections would read it."""
    with scope.session() as session:
        table, name = stored_table(session, dataset_id), session.get_one(Dataset, dataset_id).name
    shown = isolated(partial(work.preview, table, corrections, with_map=with_map), len(table))
    audit.store(
        scope.engine,
        [audit.entry(scope.actor, "view_rows", subject=dataset_id, detail=name, rows=len(shown.first_rows))],
    )
    return shown


def get(scope: Scope, dataset_id: str) -> Dataset:
    with scope.session() as session:
        return _found(session.get(Dataset, dataset_id, options=[undefer(Dataset.profile)]))


def search(scope: Scope, window: Window) -> Page[Dataset]:
    with scope.session() as session:
        return read_page(session, select(Dataset).order_by(Dataset.created_at.desc(), Dataset.id), window)


def stored_table(session: Session, dataset_id: str | None) -> bytes:
    return blobs.read(session, _found(session.get(Dataset, dataset_id or "")).table_id)


def hold(session: Session, dataset_id: str) -> Dataset:
    """Lock a dataset until the transaction ends, so that deleting it and starting to use it take turns."""
    touch = update(Dataset).where(Dataset.id == dataset_id).values(rows=Dataset.rows).returning(Dataset)
    return _found(session.scalar(touch))


def delete(scope: Scope, *, dataset_id: str) -> None:
    """Remove a table, every row-by-row result made from it and its text in jobs. Its models go on serving."""
    blobs.delete_owner(scope, partial(_delete, actor=scope.actor, dataset_id=dataset_id))


def delete_if_unused(scope: Scope, *, dataset_id: str) -> None:
    def deletion(session: Session) -> list[str | None]:
        hold(session, dataset_id)
        is_used = session.scalar(select(Job.id).filter_by(dataset_id=dataset_id).limit(1))
        return [] if is_used else _delete(session, scope.actor, dataset_id)

    blobs.delete_owner(scope, deletion)


def delete_outlived(context: Context) -> None:
    """Those that were made from a kept prediction that is gone. One that a job needs is left for the next call."""
    with context.session() as session:
        doomed = copies.outlived(session)
    for dataset in doomed:
        with suppress(ConflictError, NotFoundError):
            delete(Scope.of(context, Actor("(erased prediction)", "train", dataset.project)), dataset_id=dataset.id)


def _delete(session: Session, actor: Actor, dataset_id: str) -> list[str | None]:
    dataset = hold(session, dataset_id)
    for job in session.scalars(select(Job).filter_by(dataset_id=dataset_id)).all():
        if job.status in ("queued", "running"):
            raise ConflictError("dataset_in_use", f"Job {job.id} needs this dataset. Wait for it, or cancel it.")
        session.execute(update(Job).filter_by(id=job.id).values(forgotten(job.request, job.error)))
    session.execute(update(VersionSource).filter_by(dataset_id=dataset_id).values(reading={}))
    doomed: list[str | None] = [
        dataset.table_id,
        session.scalar(select(DatasetFile.blob_id).filter_by(dataset_id=dataset_id)),
    ]
    for owner, more in ((ModelVersion, {"label_review": None}), (Validation, {})):
        doomed += session.scalars(select(owner.scored_id).filter_by(dataset_id=dataset_id))
        session.execute(update(owner).filter_by(dataset_id=dataset_id).values(dataset_id=None, scored_id=None, **more))
    session.delete(dataset)
    audit.record(
        session, audit.entry(actor, "delete_dataset", subject=dataset_id, detail=dataset.name, rows=dataset.rows)
    )
    return doomed


def _found(dataset: Dataset | None) -> Dataset:
    if dataset is None:
        raise NotFoundError("dataset_not_found", "No dataset has this id. It may have been deleted.")
    return dataset
