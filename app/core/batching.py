"""Doing together what arrives together."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_AT_ONCE = 64


class Batcher(Generic[Item, Result]):
    """Hands whatever is waiting to one thread. A lone item goes at once.

    Items that had to queue wait `linger` seconds more, in which the callers just answered can join them.
    """

    def __init__(self, handle: Callable[[Sequence[Item]], Sequence[Result | Exception]], linger: float = 0) -> None:
        self._handle, self._linger = handle, linger
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[tuple[Item, asyncio.Future[Result | Exception]]] = []
        self._serving: asyncio.Task[None] | None = None

    async def submit(self, item: Item) -> Result:
        future: asyncio.Future[Result | Exception] = asyncio.Future()
        self._waiting.append((item, future))
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        if isinstance(outcome := await future, Exception):
            raise outcome
        return outcome

    async def _serve(self) -> None:
        while batch := self._waiting[:_MOST_AT_ONCE]:
            del self._waiting[:_MOST_AT_ONCE]
            items = [item for item, _ in batch]
            try:
                outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, self._handle, items)
            except Exception as error:
                # Those that queued meanwhile would each wait as long again for the same failure.
                batch, self._waiting = [*batch, *self._waiting], []
                outcomes = [error] * len(batch)
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if not future.cancelled():
                    future.set_result(outcome)
            if 0 < len(self._waiting) < _MOST_AT_ONCE:
                await asyncio.sleep(self._linger)
