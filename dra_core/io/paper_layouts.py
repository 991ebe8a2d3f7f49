"""From the published files of each of the paper's data sets, in the order of their addresses, to labelled counts."""

import gzip
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from scipy.io import loadmat

from dra_core.errors import DraError
from dra_core.io.paper_sets import LABELS, POPULATIONS
from dra_core.io.part import named, to_csr
from dra_core.io.reading import read
from dra_core.progress import Progress, within


def zeisel(files: list[Path], progress: Progress) -> ad.AnnData:
    """Genes in rows, under eleven rows about the cells. The 7 types are the labels, and the 9 finer groups are kept."""
    about = pd.read_csv(files[0], sep="\t", header=None, nrows=10, dtype=str).iloc[:, 2:]
    table = pd.read_csv(files[0], sep="\t", header=None, skiprows=11, index_col=0).iloc[:, 1:]
    if table.isna().any(axis=None):
        raise DraError("a line is cut short")
    obs = named(about.iloc[7].to_numpy(), **{LABELS: about.iloc[8], "group": about.iloc[1]})
    return _cells(table.to_numpy(np.float32).T, obs, table.index.astype(str).to_numpy())


def macosko(files: list[Path], progress: Progress) -> ad.AnnData:
    """A dense table, and a list that gives most of its cells a cluster."""
    clusters = pd.read_csv(files[1], sep="\t", header=None, index_col=0, dtype=str)[1]
    return _labelled(read(files[0], progress=progress), "cluster " + clusters)


def zheng68k(files: list[Path], progress: Progress) -> ad.AnnData:
    """A 10x archive and a table of labels."""
    types = pd.read_csv(files[1], sep="\t", index_col="barcodes")["celltype"]
    return _labelled(read(files[0], progress=progress), types)


def zheng73k(files: list[Path], progress: Progress) -> ad.AnnData:
    """A 10x archive for each population. They become one sample, as a column of samples would give the labels away."""
    step = 1 / len(files)
    parts = [read(file, progress=within(progress, i * step, (i + 1) * step)) for i, file in enumerate(files)]
    data = ad.concat(parts, merge="same", label=LABELS, keys=POPULATIONS, index_unique="-")
    return ad.AnnData(data.X, data.obs[[LABELS]], data.var)


def rosenberg(files: list[Path], progress: Progress) -> ad.AnnData:
    """A MATLAB file whose strings are padded with spaces."""
    with gzip.open(files[0]) as file:
        content = loadmat(file, spmatrix=True)
    types, origins, genes = (np.char.strip(content[key]) for key in ("cluster_assignment", "sample_type", "genes"))
    obs = named([f"nucleus{i}" for i in range(len(types))], **{LABELS: types, "sample_type": origins})
    return _cells(content["DGE"], obs, genes)


def _cells(matrix: object, obs: pd.DataFrame, genes: np.ndarray) -> ad.AnnData:
    return ad.AnnData(to_csr(matrix), obs.astype("category"), named(genes))


def _labelled(data: ad.AnnData, labels: pd.Series) -> ad.AnnData:
    """The cells that have a label."""
    if labels.isna().any() or not labels.index.isin(data.obs_names).all():
        raise DraError("the list of labels does not match the cells")
    kept = data.obs_names.isin(labels.index)
    obs = labels[data.obs_names[kept]].astype("category").to_frame(LABELS).rename_axis(None)
    return ad.AnnData(data.X[kept], obs, data.var)
