"""The process that loads torch once, and forks a child for each job. It never touches a table or a GPU itself."""

import gc
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from app import logs
from worker.bodies import outcome_of
from worker.orders import Order


def main() -> None:
    logs.configure_logging()
    os.nice(5)  # Predictions on the same machine come first.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Leaves no zombies.
    gc.freeze()  # Or each child's collector would touch, and so copy, every page.
    control, launcher = socket.socket(fileno=0), os.getpid()
    # The worker sends one end of a pipe for each job. Nothing more comes once it has died.
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with Connection(descriptors[0]) as connection:
            if os.fork() == 0:
                try:
                    _be_child(connection, launcher)
                finally:
                    os._exit(0)
    os._exit(0)


def _be_child(connection: Connection, launcher: int) -> None:
    logs.guard_cells()
    os.setpgid(0, 0)  # So that one signal ends the folds' processes too.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    threading.Thread(target=_die_with, args=(launcher,), daemon=True).start()
    with suppress(EOFError, OSError):
        connection.send(os.getpid())
        order: Order = connection.recv()
        logs.job_id.set(order.job_id)
        connection.send(outcome_of(order, connection.send))
    os.killpg(0, signal.SIGKILL)


def _die_with(launcher: int) -> None:
    while os.getppid() == launcher:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
