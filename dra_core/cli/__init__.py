"""The `dra` command. Each subcommand is a module here with `add(subparsers)` and `run(args)`.

Those modules import heavy libraries only inside `run`, so that one command does not pay for another.
"""

import argparse
import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata

from dra_core.errors import in_words

COMMANDS = ("app", "shortcut", "serve", "inspect", "embed", "analyze", "compare", "paper")


def program() -> None:
    """What the `dra` executable runs."""
    if sys.argv[1:2] not in (["embed"], ["analyze"]):
        sys.exit(main())
    # Their imports make a great many objects. Searching those for garbage, and taking them apart at the end, would
    # be a tenth of a small analysis. `embed.started` has garbage collected again.
    gc.disable()
    gc.set_threshold(200_000)
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own pool keeps what tables have let go
    code = main()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit code. A user's mistake gives one plain message."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # into a file or a pipe, Windows writes an encoding with no Greek
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version")):
        arguments.insert(0, "app")
    about = "DR-A Studio. With no command, it starts the app, with the options that `dra app --help` lists."
    parser = argparse.ArgumentParser(prog="dra", description=about)
    parser.add_argument("--version", action="version", version=f"DR-A Studio {metadata.version('dra-studio')}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    wanted = arguments[:1] if arguments[0] in COMMANDS else COMMANDS
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in wanted}
    for module in modules.values():
        module.add(subparsers)
    args = parser.parse_args(arguments)
    try:
        with _tidy_when_terminated():
            return modules[args.command].run(args) or 0
    except Exception as error:
        if (words := in_words(error)) is None and not isinstance(error, OSError):
            raise
        print(f"dra: {words or error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


@contextmanager
def _tidy_when_terminated() -> Iterator[None]:
    """A scheduler's SIGTERM or a closed terminal unwinds the work as Ctrl+C does, so its temporary files go."""
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [ending for ending in endings if signal.getsignal(ending) == signal.SIG_DFL]  # nohup ignores SIGHUP
    received = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        raise SystemExit(1)

    for ending in fatal:
        signal.signal(ending, unwind)
    try:
        yield
    finally:
        for ending in fatal:
            signal.signal(ending, signal.SIG_DFL)
        if received:  # the process ends by that signal after all, and waits for no thread
            signal.raise_signal(received[0])
