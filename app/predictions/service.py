"""Predicting for patients and scoring files. Neither needs the broker or a worker."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any

from cachetools import LRUCache, cached
from cachetools.keys import hashkey
from sqlalchemy import Select, select

from app.audit import service as audit
from app.core import logs
from app.core.batching import Batcher
from app.core.isolation import isolated
from app.core.lanes import Lanes
from app.db import blobs
from app.db.context import Context, Scope
from app.registry import service as registry
from app.registry.tables import ModelVersion
from ml.limits import MEGABYTE
from ml.messages import ExplainedError, TooLargeError
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.prediction.answers import Prediction, answer
from ml.prediction.files import score_file
from ml.prediction.inputs import Inputs, joined, read_patients
from ml.tables.options import ReadOptions

MOST_EXPLANATIONS = 50
_FEW_PATIENTS = 8
_MOST_WAITING_PATIENTS = 20_000
_LEAST_LOAD = 6  # A request counts as so many patients at least.
_QUICK_MODEL_BYTES = 48 * MEGABYTE
_SESSION_BYTES = 8 * MEGABYTE  # What ONNX Runtime holds for a model, besides its weights.


@dataclass(frozen=True)
class Question:
    scope: Scope
    name: str
    version: str
    patients: Sequence[Mapping[str, object]]
    explain: bool = False
    ask_next: bool = False
    cannot_answer: Sequence[str] = ()
    request_id: str | None = field(default_factory=logs.request_id.get)

    @property
    def runs_the_model_often(self) -> bool:
        return self.explain or self.ask_next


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


class _NotQuickError(Exception):
    """The model must first be loaded, or is so large that every other would wait for it."""


class Predictions:
    """Keeps the models that were used last, up to a size."""

    def __init__(self, context: Context) -> None:
        self._context = context
        # Running the model and flushing the audit trail cost little more for eight patients than for one.
        self._batcher = Batcher(partial(self._answer_all, quick_only=True), linger=0.002)
        self._large = Lanes(threads=2, capacity=_MOST_WAITING_PATIENTS, what="large predictions")
        self._explaining = Lanes(threads=1, capacity=2 * MOST_EXPLANATIONS, what="explanations")
        # One thread loads every model. Spread over many, each one's heap would keep what evicted models had used.
        self._loader = ThreadPoolExecutor(1)
        room = context.settings.model_cache_megabytes * MEGABYTE
        self.cache: LRUCache[Any, Predictor] = LRUCache(room, lambda each: min(each.size + _SESSION_BYTES, room))
        self._loaded = threading.Condition()
        self._predictor = cached(self.cache, condition=self._loaded)(self._load)

    async def ask(self, question: Question) -> Answered:
        """The answer comes once its audit entry is committed."""
        if not question.runs_the_model_often and len(question.patients) <= min(
            _FEW_PATIENTS, self._context.settings.max_patients
        ):
            with suppress(_NotQuickError):
                return await self._batcher.submit(question)
        return await asyncio.wrap_future(self.ask_apart(question))

    def ask_apart(self, question: Question) -> Future[Answered]:
        """For a slow question, which would hold the quick ones up."""
        limit = MOST_EXPLANATIONS if question.runs_the_model_often else self._context.settings.max_patients
        if len(question.patients) > limit:
            advice = "with `explain` or `ask_next`" if question.runs_the_model_often else "(score a file for more)"
            raise TooLargeError("too_many_patients", f"A request takes at most {limit:,} patients {advice}.")
        lanes = self._explaining if question.runs_the_model_often else self._large
        return lanes.submit(
            question.name, max(len(question.patients), _LEAST_LOAD), partial(self._answer_one, question)
        )

    def score(self, scope: Scope, *, name: str, version: str, data: bytes, options: ReadOptions) -> ScoredFile:
        number, bundle_id = self._resolve(name, version)
        bundle = self._read(bundle_id)
        entry = audit.entry(scope.actor.name, "score_file", model=name, version=number)
        scored = isolated(partial(score_file, bundle, data, options, entry["id"]), len(data) + len(bundle))
        audit.store(self._context.engine, [entry | {"rows": scored.rows}])
        return ScoredFile(entry["id"], number, scored.csv)

    def _answer_one(self, question: Question) -> Answered:
        (outcome,) = self._answer_all([question])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _answer_all(self, questions: Sequence[Question], *, quick_only: bool = False) -> list[Answered | Exception]:
        outcomes: dict[int, Answered | Exception] = {}
        readable: defaultdict[tuple[int, Predictor], dict[int, Inputs]] = defaultdict(dict)
        resolve = cache(self._resolve)
        for at, question in enumerate(questions):
            try:
                number, bundle_id = resolve(question.name, question.version)
                predictor = self._at_hand(bundle_id) if quick_only else self._predictor(bundle_id)
                inputs = read_patients(predictor.schema, question.patients, may_be_empty=question.ask_next)
            except (ExplainedError, _NotQuickError) as refusal:
                outcomes[at] = refusal
            else:
                readable[number, predictor][at] = inputs
        entries = []
        for (number, predictor), own in readable.items():
            first = questions[0]  # One that runs the model often comes alone.
            inputs, skipped = joined(list(own.values())), first.cannot_answer if first.ask_next else None
            answers = iter(answer(predictor, inputs, with_explanations=first.explain, cannot_answer=skipped))
            for at in own:
                question, rows = questions[at], len(questions[at].patients)
                entry = audit.entry(
                    question.scope.actor.name, "predict", model=question.name, version=number, rows=rows
                )
                entries.append(entry | {"request_id": question.request_id})
                outcomes[at] = Answered(entry["id"], number, list(islice(answers, rows)))
        audit.store(self._context.engine, entries)
        return [outcomes[at] for at in range(len(questions))]

    def _at_hand(self, bundle_id: str) -> Predictor:
        with self._loaded:
            predictor = self.cache.get(hashkey(bundle_id))
        if predictor is None or predictor.size > _QUICK_MODEL_BYTES:
            raise _NotQuickError
        return predictor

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
        return self._loader.submit(lambda: Predictor(Bundle.from_bytes(self._read(bundle_id)))).result()


@lru_cache(maxsize=256)  # Building the statement takes longer than running it.
def _lookup(name: str, version: str) -> Select[int, str]:
    return select(ModelVersion.version, ModelVersion.bundle_id).where(registry.is_named(name, version))
