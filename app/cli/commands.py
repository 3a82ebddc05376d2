"""The commands' arguments. Each imports its own machinery, so that `--help` and the clients start quickly."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli import client, display
from app.cli.client import DEFAULT_URL, Service, Upload

# Typer's own tracebacks print local variables, which may hold patients.
commands = typer.Typer(
    help="Train and serve clinical prediction models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
keys = typer.Typer(help="Manage a running service's keys.", no_args_is_help=True)
commands.add_typer(keys, name="keys")

DataDir = Annotated[
    Path | None, typer.Option(envvar="MAXMINUS_DATA_DIR", help="Holds the embedded database and the first key.")
]
Url = Annotated[str, typer.Option(envvar="MAXMINUS_URL", help="Where the service runs.")]
Version = Annotated[str, typer.Option(help="A version's number or an alias.")]
InputFile = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="CSV, Excel, SPSS, Stata, SAS, Parquet, JSON or HTML.")
]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet, or the file in a zip.")]
Encoding = Annotated[str | None, typer.Option(help="The text's encoding, such as cp1252 or gbk.")]
HeaderRow = Annotated[int | None, typer.Option(min=0, help="The line that names the columns, or 0 for none.")]
OutputFile = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="By default the CSV is printed.")
]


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
    url: Url = DEFAULT_URL,
    data_dir: DataDir = None,
) -> None:
    """Upload a table to a running service, train on it and show the result."""
    of_times: dict[str, Any] = {"time": time, "start": start, "end": end, "event": event, "censored": censored}
    of_times |= {"competing": competing, "horizons": horizon, "unit": unit}
    given: dict[str, Any] = {
        "target": target,
        "outcome": client.outcome_of(kind, order, of_times),
        "name": name,
        "exclude": exclude,
        "group": group,
        "site": site,
        "date": date,
        "positive_class": positive_class,
        "compare_with": compare_with,
    }
    request = client.job_request(file, given, option or [], job)
    display.train_and_show(Service.find(url, data_dir), Upload.of(file, sheet, encoding, header_row), request)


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
    url: Url = DEFAULT_URL,
    data_dir: DataDir = None,
) -> None:
    """Upload another labelled table to a running service, and show how a model does on it."""
    display.validate_and_show(
        Service.find(url, data_dir),
        client.version_path(name, version),
        Upload.of(file, sheet, encoding, header_row),
        client.job_fields(job),
        recalibrate=recalibrate,
    )


@commands.command()
def predict(
    name: str,
    file: InputFile,
    version: Version = "champion",
    output: OutputFile = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    url: Url = DEFAULT_URL,
    data_dir: DataDir = None,
) -> None:
    """Score a file of patients with a running service's model."""
    display.write_scores(
        Service.find(url, data_dir).score(name, version, Upload.of(file, sheet, encoding, header_row)), output
    )


@commands.command()
def export(
    name: str,
    what: Literal["report", "word", "figures", "equation", "held-out-predictions", "label-review", "bundle"],
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False)],
    version: Version = "champion",
    url: Url = DEFAULT_URL,
    data_dir: DataDir = None,
) -> None:
    """Save a version's report, figures, equation, row-by-row results or bundle."""
    path = f"{client.version_path(name, version)}/{'report?format=docx' if what == 'word' else what}"
    display.save(Service.find(url, data_dir).call("GET", path).content, output)


@commands.command()
def compare(
    name: str,
    against: Annotated[str, typer.Option(help="The other version.")],
    version: Version = "champion",
    url: Url = DEFAULT_URL,
    data_dir: DataDir = None,
) -> None:
    """Show how two versions differ, on the rows that both held out."""
    path = f"{client.version_path(name, version)}/evaluation"
    display.show_against(Service.find(url, data_dir).call("GET", path, params={"against": against}).json())


@commands.command()
def threshold(
    name: str,
    threshold: float,
    version: Version = "champion",
    positive_class: Annotated[str | None, typer.Option(help="The event, where the version has none.")] = None,
    reason: Annotated[str | None, typer.Option(help="For the report.")] = None,
    url: Url = DEFAULT_URL,
    data_dir: DataDir = None,
) -> None:
    """Make a version that calls its labels from this risk, without training."""
    given = {"threshold": threshold, "positive_class": positive_class, "reason": reason}
    path = f"{client.version_path(name, version)}/threshold"
    display.show_version(Service.find(url, data_dir).call("POST", path, json=given).json())


@commands.command()
def revise(
    name: str,
    relabel: Annotated[list[str] | None, typer.Option(help="A row and its new label, such as 17=yes.")] = None,
    exclude: Annotated[list[int] | None, typer.Option(help="A row to leave out.")] = None,
    accept: Annotated[list[int] | None, typer.Option(help="A row whose label was checked, and stands.")] = None,
    train: Annotated[bool, typer.Option("--train", help="Also run the version's job on the new table.")] = False,
    version: Version = "champion",
    url: Url = DEFAULT_URL,
    data_dir: DataDir = None,
) -> None:
    """Make a new table from a version's, with some labels revised. `export label-review` lists the doubtful ones."""
    decisions = client.decisions_of(relabel or [], exclude or [], accept or [])
    display.revise_and_show(Service.find(url, data_dir), client.version_path(name, version), decisions, train=train)


@commands.command()
def score(
    bundle: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    file: InputFile,
    output: OutputFile = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
) -> None:
    """Score a file with a downloaded bundle. Needs no service and no torch."""
    from ml.prediction.files import score_file

    upload = Upload.of(file, sheet, encoding, header_row)
    display.write_scores(score_file(bundle.read_bytes(), upload.data, upload.options).csv, output)


@commands.command()
def preview(
    file: InputFile,
    columns: Annotated[str, typer.Option(help="Corrections to try, as JSON like a job's `columns`.")] = "{}",
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
) -> None:
    """Show how a file is read: its columns and its first rows. Needs no service."""
    from app.cli.preview import show_preview

    show_preview(Upload.of(file, sheet, encoding, header_row), columns)


@keys.command("create")
def create_key(
    name: str,
    role: Annotated[Literal["admin", "train", "predict"], typer.Option()],
    url: Url = DEFAULT_URL,
    data_dir: DataDir = None,
) -> None:
    """Make a key and print it, this once."""
    print(Service.find(url, data_dir).call("POST", "/v1/keys", json={"name": name, "role": role}).json()["key"])


@keys.command("list")
def list_keys(url: Url = DEFAULT_URL, data_dir: DataDir = None) -> None:
    """Show every key's name and role."""
    display.show_keys(Service.find(url, data_dir).call("GET", "/v1/keys", params={"limit": 500}).json()["items"])


@keys.command("revoke")
def revoke_key(name: str, url: Url = DEFAULT_URL, data_dir: DataDir = None) -> None:
    """Stop a key from working, at once."""
    Service.find(url, data_dir).call("DELETE", f"/v1/keys/{client.segment(name)}")
