"""Many independent runs, on all cores, each kept on disk once it is done."""

import json
import multiprocessing
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from ml.training.scheduling.parallel import usable_cores


def run_all(runs: Mapping[str, Callable[[], Any]], folder: Path, processes: int | None = None) -> dict[str, Any]:
    """Each run must pickle, and return JSON. Delete the folder to measure afresh."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / f"{name}.json" for name in runs}
    waiting = [(runs[name], path) for name, path in paths.items() if not path.exists()]
    with multiprocessing.get_context("fork").Pool(processes or usable_cores()) as pool:
        for _ in track(pool.imap_unordered(_run, waiting), folder.name, len(waiting), console=Console(stderr=True)):
            pass
    return {name: json.loads(path.read_text()) for name, path in paths.items()}


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    print(f"\n{title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")


def _run(waiting: tuple[Callable[[], Any], Path]) -> None:
    run, path = waiting
    partial = path.with_suffix(".partial")
    with threadpool_limits(1):
        partial.write_text(json.dumps(run(), default=lambda array: array.tolist()))
    partial.replace(path)
