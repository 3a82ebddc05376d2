"""Reading users' files in a process of their own.

Parsing holds the interpreter's lock, which would stall predictions. A reader written in C can also crash on a
damaged file, or expand a small one without bound, and then only this process is lost.
"""

import logging
import resource
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from multiprocessing.connection import Connection
from typing import TypeVar

import psutil

from app.core.errors import BusyError
from app.core.forking import Launcher
from ml.limits import MEGABYTE
from ml.messages import ExplainedError, TooLargeError

Result = TypeVar("Result")

_BASE_MEMORY = 1024 * MEGABYTE
_MEMORY_PER_BYTE = 100  # A compressed byte can become this much as distinct Python strings.
_MOST_CPU_SECONDS = 3600
# The cap is on addresses. Arrow's own pool reserves a gigabyte of them, and BLAS a buffer for each core.
_ENVIRONMENT = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "2"}
_ENVIRONMENT |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

log = logging.getLogger(__name__)
_slots = threading.BoundedSemaphore(4)
_places = threading.BoundedSemaphore(24)  # Each caller that waits holds one of the server's threads.


@cache
def launcher() -> Launcher:
    return Launcher("app.isolated", _ENVIRONMENT)


def isolated(work: Callable[[], Result], input_bytes: int = 0) -> Result:
    """`work` must pickle. Its memory is capped in proportion to its input."""
    if not _places.acquire(blocking=False):
        raise BusyError("busy", "Too many files and reports are being worked on. Try again shortly.")
    with ExitStack() as stack, _slots:
        stack.callback(_places.release)
        with launcher().fork() as connection:
            try:
                connection.recv()
                connection.send((work, input_bytes))
            except (EOFError, ConnectionError):
                raise BusyError("busy", "The process that reads files is starting again. Try again shortly.") from None
            try:
                outcome: Result | Exception = connection.recv()
            except (EOFError, ConnectionError):
                outcome = TooLargeError(
                    "file_too_large",
                    "The process working on this was lost. If that happens again, the file may be damaged, or expand "
                    "to far more than its size suggests: try saving it as CSV.",
                )
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def run(connection: Connection) -> None:
    work, input_bytes = connection.recv()
    allowed = _BASE_MEMORY + _MEMORY_PER_BYTE * input_bytes
    if sys.platform == "linux":
        limit = psutil.Process().memory_info().vms + allowed
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (limit if hard < 0 else min(limit, hard), hard))
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_CPU_SECONDS, _MOST_CPU_SECONDS))
    try:
        outcome = work()
    except ExplainedError as error:
        outcome = error
    except MemoryError:
        outcome = TooLargeError(
            "file_too_large",
            f"This needs more than the {allowed // MEGABYTE:,} MB of memory allowed for it. Send fewer rows at a time, "
            "or a packed file as plain CSV.",
        )
    except Exception as error:
        log.exception("Isolated work failed")
        outcome = RuntimeError(type(error).__name__)
    connection.send(outcome)
