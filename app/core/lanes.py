"""Queues for slow work, one for each model, so that one model's backlog never holds up another's."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from app.core.errors import BusyError

Result = TypeVar("Result")

_FULL_LANES = 4  # All lanes together hold as much as so many.


@dataclass
class _Lane:
    threads: ThreadPoolExecutor
    load: int = 0


class Lanes:
    def __init__(self, *, threads: int, capacity: int, what: str) -> None:
        self._threads, self._capacity, self._what = threads, capacity, what
        self._lanes: dict[str, _Lane] = {}
        self._lock = threading.Lock()

    def submit(self, name: str, load: int, work: Callable[[], Result]) -> Future[Result]:
        with self._lock:
            own = self._lanes[name].load if name in self._lanes else 0
            if own >= self._capacity or sum(each.load for each in self._lanes.values()) >= _FULL_LANES * self._capacity:
                raise BusyError("busy", f"Too many {self._what} are waiting. Try again shortly.")
            lane = self._lanes.get(name) or self._lanes.setdefault(name, _Lane(ThreadPoolExecutor(self._threads)))
            lane.load += load
        future = lane.threads.submit(work)
        future.add_done_callback(lambda _: self._leave(name, load))
        return future

    def _leave(self, name: str, load: int) -> None:
        with self._lock:
            self._lanes[name].load -= load
            if not self._lanes[name].load:
                self._lanes.pop(name).threads.shutdown(wait=False)
