"""What several commands take."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from app.core.folders import default_data_dir, key_file
from maxminus import Client, MaxminusError, Model

DataDir = Annotated[
    Path | None, typer.Option(envvar="MAXMINUS_DATA_DIR", help="Holds the embedded database and the first key.")
]
Url = Annotated[
    str | None, typer.Option(envvar="MAXMINUS_URL", help="Where the service runs. By default on port 8000 here.")
]
Version = Annotated[str, typer.Option(help="A version's number or an alias.")]
InputFile = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="CSV, Excel, SPSS, Stata, SAS, Parquet, JSON or HTML.")
]
JsonFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet, or the file in a zip.")]
Encoding = Annotated[str | None, typer.Option(help="The text's encoding, such as cp1252 or gbk.")]
HeaderRow = Annotated[int | None, typer.Option(min=0, help="The line that names the columns, or 0 for none.")]
OutputFile = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="By default the CSV is printed.")
]


def group(help: str) -> typer.Typer:
    # Typer's own tracebacks print local variables, which may hold patients.
    return typer.Typer(help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def connect(url: str | None, data_dir: Path | None) -> Client:
    """With the key from the environment, or else the one in the data folder."""
    if key := os.environ.get("MAXMINUS_KEY") or os.environ.get("MAXMINUS_ADMIN_KEY"):
        return Client(url, key)
    if not (path := key_file(data_dir or default_data_dir())).is_file():
        raise MaxminusError(
            "missing_key",
            f"There is no key in {path}. Start `maxminus serve`, give its --data-dir, or set MAXMINUS_KEY.",
        )
    return Client(url, path.read_text())


def find(name: str, version: str | None, url: str | None, data_dir: Path | None) -> Model:
    return connect(url, data_dir).model(name, version)


def json_object(text: str | bytes, source: object) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise MaxminusError("invalid_request", f"{source} must be a JSON object.") from None
