"""The process that loads the named learners, and forks a child for each job. It touches no table and no GPU."""

import os
import sys
import tempfile
from multiprocessing.connection import Connection

from app.core import logs
from app.core.forking import fork_on_request
from ml.learners.base import load
from ml.learners.neural.devices import examine
from worker.bodies import outcome_of
from worker.orders import Assignment


def _work(connection: Connection) -> None:
    """Without an assignment, it says what it could train on."""
    assignment: Assignment | None = connection.recv()
    if assignment is None:
        connection.send(examine())
        return
    logs.job_id.set(assignment.order.job_id)
    os.environ["CUDA_VISIBLE_DEVICES"] = assignment.card or ""
    tempfile.tempdir = None  # Looked for afresh, since the system may have cleaned the last one away.
    connection.send(outcome_of(assignment.order, connection.send))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        load(name)
    fork_on_request(_work)
