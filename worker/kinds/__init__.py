"""The kinds of job. Each has a module here for its dealings with the database, and a body in `worker.bodies`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from app.core.settings import Settings
from app.jobs.tables import Job, JobKind
from worker.kinds import training, validation
from worker.orders import Order


@dataclass(frozen=True)
class Kind:
    order: Callable[[Session, Job, Settings], Order]
    contents: Callable[[Any], list[bytes]]  # The parts of its result that are stored as blobs.
    store: Callable[..., None]  # Given the session, the job, its result and those blobs' ids.


KINDS: dict[JobKind, Kind] = {
    "train": Kind(training.order, training.contents, training.store),
    "validate": Kind(validation.order, validation.contents, validation.store),
}
