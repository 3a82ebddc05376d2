"""Predictions that are kept for a time, with their inputs."""

import logging
import threading
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, insert, select, update
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.datasets import service as datasets
from app.db.base import now
from app.db.context import Context, Scope
from app.db.engine import scrub
from app.db.paging import Page, Window, read_page
from app.monitoring.tables import KeptPrediction
from app.registry import service as registry
from app.registry.tables import Model
from ml.monitoring.files import Keepable
from ml.monitoring.late_outcomes import as_reference

INSERT = insert(KeptPrediction)
AT_A_TIME = 2_000  # Few enough not to hold SQLite's lock against a prediction.

log = logging.getLogger(__name__)


def rows_of(entry: audit.Entry, version_id: str, kept: Sequence[Keepable]) -> list[dict[str, Any]]:
    shared = {name: entry[name] for name in ("project", "version", "actor", "at")}
    shared |= {"name": entry["model"], "prediction_id": entry["id"], "version_id": version_id}
    return [
        shared
        | {
            "reference": each.reference,
            "inputs": each.inputs,
            "answer": each.answer,
            "probabilities": b"" if each.answer["abstention"] else each.probabilities.astype("<f8").tobytes(),
        }
        for each in kept
    ]


def unexpired(session: Session, name: str) -> tuple[ColumnElement[bool], ...]:
    """Expired ones are hidden even before they are erased."""
    return KeptPrediction.name == name, KeptPrediction.at > _oldest(registry.model_of(session, name))


def search(
    scope: Scope, window: Window, *, name: str, reference: str | None, prediction_id: str | None = None
) -> Page[KeptPrediction]:
    with scope.session() as session:
        page = read_page(
            session,
            _of(session, name, reference, prediction_id).order_by(KeptPrediction.at.desc(), KeptPrediction.id),
            window,
        )
    audit.store(scope.engine, [audit.entry(scope.actor, "view_predictions", model=name, rows=len(page.items))])
    return page


def everything(scope: Scope, *, name: str, reference: str | None) -> Iterator[Sequence[KeptPrediction]]:
    """Oldest first, some at a time."""
    with scope.session() as session:
        query = _of(session, name, reference, None)
        rows = read_page(session, query, Window(1)).total
    audit.store(scope.engine, [audit.entry(scope.actor, "export_predictions", model=name, rows=rows)])

    def lots() -> Iterator[Sequence[KeptPrediction]]:
        after = 0
        while True:
            with scope.session() as session:
                lot = session.scalars(
                    query.where(KeptPrediction.id > after).order_by(KeptPrediction.id).limit(AT_A_TIME)
                ).all()
            if not lot:
                return
            yield lot
            after = lot[-1].id

    return lots()


def erase(scope: Scope, *, name: str, reference: str | None) -> int:
    """Without a reference, all of them."""
    with scope.session() as session:
        registry.model_of(session, name)
    own = () if reference is None else (KeptPrediction.reference == as_reference(reference),)
    erased = _erase(scope, scope.actor.project, name, *own)
    with scope.session() as session, session.begin():
        session.execute(update(Model).filter_by(name=name).values(late_figures=None))
        audit.record(session, audit.entry(scope.actor, "erase_predictions", model=name, rows=erased))
    datasets.delete_outlived(scope)
    return erased


def expire_until(context: Context, stopping: threading.Event) -> None:
    while not stopping.wait(context.settings.lease_seconds / 4):
        try:
            with context.session() as session:
                models = session.scalars(select(Model)).all()
            for model in models:
                _erase(context, model.project, model.name, KeptPrediction.at <= _oldest(model))
            datasets.delete_outlived(context)
        except Exception:
            log.exception("Expired predictions could not be erased, and will be tried again")


def _oldest(model: Model) -> datetime:
    return now() - timedelta(days=model.keep_predictions_days)


def _of(session: Session, name: str, reference: str | None, prediction_id: str | None) -> Select[KeptPrediction]:
    given = {"reference": reference, "prediction_id": prediction_id}
    return (
        select(KeptPrediction)
        .where(*unexpired(session, name))
        .filter_by(**{key: as_reference(text) for key, text in given.items() if text is not None})
    )


def _erase(context: Context, project: str, name: str, *conditions: ColumnElement[bool]) -> int:
    erased, doomed = 0, select(KeptPrediction.id).where(KeptPrediction.name == name, *conditions).limit(AT_A_TIME)
    with context.session(project) as session:
        while ids := session.scalars(doomed).all():
            session.execute(delete(KeptPrediction).where(KeptPrediction.id.in_(ids)))
            session.commit()
            erased += len(ids)
    if erased:
        scrub(context.engine)
    return erased
