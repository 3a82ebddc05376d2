"""Doing together what arrives together."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_AT_ONCE = 64


class Batcher(Generic[Item, Result]):
    """One thread that takes whatever is waiting. It never waits for more, so a lone item loses no time."""

    def __init__(self, handle: Callable[[Sequence[Item]], Sequence[Result | Exception]]) -> None:
        self._handle = handle
        self._waiting: queue.SimpleQueue[tuple[Item, Future[Result]]] = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, item: Item) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()  # So that a caller that gives up cannot cancel it.
        self._waiting.put((item, future))
        return future

    def _serve(self) -> None:
        while True:
            batch = [self._waiting.get()]
            batch += [self._waiting.get() for _ in range(min(self._waiting.qsize(), _MOST_AT_ONCE - 1))]
            try:
                outcomes = self._handle([item for item, _ in batch])
            except Exception as error:
                outcomes = [error] * len(batch)
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
