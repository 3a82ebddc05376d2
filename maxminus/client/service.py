"""A running service."""

import os
from datetime import datetime
from typing import Any, Literal, Self

from maxminus.client import jobs
from maxminus.client.connection import Connection, Document, address, present
from maxminus.client.errors import MaxminusError
from maxminus.client.jobs import Job
from maxminus.client.models import Model, trained
from maxminus.client.results import Dataset
from maxminus.client.tables import File, Table, with_what_its_types_say

DEFAULT_URL = "http://127.0.0.1:8000"

Role = Literal["admin", "train", "predict"]


class Client:
    def __init__(
        self, url: str | None = None, key: str | None = None, *, project: str | None = None, progress: bool = True
    ) -> None:
        """By default from MAXMINUS_URL, MAXMINUS_KEY and MAXMINUS_PROJECT. Only an admin of all picks a project."""
        if not (key := key or os.environ.get("MAXMINUS_KEY")):
            raise MaxminusError("missing_key", "Give a key, or set MAXMINUS_KEY.")
        url, project = (
            url or os.environ.get("MAXMINUS_URL") or DEFAULT_URL,
            project or os.environ.get("MAXMINUS_PROJECT"),
        )
        self.connection = Connection(url, key, project, shows_progress=progress)

    def close(self) -> None:
        self.connection.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self.connection.url}>"

    # Models

    def train(self, table: "Table | Dataset", *, target: str, name: str, **job: Any) -> Model:
        """It takes any other field of a job, such as `group`, `outcome` and `options`."""
        return trained(self.submit(table, target=target, name=name, **job))

    def submit(self, table: "Table | Dataset", *, target: str, name: str, **job: Any) -> Job:
        """The same, without waiting."""
        request = with_what_its_types_say(table, job | {"target": str(target), "name": name})
        return jobs.submit(self.connection, address("jobs"), table, request)

    def model(self, name: str, version: int | str | None = None) -> Model:
        """By default the champion, or without one the newest."""
        number = self.connection.call("GET", address("models", name))["version"] if version is None else version
        return Model.fetch(self.connection, name, number)

    def models(self) -> list[Document]:
        return self.connection.items(address("models"))

    def job(self, job_id: str) -> Job:
        return Job(self.connection, {"id": job_id}).refresh()

    def jobs(self, status: str | None = None) -> list[Job]:
        return [Job(self.connection, each) for each in self.connection.items(address("jobs"), status=status)]

    # Tables

    def upload(self, table: Table, name: str | None = None) -> Dataset:
        return jobs.upload(self.connection, table, name)

    def datasets(self) -> list[Dataset]:
        return list(map(Dataset, self.connection.items(address("datasets"))))

    def delete_dataset(self, dataset: Dataset | str) -> None:
        self.connection.call("DELETE", address("datasets", dataset.id if isinstance(dataset, Dataset) else dataset))

    def synthetic_cohort(self) -> Dataset:
        """Uploads a made-up table to try things on. Its outcome is `syndrome`."""
        content = self.connection.send("GET", address("examples", "synthetic-cohort.csv")).content
        return self.upload(File("synthetic-cohort.csv", content=content))

    # Administration

    def create_key(
        self, name: str, role: Role, *, project: str | None = None, expires_at: datetime | None = None
    ) -> str:
        """Its secret, which cannot be had again."""
        given = {"name": name, "role": role, "project": project}
        given |= {"expires_at": expires_at.astimezone().isoformat()} if expires_at else {}
        return str(self.connection.call("POST", address("keys"), json=given)["key"])

    def keys(self) -> list[Document]:
        return self.connection.items(address("keys"))

    def revoke_key(self, name: str) -> None:
        self.connection.call("DELETE", address("keys", name))

    def create_project(self, name: str) -> None:
        self.connection.call("POST", address("projects"), json={"name": name})

    def projects(self) -> list[Document]:
        return self.connection.items(address("projects"))

    def grant(
        self, role: Role, *, person: str | None = None, group: str | None = None, project: str | None = None
    ) -> Document:
        given = {"role": role, "person": person, "group": group, "project": project}
        return self.connection.call("POST", address("grants"), json=present(given))

    def grants(self) -> list[Document]:
        return self.connection.items(address("grants"))

    def withdraw_grant(self, grant_id: str) -> None:
        self.connection.call("DELETE", address("grants", grant_id))

    def trust_record_system(self, name: str, issuer: str, keys: list[Document]) -> Document:
        """`keys` are its public JSON Web Keys."""
        return self.connection.call(
            "POST", address("record-systems"), json={"name": name, "issuer": issuer, "keys": keys}
        )

    def record_systems(self) -> list[Document]:
        return self.connection.items(address("record-systems"))

    def distrust_record_system(self, system_id: str) -> None:
        self.connection.call("DELETE", address("record-systems", system_id))

    def audit(self, **filters: Any) -> list[Document]:
        """It takes `q`, `actor`, `action`, `model`, `since` and `until`."""
        return self.connection.items(address("audit"), **filters)
