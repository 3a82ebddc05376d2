"""The command of the light install, which has no service."""

import sys

from maxminus.client.bundles import LIBRARY

_ANY_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}


def cli() -> None:
    sys.path.insert(0, str(LIBRARY))
    from maxminus.cli.commands import commands, fail, run

    for name in ("serve", "worker", "demo", "backup", "restore"):
        register = commands.command(name, hidden=True, context_settings=_ANY_ARGUMENTS)
        register(lambda: fail("This is the light install. That command needs the whole service: `pip install .`"))
    run()
