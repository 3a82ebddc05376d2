"""A client with the steps that most tests take."""

import csv
import io

import httpx2

from tests.harness.waiting import until

QUICK = {"model": "logistic"}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def problem(response, status, code):
    """The detail of the expected problem document."""
    body = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert (body["code"], body["status"]) == (code, status), body
    return body["detail"]


class Api(httpx2.Client):
    def __init__(self, url, key):
        super().__init__(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=300, trust_env=False)
        self.url, self.key = url, key

    def upload(self, data, filename="table.csv", **fields):
        return ok(self.post("/v1/datasets", files={"file": (filename, data)}, data=fields), 201)

    def submit(self, dataset, name, target="outcome", options=QUICK, **fields):
        request = {"dataset_id": dataset["id"], "name": name, "target": target, "options": options, **fields}
        return ok(self.post("/v1/jobs", json=request), 202)

    def job(self, job):
        return ok(self.get(f"/v1/jobs/{job['id']}"))

    def wait_until(self, job, condition, seconds=240):
        return until(lambda: (state := self.job(job)) and condition(state) and state, seconds, every=0.2)

    def midway(self, job, attempt=1):
        state = self.wait_until(
            job, lambda job: job["finished_at"] or (job["attempt"] == attempt and job["progress"]["learning_curves"])
        )
        assert state["status"] == "running", state
        return state

    def ended(self, job, seconds=240):
        return self.wait_until(job, lambda job: job["finished_at"], seconds)

    def succeeded(self, job, seconds=240):
        job = self.ended(job, seconds)
        assert job["status"] == "succeeded", job
        return job

    def train(self, data, name, seconds=240, **fields):
        """Upload, train and return the new version."""
        model = self.succeeded(self.submit(self.upload(data), name, **fields), seconds)["model"]
        return ok(self.get(f"/v1/models/{name}/versions/{model['version']}"))

    def versions(self, name):
        return [each["version"] for each in ok(self.get(f"/v1/models/{name}"))["versions"]]

    def ask(self, name, *patients, **fields):
        return self.post(f"/v1/models/{name}/predictions", json={"patients": patients, **fields})

    def predict(self, name, patient, **fields):
        return ok(self.ask(name, patient, **fields))["predictions"][0]

    def score(self, name, data, **fields):
        response = self.post(f"/v1/models/{name}/batch-predictions", files={"file": ("patients", data)}, data=fields)
        assert response.status_code == 200, response.text
        return read_scores(response.content)


def read_scores(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def without_receipt(lines):
    return [{name: cell for name, cell in line.items() if name != "prediction_id"} for line in lines]
