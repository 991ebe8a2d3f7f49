"""`dra embed`: only the embedding, as obsm["X_<method>"] for every kept cell."""

import argparse
import gc
import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from dra_core import methods
from dra_core.cli import options
from dra_core.errors import DraError
from dra_core.progress import Progress, within
from dra_core.settings import Settings

if TYPE_CHECKING:
    from anndata import AnnData


def add(subparsers: options.Subparsers) -> None:
    add_options(subparsers.add_parser("embed", help="write only the embedding", description=__doc__))


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="OUT.h5ad", help="the file to write")
    parser.add_argument("--method", choices=methods.METHODS, default="dra", help="default: dra")
    options.add_qc(parser)
    options.add_settings(parser)


def run(args: argparse.Namespace) -> None:
    with started(args) as (data, settings, progress):
        from dra_core.export.annotating import annotate
        from dra_core.features.feature import Annotations
        from dra_core.prepare import qc, subset

        read = data.n_obs
        if not args.no_qc:
            data = subset.shrink(data, qc.default_mask(data))
        codes = methods.embed(args.method, data, settings, within(progress, 0, 0.97))
        annotate(data, Annotations(obsm={f"X_{args.method}": codes}, uns={"dra_settings": settings.model_dump_json()}))
        write(data, args.out, progress)
    say_written(data.n_obs, read, args)


@contextmanager
def started(args: argparse.Namespace) -> Iterator[tuple["AnnData", Settings, Progress]]:
    """The data, the settings, and a progress bar for the work. Whatever can be refused is refused before that."""
    method = methods.find(args.method)
    settings = options.settings_from(args, method.usual_k)
    if reason := method.why_not(settings.k):
        raise DraError(reason)
    _check_out(args.out, args.paths)
    with options.progress_bar() as progress, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"\n{message}", file=sys.stderr)
        if args.method == "dra":
            _import_anndata_alone()
        data = options.read(args, within(progress, 0, 0.1))
        _check_room(data, args.out)
        if warning := method.warning(data.n_obs, settings):
            print(f"\n{warning}", file=sys.stderr)
        method.load()
        gc.freeze()
        gc.enable()
        yield data, settings, within(progress, 0.1, 1)


def say_written(kept: int, read: int, args: argparse.Namespace) -> None:
    left_out = f" Quality control left out {read - kept:,}" if kept < read else ""
    if left_out:
        left_out += "." if getattr(args, "drop_doublets", False) else "; --no-qc keeps them."
    print(f"Wrote {kept:,} cells to {args.out}.{left_out}", file=sys.stderr)


def _import_anndata_alone() -> None:
    """Finding Dask and xarray installed, anndata takes half a second to import them, for arrays that never occur."""
    hidden = [name for name in ("dask", "xarray") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import anndata  # noqa: F401
    finally:
        for name in hidden:
            del sys.modules[name]


def _check_out(out: Path, paths: list[Path]) -> None:
    if out.suffix.lower() != ".h5ad" or out.is_dir():
        raise DraError(f"--out needs the name of an .h5ad file, not {out}.")
    if not out.parent.is_dir():
        raise DraError(f"There is no folder {out.parent} to write into.")
    if not os.access(out.parent, os.W_OK):
        raise DraError(f"The folder {out.parent} cannot be written to.")
    for path in paths:
        if out.exists() and path.exists() and (out.samefile(path) or out.resolve().is_relative_to(path.resolve())):
            raise DraError(f"--out would overwrite the input {out}. Choose another name.")


def _check_room(data: "AnnData", out: Path) -> None:
    needed, free = data.X.data.nbytes + data.X.indices.nbytes, shutil.disk_usage(out.parent).free
    if needed > free:
        raise DraError(f"{out} needs over {needed / 1e6:,.1f} MB, and its disk has {free / 1e6:,.1f} MB free.")


def write(data: "AnnData", out: Path, progress: Progress) -> None:
    from dra_core.atomic import appearing
    from dra_core.io.writing import write_h5ad

    progress(0.97, "Writing")
    with appearing(out, durable=False) as partial:
        write_h5ad(data, partial)
