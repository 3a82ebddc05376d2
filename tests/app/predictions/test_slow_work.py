"""Slow work waits in a queue of its own, and wide models take no more memory than they need."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from app.core.errors import BusyError
from app.core.isolation import isolated, launcher
from app.core.lanes import Lanes
from tests.harness.api import ok, problem
from tests.harness.database import count
from tests.harness.waiting import until
from tests.synthetic import PATIENT, as_csv, numeric

WIDTH = 400


@pytest.fixture(scope="module")
def wide(shared_embedded):
    values = np.random.default_rng(0).normal(size=(60, WIDTH))
    shared_embedded.api.train(as_csv(numeric(values, values[:, 0] > 0)), "wide")
    return shared_embedded


def test_explanations_on_one_model_hold_up_no_other_and_are_refused_past_a_limit(wide):
    api, patient = wide.api, {f"x{at}": 1.5 for at in range(WIDTH)}
    with ThreadPoolExecutor(3) as pool:
        asked = [pool.submit(api.ask, "wide", *[patient] * 50, explain=True) for _ in range(3)]
        problem(next(as_completed(asked)).result(), 429, "busy")
        ok(api.ask("clinic", *[PATIENT] * 9))
        ok(api.ask("clinic", PATIENT, explain=True))
        ok(api.ask("wide", patient))
        assert count(wide, "audit_entries WHERE model = 'wide' AND rows = 50") < 2
    assert sorted(each.result().status_code for each in asked) == [200, 200, 429]


def test_all_lanes_together_are_bounded_and_a_lane_empties():
    lanes, release = Lanes(threads=1, capacity=1, what="things"), threading.Event()
    waiting = [lanes.submit(name, 1, release.wait) for name in "abcd"]
    with pytest.raises(BusyError):
        lanes.submit("e", 1, release.wait)
    release.set()
    assert all(each.result() for each in waiting)
    until(lambda: not lanes._lanes)
    assert lanes.submit("a", 1, lambda: 7).result() == 7


def test_a_narrow_file_on_a_wide_model_comes_back_narrow(wide):
    (line,) = wide.api.score("wide", b"x0,x1\n1,2\n")
    assert line["imputed"].endswith("x101; and 298 more")
    assert sum(map(len, line.values())) < 1500


def test_a_reader_starts_no_threads_that_its_memory_cap_would_count(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "64")
    try:
        pools = isolated(threadpool_info)
    finally:
        launcher().close()
        launcher.cache_clear()
    assert {pool["num_threads"] for pool in pools} == {1}
