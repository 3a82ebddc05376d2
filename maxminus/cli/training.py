"""Commands that make a version, or judge one."""

import json
from contextlib import suppress
from typing import Annotated, Any, Literal

import typer

from app.core.names import suggested_name
from maxminus import File, MaxminusError
from maxminus.cli import display
from maxminus.cli.arguments import (
    DataDir,
    Encoding,
    HeaderRow,
    InputFile,
    Sheet,
    Url,
    Version,
    connect,
    find,
    json_object,
)
from maxminus.client.connection import present

commands = typer.Typer()


def _of_times(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="A time to an event")


@commands.command()
def train(
    file: InputFile,
    target: Annotated[str, typer.Option(help="The column that holds the outcome.")],
    kind: Annotated[
        Literal["classes", "time_to_event", "number", "ordered", "labels"] | None,
        typer.Option(help="The kind of outcome. By default classes, or what --event or --order implies."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The model's name. By default the file's.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A column not to train on. Repeat for more.")] = None,
    group: Annotated[str | None, typer.Option(help="The column that identifies a patient.")] = None,
    site: Annotated[str | None, typer.Option(help="The column of sites. Each is also left out in turn.")] = None,
    date: Annotated[
        str | None, typer.Option(help="The column of dates. The latest patients are also left out.")
    ] = None,
    positive_class: Annotated[str | None, typer.Option(help="Of two classes, the event.")] = None,
    compare_with: Annotated[list[str] | None, typer.Option(help="A column that holds an existing score.")] = None,
    time: Annotated[str | None, _of_times("The column that says how long a patient was followed.")] = None,
    start: Annotated[str | None, _of_times("Or the column of dates on which follow-up began.")] = None,
    end: Annotated[str | None, _of_times("And that of the event or the last contact.")] = None,
    event: Annotated[list[str] | None, _of_times("The target's value for the event. Repeat for more.")] = None,
    censored: Annotated[list[str] | None, _of_times("Its value where the event may yet come.")] = None,
    competing: Annotated[list[str] | None, _of_times("Its value where the event no longer can.")] = None,
    horizon: Annotated[list[float] | None, _of_times("A time by which the risk is wanted.")] = None,
    unit: Annotated[str | None, _of_times("Of the times, such as days.")] = None,
    order: Annotated[list[str] | None, typer.Option(help="A grade. Repeat for each, lowest first.")] = None,
    option: Annotated[
        list[str] | None, typer.Option(help="A job option, such as model=logistic. Repeat for more.")
    ] = None,
    job: Annotated[str, typer.Option(help="Any other fields of the job, as JSON.")] = "{}",
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Upload a table to a running service, train on it and show the result."""
    of_times: dict[str, Any] = {"time": time, "start": start, "end": end, "event": event, "censored": censored}
    of_times |= {"competing": competing, "horizons": horizon, "unit": unit}
    given = {
        "target": target,
        "outcome": _outcome_of(kind, order, of_times),
        "name": name,
        "exclude": exclude,
        "group": group,
        "site": site,
        "date": date,
        "positive_class": positive_class,
        "compare_with": compare_with,
    }
    request = json_object(job, "--job") | present(given)
    request.setdefault("name", suggested_name(file.name.split(".")[0]))
    for field, _, text in (each.partition("=") for each in option or ()):
        request.setdefault("options", {})[field] = text
        with suppress(ValueError):
            request["options"][field] = json.loads(text)
    display.show_version(connect(url, data_dir).train(File(file, sheet, encoding, header_row), **request))


def _outcome_of(kind: str | None, order: list[str] | None, of_times: dict[str, Any]) -> dict[str, Any] | None:
    given = present({"order": order, **of_times})
    implied = "ordered" if order else "time_to_event" if given else None
    return {"kind": kind or implied, **given} if kind or implied else None


@commands.command()
def validate(
    name: str,
    file: InputFile,
    version: Version = "champion",
    job: Annotated[str, typer.Option(help="`rename`, `exclude`, `group` and `columns`, as JSON.")] = "{}",
    recalibrate: Annotated[
        bool, typer.Option("--recalibrate", help="Also make a version that fits this table.")
    ] = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Upload another labelled table to a running service, and show how a model does on it."""
    fields = json_object(job, "--job")
    validation = find(name, version, url, data_dir).validate(File(file, sheet, encoding, header_row), **fields)
    display.show_validation(validation)
    if recalibrate:
        display.console.print("\nRecalibrated:", end="")
        display.show_version(validation.recalibrate())


@commands.command()
def compare(
    name: str,
    against: Annotated[str, typer.Option(help="The other version.")],
    version: Version = "champion",
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Show how two versions differ, on the rows that both held out."""
    display.show_against(find(name, version, url, data_dir).evaluation(against=against))


@commands.command()
def threshold(
    name: str,
    threshold: float,
    version: Version = "champion",
    positive_class: Annotated[str | None, typer.Option(help="The event, where the version has none.")] = None,
    reason: Annotated[str | None, typer.Option(help="For the report.")] = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Make a version that calls its labels from this risk, without training."""
    model = find(name, version, url, data_dir)
    display.show_version(model.adopt_threshold(threshold, positive_class=positive_class, reason=reason))


@commands.command()
def revise(
    name: str,
    relabel: Annotated[list[str] | None, typer.Option(help="A row and its new label, such as 17=yes.")] = None,
    exclude: Annotated[list[int] | None, typer.Option(help="A row to leave out.")] = None,
    accept: Annotated[list[int] | None, typer.Option(help="A row whose label was checked, and stands.")] = None,
    train: Annotated[bool, typer.Option("--train", help="Also run the version's job on the new table.")] = False,
    version: Version = "champion",
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Make a new table from a version's, with some labels revised. `export label-review` lists the doubtful ones."""
    pairs = [each.partition("=") for each in relabel or ()]
    if not all(row.isdecimal() and label for row, _, label in pairs):
        raise MaxminusError("invalid_request", "--relabel takes a row's number and a label, such as 17=yes.")
    decisions: list[dict[str, Any]] = [{"row": int(row), "label": label} for row, _, label in pairs]
    decisions += [{"row": row, "exclude": True} for row in exclude or ()]
    decisions += [{"row": row, "accept": True} for row in accept or ()]
    model = find(name, version, url, data_dir)
    dataset = model.revise_labels(decisions)
    display.say(f"Made {dataset.details['name']}, of {dataset.details['rows']:,} rows, with the id {dataset.id}.")
    if train:
        display.show_version(model.retrain(dataset))


@commands.command()
def retrain(
    name: str,
    file: InputFile,
    version: Version = "champion",
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Run a version's job again, on another table."""
    display.show_version(find(name, version, url, data_dir).retrain(File(file, sheet, encoding, header_row)))
