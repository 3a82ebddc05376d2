"""The command. Those that run the service are here, and those that talk to one are in `maxminus.cli`."""

from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from maxminus.cli.arguments import DataDir
from maxminus.cli.commands import commands, fail, run

Host = Annotated[str, typer.Option(help="The address to listen on.")]


Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@commands.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Run the API and the web pages, and a worker too unless MAXMINUS_BROKER_URL is set."""
    from app.core.settings import load_settings
    from maxminus import serving

    serving.serve(load_settings(data_dir), host, port)


@commands.command()
def worker(
    check: Annotated[bool, typer.Option("--check", help="Only say whether this machine has a live worker.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Run jobs from MAXMINUS_BROKER_URL, one at a time."""
    from app.core.settings import load_settings
    from maxminus import running

    (running.check_worker if check else running.work)(load_settings(data_dir))


@commands.command()
def demo(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Serve, train on two example tables, predict for a patient, and keep serving."""
    from app.core.settings import load_settings
    from maxminus import serving
    from maxminus.cli.demo import run_demo

    serving.serve(load_settings(data_dir), host, port, when_ready=run_demo)


@commands.command()
def backup(file: Path, data_dir: DataDir = None) -> None:
    """Copy the embedded database to a new file. The service may be running."""
    from app.core.settings import load_settings
    from app.db import backups

    backups.back_up(load_settings(data_dir).database, file)


@commands.command()
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], data_dir: DataDir = None) -> None:
    """Put a backup into a data folder that has no database."""
    from app.core.settings import load_settings
    from app.db import backups

    backups.restore(file, load_settings(data_dir).database)


def cli() -> None:
    try:
        run()
    except ValidationError as error:
        fail(" ".join(f"MAXMINUS_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors()))
