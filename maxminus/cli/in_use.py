"""Commands for a model's life in a hospital."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from maxminus import File
from maxminus.cli import display
from maxminus.cli.arguments import (
    DataDir,
    Encoding,
    HeaderRow,
    InputFile,
    JsonFile,
    OutputFile,
    Sheet,
    Url,
    Version,
    connect,
    find,
    group,
    json_object,
)

commands = group("Sign a version off, watch it in use, and join it to a record system.")

Number = Annotated[str, typer.Argument(help="The version's number.")]
Day = Annotated[str | None, typer.Option(help="A day, such as 2027-01-15.")]
Reference = Annotated[str | None, typer.Option(help="The caller's own name for one patient.")]


@commands.command("list")
def list_models(url: Url = None, data_dir: DataDir = None) -> None:
    """Show every model, and the version that serves."""
    display.show_items(connect(url, data_dir).models(), "name", "version", "model", "target", "created_at")


@commands.command()
def show(name: str, version: Version = "champion", url: Url = None, data_dir: DataDir = None) -> None:
    """Show how good a version is."""
    display.show_version(find(name, version, url, data_dir))


@commands.command()
def promote(
    name: str,
    version: Number,
    reason: Annotated[str | None, typer.Option(help="For the audit trail.")] = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Let a version serve."""
    serves = find(name, version, url, data_dir).promote(reason)
    display.say(f"Version {version} {'serves' if serves else 'waits for a second person to approve it'}.")


@commands.command()
def approve(name: str, version: Number, url: Url = None, data_dir: DataDir = None) -> None:
    """Approve a promotion that someone else asked for."""
    find(name, version, url, data_dir).approve()
    display.say(f"Version {version} serves.")


@commands.command()
def decline(name: str, url: Url = None, data_dir: DataDir = None) -> None:
    """Decline or withdraw the promotion that waits."""
    find(name, None, url, data_dir).decline()


@commands.command()
def rollback(name: str, url: Url = None, data_dir: DataDir = None) -> None:
    """Serve the version before."""
    display.say(f"Version {find(name, None, url, data_dir).roll_back().version} serves.")


@commands.command()
def retire(
    name: str,
    version: Number,
    undo: Annotated[bool, typer.Option("--undo")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Stop a version from predicting, and keep its evidence."""
    model = find(name, version, url, data_dir)
    (model.reinstate if undo else model.retire)()
    display.say(f"Version {version} is {'in service again' if undo else 'retired'}.")


@commands.command()
def settings(
    name: str,
    keep_predictions_days: Annotated[int | None, typer.Option(help="Older ones are erased, and at 0 all.")] = None,
    needs_approval: Annotated[bool | None, typer.Option(help="Of a second person, for each promotion.")] = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Show or change a model's settings."""
    model = find(name, None, url, data_dir)
    changed = model.configure(keep_predictions_days=keep_predictions_days, needs_approval=needs_approval)
    display.show_items([changed], *changed)


@commands.command()
def monitor(name: str, since: Day = None, until: Day = None, url: Url = None, data_dir: DataDir = None) -> None:
    """Show its alerts, and how it has done on the outcomes that have come."""
    display.show_monitoring(find(name, None, url, data_dir).monitoring(since, until))


@commands.command()
def kept(
    name: str, reference: Reference = None, output: OutputFile = None, url: Url = None, data_dir: DataDir = None
) -> None:
    """Export the predictions that are kept."""
    display.write_csv(find(name, None, url, data_dir).export_predictions(reference), output)


@commands.command()
def erase(
    name: str,
    reference: Reference = None,
    all: Annotated[bool, typer.Option("--all")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Erase kept predictions."""
    display.say(f"Erased: {find(name, None, url, data_dir).erase_predictions(reference, all=all):,}.")


@commands.command()
def outcomes(
    name: str,
    file: InputFile,
    confirmed: Annotated[
        bool, typer.Option("--confirmed", help="Take numbers that are unlike those of training for real.")
    ] = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Join a file of late outcomes to the kept predictions, by its `reference` column."""
    model = find(name, None, url, data_dir)
    joined = model.add_outcomes(File(file, sheet, encoding, header_row), confirmed=confirmed)
    display.show_items([joined], "rows", "matched", "without_outcome", "unmatched")
    for notice in joined["notices"]:
        display.say(notice, "yellow")
    if joined["unmatched"]:
        display.say(f"No kept prediction has: {', '.join(joined['unmatched_references'])}", "yellow")
    display.show_monitoring(model.monitoring())


@commands.command()
def update(
    name: str,
    action: Literal["recalibrate", "retrain", "score"],
    version: Version = "champion",
    since: Day = None,
    until: Day = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Recalibrate, retrain or score a version on the patients whose outcomes have come."""
    model = find(name, version, url, data_dir)
    if action == "score":
        display.show_validation(model.validate_in_use(since, until))
    else:
        display.show_version(model.update(action, since, until))


@commands.command()
def bindings(
    name: str,
    file: Annotated[Path | None, typer.Option("--set", exists=True, dir_okay=False, help="New ones, as JSON.")] = None,
    suggest: Annotated[bool, typer.Option("--suggest", help="Print suggestions, to check and then set.")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Show or set where in a patient's record each feature comes from."""
    model = find(name, None, url, data_dir)
    if file:
        model.bind(json_object(file.read_bytes(), file))
    print(json.dumps(model.suggested_bindings() if suggest else model.bindings(), indent=2, ensure_ascii=False))


@commands.command()
def assess(name: str, file: JsonFile, version: Version = "champion", url: Url = None, data_dir: DataDir = None) -> None:
    """Print the RiskAssessment for one patient's FHIR bundle."""
    assessment = find(name, version, url, data_dir).assess(json_object(file.read_bytes(), file))
    print(json.dumps(assessment, indent=2, ensure_ascii=False))
