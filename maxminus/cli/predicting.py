"""Commands that use a model. Those that need no service import the science only when they run."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from maxminus import File, MaxminusError
from maxminus.cli import display
from maxminus.cli.arguments import (
    DataDir,
    Encoding,
    HeaderRow,
    InputFile,
    OutputFile,
    Sheet,
    Url,
    Version,
    find,
)
from maxminus.client.jobs import printable
from maxminus.client.models import Export

_SUFFIXES: dict[Export, str] = {
    "report": ".html", "word": ".docx", "held-out-predictions": ".csv", "equation": ".json", "label-review": ".json",
    "figures": ".zip", "bundle": ".zip", "mlflow": ".zip",
}  # fmt: skip

commands = typer.Typer()


@commands.command()
def predict(
    name: str,
    file: InputFile,
    version: Version = "champion",
    output: OutputFile = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Score a file of patients with a running service's model."""
    _check_output(output, file)
    with warnings.catch_warnings(record=True) as alerts:
        scored = find(name, version, url, data_dir).score(File(file, sheet, encoding, header_row))
    for alert in alerts:
        typer.echo(printable(f"Warning: {alert.message}"), err=True)
    display.write_csv(scored, output)


@commands.command()
def interview(name: str, version: Version = "champion", url: Url = None, data_dir: DataDir = None) -> None:
    """Answer the most telling questions about a patient, until more are unlikely to change the result."""
    model, patient, skipped = find(name, version, url, data_dir), dict[str, str](), list[str]()
    answer = model.ask(patient, ask_next=True)
    while answer["next_questions"] and not answer["is_settled"]:
        feature = answer["next_questions"][0]["feature"]
        typed = typer.prompt(f"{printable(feature)} (or Enter, if not known)", "", show_default=False).strip()
        skipped += [] if typed else [feature]
        try:
            answer = model.ask(patient | {feature: typed}, ask_next=True, cannot_answer=skipped)
        except MaxminusError as error:
            if error.code != "unreadable_value":
                raise
            display.say(error.detail)
            continue
        skipped += [feature] if typed and feature in answer["imputed"] else []
        patient[feature] = typed
        for warning in answer["warnings"]:
            if warning["column"] == feature:
                display.say(warning["message"], "yellow")
    display.show_prediction(answer)


@commands.command()
def export(
    name: str,
    what: Export,
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False)],
    version: Version = "champion",
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Save a version's report, figures, equation, row-by-row results, bundle or MLflow model."""
    if output.suffix.lower() in set(_SUFFIXES.values()) - {_SUFFIXES[what]}:
        raise MaxminusError("invalid_request", f"That export is a {_SUFFIXES[what]} file, so name it as one.")
    find(name, version, url, data_dir).export(what, output)


@commands.command()
def score(
    bundle: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    file: InputFile,
    output: OutputFile = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
) -> None:
    """Score a file with a downloaded bundle, once its test cases pass. Needs no service and no torch."""
    from ml.prediction.files import score_with
    from ml.prediction.travelling import open_checked
    from ml.tables.options import ReadOptions

    _check_output(output, file, bundle)
    table, (predictor, about) = File(file, sheet, encoding, header_row), open_checked(bundle.read_bytes())
    if about.cases:
        passed = f"{about.name}, version {about.version}: its {len(about.cases)} test cases pass."
        typer.echo(printable(f"{passed} {about.intended_use or ''}".strip()), err=True)
    display.write_csv(score_with(predictor, table.read(), ReadOptions(**table.reading)).csv, output)


@commands.command()
def preview(
    file: InputFile,
    columns: Annotated[str, typer.Option(help="Corrections to try, as JSON like a job's `columns`.")] = "{}",
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
) -> None:
    """Show how a file is read: its columns and its first rows. Needs no service."""
    from maxminus.cli.preview import show_preview

    show_preview(File(file, sheet, encoding, header_row), columns)


def _check_output(output: Path | None, *inputs: Path) -> None:
    if output and output.exists() and any(map(output.samefile, inputs)):
        raise MaxminusError("invalid_request", f"--output would overwrite {output}, which this command reads.")
