"""Seeing one job through: claim it, keep its lease while the child works, and record how it ended."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta
from functools import partial
from typing import TypeVar

from sqlalchemy.exc import InterfaceError, OperationalError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.orm import Session

from app.core import logs
from app.core.forking import Launcher
from app.db.base import Document
from app.db.context import Context
from app.db.engine import is_full
from app.jobs import fleet
from app.jobs import states as job_states
from app.jobs.states import Claim
from ml.catalogue import BLENDED
from ml.learners.hardware import Card, Hardware
from ml.messages import ExplainedError
from worker import ledger, process
from worker.lease import BEAT_SECONDS, Lease
from worker.orders import Assignment
from worker.process import Child

Result = TypeVar("Result")

# A job that uses under this share of one core, for this many leases on end, and is not waiting for one, is frozen.
_FROZEN_SHARE = 0.02
_FROZEN_LEASES = 3
_EXAMINATIONS = 3
_OUTAGE_SECONDS = 120  # How long a database may be away before the job is left to the sweeper.

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, context: Context, name: str) -> None:
        self.context, self.name = context, name
        self.stopping = threading.Event()
        self._lease = timedelta(seconds=context.settings.lease_seconds)
        self._busy = threading.Lock()
        self._launcher = Launcher("worker.launcher", arguments=BLENDED if context.settings.preload else ())
        self._hardware: Hardware | None = None
        self._card: Card | None = None
        self._is_examined = threading.Event()
        self._checking_in = threading.Lock()
        self._progress: Document | None = None

    def run(self, job_id: str) -> None:
        """There is a message for each job, but which job it starts goes by whose turn it is."""
        with self._busy:
            if self.stopping.is_set():
                self.context.broker.send(job_id)
                return
            claim = self._commit(partial(job_states.claim_next, worker=self.name, lease=self._lease))
            if claim is None:  # A repeated message, or a job that was cancelled while it waited.
                return
            token = logs.job_id.set(claim.job_id)
            try:
                log.info("Attempt %d started", claim.attempt)
                self._see_through(claim)
            finally:
                logs.job_id.reset(token)

    def examine(self) -> None:
        """Find what this machine can train on. It waits for torch to load, as a job would."""
        hardware = None
        for _ in range(_EXAMINATIONS):
            hardware = hardware or process.examine(self._launcher)
            if self.stopping.is_set():
                return
        self._hardware = hardware or Hardware(trouble="The process that loads torch does not start.", is_fault=True)
        if self._hardware.is_fault:
            log.warning("%s", self._hardware.trouble)
        self.check_in()
        self._is_examined.set()

    def check_in(self) -> None:
        with self._checking_in, suppress(SQLAlchemyError):
            self._card = fleet.check_in(self.context, self.name, self._hardware)

    def stop(self) -> None:
        """Hand any job back to the queue, and return once that is done."""
        self.stopping.set()
        with self._busy:
            self._launcher.close()

    def _see_through(self, claim: Claim) -> None:
        self._progress = None
        try:
            with Lease(partial(self._renew, claim)) as lease:
                order = self._patiently(partial(ledger.read_order, self.context, claim))
                while not self._is_examined.wait(BEAT_SECONDS) and lease.is_held and not self.stopping.is_set():
                    pass
                assignment = Assignment(order, self._card.selector if self._card else None)
                with closing(Child(self._launcher.fork(), assignment)) as child:
                    was_stopped = self._watch(child, lease)
                outcome = child.outcome
                if isinstance(outcome, ExplainedError):
                    raise outcome
                is_stored = outcome is not None and self._patiently(partial(ledger.store, self.context, claim, outcome))
            if is_stored:
                log.info("Succeeded")
            elif was_stopped or outcome is not None:
                self._requeue(claim, job_states.release, "Stopped: cancelled, taken over, or shutting down")
            else:
                self._requeue(claim, job_states.lose, "The child process died or froze")
        except ExplainedError as error:
            log.warning("Failed with %s", error.code)
            self._commit(partial(job_states.fail, claim=claim, code=error.code, detail=error.detail))
        except Exception:
            log.exception("Supervising the job failed")
            self._requeue(claim, job_states.lose, "Given up")

    def _watch(self, child: Child, lease: Lease) -> bool:
        """Until the child ends or freezes. True if the job should stop before that."""
        since, used = time.monotonic(), process.cpu_seconds(self._launcher)
        while not child.wait(BEAT_SECONDS) and lease.is_held and not self.stopping.is_set():
            self._progress = child.progress.model_dump()
            if (waited := time.monotonic() - since) > _FROZEN_LEASES * self._lease.total_seconds():
                since, before, used = time.monotonic(), used, process.cpu_seconds(self._launcher)
                if abs(used - before) < _FROZEN_SHARE * waited and not process.wants_a_core(self._launcher):
                    self._launcher.close()  # It may be what froze.
                    return False
        # A signal to the whole service kills the child too, and that is not the job's fault.
        return not lease.is_held or self.stopping.is_set()

    def _renew(self, claim: Claim) -> bool:
        try:
            return self._commit(partial(job_states.renew, claim=claim, lease=self._lease, progress=self._progress))
        except (ExplainedError, SQLAlchemyError):
            log.exception("The lease of job %s could not be renewed", claim.job_id)
            return False

    def _requeue(self, claim: Claim, transition: Callable[[Session, Claim], bool], reason: str) -> None:
        log.warning(reason)
        if self._commit(lambda session: transition(session, claim)):
            self.context.broker.send(claim.job_id)

    def _commit(self, change: Callable[[Session], Result]) -> Result:
        def transaction() -> Result:
            with self.context.session() as session, session.begin():
                return change(session)

        return self._patiently(transaction)

    def _patiently(self, work: Callable[[], Result]) -> Result:
        """Outlast a database that is away or full. Repeating is safe, since every write is fenced by the attempt."""
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                return work()
            except (OperationalError, InterfaceError, PoolTimeoutError, OSError) as error:
                if time.monotonic() > deadline or self.stopping.wait(0.5):
                    if not is_full(error):
                        raise
                    raise ExplainedError("storage_full", "The database's disk is full. Free some space.") from None
