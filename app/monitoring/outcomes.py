"""Joining late outcomes to kept predictions, and judging those."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, bindparam, func, select, update
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.errors import ConflictError
from app.core.isolation import isolated
from app.db.base import now
from app.db.context import Scope
from app.monitoring import kept, work
from app.monitoring.tables import KeptPrediction
from app.registry import service as registry
from app.registry.tables import Model, ModelVersion
from ml.messages import InputError
from ml.monitoring.late_outcomes import LateFigures, Reported, judge
from ml.outcomes.base import Outcome
from ml.outcomes.scored import Scored
from ml.tables.options import ReadOptions
from ml.types import Frozen

_MOST_JUDGED = 100_000
_MOST_NAMED = 100
_MOSTLY_UNMATCHED = (
    "References must match exactly. Check their capitals, and that a spreadsheet dropped no leading zeros."
)
_TOO_LATE = (
    "Later predictions for {:,} references are not judged, since the outcome may have been known by then. A new "
    "episode needs a reference of its own."
)
_CONFIRM = 'If the file is right, send it again with {"confirmed": true}.'
_FOR_CORRECTIONS = timedelta(hours=1)
_ANSWERED = func.length(KeptPrediction.probabilities) > 0


class Joining(Frozen):
    """Of one file of outcomes."""

    rows: int
    matched: int
    without_outcome: int
    """Lines whose outcome is blank, or of a class that the model leaves out."""
    unmatched: int
    unmatched_rows: list[int]
    """The first hundred lines whose reference no kept prediction has."""
    notices: list[str] = []
    unmatched_references: list[str] = []
    """Theirs. They are in the upload's answer only."""


class Judged(LateFigures):
    version: int | None = None
    """The one that the figures are of."""
    pending: int = 0
    """References with no outcome yet."""
    abstained: int = 0
    """Predictions that have an outcome, and are left out because the model abstained."""
    last_upload: Joining | None = None


@dataclass(frozen=True)
class Period:
    since: date | None = None
    until: date | None = None

    def holds(self, day: date) -> bool:
        return (self.since or date.min) <= day <= (self.until or date.max)

    @property
    def span(self) -> tuple[datetime, datetime]:
        first, last = self.since or date(2000, 1, 1), self.until or date(3000, 1, 1)
        return datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC)

    @property
    def conditions(self) -> list[ColumnElement[bool]]:
        return [KeptPrediction.at.between(*self.span)] if self.since or self.until else []


def upload(scope: Scope, *, name: str, data: bytes, options: ReadOptions, confirmed: bool) -> Joining:
    with scope.session() as session:
        live = kept.unexpired(session, name)
        served = select(KeptPrediction.version_id, KeptPrediction.version).where(*live).distinct()
        ids = session.scalars(served.order_by(KeptPrediction.version)).all()
        records = {each: registry.record_of(session.get_one(ModelVersion, each)) for each in ids}
    if not records:
        raise ConflictError(
            "nothing_kept", "This model has no kept prediction to join outcomes to. Set `keep_predictions_days`."
        )
    versions = {
        each: work.Trained(record.table.outcome, record.confirmed_reading, record.population)
        for each, record in records.items()
    }
    reported, labels, doubts = isolated(partial(work.read, data, options, versions), len(data))
    if doubts and not confirmed:
        raise InputError("suspect_outcome", " ".join([*doubts, _CONFIRM]))
    known = [reference for reference, line in reported.items() if any(own[line.row - 1] for own in labels.values())]
    matched: dict[str, bool] = {}
    for start in range(0, len(known), kept.AT_A_TIME):
        with scope.session() as session, session.begin():
            matched |= _join(
                session, live, {each: reported[each] for each in known[start : start + kept.AT_A_TIME]}, labels
            )
    lost = [reference for reference in known if reference not in matched]
    late = sum(matched.values())
    joining = Joining(
        rows=len(reported),
        matched=len(matched),
        without_outcome=len(reported) - len(known),
        unmatched=len(lost),
        notices=doubts + [_MOSTLY_UNMATCHED] * (len(lost) > len(matched)) + [_TOO_LATE.format(late)] * bool(late),
        unmatched_rows=[reported[each].row for each in lost[:_MOST_NAMED]],
    )
    with scope.session() as session, session.begin():
        session.execute(update(Model).filter_by(name=name).values(last_upload=joining.model_dump(), late_figures=None))
        audit.record(session, audit.entry(scope.actor, "join_outcomes", model=name, rows=len(matched)))
    judged(scope, name=name, version=None, period=Period())  # So that the page opens at once.
    return joining.model_copy(update={"unmatched_references": lost[:_MOST_NAMED]})


def _join(
    session: Session,
    live: Sequence[ColumnElement[bool]],
    lines: dict[str, Reported],
    labels: dict[str, list[bytes | None]],
) -> dict[str, bool]:
    """For each reference that matched, whether it has a prediction that came too late to be judged."""
    own = (KeptPrediction.id, KeptPrediction.reference, KeptPrediction.version_id, KeptPrediction.at)
    states = (KeptPrediction.outcome_at, KeptPrediction.label, _ANSWERED.label("is_answered"))
    wanted = select(*own, *states)
    by_reference = defaultdict[str, list[Any]](list)
    for row in session.execute(wanted.where(*live, KeptPrediction.reference.in_(lines)).order_by(KeptPrediction.id)):
        by_reference[row.reference or ""].append(row)
    changes, has_late = [], {}
    for reference, rows in by_reference.items():
        line, chosen = lines[reference], _to_judge(rows)
        has_late[reference] = any(row.is_answered and row.id > max(chosen, default=0) for row in rows)
        for row in rows:
            label = labels[row.version_id][line.row - 1] if row.id in chosen and row.version_id in labels else None
            changes.append({"position": row.id, "outcome": line.cells, "outcome_at": now(), "label": label})
    if changes:
        session.connection().execute(update(KeptPrediction).where(KeptPrediction.id == bindparam("position")), changes)
    return has_late


def _to_judge(rows: Sequence[Any]) -> set[int]:
    """Of one reference's predictions, oldest first. Once it has an outcome, the choice stands."""
    if any(row.outcome_at for row in rows):
        return {row.id for row in rows if row.label is not None}
    in_time = (row for row in rows if row.is_answered and row.at <= rows[0].at + _FOR_CORRECTIONS)
    return set({row.version_id: row.id for row in in_time}.values())


def judged(scope: Scope, *, name: str, version: int | None, period: Period) -> Judged:
    """Of that version. By default of the champion, or if it has no outcomes yet of the newest that has."""
    with scope.session() as session:
        model, champion = registry.model_of(session, name), registry.versions_of(session, name).current.version
        within = (*kept.unexpired(session, name), *period.conditions)
        is_pending = (KeptPrediction.outcome_at.is_(None), KeptPrediction.reference.is_not(None))
        about = {
            "pending": session.scalar(
                select(func.count(KeptPrediction.reference.distinct())).where(*within, *is_pending)
            ),
            "last_upload": model.last_upload,
        }
        # In steady use some prediction expires every moment, so the figures follow that only from day to day.
        kept_for = [model.keep_predictions_days, now().date().isoformat()]
        is_usual = version is None and period == Period()
        stamp = {"champion": champion, "upload": model.last_upload, "kept_for": kept_for} if is_usual else None
        if stamp and model.late_figures and model.late_figures["stamp"] == stamp:
            return Judged(**model.late_figures["figures"], **about)
        within = (*within, KeptPrediction.outcome_at.is_not(None))
        abstained = session.scalar(select(func.count()).where(*within, ~_ANSWERED))
        within = (*within, KeptPrediction.label.is_not(None))
        numbers = session.scalars(select(KeptPrediction.version).where(*within).distinct()).all()
        number = version or (champion if champion in numbers else max(numbers, default=None))
        if number not in numbers:
            return Judged(version=number, abstained=abstained, **about)
        outcome = registry.record_of(registry.find(session, name, str(number))).table.outcome
        wanted = select(
            KeptPrediction.at, KeptPrediction.label, KeptPrediction.probabilities, KeptPrediction.answer["interval"]
        )
        rows = session.execute(
            wanted.where(*within, KeptPrediction.version == number)
            .order_by(KeptPrediction.id.desc())
            .limit(_MOST_JUDGED)
        ).all()
    months = [f"{row.at:%Y-%m}" for row in rows]
    figures = isolated(partial(judge, outcome, _scored(outcome, rows), months), 100 * len(rows)).model_dump() | {
        "version": number,
        "abstained": abstained,
    }
    if stamp:
        with scope.session() as session, session.begin():
            session.execute(
                update(Model).filter_by(name=name).values(late_figures={"stamp": stamp, "figures": figures})
            )
    return Judged(**figures, **about)


def _scored(outcome: Outcome, rows: Sequence[Any]) -> Scored:
    labels, probabilities = (
        np.frombuffer(b"".join(row[at] for row in rows), "<f8").reshape(len(rows), -1) for at in (1, 2)
    )
    labels = labels[:, 0] if labels.shape[1] == 1 else labels
    intervals = np.array([row[3] for row in rows]) if rows[0][3] else None
    places = np.arange(len(rows))
    return Scored(
        places + 1,
        labels.astype(int) if outcome.summary["classes"] else labels,
        places,
        probabilities,
        intervals=intervals,
    )
