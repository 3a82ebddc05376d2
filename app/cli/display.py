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
from rich.text import Text

from app.cli.client import Service, Upload, version_path
from app.core.folders import open_private
from app.core.kinds import WORDINGS
from app.core.templating import METRIC_NAMES, digits_for, fixed
from ml.cohort.study import Study
from ml.messages import ExplainedError

console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)  # A column may be named [red].


def train_and_show(service: Service, upload: Upload, request: dict[str, Any]) -> None:
    _follow_training(service, _submit(service, "/v1/jobs", upload, request))


def revise_and_show(service: Service, version: str, decisions: list[dict[str, Any]], *, train: bool) -> None:
    dataset = service.call("POST", f"{version}/label-review", json={"decisions": decisions}).json()
    console.print(printable(f"Made {dataset['name']}, of {dataset['rows']:,} rows, with the id {dataset['id']}."))
    if train:
        request = service.call("GET", version).json()["request"] | {"dataset_id": dataset["id"]}
        _follow_training(service, service.call("POST", "/v1/jobs", json=request).json())


def show_against(evaluation: dict[str, Any]) -> None:
    paired = evaluation["against"]
    table = Table(
        "Figure",
        f"Version {evaluation['version']}",
        paired["with"].capitalize(),
        "Difference",
        "95% interval",
        box=box.SIMPLE_HEAD,
    )
    for name, gap in paired["difference"].items():
        both = (_spelt(paired[side][name], 3)[0] for side in ("model_metrics", "metrics"))
        table.add_row(METRIC_NAMES[name], *both, *_spelt(gap, 3))
    console.print(paired["reading"], table)
    _show_verdict(evaluation["verdict"][-1:])


def _follow_training(service: Service, job: dict[str, Any]) -> None:
    for heading, statement, is_caution in Study(**job["study"]).statements:
        console.print(printable(f"{heading}: {statement}"), style="yellow" if is_caution else None)
    show_notices(job["notices"], style="yellow")
    model = _wait_for(service, job)["model"]
    show_version(service.call("GET", version_path(model["name"], model["version"])).json())


def validate_and_show(
    service: Service, version: str, upload: Upload, request: dict[str, Any], *, recalibrate: bool
) -> None:
    """`version` is its address."""
    job = _wait_for(service, _submit(service, f"{version}/validations", upload, request))
    name, number = job["model"]["name"], job["model"]["version"]
    path = f"{version_path(name, number)}/validations/{job['id']}"
    validation = service.call("GET", path).json()
    console.print(f"\n{name}, version {number}, on {validation['rows']['used']:,} rows", style="bold")
    show_notices(validation["notices"], style="yellow")
    _show_performance(validation["performance"])
    _show_verdict(validation["verdict"])
    console.print(f"The report is at {path}/report.")
    if recalibrate:
        recalibrated = service.call("POST", f"{path}/recalibration").json()
        console.print("\nRecalibrated:", end="")
        show_version(recalibrated)


def _submit(service: Service, path: str, upload: Upload, request: dict[str, Any]) -> dict[str, Any]:
    """Upload a table, and ask for a job on it."""
    dataset = service.call("POST", "/v1/datasets", **upload.as_form()).json()
    missing = sum(column["missing"] for column in dataset["columns"])
    console.print(
        f"Read {dataset['rows']:,} rows and {len(dataset['columns'])} columns, with {missing:,} cells missing."
    )
    show_notices(dataset["notices"], style="dim")
    try:
        return dict(service.call("POST", path, json=request | {"dataset_id": dataset["id"]}).json())
    except ExplainedError:
        service.call("DELETE", f"/v1/datasets/{dataset['id']}")  # A refused command leaves nothing behind.
        raise


def show_notices(notices: Iterable[dict[str, Any]], style: str) -> None:
    for notice in notices:
        console.print(printable(f"  {notice['column'] or 'The file'}: {notice['message']}"), style=style)


def write_scores(csv: bytes, output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.write(csv.decode("utf-8-sig").encode())
    else:
        save(csv, output)


def save(content: bytes, output: Path) -> None:
    with open_private(output) as file:
        file.write(content)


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


def show_version(version: dict[str, Any]) -> None:
    positive = "" if version["positive_class"] is None else f" (positive class: {version['positive_class']})"
    console.print(f"\n{version['name']}, version {version['version']}", style="bold")
    console.print(printable(f"Predicts {version['target']}{positive} from {len(version['features'])} features."))
    _show_performance(version["performance"])
    console.print(printable(version["method"]))
    _show_held_out(version)
    if version["rows_removed_by_fold"] and not version["recalibration"]:
        console.print(f"Rows that label cleaning left out of each fold: {version['rows_removed_by_fold']}.")
    _show_verdict(version["verdict"])
    if "champion" not in version["aliases"]:
        console.print(
            f"An earlier version still serves. Promote this one, or predict with --version {version['version']}."
        )


def _show_metrics(metrics: dict[str, dict[str, float]]) -> None:
    table = Table("Figure", "Value", "95% interval", box=box.SIMPLE_HEAD)
    for name, figure in metrics.items():
        table.add_row(METRIC_NAMES[name], *_spelt(figure, 3))
    console.print(table)


def _spelt(figure: dict[str, float], usual_digits: int) -> tuple[str, str]:
    value, low, high = (fixed(figure[part], digits_for(figure, usual_digits)) for part in ("value", "low", "high"))
    return value, f"{low} to {high}"


def _show_parts(heading: str, lines: list[tuple[str, int, dict[str, Any]]], counted: str, names: Iterable[str]) -> None:
    """Each line is a name, a count and figures."""
    shown = [name for name in names if any(name in metrics for *_, metrics in lines)]
    table = Table(heading, counted, *(METRIC_NAMES[name] for name in shown), box=box.SIMPLE_HEAD)
    for name, count, metrics in lines:
        figures = map(metrics.get, shown)
        cells = ("{} ({})".format(*_spelt(each, 2)) if each else "–" for each in figures)
        table.add_row(Text(printable(name)), f"{count:,}", *cells)
    if lines:
        console.print(table)


def _show_performance(performance: dict[str, Any]) -> None:
    for last in performance["by_horizon"][-1:]:
        console.print(f"For the risk by {last['name']}:")
    _show_metrics(performance["metrics"])
    by_horizon = [(each["name"], each["events"], each["metrics"]) for each in performance["by_horizon"]]
    _show_parts("By", by_horizon, "Events", ("auc", "observed_expected", "calibration_slope"))


def _show_held_out(version: dict[str, Any]) -> None:
    lines = [(each["site"], each["rows"], each["metrics"]) for each in version["by_site"]]
    if latest := version["by_time"]:
        lines.append((f"From {latest['from']}", latest["rows"], latest["metrics"]))
    chief = WORDINGS[version["outcome"]["kind"]].by_place[0]
    _show_parts("Left out", lines, "Rows", (chief, "calibration_intercept", "mean_error"))


def _show_verdict(findings: list[dict[str, Any]]) -> None:
    for each in findings:
        console.print(
            printable(f"{each['heading']}: {each['answer']}"), style=None if each["is_reassuring"] else "yellow"
        )


def printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
