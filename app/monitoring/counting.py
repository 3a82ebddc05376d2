"""Counting a version's patients, away from the requests that brought them.

Counts are released in lots of ten patients or more, so that no two looks differ by a single one.
"""

import io
import logging
import threading
import zlib
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache, cached
from sqlalchemy import update
from sqlalchemy.orm import Session

from app.db.base import now
from app.db.context import Context
from app.db.engine import upsert
from app.monitoring.tables import Monitor, MonitoredDay
from app.registry import service as registry
from app.registry.tables import ModelVersion
from ml.monitoring.alerts import find_alerts
from ml.monitoring.tally import Tallier
from ml.monitoring.windows import LATEST, advance, latest
from ml.prediction.inputs import Inputs, joined
from ml.types import Floats, Integers

_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Seen:
    inputs: Inputs
    probabilities: Floats
    abstained: Collection[int]


@cached(LRUCache(256), key=lambda session, version_id: version_id, lock=threading.Lock())
def tallier_of(session: Session, version_id: str) -> Tallier:
    return registry.record_of(session.get_one(ModelVersion, version_id)).tallier


class Counter:
    """One for each replica."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._noted = deque[tuple[str, Seen | Integers]]()

    def note(self, version_id: str, seen: Seen | Integers) -> None:
        self._noted.append((version_id, seen))

    def count_until(self, stopping: threading.Event) -> None:
        while not stopping.wait(_SECONDS):
            self.flush()
        self.flush()

    def flush(self) -> None:
        by_version = defaultdict[str, list[Seen | Integers]](list)
        for _ in range(len(self._noted)):
            version_id, seen = self._noted.popleft()
            by_version[version_id].append(seen)
        for version_id, noted in by_version.items():
            try:
                with self._context.session() as session, session.begin():
                    if session.get(ModelVersion, version_id):
                        tallier = tallier_of(session, version_id)
                        for lot in _earlier_and_latest(noted):
                            _add(session, version_id, tallier, _tally(tallier, lot))
            except Exception:  # Predictions go on, and patients' values are not held for another try.
                log.exception("Some predictions could not be counted")


def _earlier_and_latest(noted: list[Seen | Integers]) -> list[list[Seen | Integers]]:
    """Apart, or the latest patients would be lost among many who came in the same second."""
    rows = np.cumsum([len(each.probabilities) if isinstance(each, Seen) else each[0] for each in reversed(noted)])
    start = max(len(noted) - 1 - int(np.searchsorted(rows, LATEST)), 0)
    return [lot for lot in (noted[:start], noted[start:]) if lot]


def _tally(tallier: Tallier, noted: Sequence[Seen | Integers]) -> Integers:
    tallies, seen = (
        [each for each in noted if not isinstance(each, Seen)],
        [each for each in noted if isinstance(each, Seen)],
    )
    if seen:
        starts = np.cumsum([0, *(len(each.probabilities) for each in seen)])
        abstained = [start + row for start, each in zip(starts, seen, strict=False) for row in each.abstained]
        probabilities = np.vstack([each.probabilities for each in seen])
        tallies.append(tallier.tally(joined([each.inputs for each in seen]), probabilities, abstained))
    return np.asarray(np.sum(tallies, axis=0))


def _add(session: Session, version_id: str, tallier: Tallier, tally: Integers) -> None:
    blank = {"version_id": version_id, "waiting_rows": 0, "tallies": packed(0 * tally[None]), "alerts": {"items": []}}
    session.execute(upsert(session, Monitor).values(blank).on_conflict_do_nothing())
    lock = update(Monitor).filter_by(version_id=version_id).values(waiting_rows=Monitor.waiting_rows)
    monitor = session.scalars(lock.returning(Monitor)).one()
    tallies, released = advance(unpacked(monitor.tallies), tally)
    monitor.tallies, monitor.waiting_rows = packed(tallies), int(tallies[0, 0])
    if released is not None:
        monitor.alerts = {"items": [each.model_dump() for each in find_alerts(tallier, latest(tallies))]}
        today = session.get(MonitoredDay, (version_id, now().date()))
        whole = released + unpacked(today.tally) if today else released
        session.merge(MonitoredDay(version_id=version_id, day=now().date(), tally=packed(whole)))


def packed(array: Integers | Floats) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return zlib.compress(buffer.getvalue(), 1)


def unpacked(data: bytes) -> Integers:
    return np.asarray(np.load(io.BytesIO(zlib.decompress(data)), allow_pickle=False))
