"""The command of the light install, which has no service."""

import sys

from maxminus.client.bundles import LIBRARY


def cli() -> None:
    sys.path.insert(0, str(LIBRARY))
    from maxminus.cli.commands import run

    run()
