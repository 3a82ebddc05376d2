"""Predicting for patients and scoring files. Neither needs the broker or a worker."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

from cachetools import LRUCache, cached
from cachetools.keys import hashkey
from pydantic_core import to_jsonable_python
from sqlalchemy import Select, select

from app.audit import service as audit
from app.core import logs
from app.core.batching import Batcher
from app.core.isolation import isolated
from app.core.lanes import Lanes
from app.db import blobs
from app.db.context import Context, Scope
from app.monitoring import kept
from app.monitoring.counting import Counter, Seen, tallier_of
from app.registry import service as registry
from app.registry.tables import Model, ModelVersion
from ml.limits import MEGABYTE
from ml.messages import ExplainedError, InputError, TooLargeError
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.monitoring.alerts import Alert
from ml.monitoring.files import Keepable, WatchedFile, score_watched
from ml.monitoring.late_outcomes import as_reference
from ml.prediction.answers import Prediction, answer
from ml.prediction.inputs import Inputs, joined, read_patients
from ml.tables.options import ReadOptions
from ml.types import Floats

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
    references: Sequence[str | None] | None = None
    is_repeat: bool = False  # The same patient again, whom monitoring has counted.
    channel: str | None = None  # Of a record system, whose patient may turn out to have no value at all.
    request_id: str | None = field(default_factory=logs.request_id.get)

    @property
    def runs_the_model_often(self) -> bool:
        return self.explain or self.ask_next


@dataclass(frozen=True)
class Answered:
    id: str  # That of the audit entry.
    version: int
    predictions: list[Prediction]
    is_kept: bool


@dataclass(frozen=True)
class ScoredFile:
    id: str
    version: int
    csv: bytes
    alerts: list[Alert]


class _Serving(NamedTuple):
    id: str
    version: int
    bundle_id: str
    retired_at: datetime | None
    keeps_for_days: int


class _NotQuickError(Exception):
    """The model must first be loaded, or is so large that every other would wait for it."""


class Predictions:
    """Keeps the models that were used last, up to a size."""

    def __init__(self, context: Context) -> None:
        self._context, self.counter = context, Counter(context)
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
            f"{question.scope.actor.project}/{question.name}",
            max(len(question.patients), _LEAST_LOAD),
            partial(self._answer_one, question),
        )

    def score(self, scope: Scope, *, name: str, version: str, data: bytes, options: ReadOptions) -> ScoredFile:
        serving = self._resolve(scope.actor.project, name, version)
        with scope.session() as session:
            bundle, tallier = blobs.read(session, serving.bundle_id), tallier_of(session, serving.id)
        entry = audit.entry(scope.actor, "score_file", model=name, version=serving.version)
        watcher = WatchedFile(tallier, entry["id"], serving.keeps_for_days > 0)
        scored, watcher = isolated(partial(score_watched, bundle, data, options, watcher), len(data) + len(bundle))
        audit.store(scope.engine, [entry | {"rows": scored.rows}])
        for start in range(0, len(watcher.kept), kept.AT_A_TIME):
            with scope.engine.begin() as connection:
                connection.execute(
                    kept.INSERT, kept.rows_of(entry, serving.id, watcher.kept[start : start + kept.AT_A_TIME])
                )
        for tally in watcher.tallies:
            self.counter.note(serving.id, tally)
        return ScoredFile(entry["id"], serving.version, scored.csv, watcher.alerts)

    def _answer_one(self, question: Question) -> Answered:
        (outcome,) = self._answer_all([question])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _answer_all(self, questions: Sequence[Question], *, quick_only: bool = False) -> list[Answered | Exception]:
        outcomes: dict[int, Answered | Exception] = {}
        readable: defaultdict[tuple[_Serving, Predictor], dict[int, Inputs]] = defaultdict(dict)
        resolve = cache(self._resolve)
        for at, question in enumerate(questions):
            try:
                serving = resolve(question.scope.actor.project, question.name, question.version)
                predictor = self._at_hand(serving.bundle_id) if quick_only else self._predictor(serving.bundle_id)
                inputs = _read(predictor, question)
            except (ExplainedError, _NotQuickError) as refusal:
                outcomes[at] = refusal
            else:
                readable[serving, predictor][at] = inputs
        first = questions[0]  # One that runs the model often comes alone.
        skipped = first.cannot_answer if first.ask_next else None
        entries, to_keep, to_count = [], [], []
        for (serving, predictor), own in readable.items():
            inputs = joined(list(own.values()))
            probabilities = predictor.probabilities(inputs.values)
            answers = answer(predictor, inputs, probabilities, with_explanations=first.explain, cannot_answer=skipped)
            if not (
                first.ask_next or first.is_repeat
            ):  # An interview asks about one patient many times, and mostly with gaps.
                abstained = [row for row, each in enumerate(answers) if each.abstention]
                to_count.append((serving.id, Seen(inputs, probabilities, abstained)))
            results = iter(zip(answers, probabilities, strict=True))
            for at in own:
                question, rows = questions[at], len(questions[at].patients)
                entry = audit.entry(
                    question.scope.actor,
                    "predict",
                    model=question.name,
                    version=serving.version,
                    rows=rows,
                    detail=question.channel,
                )
                entries.append(entry | {"request_id": question.request_id})
                answered = list(islice(results, rows))
                is_kept = serving.keeps_for_days > 0 and (not question.ask_next or question.references is not None)
                if is_kept:
                    to_keep += kept.rows_of(entry, serving.id, _keepable(question, answered))
                outcomes[at] = Answered(entry["id"], serving.version, [each for each, _ in answered], is_kept)
        audit.store(self._context.engine, entries, (kept.INSERT, to_keep))
        for each in to_count:
            self.counter.note(*each)
        return [outcomes[at] for at in range(len(questions))]

    def _at_hand(self, bundle_id: str) -> Predictor:
        with self._loaded:
            predictor = self.cache.get(hashkey(bundle_id))
        if predictor is None or predictor.size > _QUICK_MODEL_BYTES:
            raise _NotQuickError
        return predictor

    def _resolve(self, project: str, name: str, version: str) -> _Serving:
        """Asks the database every time, so that every replica follows a promotion at once."""
        with self._context.engine.connect() as connection:
            found = connection.execute(_lookup(project, name, version)).first()
        if found is None:
            with self._context.session(project) as session:
                registry.find(session, name, version)  # It knows what to say is missing.
            return self._resolve(project, name, version)
        registry.check_in_service(found.version, found.retired_at)
        return _Serving(*found)

    def _load(self, bundle_id: str) -> Predictor:
        def load() -> Predictor:
            with self._context.session() as session:
                return Predictor(Bundle.from_bytes(blobs.read(session, bundle_id)))

        return self._loader.submit(load).result()


def _read(predictor: Predictor, question: Question) -> Inputs:
    if question.references is not None and len(question.references) != len(question.patients):
        raise InputError("invalid_request", "`references` needs one for each patient, or null where there is none.")
    return read_patients(
        predictor.schema, question.patients, may_be_empty=question.ask_next or question.channel is not None
    )


def _keepable(question: Question, answered: Sequence[tuple[Prediction, Floats]]) -> list[Keepable]:
    references = question.references or [None] * len(answered)
    return [
        Keepable(
            as_reference(reference or "") or None,
            to_jsonable_python(patient, inf_nan_mode="null"),
            prediction.model_dump(mode="json"),
            probabilities,
        )
        for reference, patient, (prediction, probabilities) in zip(references, question.patients, answered, strict=True)
    ]


@lru_cache(maxsize=256)  # Building the statement takes longer than running it.
def _lookup(project: str, name: str, version: str) -> Select[str, int, str, datetime | None, int]:
    own = (ModelVersion.id, ModelVersion.version, ModelVersion.bundle_id, ModelVersion.retired_at)
    return select(*own, Model.keep_predictions_days).join(Model).where(registry.is_named(project, name, version))
