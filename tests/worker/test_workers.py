"""Whatever happens to a worker, a job ends, and registers one version at most."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from tests.harness.api import ok
from tests.harness.database import count
from tests.harness.waiting import until
from tests.synthetic import PATIENT, as_csv, clinic
from worker.process import cpu_seconds

SLOW = {"model": "mlp", "regularizer": "none", "epochs": 800}


def start_slow_job(api, name="slow"):
    job = api.submit(api.upload(as_csv(clinic())), name, options=SLOW)
    api.midway(job)
    return job


def launcher_of(worker):
    return next(each for each in psutil.Process(worker.pid).children() if "worker.launcher" in each.cmdline())


def child_of(worker):
    return until(launcher_of(worker).children)[0]


def are_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def test_the_embedded_service_killed_in_mid_training_finishes_after_a_restart(embedded):
    api = embedded.serve()
    job = start_slow_job(api)
    orphans = api.server.descendants()
    api.server.kill()
    until(lambda: are_gone(orphans))
    api = embedded.serve()
    assert api.succeeded(job)["attempt"] == 2
    assert api.versions("slow") == [1]
    assert api.predict("slow", PATIENT)["label"]


def test_a_killed_workers_job_goes_to_another(scaled):
    api, worker = scaled.serve(), scaled.worker()
    job = start_slow_job(api)
    worker.kill()
    scaled.worker()
    assert api.succeeded(job)["attempt"] == 2
    assert api.versions("slow") == [1]


def test_a_frozen_worker_that_wakes_cannot_register_again(scaled):
    api, frozen = scaled.serve(), scaled.worker()
    job = start_slow_job(api)
    os.kill(frozen.pid, signal.SIGSTOP)
    other = scaled.worker()
    assert api.succeeded(job)["attempt"] == 2
    other.terminate()
    os.kill(frozen.pid, signal.SIGCONT)
    frozen.wait_for("taken over")
    api.train(as_csv(clinic()), "next")
    assert (api.versions("slow"), count(scaled, "blobs")) == ([1], 6)


def test_a_child_that_keeps_dying_or_freezing_fails_its_job_on_the_third_attempt(scaled):
    api, worker = scaled.serve(), scaled.worker()
    job = api.submit(api.upload(as_csv(clinic())), "doomed", options=SLOW | {"epochs": 100_000})
    api.midway(job)
    child_of(worker).kill()  # As the kernel does when memory runs out.
    api.midway(job, attempt=2)
    (child_of(worker).children() or [child_of(worker)])[0].kill()  # One fold's process.
    api.midway(job, attempt=3)
    for process in (child_of(worker), *child_of(worker).children()):
        process.suspend()
    job = api.ended(job)
    assert (job["status"], job["error"]["code"], job["attempt"]) == ("failed", "worker_lost", 3)
    assert "memory" in job["error"]["detail"]
    assert api.train(as_csv(clinic()), "next")["version"] == 1


def test_the_time_of_a_folds_process_still_counts_once_it_has_ended(embedded):
    api = embedded.serve()
    job = start_slow_job(api)
    launcher, child, used = launcher_of(api.server), child_of(api.server), []
    while api.job(job)["status"] == "running":
        before, was_alive = cpu_seconds(launcher), child.is_running()
        used += [max(before, cpu_seconds(launcher))] if was_alive and child.is_running() else []
        time.sleep(0.05)
    # The folds take most of a job's time, so losing theirs would undo most of the rise, on a machine of any speed.
    assert min(np.diff(used)) > -(max(used) - used[0]) / 4


def test_a_job_that_gets_almost_no_core_is_not_taken_for_frozen(embedded):
    api = embedded.serve(lease_seconds=2)
    job = api.submit(api.upload(as_csv(clinic())), "starved", options=SLOW | {"epochs": 100_000})
    api.midway(job)
    core, child = psutil.Process().cpu_affinity()[:1], child_of(api.server)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        try:
            for pid in (hog.pid, *(each.pid for each in child.children())):
                os.sched_setaffinity(pid, core)
                if pid != hog.pid:
                    os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
            time.sleep(14)  # Over twice the three leases after which a job may count as frozen.
        finally:
            hog.kill()
    assert (api.job(job)["attempt"], child.is_running()) == (1, True)


def test_a_child_out_of_memory_fails_its_job_and_a_dead_launcher_is_replaced(scaled):
    api, worker = scaled.serve(), scaled.worker()
    api.train(as_csv(clinic()), "first")
    starved = launcher_of(worker)
    starved.rlimit(psutil.RLIMIT_AS, (starved.memory_info().vms + 2**25,) * 2)
    dataset = api.upload(as_csv(clinic(200_000)))
    assert api.ended(api.submit(dataset, "starved"))["error"]["code"] == "worker_lost"
    starved.kill()
    assert api.train(as_csv(clinic()), "first")["version"] == 2


@pytest.mark.parametrize("deployment", ["embedded", "scaled"])
def test_sigterm_hands_the_job_back(request, deployment):
    deployment = request.getfixturevalue(deployment)
    deployment.settings["lease_seconds"] = 600 if "broker_url" in deployment.settings else 8
    api = deployment.serve()
    worker = deployment.worker() if "broker_url" in deployment.settings else api.server
    job = start_slow_job(api)
    children = worker.descendants()
    assert worker.terminate() == 0
    until(lambda: are_gone(children))
    assert count(deployment, "jobs WHERE status = 'queued' AND losses = 0") == 1
    api = deployment.serve() if worker is api.server else deployment.worker() and api
    api.succeeded(job)
    assert api.versions("slow") == [1]


def test_a_busy_worker_hoards_nothing_and_two_jobs_of_one_name_get_two_versions(scaled):
    api, _ = scaled.serve(lease_seconds=600), scaled.worker(lease_seconds=600)  # No sweep comes to the rescue.
    dataset = api.upload(as_csv(clinic()))
    endless = api.submit(dataset, "endless", options=SLOW | {"epochs": 100_000})
    api.midway(endless)
    twins = [api.submit(dataset, "twin") for _ in range(2)]
    scaled.worker(lease_seconds=600)
    assert {api.succeeded(job)["model"]["version"] for job in twins} == {1, 2}
    status = ok(api.get("/v1/status"))
    assert (status["running_jobs"], {worker["job_id"] for worker in status["workers"]}) == (1, {endless["id"], None})
