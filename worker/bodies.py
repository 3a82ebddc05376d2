"""What each kind of job does, in its child process."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from functools import singledispatch

from ml.cohort.building import build_cohort
from ml.evaluation.external import read_external
from ml.evaluation.lineage import leave_out_seen
from ml.evaluation.revision import judge_on_original
from ml.evaluation.validation import validate
from ml.learners.hardware import is_out_of_gpu_memory
from ml.messages import ExplainedError, TrainingError
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.monitoring.recalibrating import recalibrate
from ml.pace import Progress
from ml.tables.table import Table
from ml.training.pipeline import train_model
from ml.training.result import Trained
from worker.orders import Order, TrainingOrder, Validated, ValidationOrder

log = logging.getLogger(__name__)

Report = Callable[[Progress], None]


@singledispatch
def run(order: Order, report: Report) -> object:
    raise NotImplementedError


@run.register
def run_training(order: TrainingOrder, report: Report) -> Trained:
    started = time.monotonic()
    report(Progress(stage="reading the table", fraction=0.01))
    cohort = build_cohort(Table.from_bytes(order.table), order.request, order.limits)
    trained = train_model(cohort, order.request.options, report, started=started)
    if order.original is None:
        return trained
    predictor, table = Predictor(Bundle.from_bytes(trained.bundle)), Table.from_bytes(order.table)
    revised = judge_on_original(predictor, table, order.request.reading, trained.scored, order.original)
    return replace(trained, record=trained.record.model_copy(update={"revised": revised}))


@run.register
def run_validation(order: ValidationOrder, report: Report) -> Validated:
    report(Progress(stage="reading the table", fraction=0.05))
    bundle = Bundle.from_bytes(order.bundle)
    schema = bundle.manifest.table
    external = leave_out_seen(schema, read_external(schema, Table.from_bytes(order.table), order.spec), order.sources)
    report(Progress(stage="evaluating", fraction=0.3))
    validation, scored = validate(bundle, external, order.population)
    return Validated(validation, scored, recalibrate(bundle, scored, external.rows) if order.recalibrates else None)


def outcome_of(order: Order, report: Report) -> object:
    """Its result, an ExplainedError, or None if it should be tried again."""
    try:
        return run(order, report)
    except ExplainedError as error:
        return error
    except (MemoryError, BrokenExecutor):
        log.exception("The job ran out of memory, or lost one of its processes")
        return None  # As if killed, so that it is tried again, perhaps on a larger worker.
    except Exception as error:
        if is_out_of_gpu_memory(error):
            return TrainingError(
                "gpu_out_of_memory",
                "The GPU ran out of memory. Stop whatever else uses it, train on fewer rows or columns, or start the "
                "worker with an empty CUDA_VISIBLE_DEVICES to train on its CPU.",
            )
        log.exception("The job failed unexpectedly")
        detail = f"The job failed unexpectedly ({type(error).__name__}). The worker's log shows where."
        return TrainingError("internal_error", detail)
