import base64
import csv
import io
import json
import re
import shlex
import zipfile
from html.parser import HTMLParser
from importlib import metadata
from xml.etree import ElementTree

import anndata as ad
import h5py
import matplotlib
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

from dra_core import atomic, cli, work
from dra_core.errors import DraError
from dra_core.export import exporting, items
from dra_core.export.archives import MANIFEST, is_analysis, open_analysis, write_analysis
from dra_core.export.methods import describe
from dra_core.export.tables import write_csv
from dra_core.features import importing, training
from dra_core.features.citations import Citations
from dra_core.features.conditions import answers
from dra_core.features.importing import label_sheets
from dra_core.features.importing.feature import quality_rules
from dra_core.features.training import methods
from dra_core.prepare.qc import Cutoffs, Filter
from dra_core.settings import preset
from dra_core.store import Workspace, files
from dra_core.store.limits import Limits
from dra_core.study.view import view_of
from tests.analysed import AWKWARD, analysed, finished, train
from tests.support import simulated


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return analysed(Workspace.open(tmp_path_factory.mktemp("exported")))


def exported(run, what):
    job = exporting.find(run, what) or exporting.new(run, what)
    work.execute(job.folder)
    assert job.status.state == "done", job.status.message
    return exporting.result(job)[0]


def rows_of(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_csv_keeps_numbers_and_makes_formulas_text(tmp_path):
    texts = ["=1+1", " +x", "\t@y", "a;=2", 'β, "quoted"\nline', "CD4+ T-cell", None]
    write_csv(pd.DataFrame({"=head": texts, "n": [-1.5, 1e-300, np.nan, 1, 2, 3, 4]}), tmp_path / "table.csv")
    heading, *rows = rows_of((tmp_path / "table.csv").read_bytes())
    assert heading == ["'=head", "n"]
    assert [row[0] for row in rows] == ["'=1+1", "' +x", "'\t'@y", "a;'=2", *texts[4:6], ""]
    assert [row[1] for row in rows[:3]] == ["-1.5", "1e-300", ""]


def test_every_table_is_whole_and_holds_no_formula(run):
    with zipfile.ZipFile(exported(run, "tables")) as archive:
        tables = {name[3:]: rows_of(archive.read(name)) for name in archive.namelist()}
    assert len(tables["cells.csv"]) == 1 + len(run.cells)
    assert len(tables["marker-genes-of-each-cell-type.csv"]) == 1 + 3 * 120
    assert "p_value" not in tables["1-1-after-against-before-positive-is-higher-in-after.csv"][0]
    cells = {cell for rows in tables.values() for row in rows for cell in row}
    assert {"'=1+1", "'=gene", "'@before", "'-after"} <= cells
    assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]


@pytest.mark.slow
def test_every_figure_comes_in_three_formats_with_its_text_as_text(run):
    with zipfile.ZipFile(exported(run, "figures")) as archive:
        assert len(archive.namelist()) == 3 * len(items.figures(view_of(run))) >= 24
        svg, pdf, png = (archive.read(f"{kind}/01-map-of-cell-types.{kind}") for kind in ("svg", "pdf", "png"))
    assert set(AWKWARD) <= set(ElementTree.fromstring(svg).itertext())
    assert b"/FontFile2" in pdf
    assert png.startswith(b"\x89PNG")


@pytest.mark.slow
def test_scanpy_plots_the_h5ad_and_nothing_of_the_users_is_lost(run):
    matplotlib.use("agg")
    data = ad.read_h5ad(exported(run, "h5ad"))
    reference = run.load()
    assert (data.layers["counts"] != reference.X).nnz == 0
    sc.pp.normalize_total(reference)
    np.testing.assert_allclose(data.X.toarray(), np.log1p(reference.X.toarray()), rtol=1e-5)
    assert set(data.obs["cell_name"]) == set(AWKWARD)
    assert data.obs["leiden_from_file"].equals(reference.obs["leiden"])
    assert {"X_dra", "X_tsne", "X_tsne_from_file"} <= set(data.obsm)
    assert sc.pl.tsne(data, color=["leiden", "cell_name", "gene5"], show=False)
    assert sc.pl.rank_genes_groups_dotplot(data, n_genes=2, dendrogram=False, show=False)


def test_the_h5ad_uses_only_the_encodings_that_old_readers_know(run):
    found = set()
    with h5py.File(exported(run, "h5ad")) as file:
        file.visititems(lambda name, item: found.add(item.attrs.get("encoding-type")))
    known = {"array", "string-array", "rec-array", "csr_matrix", "dataframe", "categorical", "dict", "string"}
    assert found <= known | {"numeric-scalar", None}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_stands_alone_and_keeps_text_as_text(run):
    page = Page(exported(run, "report"))
    assert {*AWKWARD, "<i>My</i> ../cells"} <= set(page.texts)
    assert not {tag for tag, _ in page.tags} & {"script", "link", "i", "b"}
    assert all(re.fullmatch(r"#[\w-]+", dict(attributes)["href"]) for tag, attributes in page.tags if tag == "a")
    images = [attributes["src"].partition(",") for tag, attributes in page.tags if tag == "img"]
    assert {head for head, _, _ in images} == {"data:image/svg+xml;base64"} and len(images) >= 5
    assert set(AWKWARD) <= set(ElementTree.fromstring(base64.b64decode(images[0][2])).itertext())
    text = " ".join(page.texts)
    for fact in ("in 4 dimensions", "40 Adam steps of 64 cells", "seed 3", "on the 120 most", "BMC Bioinformatics"):
        assert fact in text
    assert "voom" not in text and "described, not tested" in text


def test_the_reports_command_repeats_the_analysis(run, tmp_path, monkeypatch):
    command = next(text for text in Page(exported(run, "report")).texts if text.startswith("dra analyze"))
    name = shlex.split(command)[2]
    (tmp_path / name).write_bytes(exported(run, "h5ad").read_bytes())
    monkeypatch.chdir(tmp_path)
    cli.main(shlex.split(command)[1:])
    repeated = ad.read_h5ad("repeated.h5ad")
    np.testing.assert_array_equal(repeated.obsm["X_dra"], run.array("codes"))
    assert repeated.obs["leiden"].astype(int).tolist() == run.array("leiden").tolist()


@pytest.mark.parametrize("values", ["normalised", "log"])
def test_a_flat_run_of_chosen_cells_without_labels_or_counts_exports_too(workspace, values):
    data = simulated(cells=90, genes=60, types=1)
    data.X, data.obs, data.uns["dra_values"] = data.X.log1p(), data.obs[[]], values
    run = training.new(importing.add(workspace, data), preset(k=2, steps=10, batch_size=16), np.arange(10, 40))
    work.execute(run.folder)
    text = " ".join(Page(exported(run, "report")).texts)
    assert "A selection of 30 cells" in text
    assert "the embedding itself" in text
    written = ad.read_h5ad(exported(run, "h5ad"))
    assert written.obs_names.tolist() == data.obs_names[10:40].tolist()
    assert list(filter(None, written.layers)) == ([] if values == "log" else [values])
    assert len(zipfile.ZipFile(exported(run, "tables")).namelist()) == 6


def test_the_methods_follow_the_settings():
    settings, cite = preset("paper", 2, d2_weight=0, distance="wasserstein", batch="lane"), Citations()
    cutoffs = Filter(samples={"a": Cutoffs(min_genes=200), "b": Cutoffs(min_genes=1250)})
    text = " ".join([*quality_rules(cutoffs), methods.model(settings, 720, cite)])
    for said in ("200 to 1,250 detected", "highest variance", "Wasserstein", "Harmony [2]"):
        assert said in text
    for unsaid in ("mitochondrial", "reconstructions", "rare cells"):
        assert unsaid not in text
    assert [reference.split()[0] for reference in cite.references] == ["Lin", "Korsunsky"]


def test_the_methods_say_when_a_large_set_was_trained_on_a_sample():
    assert "a sample of 30,000 cells, and then embedded all 50,000" in methods.training(preset(), 50_000, 77, "CPU")
    assert "sample" not in methods.training(preset(), 30_000, 77, "CPU")


def test_the_report_lists_just_the_packages_that_made_its_results(run):
    listed = dict(describe(view_of(run)).settings)
    for package in ("torch", "graspologic-native", "statsmodels"):
        assert listed[package] == metadata.version(package)
    assert not listed.keys() & {"scanpy", "openTSNE", "umap-learn"}


def test_the_command_of_a_continued_run_keeps_the_users_text_as_one_argument(workspace):
    data = simulated(60, 40, batches=2)
    data.obs["lane; $(x)"] = data.obs["batch"]
    run = finished(training.continuation(train(importing.add(workspace, data), steps=4, batch="lane; $(x)")))
    view_of(run).clustering.choose(method="kmeans", count=6)
    described = describe(view_of(run))
    assert {"--batch=lane; $(x)", "--steps=8"} <= set(shlex.split(described.command))
    assert "not the same" in described.repeating
    assert "6 clusters by k-means" in described.paragraph and "Leiden" not in described.paragraph


def test_a_colleague_gets_the_same_analysis(run, workspace):
    view_of(run).clustering.choose(method="kmeans", count=5)
    try:
        path, mine = exported(run, "analysis"), view_of(run)
    finally:
        view_of(run).clustering.choose(method="leiden")
    assert is_analysis(path)
    opened, again = open_analysis(workspace, path), open_analysis(workspace, path)
    theirs = view_of(opened)
    assert opened.dataset != again.dataset
    assert (opened.load().X != run.load().X).nnz == 0
    assert opened.dataset.obs.equals(run.dataset.obs)
    assert (opened.dataset.title, opened.settings) == (run.dataset.title, run.settings)
    assert theirs.clustering.numbers.tolist() == mine.clustering.numbers.tolist()
    assert (theirs.types.names, theirs.types.colours) == (mine.types.names, mine.types.colours)
    assert [bool(one.run) for one in answers.answered(theirs)["-after"]] == [True] * 3
    opened.dataset.names.undo()
    assert opened.dataset.names.current().isna().all()


def test_a_colleague_gets_the_sheets_and_can_remove_them(run, workspace, tmp_path):
    opened = open_analysis(workspace, exported(run, "analysis"))
    cells = opened.dataset.obs.index
    pd.DataFrame({"mine": "B", "UMAP_1": 0.5, "UMAP_2": 1.5}, cells).to_csv(tmp_path / "mine.csv")
    label_sheets.add(opened.dataset, [tmp_path / "mine.csv"], tmp_path)
    write_analysis(opened, tmp_path / "again.dra")
    again = open_analysis(workspace, tmp_path / "again.dra").dataset
    assert again.title == f"{opened.dataset.title} (2)" and (again.embedding(again.embeddings[-1]) == [0.5, 1.5]).all()
    label_sheets.remove(again, label_sheets.listed(again)[-1]["id"])
    assert "mine" not in again.obs and again.embeddings == run.dataset.embeddings


def test_a_file_made_before_an_edit_is_not_handed_out(run):
    exported(run, "tables")
    assert exporting.find(run, "tables")
    run.dataset.names.assign({"other": run.cells[:30]})
    try:
        assert exporting.find(run, "tables") is None
        assert not answers.answered(view_of(run))
    finally:
        run.dataset.names.undo()


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def with_entries(content, **entries):
    return json.dumps(json.loads(content) | entries)


def rewritten(source, path, ending, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = change(old.read(name)) if name.endswith(ending) else old.read(name)
            if content is not None:
                new.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("ending", "change", "cause"),
    [
        ("data.npy", lambda content: saved(np.array([{"a pickled": "object"}])), "damaged"),
        ("indices.npy", lambda content: saved(np.load(io.BytesIO(content)) + np.int32(500)), "damaged"),
        ("run.json", lambda content: with_entries(content, kind="worker"), "damaged"),
        ("codes.npz", lambda content: None, "damaged"),
        ("obs.parquet", lambda content: content[:-9], "damaged"),
        (MANIFEST, lambda content: None, "damaged"),
        (MANIFEST, lambda content: with_entries(content, runs=["../dataset"]), "not the name|damaged"),
        (MANIFEST, lambda content: with_entries(content, format=files.FORMAT + 1), "newer release"),
    ],
)
def test_a_damaged_analysis_is_refused_and_leaves_nothing(run, workspace, tmp_path, ending, change, cause):
    path = rewritten(exported(run, "analysis"), tmp_path / "bad.dra", ending, change)
    with pytest.raises(DraError, match=cause):
        open_analysis(workspace, path)
    assert [file.name for file in atomic.files_in(workspace.root)] == ["workspace.json"]


@pytest.mark.slow
def test_a_flipped_bit_in_the_index_of_an_analysis_loses_no_file(run, workspace, tmp_path):
    whole = exported(run, "analysis").read_bytes()
    name = whole.rindex(b"dataset/names.jsonl")
    entry = range(name - 46, name + len("dataset/names.jsonl"))
    path, refused = tmp_path / "flipped.dra", 0
    for spot, bit in [(spot, spot % 8) for spot in entry] + [(name - 14, bit) for bit in range(8)]:
        path.write_bytes(whole[:spot] + bytes([whole[spot] ^ 1 << bit]) + whole[spot + 1 :])
        assert is_analysis(path)
        try:
            opened = open_analysis(workspace, path)
        except DraError:
            refused += 1
        else:
            assert opened.dataset.names.current().equals(run.dataset.names.current())
    assert refused > 40


def test_the_workbook_has_every_table_of_the_csv_files(run):
    sheets = pd.read_excel(exported(run, "workbook"), sheet_name=None)
    listed = items.tables(view_of(run))
    assert sheets.pop("Contents")["table"].tolist() == [item.title for item in listed]
    assert [sheet.shape for sheet in sheets.values()] == [item.make().shape for item in listed]


def test_an_analysis_cut_short_says_so(run, workspace, tmp_path):
    (path := tmp_path / "half.dra").write_bytes(exported(run, "analysis").read_bytes()[:20_000])
    assert is_analysis(path)
    with pytest.raises(DraError, match="cut short"):
        open_analysis(workspace, path)


def test_an_analysis_obeys_a_servers_limits_and_is_never_a_bundled_sample(run, workspace, tmp_path):
    source = exported(run, "analysis")
    with pytest.raises(DraError, match="up to 100 cells"):
        open_analysis(Workspace.open(tmp_path / "visitor", Limits(cells=100)), source)
    path = rewritten(source, tmp_path / "claim.dra", "dataset.json", lambda text: with_entries(text, sample="blood"))
    assert open_analysis(workspace, path).dataset.sample is None
