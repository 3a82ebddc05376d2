"""Running a stage's tasks on all cores, with their progress and a share of the time for each."""

import math
import multiprocessing
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from ml.pace import Pace
from ml.types import Floats

MOST_PROCESSES = 8  # Each holds its own encoded copy of a fold.
_CURVE_POINTS = 200
_REPORT_SECONDS = 0.25  # An epoch on a GPU can take less time than a report.

# The share of the work that is done, and the losses that tasks have reported.
Report = Callable[[float, list[list[float]]], None]


@dataclass(frozen=True)
class Task:
    run: Callable[..., Any]  # Given a Pace for each of its parts.
    cost: float = 1.0  # Relative to the other tasks.
    in_parent: bool = False  # CUDA does not survive a fork, and torch reaches for it even in work on the CPU.
    parts: int = 1  # They run at once, and each has its own progress.


def usable_cores() -> int:
    # Only on Linux may a process that has loaded torch fork.
    return min(int(joblib.cpu_count()), MOST_PROCESSES) if sys.platform == "linux" else 1


@dataclass(frozen=True)
class _Lane:
    """Tasks that share some processes, and the time until the deadline."""

    tasks: dict[int, Task]
    processes: int
    deadline: float
    fractions: list[Floats]  # (parts,) for each task, in shared memory
    losses: list[Floats]  # (parts, points), likewise

    def run(self, position: int, on_progress: Callable[[], None] = lambda: None) -> Any:
        fractions, losses = self.fractions[position], self.losses[position]

        def report(part: int, fraction: float, loss: float | None) -> None:
            if loss is not None:
                losses[part, round(fraction * _CURVE_POINTS)] = loss
            fractions[part] = max(fraction, fractions[part])
            on_progress()

        waiting = sum(task.cost for later, task in self.tasks.items() if later >= position)
        share = min(self.tasks[position].cost * self.processes / waiting, 1)
        now = time.monotonic()
        paces = [Pace(partial(report, part), now + (self.deadline - now) * share) for part in range(len(fractions))]
        # One thread a task makes a result the same on any number of cores.
        with threadpool_limits(1):
            result = self.tasks[position].run(*paces)
        fractions[:] = 1
        on_progress()
        return result


_inherited: _Lane  # Set in each forked process, which spares pickling the table for every task.


def _inherit(lane: _Lane) -> None:
    global _inherited
    _inherited = lane


def _run_inherited(position: int) -> Any:
    return _inherited.run(position)


def run_tasks(tasks: Sequence[Task], processes: int, report: Report, deadline: float = math.inf) -> list[Any]:
    """The tasks' results, in order."""
    fractions = [_shared(task.parts) for task in tasks]
    losses = [_shared(task.parts * (_CURVE_POINTS + 1)).reshape(task.parts, -1) for task in tasks]
    here = {at: task for at, task in enumerate(tasks) if task.in_parent or processes == 1}
    forked = {at: task for at, task in enumerate(tasks) if at not in here}
    reported = -math.inf

    def report_all() -> None:
        nonlocal reported
        if time.monotonic() - reported >= _REPORT_SECONDS:
            done = np.average([own.mean() for own in fractions], weights=[task.cost for task in tasks])
            report(float(done), [row[row > 0].round(4).tolist() for row in np.vstack(losses) if row.any()])
            reported = time.monotonic()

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
            finished, unfinished = wait(unfinished, timeout=_REPORT_SECONDS, return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
            report_all()
    finally:
        pool.shutdown(wait=not unfinished, cancel_futures=True)
    return [results[at] if at in here else futures[at].result() for at in range(len(tasks))]


def _shared(size: int) -> Floats:
    return np.ctypeslib.as_array(multiprocessing.RawArray("d", size))
