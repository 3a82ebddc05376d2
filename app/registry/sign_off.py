"""A model's settings, promotions that wait for a second person, and retiring a version."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.errors import ConflictError, ForbiddenError, NotFoundError
from app.db.base import now
from app.db.context import Scope
from app.records.bindings import BINDINGS, check_fit
from app.registry import aliases
from app.registry import service as registry
from app.registry.service import CHAMPION
from app.registry.tables import AliasChange, Model, ModelVersion
from ml.types import Frozen


class Proposal(Frozen):
    """A promotion that waits for approval."""

    version: int
    actor: str
    reason: str | None
    at: str


@dataclass(frozen=True)
class Changes:
    keep_predictions_days: int | None = None  # 0 keeps none.
    needs_approval: bool | None = None


def settings_of(scope: Scope, name: str) -> Model:
    with scope.session() as session:
        return registry.model_of(session, name)


def change_settings(scope: Scope, *, name: str, changes: Changes) -> Model:
    with scope.session() as session, session.begin():
        registry.hold_name(session, name)
        model = registry.model_of(session, name)
        if changes.needs_approval is not None:
            if model.needs_approval and not changes.needs_approval:
                scope.actor.require("admin")  # Or whoever needs approval could waive it.
                model.proposal = None
            model.needs_approval = changes.needs_approval
        if changes.keep_predictions_days is not None:
            model.keep_predictions_days = changes.keep_predictions_days
        detail = f"Keeps predictions for {model.keep_predictions_days} days. Needs approval: {model.needs_approval}"
        audit.record(session, audit.entry(scope.actor, "change_settings", detail=detail, model=name))
    return model


def promote(scope: Scope, *, name: str, alias: str, version: int, reason: str | None) -> AliasChange | Proposal:
    with scope.session() as session, session.begin():
        registry.hold_name(session, name)
        found, model = aliases.candidate(session, name, version), registry.model_of(session, name)
        if alias == CHAMPION:
            _check_bindings(session, model, found)
        if alias != CHAMPION or not model.needs_approval:
            return aliases.point(session, scope.actor, alias, found, reason=reason)
        proposal = Proposal(version=version, actor=scope.actor.name, reason=reason, at=now().isoformat())
        model.proposal = proposal.model_dump()
        audit.record(
            session, audit.entry(scope.actor, "propose", subject=alias, detail=reason, model=name, version=version)
        )
        return proposal


def approve(scope: Scope, *, name: str, version: int) -> AliasChange:
    """It names the version, so that nobody approves one that they have not seen."""
    with scope.session() as session, session.begin():
        registry.hold_name(session, name)
        model = registry.model_of(session, name)
        proposal = _waiting(model)
        if proposal.version != version:
            raise ConflictError("already_changed", f"It is version {proposal.version} that waits for approval.")
        if proposal.actor == scope.actor.name:
            raise ForbiddenError("own_proposal", "You asked for this promotion, so someone else must approve it.")
        model.proposal, found = None, aliases.candidate(session, name, version)
        _check_bindings(session, model, found)
        return aliases.point(session, scope.actor, CHAMPION, found, reason=proposal.reason, asked_by=proposal.actor)


def decline(scope: Scope, *, name: str) -> None:
    with scope.session() as session, session.begin():
        registry.hold_name(session, name)
        model = registry.model_of(session, name)
        audit.record(session, audit.entry(scope.actor, "decline", model=name, version=_waiting(model).version))
        model.proposal = None


def retire(scope: Scope, *, name: str, version: str, is_retired: bool = True) -> None:
    """It predicts no more and cannot be promoted. Its evidence stays."""
    with scope.session() as session, session.begin():
        registry.hold_name(session, name)
        found = registry.find(session, name, version)
        registry.check_unaliased(found)
        model = registry.model_of(session, name)
        if is_retired and model.proposal and model.proposal["version"] == found.version:
            model.proposal = None
        found.retired_at = (found.retired_at or now()) if is_retired else None
        audit.record(
            session,
            audit.entry(scope.actor, "retire" if is_retired else "reinstate", model=name, version=found.version),
        )


def _check_bindings(session: Session, model: Model, candidate: ModelVersion) -> None:
    if model.bindings:
        serving = registry.record_of(registry.versions_of(session, model.name).current)
        check_fit(BINDINGS.validate_python(model.bindings), serving, registry.record_of(candidate))


def _waiting(model: Model) -> Proposal:
    if model.proposal is None:
        raise NotFoundError("nothing_to_approve", "No promotion of this model waits for approval.")
    return Proposal.model_validate(model.proposal)
