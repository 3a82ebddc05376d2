"""A process that pays for its imports once, and forks a child for each piece of work.

It is reached over a pair of sockets. multiprocessing's own fork server listens in the temporary folder, and is lost
when the system cleans that.
"""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from app.core import logs


class Launcher:
    """`module` calls `fork_on_request` when it is run."""

    def __init__(
        self, module: str, environment: Mapping[str, str] | None = None, arguments: Iterable[str] = ()
    ) -> None:
        self._module = [module, *arguments]
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("MAXMINUS_")}
        self._environment |= environment or {}
        self._lock = threading.Lock()
        self._start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def fork(self) -> Connection:
        """To a new child, whose first message is its process id. If the launcher dies first, the pipe closes."""
        ours, theirs = Pipe()
        with self._lock, theirs:
            if self._process.poll() is not None:
                self.close()
                self._start()
            with suppress(ConnectionError):
                socket.send_fds(self._control, [b"!"], [theirs.fileno()])
        return ours

    def close(self) -> None:
        self._control.close()
        self._process.kill()
        self._process.wait()

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", *self._module],  # -P keeps a user's own app.py from shadowing ours.
                stdin=theirs.fileno(),
                process_group=0,
                env=self._environment,
            )


def fork_on_request(work: Callable[[Connection], None]) -> None:
    logs.configure_logging()
    os.nice(5)  # Predictions on the same machine come first.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Leaves no zombies.
    gc.freeze()  # Or each child's collector would touch, and so copy, every page.
    control, launcher = socket.socket(fileno=0), os.getpid()
    # Its owner sends one end of a pipe for each child. Nothing more comes once the owner has died.
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with Connection(descriptors[0]) as connection:
            if os.fork() == 0:
                try:
                    _be_child(work, connection, launcher)
                finally:
                    os._exit(0)
    os._exit(0)


def _be_child(work: Callable[[Connection], None], connection: Connection, launcher: int) -> None:
    logs.guard_cells()
    os.setpgid(0, 0)  # So that one signal ends its own children too.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    threading.Thread(target=_die_with, args=(launcher,), daemon=True).start()
    with suppress(EOFError, OSError):
        connection.send(os.getpid())
        work(connection)
    os.killpg(0, signal.SIGKILL)


def _die_with(launcher: int) -> None:
    while os.getppid() == launcher:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)
