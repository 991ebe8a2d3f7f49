"""Which genes are mitochondrial, by symbol or by id."""

import numpy as np
import pandas as pd

_GENOME = r"(?:[a-z0-9.-]+_+)?"  # Cell Ranger's prefix in a reference of several species
_SYMBOL = rf"(?i){_GENOME}(?:mt[-:]|mt[._](?:nd|co|atp|cyt?b|rnr|t[a-z]\d?$)|ATMG\d{{5}})"
_PROTEINS = r"(?i)(?:mt)?(?:nd[1-6]|nd4l|cox?[1-3]|atp[68]|cyt?b)|nduo-[1-6]|ndfl-4|ctc-[1-3]|ctb-1|atp-6"

# The 37 genes of the mitochondrial genome.
_HUMAN = (
    *(198888, 198763, 198804, 198712, 228253, 198899, 198938, 198840, 212907, 198886, 198786, 198695, 198727),
    *(211459, 210082, 210049, 210077, 209082, 210100, 210107, 210112, 210117, 210127, 210135, 210140, 210144),
    *(210151, 210154, 210156, 210164, 210174, 210176, 210184, 210191, 210194, 210195, 210196),
)
_MOUSE = (*range(64336, 64362), *range(64363, 64373), 65947)
_IDS = {f"ENSG{number:011}" for number in _HUMAN} | {f"ENSMUSG{number:011}" for number in _MOUSE}
_IDS |= {f"FBgn{number:07}" for number in range(13672, 13711)}


def mitochondrial(var: pd.DataFrame) -> np.ndarray:
    """A mask of the genes on the mitochondrial genome."""
    names = var.index.astype(str)
    found = np.asarray(names.str.match(_SYMBOL))
    for ids in [names, *([pd.Index(var["gene_id"].astype(str))] if "gene_id" in var else [])]:
        found = found | ids.str.replace(r"^.*_|\.\d+$", "", regex=True).isin(_IDS)
    if not found.any():
        # Many species' references have no prefix. COX1 alone may be another gene, so most of the set must be there.
        bare = np.asarray(names.str.fullmatch(_PROTEINS))
        return bare if bare.sum() >= 7 else found
    return found
