"""Mixed uploads, jobs and predictions against two API replicas and two workers, on private Postgres and Redis."""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import numpy as np
import psutil

from benchmarks.runs import print_table
from tests.harness import database
from tests.harness.api import Api, ok
from tests.harness.deployment import Deployment
from tests.harness.servers import Postgres, Redis
from tests.synthetic import PATIENT, as_csv, clinic


def predict(api: Api, turn: int) -> str:
    ok(api.ask("first", PATIENT | {"age": 30 + turn % 60}))
    time.sleep(0.05)
    return "predictions"


def upload_and_score(api: Api, turn: int) -> str:
    data = as_csv(clinic(500, turn))
    assert len(api.score("first", data)) == 500
    api.delete(f"/v1/datasets/{api.upload(data)['id']}").raise_for_status()
    time.sleep(2)
    return "tables scored, uploaded and deleted"


def train(api: Api, turn: int) -> str:
    options = {"model": "auto" if turn % 4 == 0 else "logistic"}
    job = api.submit(api.upload(as_csv(clinic(seed=turn))), "soak", options=options)
    if turn % 5 == 4:
        ok(api.post(f"/v1/jobs/{job['id']}/cancel"))
        return f"jobs {api.ended(job)['status']}"
    api.predict("soak", PATIENT, version=api.succeeded(job, seconds=600)["model"]["version"])
    return "jobs succeeded"


def soak(deployment: Deployment, seconds: float) -> None:
    replicas, workers = [deployment.serve() for _ in range(2)], [deployment.worker() for _ in range(2)]
    replicas[0].train(as_csv(clinic()), "first", 600, options={})
    processes = {f"API {at + 1}": api.server for at, api in enumerate(replicas)}
    processes |= {f"worker {at + 1}": worker for at, worker in enumerate(workers)}
    deadline, done, memory = time.monotonic() + seconds, Counter[str](), []

    def repeat(act: Callable[[Api, int], str]) -> Counter[str]:
        """Any error ends the benchmark."""
        own, turns = Counter[str](), count()
        while time.monotonic() < deadline:
            own[act(replicas[(turn := next(turns)) % 2], turn)] += 1
        return own

    with ThreadPoolExecutor(5) as pool:
        clients = [pool.submit(repeat, act) for act in (predict, predict, upload_and_score, train, train)]
        while time.monotonic() < deadline:
            memory.append([psutil.Process(process.pid).memory_info().rss / 2**20 for process in processes.values()])
            time.sleep(1)
        for client in clients:
            done += client.result()

    stored = dict(
        database.execute(deployment, "SELECT status, count(*) FROM jobs WHERE model_name = 'soak' GROUP BY 1")
    )
    assert {f"jobs {status}": number for status, number in stored.items()} == {
        name: done[name] for name in done if "jobs" in name
    }
    assert len(replicas[0].versions("soak")) == done["jobs succeeded"]
    assert '"level": "error"' not in deployment.logs
    print_table("Done with no error, and as the database has it", ["what", "count"], sorted(done.items()))
    fifths = np.array([part.mean(axis=0) for part in np.array_split(np.array(memory), 5)]).round().astype(int)
    print_table("Resident MB in each fifth of the run", ["process", *"12345"], zip(processes, *fifths, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    seconds = parser.parse_args().minutes * 60
    with closing(Postgres()) as postgres, closing(Redis()) as redis, tempfile.TemporaryDirectory() as folder:
        # A small cache fills early, so that any growth after that is a leak.
        settings = {"database_url": postgres.new_database(), "broker_url": redis.url, "model_cache_megabytes": 40}
        with Deployment(folder, **settings) as deployment:
            soak(deployment, seconds)


if __name__ == "__main__":
    main()
