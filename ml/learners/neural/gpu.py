"""Keeping a GPU busy with small networks, whose kernels take less time to run than to launch."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")
Steps = Generator[None, None, Result]  # Work that pauses after each step that it has launched.


def choose_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def has_fast_bfloat16() -> bool:
    """An older card, such as a T4, only emulates it, which is slower than float32."""
    return bool(torch.cuda.is_bf16_supported(including_emulation=False))


def replayed(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """On a GPU, `function` is recorded as a CUDA graph for each size of input, and from then on costs one launch.

    It must not wait for the GPU, nor depend on Python values that change. Call it from within `side_by_side`.
    """
    recorded: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def call(given: Tensor) -> Tensor:
        if not given.is_cuda:
            return function(given)
        if len(given) in recorded:
            graph, source, result = recorded[len(given)]
            source.copy_(given)
            graph.replay()
            return result.clone()
        first = function(given)  # Recording runs nothing, and needs the optimizer's state to exist.
        graph, source = torch.cuda.CUDAGraph(), given.clone()
        pool = next((earlier.pool() for earlier, _, _ in recorded.values()), None)
        # A graph keeps its stream's cuBLAS workspace, which graphs that run at once must not share.
        with torch.cuda.graph(graph, pool, torch.cuda.current_stream()):
            recorded[len(given)] = graph, source, function(source)
        return first

    return call


def side_by_side(runs: Sequence[Steps[Result]]) -> list[Result]:
    """Their results. They take turns to launch a step, each on a stream of its own, so the GPU runs them at once."""
    torch.cuda.init()
    random = torch.cuda.default_generators[torch.cuda.current_device()]
    # Each has its own random state too, so that its result does not depend on the others' timing.
    active = {at: (torch.cuda.Stream(), random.clone_state()) for at in range(len(runs))}
    results: dict[int, Result] = {}
    while active:
        for at, (stream, state) in list(active.items()):
            stream.synchronize()  # A queue of steps would run on past the time limit.
            random.graphsafe_set_state(state)
            with torch.cuda.stream(stream):
                try:
                    next(runs[at])
                except StopIteration as finished:
                    results[at] = finished.value
                    del active[at]
    return [results[at] for at in range(len(runs))]


def finish(run: Steps[Result]) -> Result:
    """Without pausing, as a CPU runs it."""
    while True:
        try:
            next(run)
        except StopIteration as finished:
            result: Result = finished.value
            return result
