"""A worker's handles on its launcher, and on the child that the launcher forks for a job."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import psutil

from ml.messages import ExplainedError
from ml.training.pace import Progress
from ml.training.result import Trained
from worker.orders import Order, Validated


class Launcher:
    def __init__(self) -> None:
        self._start()

    def launch(self, order: Order) -> "Child":
        if self._process.poll() is not None:
            self.close()
            self._start()
        ours, theirs = Pipe()
        with theirs:
            socket.send_fds(self._control, [b"!"], [theirs.fileno()])
        return Child(ours, order)

    def cpu_seconds(self) -> float:
        """What it and its living descendants have used."""
        total = 0.0
        with suppress(psutil.NoSuchProcess):
            launcher = psutil.Process(self._process.pid)
            for process in (launcher, *launcher.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    total += sum(process.cpu_times()[:2])
        return total

    def close(self) -> None:
        self._control.close()
        self._process.kill()
        self._process.wait()

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "worker.launcher"],  # -P keeps a user's own app.py from shadowing ours.
                stdin=theirs.fileno(),
                process_group=0,
                env={name: value for name, value in os.environ.items() if not name.startswith("MAXMINUS_")},
            )


class Child:
    def __init__(self, connection: Connection, order: Order) -> None:
        self.progress = Progress(stage="starting", fraction=0)
        self.outcome: Trained | Validated | ExplainedError | None = None
        self._process: psutil.Process | None = None
        self._killed, self._ended = threading.Event(), threading.Event()
        # In a thread, since a large order or result blocks on the pipe while the lease needs renewing.
        threading.Thread(target=self._converse, args=(connection, order), daemon=True).start()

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

    def _converse(self, connection: Connection, order: Order) -> None:
        try:
            with connection, suppress(EOFError, OSError, psutil.NoSuchProcess):
                self._process = psutil.Process(connection.recv())
                if self._killed.is_set():
                    return  # Closing the pipe ends it.
                connection.send(order)
                while isinstance(message := connection.recv(), Progress):
                    self.progress = message
                self.outcome = message
        finally:
            self._ended.set()
