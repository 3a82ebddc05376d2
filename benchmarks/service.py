"""A real service for a benchmark to measure."""

import argparse
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.harness.api import Api
from tests.harness.deployment import Deployment, Process
from tests.harness.waiting import until


@contextmanager
def embedded(**settings: object) -> Iterator[Api]:
    with tempfile.TemporaryDirectory() as folder, Deployment(folder, **settings) as deployment:
        yield deployment.serve()


def add_released(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--released", type=Path, required=True, help="the `maxminus` command of the last release")


def wait_until_idle(server: Process) -> None:
    """Until the worker has loaded torch and is at rest, as it would be between two people's jobs."""

    def is_idle() -> bool:
        before = _cpu_seconds(server)
        time.sleep(0.4)
        return _cpu_seconds(server) - before < 0.05

    until(is_idle)


@dataclass
class Usage:
    seconds: float = 0.0
    megabytes: float = 0.0  # The peak over the server and all its children, counting shared pages once.


@contextmanager
def usage_of(server: Process, every: float = 1.0) -> Iterator[Usage]:
    usage, done, started = Usage(), threading.Event(), time.monotonic()

    def watch() -> None:
        while not done.wait(every):
            usage.megabytes = max(usage.megabytes, megabytes(server))

    threading.Thread(target=watch, daemon=True).start()
    yield usage
    usage.seconds = time.monotonic() - started
    done.set()


def megabytes(server: Process) -> float:
    total = 0
    for process in (psutil.Process(server.pid), *server.descendants()):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20


def _cpu_seconds(server: Process) -> float:
    total = 0.0
    for process in server.descendants():
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total
