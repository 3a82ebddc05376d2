"""Random kills, freezes and full disks under load, on two API replicas and two workers with private Postgres and Redis.

It needs root, to mount a small disk.
"""

import argparse
import random
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import httpx2
import psutil

from benchmarks.runs import print_table
from tests.harness import database
from tests.harness.api import Api
from tests.harness.deployment import Deployment, Process
from tests.harness.servers import Postgres, Redis, fill, give_to_postgres
from tests.harness.waiting import until
from tests.synthetic import PATIENT, as_csv, clinic

SETTINGS = {"lease_seconds": 4, "database_timeout_seconds": 2}
JOBS = ({"model": "logistic"}, {"model": "mlp", "regularizer": "none", "epochs": 600})  # The second is often hit.
LONGEST_FAULT = 6  # Seconds: longer than both of those.


class Service:
    """The parts, and what can befall them. Each fault is mended before the next, as a supervisor would."""

    def __init__(self, deployment: Deployment, postgres: Postgres, redis: Redis, disk: Path, seed: int) -> None:
        self.deployment, self.postgres, self.redis, self.disk = deployment, postgres, redis, disk
        self.random = random.Random(seed)
        self.replicas = [deployment.serve() for _ in range(2)]
        self.workers = [deployment.worker() for _ in range(2)]
        self.faults: dict[str, Callable[[], None]] = {
            "kill a replica": self.kill_replica,
            "kill a worker": self.kill_worker,
            "kill a job's process": self.kill_job,
            "kill Redis": self.kill_redis,
            "kill Postgres": self.kill_postgres,
            "freeze a replica": lambda: self.freeze(self.random.choice(self.replicas).server.popen.send_signal),
            "freeze a worker": lambda: self.freeze(self.random.choice(self.workers).popen.send_signal),
            "freeze Redis": lambda: self.freeze(self.redis.process.send_signal),
            "freeze Postgres": lambda: self.freeze(self.postgres.signal),
            "fill the disk": self.fill_disk,
        }

    def last(self) -> None:
        time.sleep(self.random.triangular(0, LONGEST_FAULT, 0))

    def freeze(self, send: Callable[[int], None]) -> None:
        send(signal.SIGSTOP)
        self.last()
        send(signal.SIGCONT)

    def kill_replica(self) -> None:
        at = self.random.randrange(2)
        self.replicas[at].server.kill()
        self.replicas[at] = self.deployment.serve()

    def kill_worker(self) -> None:
        at = self.random.randrange(2)
        self.workers[at].kill()
        self.workers[at] = self.deployment.worker()

    def kill_job(self) -> None:
        """Or, where none is running, the launcher that would fork it."""
        victims = [each for worker in self.workers for each in _jobs_of(worker)] or self.workers[0].descendants()
        with suppress(psutil.NoSuchProcess, IndexError):
            self.random.choice(victims).kill()

    def kill_redis(self) -> None:
        self.redis.close()
        self.last()
        self.redis.start()

    def kill_postgres(self) -> None:
        self.postgres.stop("immediate")  # As after a crash, it starts again from its log.
        self.postgres.start()

    def fill_disk(self) -> None:
        fill(self.disk / "filler")
        self.last()
        (self.disk / "filler").unlink()


def _jobs_of(worker: Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [job for launcher in psutil.Process(worker.pid).children() for job in launcher.children()]
    return []


class Clients:
    """They retry as a careful program would, and remember what they were told."""

    def __init__(self, service: Service) -> None:
        self.service, self.stopping = service, threading.Event()
        self.statuses: list[int | str] = []
        self.predictions: list[str] = []
        self.jobs: list[str] = []

    def call(self, method: str, path: str, **arguments: Any) -> httpx2.Response:
        while True:
            api: Api = random.choice(self.service.replicas)
            try:
                response = api.request(method, path, timeout=60, **arguments)
            except httpx2.TransportError as error:
                self.statuses.append(
                    "no answer in a minute" if isinstance(error, httpx2.TimeoutException) else "cut off"
                )
            else:
                self.statuses.append(response.status_code)
                if response.status_code < 429:
                    return response
            time.sleep(0.3)

    def repeat(self, act: Callable[[int], None], pause: float) -> None:
        for turn in count():
            act(turn)
            if self.stopping.wait(pause):
                return

    def predict(self, turn: int) -> None:
        patients = [PATIENT | {"age": 30 + turn % 60}] * (9 if turn % 10 == 0 else 1)
        answer = self.call("POST", "/v1/models/first/predictions", json={"patients": patients})
        self.predictions.append(answer.json()["id"])

    def score_and_delete(self, turn: int) -> None:
        files = {"file": ("table.csv", as_csv(clinic(300, turn)))}
        self.call("POST", "/v1/models/first/batch-predictions", files=files).raise_for_status()
        self.call("DELETE", f"/v1/datasets/{self.call('POST', '/v1/datasets', files=files).json()['id']}")

    def train(self, turn: int) -> None:
        dataset = self.call("POST", "/v1/datasets", files={"file": ("table.csv", as_csv(clinic(100, turn)))}).json()
        request = {"dataset_id": dataset["id"], "target": "outcome", "name": "later", "options": JOBS[turn % 2]}
        job = self.call("POST", "/v1/jobs", json=request, headers={"Idempotency-Key": dataset["id"]}).json()
        self.jobs.append(job["id"])
        deadline = time.monotonic() + 300
        while (
            not self.call("GET", f"/v1/jobs/{job['id']}").json().get("finished_at", True)
            and time.monotonic() < deadline
        ):
            time.sleep(0.5)


def run(service: Service, faults: int) -> bool:
    service.replicas[0].train(as_csv(clinic()), "first", 600, options={})
    clients, inflicted, started = Clients(service), Counter[str](), time.monotonic()
    acts = ((clients.predict, 0.1), (clients.predict, 0.1), (clients.score_and_delete, 3), *[(clients.train, 1)] * 2)
    with ThreadPoolExecutor(len(acts)) as pool:
        running = [pool.submit(clients.repeat, *each) for each in acts]
        try:
            for _ in range(faults):
                name = service.random.choice(list(service.faults))
                service.faults[name]()
                inflicted[name] += 1
                time.sleep(0.5)
        finally:
            clients.stopping.set()
        for client in running:
            client.result()
    print_table(
        f"Faults in {(time.monotonic() - started) / 60:.0f} minutes", ["fault", "times"], sorted(inflicted.items())
    )
    print_table("Requests", ["answer", "times"], Counter(clients.statuses).most_common())
    return check(service.deployment, clients)


def check(deployment: Deployment, clients: Clients) -> bool:
    with suppress(AssertionError, TimeoutError):
        until(lambda: not database.count(deployment, "jobs WHERE finished_at IS NULL"))
    jobs = database.execute(deployment, "SELECT id, status, error, attempt FROM jobs WHERE model_name = 'later'")
    versions = Counter(each for (each,) in database.execute(deployment, "SELECT job_id FROM model_versions"))
    audited = {each for (each,) in database.execute(deployment, "SELECT id FROM audit_entries")}
    ended = {job.id for job in jobs if job.status in ("succeeded", "failed")}
    endings = Counter(job.error["code"] if job.error else job.status for job in jobs)
    done = [("predictions answered", len(clients.predictions)), *((f"jobs: {name}", n) for name, n in endings.items())]
    print_table(
        "Work", ["what", "count"], [*done, ("jobs that took several attempts", sum(job.attempt > 1 for job in jobs))]
    )
    broken = {
        "jobs lost": len(set(clients.jobs) - ended),
        "jobs doubled": len({job.id for job in jobs} - set(clients.jobs)),
        "jobs with the wrong number of versions": sum(versions[job.id] != (job.status == "succeeded") for job in jobs),
        "answered predictions missing from the audit": len(set(clients.predictions) - audited),
        "answers of 500": clients.statuses.count(500),
    }
    print_table("What must not happen", ["what", "count"], broken.items())
    return not any(broken.values())


@contextmanager
def small_disk(postgres: Postgres) -> Iterator[Path]:
    folder = postgres.folder / "small"
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=120m,mode=700", "tmpfs", folder], check=True)
    try:
        give_to_postgres(folder)
        postgres.execute(f"CREATE TABLESPACE small LOCATION '{folder}'")
        yield folder
    finally:
        postgres.stop("immediate")
        subprocess.run(["umount", "--lazy", folder], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the processes' logs")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(closing(Postgres())), stack.enter_context(closing(Redis()))
        disk, folder = stack.enter_context(small_disk(postgres)), stack.enter_context(tempfile.TemporaryDirectory())
        addresses = {"database_url": postgres.new_database("TABLESPACE small"), "broker_url": redis.url}
        deployment = stack.enter_context(Deployment(arguments.logs or folder, **addresses, **SETTINGS))
        has_held = run(Service(deployment, postgres, redis, disk, arguments.seed), arguments.faults)
    raise SystemExit(not has_held)


if __name__ == "__main__":
    main()
