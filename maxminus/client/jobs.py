"""Asking for work on a table, and waiting for it."""

import sys
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from tqdm import tqdm

from maxminus.client.connection import Connection, Document, address
from maxminus.client.errors import MaxminusError
from maxminus.client.results import Dataset
from maxminus.client.tables import Table, as_file

_OUTAGE_SECONDS = 120  # A job outlives a restart of the service.


@dataclass(repr=False)
class Job:
    connection: Connection
    details: Document

    @property
    def id(self) -> str:
        return str(self.details["id"])

    @property
    def status(self) -> str:
        """As when it was last refreshed."""
        return str(self.details["status"])

    def refresh(self) -> Self:
        self.details = self.connection.call("GET", address("jobs", self.id))
        return self

    def cancel(self) -> Self:
        self.details = self.connection.call("POST", address("jobs", self.id, "cancel"))
        return self

    def rerun(self, dataset: Dataset | None = None) -> "Job":
        given = {"dataset_id": dataset.id} if dataset else {}
        return Job(self.connection, self.connection.call("POST", address("jobs", self.id, "rerun"), json=given))

    def wait(self) -> Self:
        """Until it has succeeded, and otherwise raise. An interrupt cancels it."""
        layout = "{desc:16} {percentage:3.0f}% {bar} {elapsed}"
        is_hidden, heard = not self.connection.shows_progress, time.monotonic()
        try:
            with tqdm(total=1, bar_format=layout, ncols=72, disable=is_hidden) as bar:
                while self.status in ("queued", "running"):
                    time.sleep(0.2)
                    try:
                        progress, heard = self.refresh().details["progress"], time.monotonic()
                    except MaxminusError as error:
                        if (error.status or 500) < 500 or time.monotonic() - heard > _OUTAGE_SECONDS:
                            raise
                        continue
                    bar.n = progress["fraction"]
                    bar.set_description_str(progress["stage"])
        except KeyboardInterrupt:
            with suppress(MaxminusError):
                self.cancel()
            raise
        if self.status != "succeeded":
            raise MaxminusError(**self.details["error"] or {"code": "cancelled", "detail": "The job was cancelled."})
        return self

    def __repr__(self) -> str:
        return f"<Job {self.id}, {self.status}>"


def upload(connection: Connection, table: Table, name: str | None = None) -> Dataset:
    form = as_file(table).as_form(**{"name": name} if name else {})
    dataset = connection.call("POST", address("datasets"), **form)
    missing = sum(column["missing"] for column in dataset["columns"])
    read = f"Read {dataset['rows']:,} rows and {len(dataset['columns'])} columns, with {missing:,} cells missing."
    tell(connection, [read, *lines_of(dataset["notices"])])
    return Dataset(dataset)


def submit(connection: Connection, path: str, table: "Table | Dataset", request: Document) -> Job:
    dataset = table if isinstance(table, Dataset) else upload(connection, table)
    once = {"Idempotency-Key": str(uuid.uuid4())}
    try:
        job = connection.call("POST", path, json=request | {"dataset_id": dataset.id}, headers=once)
    except MaxminusError as error:
        if dataset is not table and (error.status or 500) < 500:  # A refusal leaves nothing behind.
            connection.call("DELETE", address("datasets", dataset.id))
        raise
    tell(connection, [*(f"{each['heading']}: {each['text']}" for each in job["statements"]), *lines_of(job["notices"])])
    return Job(connection, job)


def lines_of(notices: Iterable[Document]) -> list[str]:
    return [f"  {notice['column'] or 'The file'}: {notice['message']}" for notice in notices]


def tell(connection: Connection, lines: Iterable[str]) -> None:
    """What was decided on the user's behalf."""
    for line in lines if connection.shows_progress else ():
        print(printable(line), file=sys.stdout, flush=True)


def printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
