"""Reading users' files in a process of their own.

Parsing holds the interpreter's lock, which would stall predictions. A reader written in C can also crash on a
damaged file, or expand a small one without bound, and then only this process is lost.
"""

import logging
import multiprocessing
import os
import resource
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import psutil

from app.errors import BusyError
from app.logs import guard_cells
from ml.limits import MEGABYTE
from ml.messages import ExplainedError, TooLargeError

Result = TypeVar("Result")

_BASE_MEMORY = 1024 * MEGABYTE
_MEMORY_PER_BYTE = 100  # A compressed byte can become this much as distinct Python strings.
_MOST_CPU_SECONDS = 3600

log = logging.getLogger(__name__)
_context = multiprocessing.get_context("forkserver")
_slots = threading.BoundedSemaphore(4)
# Each caller that waits holds one of the server's 40 threads, and predictions need the rest.
_places = threading.BoundedSemaphore(24)


def start() -> None:
    """Pay for the imports once, so that each call costs only a fork."""
    os.environ["PYTHONSAFEPATH"] = "1"  # A user's own app.py must not shadow the package.
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # Arrow's own reserves a gigabyte of addresses.
    _context.set_forkserver_preload(["app.cli.main", "app.services.offloaded", "ml.prediction.files"])
    forkserver.ensure_running()


def isolated(work: Callable[[], Result], input_bytes: int = 0) -> Result:
    """`work` must pickle. Its memory is capped in proportion to its input."""
    if not _places.acquire(blocking=False):
        raise BusyError("busy", "Too many files and reports are being worked on. Try again shortly.")
    with ExitStack() as stack, _slots:
        stack.callback(_places.release)
        receiver, sender = _context.Pipe(duplex=False)
        process = _context.Process(target=_run, args=(work, input_bytes, sender), daemon=True)
        with receiver:
            with sender:
                process.start()
            try:
                outcome: Result | Exception = receiver.recv()
            except EOFError:
                outcome = _too_much()
        process.join()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _run(work: Callable[[], Any], input_bytes: int, sender: Connection) -> None:
    if sys.platform == "linux":
        limit = psutil.Process().memory_info().vms + _BASE_MEMORY + _MEMORY_PER_BYTE * input_bytes
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (limit if hard < 0 else min(limit, hard), hard))
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_CPU_SECONDS, _MOST_CPU_SECONDS))
    os.nice(5)
    guard_cells()
    try:
        outcome = work()
    except ExplainedError as error:
        outcome = error
    except MemoryError:
        outcome = _too_much()
    except Exception as error:
        log.exception("Isolated work failed")
        outcome = RuntimeError(type(error).__name__)
    sender.send(outcome)


def _too_much() -> TooLargeError:
    return TooLargeError(
        "file_too_large", "The file is damaged, or expands to far more than its size suggests. Try saving it as CSV."
    )
