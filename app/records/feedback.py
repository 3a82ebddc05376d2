"""What clinicians did with the cards. Their comments are not kept, since those may name a patient."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import func, select, update

from app.core.errors import NotFoundError
from app.db.context import Scope
from app.records.hooks import OVERRIDE_REASONS
from app.records.resources import Coding, Element, Id
from app.records.tables import Card
from app.registry import service as registry
from ml.types import Frozen


class OverrideReason(Element):
    reason: Coding = Coding()


class Feedback(Element):
    card: Id
    outcome: Literal["accepted", "overridden"]
    override_reason: OverrideReason = OverrideReason()


class FeedbackIn(Element):
    model_config = {"json_schema_extra": {"examples": [{"feedback": [{"card": "5f0c2a1e", "outcome": "accepted"}]}]}}

    feedback: Annotated[list[Feedback], Field(max_length=1_000, fail_fast=True)]


class Cards(Frozen):
    shown: int
    accepted: int
    overridden: int
    reasons: dict[str, int]
    """For overriding."""


def note_card(scope: Scope, *, card_id: str, name: str, version_id: str) -> None:
    with scope.session() as session, session.begin():
        session.add(Card(id=card_id, name=name, version_id=version_id))


def record(scope: Scope, *, name: str, feedback: Sequence[Feedback]) -> None:
    """The latest word on a card stands."""
    with scope.session() as session, session.begin():
        registry.model_of(session, name)
        for each in feedback:
            code = each.override_reason.reason.code
            said = {
                "outcome": each.outcome,
                "reason": code if code in OVERRIDE_REASONS and each.outcome == "overridden" else None,
            }
            if not session.scalar(update(Card).filter_by(id=each.card, name=name).values(said).returning(Card.id)):
                raise NotFoundError("card_not_found", "This service made no card with that uuid.")


def count(scope: Scope, *, name: str, span: tuple[datetime, datetime], version_ids: Sequence[str]) -> Cards:
    own = select(Card.outcome, Card.reason, func.count()).filter_by(name=name).group_by(Card.outcome, Card.reason)
    outcomes, reasons = Counter[str | None](), Counter[str]()
    with scope.session() as session:
        for outcome, reason, cards in session.execute(
            own.where(Card.at.between(*span), Card.version_id.in_(version_ids))
        ):
            outcomes[outcome] += cards
            reasons.update({OVERRIDE_REASONS[reason]: cards} if reason else {})
    return Cards(
        shown=outcomes.total(), accepted=outcomes["accepted"], overridden=outcomes["overridden"], reasons=reasons
    )
