"""The default model's predictions at 30 features, beside `mlflow models serve` with one LightGBM model. Needs wrk."""

import argparse
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import httpx2
import numpy as np
from sklearn.datasets import load_breast_cancer

from benchmarks import service
from benchmarks.runs import print_table
from benchmarks.tables import to_csv
from tests.harness.api import Api
from tests.harness.servers import free_port
from tests.harness.waiting import until

SECONDS = 3
ROUNDS = 5  # The servers take turns, since a shared machine's speed drifts.
FILE_ROWS = 100_000
_MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}


def load(url: str, body: object = None, key: str = "") -> tuple[int, float, float]:
    """Requests a second over 8 connections, and the median and 99th percentile in milliseconds."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(f'wrk.method = "POST"\nwrk.body = [==[{json.dumps(body)}]==]\n' if body else "")
        script.flush()
        headers = ["-H", "Content-Type: application/json", "-H", f"Authorization: Bearer {key}"]
        command = ["wrk", "-t1", "-c8", f"-d{SECONDS}", "--latency", "-s", script.name, *headers, url]
        printed = subprocess.check_output(command, text=True)
    if "Non-2xx" in printed or "Socket errors" in printed:
        raise RuntimeError(printed)
    middle, tail = (
        float(time) * _MILLISECONDS[unit] for time, unit in re.findall(r"(?:50|99)% +([\d.]+)(\w+)", printed)
    )
    return round(float(re.findall(r"Requests/sec: +([\d.]+)", printed)[0])), middle, tail


@contextmanager
def mlflow_server(python: Path, table: bytes) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "table.csv").write_bytes(table)
        environment = os.environ | {"PATH": f"{python.parent}:{os.environ['PATH']}", "MLFLOW_DISABLE_TELEMETRY": "true"}
        quietly = {"cwd": folder, "env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(
            [python, Path(__file__).parent / "peers" / "save_lightgbm.py", "table.csv", "benign", "model"],
            check=True,
            **quietly,
        )
        url = f"http://127.0.0.1:{(port := free_port())}"
        command = f"mlflow models serve -m model --env-manager local --host 127.0.0.1 --port {port}".split()
        server = subprocess.Popen(command, process_group=0, **quietly)

        def answers() -> bool:
            with suppress(httpx2.TransportError):
                return httpx2.get(f"{url}/ping", trust_env=False).is_success
            return False

        try:
            until(answers)
            yield f"{url}/invocations"
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def rows_a_second(api: Api, file: bytes) -> int:
    service.wait_until_idle(api.server)
    started = time.monotonic()
    api.post("/v1/models/wisconsin/batch-predictions", files={"file": ("x.csv", file)}).raise_for_status()
    return round(FILE_ROWS / (time.monotonic() - started))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer-python", type=Path, required=True, help="the Python of an environment with peers/requirements.txt"
    )
    service.add_released(parser)
    arguments = parser.parse_args()
    wisconsin = load_breast_cancer()
    names, rows = [name.replace(" ", "_") for name in wisconsin.feature_names], wisconsin.data.tolist()
    table = to_csv([*names, "benign"], ([*row, label] for row, label in zip(rows, wisconsin.target, strict=True)))
    patient = dict(zip(names, rows[1], strict=True))
    # Each row lies between two patients, so that no two cells need be alike.
    random = np.random.default_rng(0)
    one, other = wisconsin.data[random.integers(len(rows), size=(2, FILE_ROWS))]
    between = one + (other - one) * random.random((FILE_ROWS, 1))
    file = to_csv(names, ([f"{value:.5g}" for value in row] for row in between.tolist()))

    with service.embedded() as api:
        dataset = {"id": api.train(table, "wisconsin", target="benign", options={})["dataset_id"]}
        url, body = f"{api.url}/v1/models/wisconsin/predictions", {"patients": [patient]}
        api.predict("wisconsin", patient)
        service.wait_until_idle(api.server)
        with mlflow_server(arguments.peer_python, table) as peer_url:
            targets = {
                "maxminus": (url, body, api.key),
                "MLflow": (peer_url, {"dataframe_records": [patient]}),
                "maxminus, a route that does nothing": (f"{api.url}/health/live",),
            }
            rounds = [{name: load(*target) for name, target in targets.items()} for _ in range(ROUNDS)]
        loads = {name: [each[name] for each in rounds] for name in targets}
        explaining = [
            api.ask("wisconsin", patient, explain=True).raise_for_status().elapsed.total_seconds() for _ in range(10)
        ]
        rate = rows_a_second(api, file)
        with service.embedded(command=arguments.released) as released:
            released.train(table, "wisconsin", target="benign", options={})
            rate_before = rows_a_second(released, file)
        api.midway(api.submit(dataset, "busy", target="benign", options={"epochs": 100_000}))
        loads["maxminus, while a job trains"] = [load(url, body, api.key) for _ in range(ROUNDS)]
    print_table(
        "One patient a request: the median round, and the worst p99",
        ["server", "requests a second", "median ms", "p99 ms", "worst p99 ms"],
        [(name, *map(median, zip(*own, strict=True)), max(tail for *_, tail in own)) for name, own in loads.items()],
    )
    ratios = sorted(round(each["maxminus"][0] / each["MLflow"][0], 1) for each in rounds)
    print_table(
        "Other",
        ["figure", "value"],
        [
            ("maxminus / MLflow, by round", ratios),
            ("ms to explain", round(1000 * median(explaining))),
            ("rows of a file a second", rate),
            ("the same, released", rate_before),
        ],
    )


if __name__ == "__main__":
    main()
