"""A model's bindings, and predictions from a patient's record. Those take the same path as any other."""

import threading
from dataclasses import dataclass

from cachetools import LRUCache, cached
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.errors import ConflictError, ForbiddenError
from app.db.base import now
from app.db.context import Scope
from app.predictions.service import Predictions, Question
from app.records import bindings as rules
from app.records.bindings import BINDINGS, Bindings
from app.records.chart import Chart
from app.records.figures import Assessed
from app.records.reading import Found, read_chart
from app.registry import service as registry
from app.registry.tables import Alias, Model, ModelVersion
from ml.cohort.schema import Schema
from ml.columns.features import Feature


@dataclass(frozen=True)
class Bound:
    """A version, with its model's bindings."""

    version: ModelVersion
    table: Schema
    intended_use: str | None
    bindings: Bindings


def bindings_of(scope: Scope, name: str) -> Bindings:
    with scope.session() as session:
        return _stored(registry.versions_of(session, name).model)


def features_of(scope: Scope, name: str) -> dict[str, Feature]:
    """Of all its versions, so that a candidate's can be bound before it serves. The champion's come first."""
    with scope.session() as session:
        model, features = registry.versions_of(session, name), dict[str, Feature]()
        for version in (model.current, *model.versions):
            if not features.keys() >= set(version.summary["features"]):
                for feature in _described(session, version)[0].features:
                    features.setdefault(feature.name, feature)
    return features


def bind(scope: Scope, *, name: str, bindings: Bindings) -> None:
    rules.check(bindings, features_of(scope, name))
    with scope.session() as session, session.begin():
        model = registry.model_of(session, name)
        if model.needs_approval and not scope.actor.may("admin"):
            raise ForbiddenError(
                "forbidden", "This model's promotions need approval, so only an admin can change what it is given."
            )
        model.bindings = BINDINGS.dump_python(bindings, exclude_defaults=True) or None
        audit.record(session, audit.entry(scope.actor, "change_bindings", model=name, detail=", ".join(bindings)[:500]))


def served(scope: Scope) -> dict[str, Bindings]:
    """Those models that have bindings and a champion."""
    champions = select(Alias.name).filter_by(alias=registry.CHAMPION, project=scope.actor.project)
    query = select(Model).where(Model.bindings.is_not(None), Model.name.in_(champions)).order_by(Model.name)
    with scope.session() as session:
        return {model.name: _stored(model) for model in session.scalars(query)}


def bound(scope: Scope, *, name: str, version: str) -> Bound:
    with scope.session() as session:
        found = registry.find(session, name, version)
        if not (bindings := _stored(registry.model_of(session, name))):
            raise ConflictError("no_bindings", "This model has no bindings yet, to say where its features come from.")
        return Bound(found, *_described(session, found), bindings)


def try_on(chart: Chart, bindings: Bindings, features: dict[str, Feature]) -> list[Found]:
    """Nothing is predicted, counted or kept."""
    rules.check(bindings, features)
    chart.expect(chart.subject)
    return read_chart(chart, bindings, list(features.values()), now())


def assess(scope: Scope, predictions: Predictions, model: Bound, chart: Chart, *, for_card: bool) -> Assessed:
    version, subject, patient, at = model.version, chart.subject, chart.patient, now()
    found = read_chart(chart, model.bindings, model.table.features, at)
    question = Question(
        scope,
        version.name,
        str(version.version),
        [{each.feature: each.value for each in found}],
        explain=for_card,
        references=[None if subject.startswith("#") else subject[:200]],
        channel="CDS Hooks" if for_card else "FHIR",
    )
    answered = predictions.ask_apart(question).result()
    return Assessed(
        id=answered.id,
        model=version.name,
        version=version.version,
        version_id=version.id,
        intended_use=model.intended_use,
        at=at,
        subject=subject,
        has_died=bool(patient and (patient.deceased_boolean or patient.deceased_date_time)),
        has_failures=chart.has_failures,
        outcome=model.table.outcome,
        found=found,
        prediction=answered.predictions[0],
    )


def _stored(model: Model) -> Bindings:
    return BINDINGS.validate_python(model.bindings or {})


@cached(LRUCache(256), key=lambda session, version: version.id, lock=threading.Lock())
def _described(session: Session, version: ModelVersion) -> tuple[Schema, str | None]:
    record = registry.record_of(version)
    return record.table, record.request.about.intended_use
