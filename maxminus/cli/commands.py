"""The commands that the light install has too."""

import sys
from importlib.metadata import distributions
from typing import Annotated

import typer
from rich.console import Console

from maxminus import MaxminusError
from maxminus.cli import administration, in_use, predicting, training
from maxminus.cli.arguments import group
from ml.messages import ExplainedError

commands = group("Train and serve clinical prediction models.")
commands.add_typer(training.commands)
commands.add_typer(predicting.commands)
commands.add_typer(in_use.commands, name="models")
commands.add_typer(administration.keys, name="keys")
commands.add_typer(administration.access, name="access")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        (installed, *_) = (each for name in ("maxminus", "maxminus-client") for each in distributions(name=name))
        print(installed.name, installed.version)
        raise typer.Exit


@commands.callback()
def _common(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def run() -> None:
    try:
        commands()
    except (MaxminusError, ExplainedError) as error:
        fail(error.detail)
    except OSError as error:
        fail(str(error))


def fail(message: str) -> None:
    Console(stderr=True, markup=False, highlight=False, soft_wrap=True).print(f"Error: {message}", style="red")
    sys.exit(1)
