"""What the counts and the late outcomes say of a model in use."""

from datetime import date, timedelta

import numpy as np
from sqlalchemy import or_, select

from app.db.base import now
from app.db.context import Context, Scope
from app.monitoring import outcomes
from app.monitoring.counting import tallier_of, unpacked
from app.monitoring.outcomes import Judged, Period
from app.monitoring.tables import Monitor, MonitoredDay
from app.records import feedback
from app.registry import service as registry
from app.registry.tables import Alias, ModelVersion
from ml.monitoring.alerts import Alert, find_alerts
from ml.monitoring.summary import Summary, missing_cells, share, summarise
from ml.monitoring.tally import Tallier, quantile
from ml.types import Frozen, Integers


class VersionAlert(Alert):
    model: str
    version: int
    is_current: bool = True
    """Whether it holds of the latest 120 or so patients, and not only of the period as a whole."""


class Day(Frozen):
    day: date
    version: int
    predictions: int
    missing: float
    abstained: float | None
    median_risks: dict[str, float | None]


class VersionInUse(Summary):
    version: int


class Monitoring(Frozen):
    predictions: int
    """Patients. The last few, under ten, are in this count alone until more come."""
    alerts: list[VersionAlert]
    versions: list[VersionInUse]
    days: list[Day]
    outcomes: Judged
    cards: feedback.Cards
    """Of CDS Hooks."""


def report(scope: Scope, *, name: str, period: Period, version: int | None = None) -> Monitoring:
    waiting, in_use, days, of_period = 0, [], [], []
    is_to_date = period.holds(now().date())
    with scope.session() as session:
        chosen = (
            [registry.find(session, name, str(version))] if version else registry.versions_of(session, name).versions
        )
        for each in chosen:
            if (monitor := session.get(Monitor, each.id)) is None:
                continue
            waiting += monitor.waiting_rows * is_to_date
            counted = session.scalars(select(MonitoredDay).filter_by(version_id=each.id))
            tallies = {own.day: unpacked(own.tally) for own in counted if period.holds(own.day)}
            if not tallies:
                continue
            tallier, whole = tallier_of(session, each.id), np.sum(list(tallies.values()), axis=0)
            in_use.append(VersionInUse(version=each.version, **dict(summarise(tallier, whole))))
            days += [_day(tallier, day, each.version, tally) for day, tally in tallies.items()]
            of_period += [
                VersionAlert(**dict(own), model=name, version=each.version, is_current=False)
                for own in find_alerts(tallier, whole)
            ]
    # After the counts, so that no patient is counted here whose alert is still to come.
    alerts = [each for each in current_alerts(scope, name) if is_to_date and version in (None, each.version)]
    named = {(each.version, each.feature or each.code) for each in alerts}
    alerts += [each for each in of_period if (each.version, each.feature or each.code) not in named]
    return Monitoring(
        predictions=waiting + sum(each.rows for each in in_use),
        alerts=alerts,
        versions=in_use,
        days=sorted(days, key=lambda each: (each.day, each.version)),
        outcomes=outcomes.judged(scope, name=name, version=version, period=period),
        cards=feedback.count(scope, name=name, span=period.span, version_ids=[each.id for each in chosen]),
    )


def current_alerts(scope: Scope, name: str | None = None) -> list[VersionAlert]:
    return [alert for _, alert in alerts_in(scope, scope.actor.project, name)]


def alerts_in(context: Context, project: str | None, name: str | None = None) -> list[tuple[str, VersionAlert]]:
    """Each with its project. They are of versions that have an alias, or were asked in the last week."""
    recent = select(MonitoredDay.version_id).where(MonitoredDay.day > now().date() - timedelta(days=7))
    in_use = or_(ModelVersion.id.in_(select(Alias.version_id)), ModelVersion.id.in_(recent))
    query = select(ModelVersion.project, ModelVersion.name, ModelVersion.version, Monitor.alerts).join(Monitor)
    query = query.where(in_use, ModelVersion.retired_at.is_(None)).order_by(
        ModelVersion.name, ModelVersion.version.desc()
    )
    with Context.session(context, project) as session:
        found = session.execute(query.where(ModelVersion.name == name) if name else query).all()
    return [
        (own, VersionAlert(**each, model=model, version=number))
        for own, model, number, alerts in found
        for each in alerts["items"]
    ]


def _day(tallier: Tallier, day: date, version: int, tally: Integers) -> Day:
    counts = tallier.counts(tally)
    risks = zip(tallier.baseline.risks, counts.risks, strict=True)
    return Day(
        day=day,
        version=version,
        predictions=counts.rows,
        missing=missing_cells(counts.variables),
        abstained=share(counts.abstained, counts.rows),
        median_risks={spread.name: quantile(spread.bins, own[:-1], 0.5) for spread, own in risks},
    )
