"""Talking to a running service."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx2

from app.core.folders import default_data_dir, key_file
from app.core.names import suggested_name
from ml.messages import ExplainedError
from ml.tables.options import ReadOptions

DEFAULT_URL = "http://127.0.0.1:8000"


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes
    options: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def of(cls, file: Path, sheet: str | None, encoding: str | None, header_row: int | None) -> Self:
        header = False if header_row == 0 else None
        return cls(file.name, file.read_bytes(), ReadOptions(encoding, sheet, header, header_row=header_row or None))

    def as_form(self, **more: str) -> dict[str, Any]:
        given = {name: getattr(self.options, name) for name in ("encoding", "sheet", "header", "header_row")}
        fields = {name: str(value) for name, value in given.items() if value is not None}
        return {"files": {"file": (self.name, self.data)}, "data": fields | more}


class Service:
    def __init__(self, url: str, key: str) -> None:
        self.url = url.rstrip("/")
        # Patient data goes straight to the service, never through a proxy that the environment names.
        transport = httpx2.HTTPTransport()
        self._http = httpx2.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=900, transport=transport
        )

    @classmethod
    def find(cls, url: str, data_dir: Path | None) -> Self:
        """With the key from the environment, or else the one in the data folder."""
        if key := os.environ.get("MAXMINUS_KEY") or os.environ.get("MAXMINUS_ADMIN_KEY"):
            return cls(url, key)
        if not (path := key_file(data_dir or default_data_dir())).is_file():
            raise ExplainedError(
                "missing_key",
                f"There is no key in {path}. Start `maxminus serve`, give its --data-dir, or set MAXMINUS_KEY.",
            )
        return cls(url, path.read_text().strip())

    def call(self, method: str, path: str, **arguments: Any) -> httpx2.Response:
        try:
            response = self._http.request(method, path, **arguments)
        except httpx2.TransportError:
            raise ExplainedError(
                "unreachable", f"No service answers at {self.url}. Start `maxminus serve`, or set --url."
            ) from None
        if not response.is_success:
            with suppress(ValueError, KeyError):
                raise ExplainedError(response.json()["code"], response.json()["detail"])
            raise ExplainedError("unexpected_answer", f"{self.url} answered {response.status_code}.")
        return response

    def score(self, name: str, version: str, upload: Upload) -> bytes:
        path = f"/v1/models/{segment(name)}/batch-predictions"
        return self.call("POST", path, **upload.as_form(version=version)).content


def segment(name: str) -> str:
    return quote(name, safe="")


def version_path(name: str, version: str | int) -> str:
    return f"/v1/models/{segment(name)}/versions/{segment(str(version))}"


def decisions_of(relabel: list[str], exclude: list[int], accept: list[int]) -> list[dict[str, Any]]:
    pairs = [each.partition("=") for each in relabel]
    if not all(row.isdecimal() and label for row, _, label in pairs):
        raise ExplainedError("invalid_request", "--relabel takes a row's number and a label, such as 17=yes.")
    decisions: list[dict[str, Any]] = [{"row": int(row), "label": label} for row, _, label in pairs]
    return [
        *decisions,
        *({"row": row, "exclude": True} for row in exclude),
        *({"row": row, "accept": True} for row in accept),
    ]


def job_fields(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise ExplainedError("invalid_request", "--job must be a JSON object.") from None


def outcome_of(kind: str | None, order: list[str] | None, of_times: dict[str, Any]) -> dict[str, Any] | None:
    given = {name: value for name, value in {"order": order, **of_times}.items() if value is not None}
    implied = "ordered" if order else "time_to_event" if given else None
    return {"kind": kind or implied, **given} if kind or implied else None


def job_request(file: Path, given: dict[str, Any], options: list[str], more: str) -> dict[str, Any]:
    request = job_fields(more)
    request.setdefault("name", suggested_name(file.name.split(".")[0]))
    for name, _, text in (option.partition("=") for option in options):
        request.setdefault("options", {})[name] = text
        with suppress(ValueError):
            request["options"][name] = json.loads(text)
    return request | {name: value for name, value in given.items() if value is not None}
