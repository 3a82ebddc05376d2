"""Every route, page and command, on a small and a large synthetic cohort of seven classes."""

import csv
import io
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2

from app.predictions.pages import field_of
from benchmarks import service
from benchmarks.runs import print_table
from benchmarks.tables import to_csv
from ml import synthetic
from ml.columns.features import NumberFeature
from tests.harness.api import Api
from tests.harness.deployment import Deployment
from tests.synthetic import OUTCOMES, as_csv, clinic, of_kind

ROWS = (700, 10_000)
PATIENT = {"age": 58, "thirst": True, "night_sweats": True}
FOR_A_PAPER = {
    "Equation": ("equation", None),
    "Against a version": ("evaluation?against=2", None),
    "Word": ("report?format=docx", None),
    "Figures": ("figures", None),
    "Held-out rows": ("held-out-predictions", None),
    "Revise": ("label-review", {"decisions": [{"row": 1, "exclude": True}]}),
    "Adopt a threshold": ("threshold", {"threshold": 0.2}),
}


class Tour:
    def __init__(self, deployment: Deployment, api: Api, rows: int) -> None:
        self.deployment, self.api, self.name = deployment, api, f"cohort-{rows}"
        self.model, self.version = f"/v1/models/{self.name}", f"/v1/models/{self.name}/versions/1"
        header, *patients = csv.reader(io.StringIO(synthetic.cohort_csv(2 * rows).decode()))
        self.table, self.other = to_csv(header, patients[:rows]), to_csv(header, patients[rows:])
        self.seconds: dict[str, float] = {}

    def timed(self, what: str, work: Callable[[], Any]) -> Any:
        """What several calls share is given their slowest."""
        started = time.monotonic()
        result = work()
        self.seconds[what] = max(time.monotonic() - started, self.seconds.get(what, 0))
        return result

    def call(self, what: str, method: str, path: str, **arguments: Any) -> httpx2.Response:
        response = self.timed(what, lambda: self.api.request(method, path, **arguments))
        assert response.status_code < 400, (path, response.text)
        return response

    def routes(self) -> None:
        api, call, model, version = self.api, self.call, self.model, self.version
        self.dataset = call("Upload", "POST", "/v1/datasets", files={"file": self.table}).json()["id"]
        dataset = f"/v1/datasets/{self.dataset}"
        call("Preview, or read again", "POST", dataset + "/preview", json={})
        again = call("Preview, or read again", "POST", dataset + "/rereading", json={"header_row": 1}).json()
        request = {"dataset_id": self.dataset, "target": "syndrome", "name": self.name}
        self.job = call("Ask for a job", "POST", "/v1/jobs", json=request).json()
        self.timed("The default job", lambda: api.succeeded(self.job))
        for _ in range(2):
            api.predict(self.name, PATIENT)
        call("Predict", "POST", model + "/predictions", json={"patients": [PATIENT]})
        call("Explain", "POST", model + "/predictions", json={"patients": [PATIENT], "explain": True})
        call("Score a file", "POST", model + "/batch-predictions", files={"file": self.other})
        call("A threshold", "GET", version + "/evaluation?threshold=0.2")
        call("A subgroup", "GET", version + "/evaluation?subgroup=thirst")
        call("The report", "GET", version + "/report")
        call("The report for Word", "GET", version + "/report?format=docx")
        call("Figures as files", "GET", version + "/figures")
        call("The report, with both", "GET", version + "/report?threshold=0.2&subgroup=thirst")

        self.elsewhere = api.upload(self.other)["id"]
        job = call("Ask for a validation", "POST", version + "/validations", json={"dataset_id": self.elsewhere}).json()
        self.timed("The validation", lambda: api.succeeded(job))
        self.validation = job["id"]
        validation = f"{version}/validations/{job['id']}"
        call("The report", "GET", validation + "/report")
        call("Recalibrate", "POST", validation + "/recalibration")

        changes, alias = "Aliases, keys, cancelling", model + "/aliases/champion"
        call(changes, "PUT", alias, json={"version": 2})
        call(changes, "POST", alias + "/rollback")
        call(changes, "PUT", model + "/aliases/trial", json={"version": 2})
        call(changes, "DELETE", model + "/aliases/trial")
        call(changes, "POST", "/v1/keys", json={"name": self.name, "role": "predict"})
        call(changes, "DELETE", f"/v1/keys/{self.name}")
        call(changes, "POST", f"/v1/jobs/{api.post('/v1/jobs', json=request).json()['id']}/cancel")
        entry = api.get("/v1/audit").json()["items"][0]["id"]
        lists = (f"/v1/{name}" for name in ("datasets", "jobs", "models", "keys", "audit", "status", f"audit/{entry}"))
        of_version = (version + name for name in ("", "/bundle", "/label-review", "/evaluation", "/validations"))
        others = (dataset, model, validation, alias + "/history", f"/v1/jobs/{job['id']}", "/metrics", "/health/live")
        for path in (*lists, *of_version, *others, "/health/ready", "/v1/examples/synthetic-cohort.csv"):
            call("Any other GET", "GET", path)
        call("Delete a version or a dataset", "DELETE", model + "/versions/2")
        call("Delete a version or a dataset", "DELETE", f"/v1/datasets/{again['id']}")

    def pages(self) -> None:
        """The forms that are not posted here call the services that the routes above do."""
        call, version = self.call, self.version.removeprefix("/v1")
        call("Page: any other", "POST", "/sign-in", data={"key": self.api.key})
        form = {"csrf": re.findall(r'name="csrf" value="(\w+)"', call("Page: any other", "GET", "/").text)[0]}
        call("Page: a dataset", "GET", f"/datasets/{self.dataset}")
        call("Page: a dataset", "POST", f"/datasets/{self.dataset}/preview", data=form)
        call("Page: a version", "GET", version)
        call("Page: a version", "GET", f"{version}?validation={self.validation}")
        call(
            "Page: a patient's result",
            "POST",
            version + "/predict",
            data=form | {field_of(NumberFeature(name="age", min=0, max=1)): "58"},
        )
        validating = f"{version}/validations?dataset_id={self.elsewhere}"
        for path in (f"/jobs/{self.job['id']}", version + "/predict", validating, "/admin", "/sign-in"):
            call("Page: any other", "GET", path)

    def commands(self) -> None:
        folder = self.deployment.folder
        (folder / "table.csv").write_bytes(self.table)
        (folder / "other.csv").write_bytes(self.other)
        (folder / "model.zip").write_bytes(self.api.get(self.version + "/bundle").content)
        quick = ("--target", "syndrome", "--name", self.name, "--option", "model=logistic")
        for command in (
            ("preview", "table.csv"),
            ("train", "table.csv", *quick),
            ("validate", self.name, "other.csv"),
            ("predict", self.name, "other.csv"),
            ("score", "model.zip", "other.csv"),
            ("keys", "list"),
            ("backup", self.name),
            ("restore", self.name, "--data-dir", f"restored-{self.name}"),
        ):
            what = f"`maxminus {command[0]}`"
            self.timed(what, lambda command=command: self.deployment.run(*command, url=self.api.url)).check_returncode()


def of_another_kind(api: Api, kind: str) -> list[str]:
    """On the larger number of rows."""
    seconds, table, version = [], as_csv(of_kind(kind, ROWS[-1])), f"/models/{kind}/versions/1"
    for step in (
        lambda: api.train(table, kind, outcome=OUTCOMES[kind], options={}),
        lambda: api.predict(kind, {"age": 58, "crp": 12}, explain=True),
        lambda: api.score(kind, table),
        lambda: api.get(f"/v1{version}/evaluation?subgroup=smoker").raise_for_status(),
        lambda: api.get(f"/v1{version}/report").raise_for_status(),
        lambda: api.get(version).raise_for_status(),
    ):
        started = time.monotonic()
        step()
        seconds.append(f"{time.monotonic() - started:.2f}")
    return [kind, *seconds]


def for_a_paper(api: Api, kind: str) -> list[str]:
    """Of a regression on 1,000 rows, with a score to compare with."""
    columns = clinic(1_000) if kind == "classes" else of_kind(kind, 1_000)
    table, name = as_csv(columns | {"score": [age // 10 for age in columns["age"]]}), f"paper-{kind}"
    options = {"model": {"time_to_event": "cox", "number": "linear"}.get(kind, "logistic")}
    for more in ({}, {"max_features": 2}):
        api.train(table, name, outcome=OUTCOMES.get(kind), options=options | more, compare_with=["score"])
    here, seconds = f"/v1/models/{name}/versions/1/", []
    for path, body in FOR_A_PAPER.values():
        started = time.monotonic()
        response = api.post(here + path, json=body) if body else api.get(here + path)
        seconds.append(f"{time.monotonic() - started:.2f}" if response.is_success else "refused")
    return [kind, *seconds]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder)) as deployment:
        api = deployment.serve()
        tours = [Tour(deployment, api, rows) for rows in ROWS]
        for tour in tours:
            service.wait_until_idle(api.server)
            tour.routes()
            tour.pages()
            tour.commands()
        by_kind = [of_another_kind(api, kind) for kind in OUTCOMES]
        papers = [for_a_paper(api, kind) for kind in ("classes", *OUTCOMES)]
    print_table("Seconds, for a paper", ["", *FOR_A_PAPER], papers)
    rows = ((what, *(f"{tour.seconds[what]:.2f}" for tour in tours)) for what in tours[0].seconds)
    print_table("Seconds", ["", *(f"{rows:,} rows" for rows in ROWS)], rows)
    header = ["", "Upload and job", "Load and explain", "Score a file", "A subgroup", "The report", "The page"]
    print_table(f"Seconds, on {ROWS[-1]:,} rows", header, by_kind)


if __name__ == "__main__":
    main()
