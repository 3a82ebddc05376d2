"""What the commands show in a terminal."""

import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from app.cli.client import Service, segment
from app.folders import open_private
from app.reports.templating import METRIC_NAMES
from ml.messages import ExplainedError

console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)  # A column may be named [red].


def train_and_show(service: Service, filename: str, data: bytes, request: dict[str, Any]) -> None:
    dataset = service.call("POST", "/v1/datasets", files={"file": (filename, data)}).json()
    missing = sum(column["missing"] for column in dataset["columns"])
    console.print(
        f"Read {dataset['rows']:,} rows and {len(dataset['columns'])} columns, with {missing:,} cells missing."
    )
    for notice in dataset["notices"]:
        console.print(_printable(f"  {notice['column'] or 'The file'}: {notice['message']}"), style="dim")
    try:
        job = service.call("POST", "/v1/jobs", json=request | {"dataset_id": dataset["id"]}).json()
    except ExplainedError:
        service.call("DELETE", f"/v1/datasets/{dataset['id']}")  # A refused command leaves nothing behind.
        raise
    model = _wait_for(service, job)["model"]
    _show_version(service.call("GET", f"/v1/models/{segment(model['name'])}/versions/{model['version']}").json())


def write_scores(csv: bytes, output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.write(csv.decode("utf-8-sig").encode())
    else:
        with open_private(output) as file:
            file.write(csv)


def show_keys(keys: Iterable[dict[str, Any]]) -> None:
    table = Table("Name", "Role", "Created", "Revoked", box=box.SIMPLE_HEAD)
    for key in keys:
        table.add_row(key["name"], key["role"], key["created_at"][:10], (key["revoked_at"] or "")[:10])
    console.print(table)


def _wait_for(service: Service, job: dict[str, Any]) -> dict[str, Any]:
    columns = TextColumn("{task.description:16}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    try:
        with Progress(*columns, console=console) as bar:
            line = bar.add_task("queued", total=1)
            while job["status"] in ("queued", "running"):
                time.sleep(0.3)
                job = service.call("GET", f"/v1/jobs/{job['id']}").json()
                bar.update(line, description=job["progress"]["stage"], completed=job["progress"]["fraction"])
    except KeyboardInterrupt:
        job = service.call("POST", f"/v1/jobs/{job['id']}/cancel").json()
    if job["status"] != "succeeded":
        raise ExplainedError(**job["error"] or {"code": "cancelled", "detail": "The job was cancelled."})
    return job


def _show_version(version: dict[str, Any]) -> None:
    positive = "" if version["positive_class"] is None else f" (positive class: {version['positive_class']})"
    console.print(f"\n{version['name']}, version {version['version']}", style="bold")
    console.print(_printable(f"Predicts {version['target']}{positive} from {len(version['features'])} features."))
    table = Table("Figure", "Value", "95% interval", box=box.SIMPLE_HEAD)
    for name, figure in version["metrics"].items():
        table.add_row(METRIC_NAMES[name], f"{figure['value']:.3f}", f"{figure['low']:.3f} to {figure['high']:.3f}")
    console.print(table)
    console.print(version["method"])
    for finding in filter(None, (version["comparison"], version["sample_size"])):
        console.print(finding["verdict"])
    if "champion" not in version["aliases"]:
        console.print(
            f"An earlier version still serves. Promote this one, or predict with --version {version['version']}."
        )


def _printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
