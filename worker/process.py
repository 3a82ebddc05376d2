"""A worker's handles on the children that its launcher forks."""

import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil

from app.core.forking import Launcher
from ml.learners.hardware import Hardware
from ml.pace import Progress
from worker.orders import Assignment

_EXAMINING_SECONDS = 120


def examine(launcher: Launcher) -> Hardware | None:
    """None if the launcher died before it could look."""
    child = None
    with launcher.fork() as connection, suppress(EOFError, OSError):
        child = connection.recv()
        connection.send(None)
        if connection.poll(_EXAMINING_SECONDS):
            hardware: Hardware = connection.recv()
            return hardware
        os.killpg(child, signal.SIGKILL)
    if child is None:
        return None
    return Hardware(trouble="Looking for a GPU crashed or hung. Check the driver with nvidia-smi.", is_fault=True)


def cpu_seconds(launcher: Launcher) -> float:
    """What it and its descendants have used. A fold's process that has ended counts under the job's."""
    total = 0.0
    for process in _family(launcher):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def wants_a_core(launcher: Launcher) -> bool:
    """On a busy machine a healthy job may get almost none."""
    for process in _family(launcher):
        with suppress(psutil.NoSuchProcess):
            if process.status() == psutil.STATUS_RUNNING:
                return True
    return False


def _family(launcher: Launcher) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(launcher.pid)
        return [root, *root.children(recursive=True)]
    return []


class Child:
    def __init__(self, connection: Connection, assignment: Assignment) -> None:
        self.progress = Progress(stage="starting", fraction=0)
        self.outcome: object = None
        self._process: psutil.Process | None = None
        self._killed, self._ended = threading.Event(), threading.Event()
        # In a thread, since a large order or result blocks on the pipe while the lease needs renewing.
        threading.Thread(target=self._converse, args=(connection, assignment), daemon=True).start()

    def wait(self, seconds: float) -> bool:
        """Whether it has ended. If so and `outcome` is None, it died."""
        if not self._ended.wait(seconds) and self._process and not self._process.is_running():
            self.close()  # Its own children hold the pipe open.
            self._ended.wait()
        return self._ended.is_set()

    def close(self) -> None:
        """Kill it, if it has not ended."""
        self._killed.set()
        if self._process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _converse(self, connection: Connection, assignment: Assignment) -> None:
        try:
            with connection, suppress(EOFError, OSError, psutil.NoSuchProcess):
                self._process = psutil.Process(connection.recv())
                if self._killed.is_set():
                    return  # Closing the pipe ends it.
                connection.send(assignment)
                while isinstance(message := connection.recv(), Progress):
                    self.progress = message
                self.outcome = message
        finally:
            self._ended.set()
