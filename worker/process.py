"""A worker's handle on its child."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe

from ml.messages import ExplainedError
from ml.training.pace import Progress
from ml.training.result import Trained
from worker.orders import Order, Validated


class Child:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                # -P keeps a user's own app.py from shadowing the package.
                [sys.executable, "-P", "-m", "worker.child", str(theirs.fileno()), str(os.getpid())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                process_group=0,
                env={name: value for name, value in os.environ.items() if not name.startswith("MAXMINUS_")},
            )
        self.progress = Progress(stage="starting", fraction=0)
        self.outcome: Trained | Validated | ExplainedError | None = None
        self._ended = threading.Event()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def start(self, order: Order) -> None:
        # In a thread, since a large order or result blocks on the pipe while the lease needs renewing.
        threading.Thread(target=self._converse, args=(order,), daemon=True).start()

    def wait(self, seconds: float) -> bool:
        """Whether it has ended. If so and `outcome` is None, it died."""
        if not self._ended.wait(seconds) and not self.is_alive:
            self.kill()  # Its own children hold the pipe open.
            self._ended.wait()
        return self._ended.is_set()

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _converse(self, order: Order) -> None:
        try:
            with self._connection, suppress(EOFError, OSError):
                self._connection.send(order)
                while isinstance(message := self._connection.recv(), Progress):
                    self.progress = message
                self.outcome = message
        finally:
            self._ended.set()
