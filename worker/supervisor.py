"""Seeing one job through: claim it, keep its lease while the child works, and record how it ended."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from functools import partial
from typing import TypeVar

from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.orm import Session

from app import logs
from app.db import job_states
from app.db.engine import is_full
from app.db.job_states import Claim
from app.services.context import Context
from ml.messages import ExplainedError
from worker import ledger
from worker.process import Child, Launcher

Result = TypeVar("Result")

_BEAT_SECONDS = 0.5
_OUTAGE_SECONDS = 120  # How long a database may be away before the job is left to the sweeper.

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, context: Context, name: str) -> None:
        self.context, self.name = context, name
        self.stopping = threading.Event()
        self._lease = timedelta(seconds=context.settings.lease_seconds)
        self._busy = threading.Lock()
        self._launcher = Launcher()

    def run(self, job_id: str) -> None:
        with self._busy:
            if self.stopping.is_set():
                return
            claim = self._commit(lambda session: job_states.claim(session, job_id, worker=self.name, lease=self._lease))
            if claim is None:  # A repeated message, or a job that was cancelled while it waited.
                return
            token = logs.job_id.set(job_id)
            try:
                log.info("Attempt %d started", claim.attempt)
                self._see_through(claim)
            finally:
                logs.job_id.reset(token)

    def stop(self) -> None:
        """Hand any job back to the queue, and return once that is done."""
        self.stopping.set()
        with self._busy:
            self._launcher.close()

    def _see_through(self, claim: Claim) -> None:
        try:
            with closing(
                self._launcher.launch(self._patiently(partial(ledger.read_order, self.context, claim)))
            ) as child:
                has_ended = self._keep_lease(claim, child)
            if not has_ended:
                self._requeue(claim, job_states.release, "Stopped: cancelled, taken over, or shutting down")
            elif (outcome := child.outcome) is None:
                self._requeue(claim, job_states.lose, "The child process died")
            elif isinstance(outcome, ExplainedError):
                raise outcome
            elif self._patiently(partial(ledger.store, self.context, claim, outcome)):
                log.info("Succeeded")
            else:
                self._requeue(claim, job_states.release, "Finished, but cancelled or taken over meanwhile")
        except ExplainedError as error:
            log.warning("Failed with %s", error.code)
            self._commit(partial(job_states.fail, claim=claim, code=error.code, detail=error.detail))
        except Exception:
            log.exception("Supervising the job failed")
            self._requeue(claim, job_states.lose, "Given up")

    def _keep_lease(self, claim: Claim, child: Child) -> bool:
        """Until the child ends. False if the job should stop before that."""
        while True:
            has_ended = child.wait(_BEAT_SECONDS)
            progress = child.progress.model_dump()
            may_go_on = self._commit(partial(job_states.renew, claim=claim, lease=self._lease, progress=progress))
            # A signal to the whole service kills the child too, and that is not the job's fault.
            if not may_go_on or (self.stopping.is_set() and child.outcome is None):
                return False
            if has_ended:
                return True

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
        """Outlast a restart of the database. Repeating is safe, since every write is fenced by the attempt."""
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                return work()
            except (OperationalError, InterfaceError) as error:
                if is_full(error):
                    raise ExplainedError("storage_full", "The database's disk is full. Free some space.") from None
                if time.monotonic() > deadline or self.stopping.wait(0.5):
                    raise
