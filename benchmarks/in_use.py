"""What monitoring costs, its page with a million kept predictions, large FHIR bundles and the client. Needs wrk."""

import argparse
import io
import json
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median

import pandas
from sklearn.datasets import load_breast_cancer

from benchmarks import service
from benchmarks.runs import print_table
from benchmarks.serving import ROUNDS, load
from maxminus import Bundle, Client
from tests import charts
from tests.app.records.test_calls import call_for
from tests.harness.api import Api, ok
from tests.harness.database import execute
from tests.harness.deployment import Deployment
from tests.synthetic import PATIENT, as_csv, clinic

FILES, ROWS = 10, 100_000
UNCOUNTED = """#!{python}
from app.monitoring.counting import Counter
from maxminus.main import cli

Counter.note = lambda *_: None
cli()
"""


def seconds(work: Callable[[], object], times: int = 1) -> float:
    """The median."""
    taken = []
    for _ in range(times):
        started = time.monotonic()
        work()
        taken.append(time.monotonic() - started)
    return median(taken)


def cost_of_counting(folder: Path) -> None:
    """The same server with its counter cut out is the peer."""
    (uncounted := folder / "uncounted").write_text(UNCOUNTED.format(python=sys.executable))
    uncounted.chmod(0o700)
    frame = load_breast_cancer(as_frame=True).frame
    table, body = frame.to_csv(index=False).encode(), {"patients": [frame.iloc[1, :-1].to_dict()]}
    with service.embedded() as usual, service.embedded(command=uncounted) as bare:
        targets = {"without": (bare, "plain"), "counting": (usual, "plain"), "keeping too": (usual, "kept")}
        for api, name in targets.values():
            api.train(table, name, target="target", options={})
            api.predict(name, body["patients"][0])
        ok(usual.put("/v1/models/kept/settings", json={"keep_predictions_days": 1}))
        rates = {what: [] for what in targets}
        for _ in range(3 * ROUNDS):
            for what, (api, name) in targets.items():
                rates[what].append(load(f"{api.url}/v1/models/{name}/predictions", body, api.key)[0])
                time.sleep(1.1)  # The last count is not to fall into another's turn.
    ratios = {what: median(a / b for a, b in zip(own, rates["without"], strict=True)) for what, own in rates.items()}
    print_table(
        "Predictions a second",
        ["", "median", "median ratio"],
        [(what, median(own), ratios[what]) for what, own in rates.items()],
    )


def a_million_kept(deployment: Deployment, api: Api) -> list[tuple[str, float]]:
    model, scoring, joining = "/v1/models/million", [], []
    api.train(as_csv(clinic(2_000)), "million")
    ok(api.put(f"{model}/settings", json={"keep_predictions_days": 730}))
    parts = [
        {"reference": part.pop("record_no")} | part for part in (clinic(ROWS, seed) for seed in range(1, FILES + 1))
    ]
    for file in map(as_csv, parts):
        scoring.append(
            seconds(lambda file=file: api.post(f"{model}/batch-predictions", files={"file": file}).raise_for_status())
        )
    execute(deployment, "UPDATE kept_predictions SET at = datetime(at, -((1000000 - id) / 2740) || ' days')")  # A year.
    for file in map(as_csv, parts[: FILES // 2]):
        joining.append(seconds(lambda file=file: ok(api.post(f"{model}/outcomes", files={"file": file}))))
    api.post("/sign-in", data={"key": api.key})
    pages = {
        "The monitoring page": "/models/million/monitoring",
        "The same by API": f"{model}/monitoring",
        "The page, for a period of choice": "/models/million/monitoring?since=2020-01-01",
        "Look a reference up": f"{model}/predictions?reference=R3-00077",
    }
    lines = [("Score and keep 100,000 rows", median(scoring)), ("Join 100,000 outcomes", median(joining))]
    return lines + [
        (what, seconds(lambda path=path: api.get(path).raise_for_status(), 3)) for what, path in pages.items()
    ]


def records(api: Api) -> list[tuple[str, float]]:
    api.train(as_csv(clinic(2_000)), "bound", options={})
    ok(api.put("/v1/models/bound/bindings", json=charts.BINDINGS))
    resources = charts.of_the_usual_patient()
    call = call_for(api, "bound", resources)
    resources += [charts.observation(days=at + 2, **charts.quantity(at % 9, "mg/dL")) for at in range(14_200)]
    body = json.dumps(charts.bundle(*resources)).encode()
    return [
        (
            f"A synthetic bundle of {len(body) / 1e6:.1f} MB, all results",
            seconds(lambda: ok(api.post("/v1/models/bound/fhir", content=body)), 5),
        ),
        ("A card", seconds(lambda: ok(api.post("/cds-services/bound", json=call)), 5)),
    ]


def through_the_client(api: Api, folder: Path) -> list[tuple[str, float]]:
    model, file = Client(api.url, api.key, progress=False).model("bound"), as_csv(clinic(ROWS))
    frame, path = pandas.read_csv(io.BytesIO(file)), model.export("bundle", folder / "bound.zip")
    offline, one = Bundle(path), pandas.DataFrame([PATIENT])
    warnings.simplefilter("ignore")
    return [
        (
            "100,000 rows, as a CSV over HTTP",
            seconds(lambda: api.post("/v1/models/bound/batch-predictions", files={"file": file})),
        ),
        ("The same by `Model.predict`", seconds(lambda: model.predict(frame))),
        ("The same by `Bundle.predict`", seconds(lambda: offline.predict(frame))),
        ("One row by `Model.predict`", seconds(lambda: model.predict(one), 5)),
        ("One row by `Model.ask`", seconds(lambda: model.ask(PATIENT), 5)),
        ("One row by `Bundle.predict`", seconds(lambda: offline.predict(one), 5)),
        ("Opening a bundle", seconds(lambda: Bundle(path))),
    ]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder, Deployment(folder) as deployment:
        cost_of_counting(Path(folder))
        api = deployment.serve()
        print_table("Seconds", ["", ""], [*records(api), *through_the_client(api, Path(folder))])
        print_table(
            "Seconds, with a million kept and half of their outcomes", ["", ""], a_million_kept(deployment, api)
        )


if __name__ == "__main__":
    main()
