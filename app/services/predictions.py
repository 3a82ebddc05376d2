"""Predicting for patients and scoring files. Neither needs the broker or a worker."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from cachetools import LRUCache, cached
from sqlalchemy import Select, select

from app.db import blobs
from app.db.tables import ModelVersion
from app.isolation import isolated
from app.services import audit, registry
from app.services.context import Actor, Context
from ml.bundle.format import Bundle
from ml.bundle.predictor import Predictor
from ml.limits import MEGABYTE
from ml.messages import TooLargeError
from ml.prediction.answers import Prediction, answer
from ml.prediction.files import score_file
from ml.prediction.inputs import read_patients
from ml.tables.options import ReadOptions

MOST_EXPLANATIONS = 50
_SESSION_BYTES = 8 * MEGABYTE  # What ONNX Runtime holds for a model, besides its weights.


@dataclass(frozen=True)
class Answered:
    id: str  # That of the audit entry.
    version: int
    predictions: list[Prediction]


@dataclass(frozen=True)
class ScoredFile:
    id: str
    version: int
    csv: bytes


class Predictions:
    """Keeps the models that were used last, up to a size."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._audit = audit.GroupWriter(context.engine)
        room = context.settings.model_cache_megabytes * MEGABYTE
        self.cache: LRUCache[Any, Predictor] = LRUCache(room, lambda each: min(each.size + _SESSION_BYTES, room))
        self._predictor = cached(self.cache, condition=threading.Condition())(self._load)

    def predict(
        self, actor: Actor, *, name: str, version: str, patients: Sequence[Mapping[str, object]], explain: bool = False
    ) -> Answered:
        limit = MOST_EXPLANATIONS if explain else self._context.settings.max_patients
        if len(patients) > limit:
            advice = "with `explain`" if explain else "(score a file for more)"
            raise TooLargeError("too_many_patients", f"A request takes at most {limit:,} patients {advice}.")
        number, bundle_id = self._resolve(name, version)
        predictor = self._predictor(bundle_id)
        predictions = answer(predictor, read_patients(predictor.schema, patients), with_explanations=explain)
        entry = audit.entry(actor.name, "predict", model=name, version=number, rows=len(patients))
        self._audit.store(entry)
        return Answered(entry["id"], number, predictions)

    def score(self, actor: Actor, *, name: str, version: str, data: bytes, options: ReadOptions) -> ScoredFile:
        number, bundle_id = self._resolve(name, version)
        bundle = self._read(bundle_id)
        scored = isolated(partial(score_file, bundle, data, options), len(data) + len(bundle))
        entry = audit.entry(actor.name, "score_file", model=name, version=number, rows=scored.rows)
        self._audit.store(entry)
        return ScoredFile(entry["id"], number, scored.csv)

    def _resolve(self, name: str, version: str) -> tuple[int, str]:
        """Asks the database every time, so that every replica follows a promotion at once."""
        with self._context.engine.connect() as connection:
            found: Any = connection.execute(_lookup(name, version)).first()
        if found is None:
            with self._context.session() as session:
                found = registry.find(session, name, version)  # It knows what to say is missing.
        return found.version, found.bundle_id

    def _read(self, bundle_id: str) -> bytes:
        with self._context.session() as session:
            return blobs.read(session, bundle_id)

    def _load(self, bundle_id: str) -> Predictor:
        return Predictor(Bundle.from_bytes(self._read(bundle_id)))


@lru_cache(maxsize=256)  # Building the statement takes longer than running it.
def _lookup(name: str, version: str) -> Select[int, str]:
    return select(ModelVersion.version, ModelVersion.bundle_id).where(registry.is_named(name, version))
