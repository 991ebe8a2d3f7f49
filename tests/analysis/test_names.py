import numpy as np
import pytest
import scipy.sparse as sp

from dra_core.analysis import marker_lists
from dra_core.analysis.markers import markers
from dra_core.analysis.names import UNSURE, suggest
from dra_core.errors import DraError
from dra_core.prepare.entries import entries

T, B, ISLET = "CD3D CD3E CD3G TRAC", "MS4A1 CD79A CD79B CD19 BANK1 CD22 BLK FCRLA", "CHGA CHGB SCG5 INSM1 SCGN CPLX2"
GENES = ["INS", "IAPP", "GCG", "TTR", "SST", "CD3D"]


def suggested(*clusters, lists=None):
    """The suggestions for clusters that each express the genes in their text, and hardly any other."""
    genes = sorted({gene for cluster in clusters for gene in cluster.split()})
    rates = np.repeat([[3 if gene in cluster.split() else 0.02 for gene in genes] for cluster in clusters], 50, axis=0)
    values = sp.csr_matrix(np.log1p(np.random.default_rng(0).poisson(rates)))
    return suggest(markers(entries(values), np.repeat(range(len(clusters)), 50), genes), lists)


def test_clear_clusters_are_named_with_their_genes_and_others_are_unsure():
    table = suggested(T, B, "INS IAPP", "CD14")
    assert table["name"].tolist() == ["T cell", "B cell", UNSURE, UNSURE]
    assert set(table["genes"][0].split(", ")) == set(T.split())
    assert table["best_guess"][3] == "CD14+ Monocyte"


def test_mouse_genes_get_the_mouse_lists():
    table = suggested("Cd3d Cd3e Lat Thy1 Lef1 Trac", "Hba-a1 Hba-a2 Hbb-bs Hbb-bt")
    assert table["name"].tolist() == ["T cell", "Red blood cell"]


def test_a_subtype_is_told_from_the_other_clusters_of_its_lineage():
    table = suggested(T, f"{T} FOXP3 IL2RA CTLA4 RTKN2 DUSP4 CCR10 STAM", B, "INS")
    assert table["name"][:2].tolist() == ["T cell", "T regulatory cell"]
    assert table["lineage"][:2].tolist() == ["T cell", "T cell"]


def test_a_tissues_own_types_are_offered_only_in_that_tissue():
    lung = {kind.name: " ".join(kind.weights) for kind in marker_lists.bundled()["Human lung"]}
    assert suggested(ISLET, T, B)["name"][0] == UNSURE
    in_lung = suggested(ISLET, lung["Alveolar type II cell"], lung["Ciliated cell"])
    assert in_lung["name"][0] == "Pulmonary neuroendocrine cell"


def test_own_lists_name_clusters_and_split_evidence_is_unsure():
    lists = marker_lists.parse("Beta: ins, iapp\nAlpha: GCG TTR\nDelta: SST, CD3D-")
    table = suggested("INS IAPP", "GCG TTR", "INS IAPP GCG TTR", "SST", "SST CD3D", lists=lists)
    assert table["name"].tolist() == ["Beta", "Alpha", UNSURE, "Delta", UNSURE]


@pytest.mark.parametrize(
    "text",
    [
        "Beta cell: INS, IAPP\n\nAlpha: GCG+; TTR\n",
        "\ufeffBeta cell,INS,IAPP,\r\nAlpha,GCG,TTR,\r\n",
        'cell type,markers\nBeta cell,"INS, IAPP"\nAlpha,"GCG, TTR"',
        "cell_type;gene\nBeta cell;INS\nBeta cell;IAPP\nAlpha;GCG\nAlpha;TTR",
        "gene\tcell type\nINS\tBeta cell\nIAPP\tBeta cell\nGCG\tAlpha\nTTR\tAlpha",
        '"","p","cluster","gene"\n1,0,Beta cell,INS\n2,0,Beta cell,IAPP\n3,0,Alpha,GCG\n4,0,Alpha,TTR',
        "INS,Beta cell\nIAPP,Beta cell\nGCG,Alpha\nTTR,Alpha",
        "Beta cell\tAlpha\nINS\tGCG\nIAPP\tTTR",
    ],
)
def test_own_lists_mean_the_same_in_every_layout(text):
    lists = {kind.name: kind.weights for kind in marker_lists.parse(text, GENES)}
    assert lists == {"Beta cell": {"INS": 1, "IAPP": 1}, "Alpha": {"GCG": 1, "TTR": 1}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" \n", "no marker lists"), ("INS\nGCG", "needs a cell type"), (": INS", "needs a cell type"), ("A: XYZ", "None")],
)
def test_unusable_lists_say_why(text, cause):
    with pytest.raises(DraError, match=cause):
        marker_lists.parse(text, GENES)
