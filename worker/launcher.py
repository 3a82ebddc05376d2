"""The process that loads torch once, and forks a child for each job. It never touches a table or a GPU itself."""

import os
import tempfile
from multiprocessing.connection import Connection

from app import logs
from app.forking import fork_on_request
from ml.training.devices import examine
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
    fork_on_request(_work)
