"""Running a stage's tasks on all cores, with their progress and a share of the time for each."""

import multiprocessing
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from ml.training.pace import Pace
from ml.types import Floats

MOST_PROCESSES = 8  # Each holds its own encoded copy of a fold.
_CURVE_POINTS = 200

# The share of the work that is done, and the losses that tasks have reported.
Report = Callable[[float, list[list[float]]], None]


@dataclass(frozen=True)
class Task:
    run: Callable[[Pace], Any]
    cost: float = 1.0  # Relative to the other tasks.
    in_parent: bool = False  # CUDA does not survive a fork.


def usable_cores() -> int:
    # Only on Linux may a process that has loaded torch fork.
    return min(int(joblib.cpu_count()), MOST_PROCESSES) if sys.platform == "linux" else 1


@dataclass(frozen=True)
class _Lane:
    """Tasks that share some processes, and the time until the deadline."""

    tasks: dict[int, Task]
    processes: int
    deadline: float
    fractions: Floats  # (tasks,), in shared memory
    losses: Floats  # (tasks, points), likewise

    def run(self, position: int, on_progress: Callable[[], None] = lambda: None) -> Any:
        def report(fraction: float, loss: float | None = None) -> None:
            if loss is not None:
                self.losses[position, round(fraction * _CURVE_POINTS)] = loss
            self.fractions[position] = max(fraction, self.fractions[position])
            on_progress()

        waiting = sum(task.cost for later, task in self.tasks.items() if later >= position)
        share = min(self.tasks[position].cost * self.processes / waiting, 1)
        now = time.monotonic()
        # One thread a task makes a result the same on any number of cores.
        with threadpool_limits(1):
            result = self.tasks[position].run(Pace(report, now + (self.deadline - now) * share))
        report(1)
        return result


_inherited: _Lane  # Set in each forked process, which spares pickling the table for every task.


def _inherit(lane: _Lane) -> None:
    global _inherited
    _inherited = lane


def _run_inherited(position: int) -> Any:
    return _inherited.run(position)


def run_tasks(tasks: Sequence[Task], processes: int, report: Report, deadline: float = float("inf")) -> list[Any]:
    """The tasks' results, in order."""
    fractions = _shared(len(tasks))
    losses = _shared(len(tasks) * (_CURVE_POINTS + 1)).reshape(len(tasks), -1)
    here = {at: task for at, task in enumerate(tasks) if task.in_parent or processes == 1}
    forked = {at: task for at, task in enumerate(tasks) if at not in here}

    def report_all() -> None:
        done = sum(task.cost * fraction for task, fraction in zip(tasks, fractions, strict=True))
        report(done / sum(task.cost for task in tasks), [row[row > 0].round(4).tolist() for row in losses if row.any()])

    def run_here() -> dict[int, Any]:
        lane = _Lane(here, 1, deadline, fractions, losses)
        return {at: lane.run(at, report_all) for at in here}

    if not forked:
        return list(run_here().values())
    lane = _Lane(forked, min(processes, len(forked)), deadline, fractions, losses)
    pool = ProcessPoolExecutor(lane.processes, multiprocessing.get_context("fork"), _inherit, (lane,))
    futures = {at: pool.submit(_run_inherited, at) for at in forked}
    unfinished = set(futures.values())
    try:
        results = run_here()
        while unfinished:
            finished, unfinished = wait(unfinished, timeout=0.25, return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
            report_all()
    finally:
        pool.shutdown(wait=not unfinished, cancel_futures=True)
    return [results[at] if at in here else futures[at].result() for at in range(len(tasks))]


def _shared(size: int) -> Floats:
    return np.ctypeslib.as_array(multiprocessing.RawArray("d", size))
