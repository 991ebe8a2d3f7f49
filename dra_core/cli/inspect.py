"""`dra inspect`: say what the reader makes of some files."""

import argparse
import json
from pathlib import Path
from typing import Any


def add(subparsers: Any) -> None:
    """Declare the command."""
    parser = subparsers.add_parser("inspect", help="say what is in some files, before any filter")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files, folders or archives")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    """Print the figures, the guesses and what was set aside."""
    from dra_core import io
    from dra_core.io.report import Report

    print(json.dumps(Report.of(io.read(args.paths)).model_dump()))
