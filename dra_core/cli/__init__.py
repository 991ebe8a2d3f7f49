"""The `dra` command. Each subcommand is a module here with `add(subparsers)` and `run(args)`.

Those modules import heavy libraries only inside `run`, so that one command does not pay for another.
"""

import argparse
import importlib
import sys
from collections.abc import Sequence

from dra_core.errors import in_words

COMMANDS = ("app", "serve", "inspect", "embed", "analyze", "compare", "paper")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit code. A user's mistake gives one plain message."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments.insert(0, "app")
    about = "DR-A Studio. With no command, it starts the app, with the options that `dra app --help` lists."
    parser = argparse.ArgumentParser(prog="dra", description=about)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    wanted = arguments[:1] if arguments[0] in COMMANDS else COMMANDS
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in wanted}
    for module in modules.values():
        module.add(subparsers)
    args = parser.parse_args(arguments)
    try:
        return modules[args.command].run(args) or 0
    except Exception as error:
        if (words := in_words(error)) is None and not isinstance(error, OSError):
            raise
        print(f"dra: {words or error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1
