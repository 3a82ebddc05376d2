"""Keeping a job's lease from a thread of its own, so that no slow step of the supervisor's lets it lapse."""

import threading
from collections.abc import Callable
from typing import Self

BEAT_SECONDS = 0.5


class Lease:
    def __init__(self, renew: Callable[[], bool]) -> None:
        self._renew = renew
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)

    @property
    def is_held(self) -> bool:
        """False once the job has been cancelled or taken over, or the database has been away too long."""
        return self._thread.is_alive()

    def _keep(self) -> None:
        while not self._done.wait(BEAT_SECONDS) and self._renew():
            pass

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
