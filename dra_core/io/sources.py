"""Sorting the files that were found into samples, sheets about their cells, and the rest."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

import pandas as pd

from dra_core.errors import DraError
from dra_core.io import finding, naming, streams
from dra_core.io.combining import join_genomes
from dra_core.io.finding import File
from dra_core.io.formats import hdf5, mtx, table
from dra_core.io.formats.layout import Layout, lay_out
from dra_core.io.genes import distinct
from dra_core.io.part import Part
from dra_core.io.report import Notes, some
from dra_core.io.text import Table, tables_in
from dra_core.progress import Progress

_UNFILTERED = re.compile(r"raw_(?:feature|gene)_bc|(?:^|/)raw/|unfiltered|raw_matrix")
_SECOND_BEST = re.compile(
    r"spliced|ambiguous|(?<![a-z])mature|nascent|uniqueandmult|normali|lognorm|[tc]pm|[fr]pkm|read_counts"
)
_NOT_A_TABLE = re.compile(
    r"(?i)\.(md|log|out|ya?ml|py|r|rmd|sh|bed|gtf|ec|stats|mro|ipynb)(\.gz)?$|^(readme|licen[cs]e)"
)


@dataclass(frozen=True)
class Source:
    """One sample's matrix, not yet read."""

    shown: PurePosixPath
    size: int
    read: Callable[[Notes], Part]

    @property
    def named_raw(self) -> bool:
        """Whether its name says that empty droplets are still in it."""
        return bool(_UNFILTERED.search("/".join(self.shown.parts[-2:]).lower())) and self.shown.suffix != ".h5ad"


def sort_out(files: list[File], notes: Notes) -> tuple[dict[str, Source], list[Table]]:
    """The samples by name, and the sheets."""
    sources, used = _trios(files)
    for file in files:
        if file.kind in ("hdf5", "r") and not re.search(r"_probe_bc_matrix|/analysis/.*\.h5$", str(file.shown)):
            sources.append(Source(file.shown, file.path.stat().st_size, partial(_read_binary, file)))
            used.add(file.shown)
    rest = [file for file in files if file.shown not in used and file.kind in ("text", "workbook")]
    rest = [file for file in rest if file.given or not _NOT_A_TABLE.search(file.name)]
    _check_for_lost_matrix(rest, bool(sources))
    self_describing, sheets = bool(sources), []
    for file in rest:
        if self_describing and not file.given and "analysis" in file.shown.parts[-4:-1]:  # Cell Ranger's own
            continue
        with streams.blamed_on(file.name):
            layouts = [lay_out(one) for one in tables_in(file)]
        counts = [layout for layout in layouts if layout.shape != "sheet"]
        if counts and self_describing and not file.given:
            continue
        sheets += [layout.table for layout in layouts if layout.shape == "sheet"]
        sources += [_table_source(layout, len(counts) > 1) for layout in counts]
        used.add(file.shown)
    if not sources:
        raise DraError(_why_nothing(files, sheets))
    if unused := [file.name for file in files if file.shown not in used]:
        notes.set_aside(f"{len(unused):,} other files: {some(unused, 5)}")
    return _by_sample(sources, notes), sheets


def _read_binary(file: File, notes: Notes) -> Part:
    if file.kind == "hdf5":
        return hdf5.read(file.path, notes)
    from dra_core.io.formats import rds  # rdata takes a quarter of a second to import

    return rds.read(file.path, notes)


def _table_source(layout: Layout, one_of_several: bool) -> Source:
    file = layout.table.file
    shown = file.shown / str(layout.table.sheet).replace("/", " ") if one_of_several else file.shown
    return Source(shown, file.path.stat().st_size, partial(table.read, layout))


def _trios(files: list[File]) -> tuple[list[Source], set[PurePosixPath]]:
    """The Matrix Market samples, and the files that they take up."""
    matrices = [file for file in files if file.kind == "mtx"]
    genomes: dict[PurePosixPath, dict[str, mtx.Trio]] = defaultdict(dict)
    used = set()
    for matrix in matrices:
        folder = matrix.shown.parent
        near = [file for file in files if file.kind == "text" and file.shown.parent == folder]
        if matrix.given:
            near += [file for file in finding.beside(matrix) if file.shown not in {one.shown for one in near}]
        with streams.blamed_on(matrix.name):
            trio = mtx.gather(matrix, near, [other for other in matrices if other.shown.parent == folder])
        used |= {file.shown for file in (matrix, trio.cells, trio.genes, trio.symbols) if file}
        by_genome = re.match("(filtered|raw)_(gene_bc_matrices|matrices_mex)", folder.parent.name)
        genomes[folder.parent if by_genome else matrix.shown][folder.name] = trio
    sources = [
        Source(shown, sum(trio.matrix.path.stat().st_size for trio in trios.values()), partial(_read_trios, trios))
        for shown, trios in genomes.items()
    ]
    return sources, used


def _read_trios(trios: dict[str, mtx.Trio], notes: Notes) -> Part:
    return join_genomes({name: partial(mtx.read, trio, notes) for name, trio in trios.items()}, notes)


def _check_for_lost_matrix(rest: list[File], has_others: bool) -> None:
    """Refuse a sample of which only the lists of names are there."""
    lists = defaultdict(list)
    for file in rest:
        if found := re.fullmatch(r"(?i)(.*)(barcodes|features|genes)\.tsv(\.gz)?", file.name):
            lists[file.shown.parent, found[1]].append(file.name)
    for (folder, prefix), names in lists.items():
        if len(names) > 1 or (len(rest) == 1 and not has_others and Table.of(rest[0]).width <= 3):
            raise DraError(
                f"{prefix}matrix.mtx is missing from {folder.name}. {' and '.join(names)} only name the cells or "
                "genes: open the three files together, or their folder."
            )


def _why_nothing(files: list[File], sheets: list[Table]) -> str:
    if not sheets:
        listed = f" among {some([file.name for file in files], 5)}" if files else ""
        return f"There is no count matrix{listed}. Open a 10x folder or .h5, .h5ad, .rds, .loom, or a table of counts."
    sheet = max(sheets, key=lambda one: one.file.path.stat().st_size)
    if len(sheet.head) < 2:
        return f"{sheet.name} has one line only, and no rows of counts."
    layout = lay_out(sheet)
    of_genes = naming.gene_likeness([fields[0] for _, fields in sheet.head[1:]]) > 0.3
    titles = [title for title in layout.titles if title] or sheet.head[0][1]
    kind = "a table about genes" if of_genes else "a metadata sheet, with a row of labels or measures for each cell"
    return (
        f"{sheet.name} looks like {kind} (its columns are {some(titles, 6)}), not a count matrix. Open the counts"
        + (
            ", with genes on one side and cells on the other."
            if of_genes
            else " together with it, and it is joined by barcode."
        )
    )


def _by_sample(sources: list[Source], notes: Notes) -> dict[str, Source]:
    """One source for each sample. The others are the same cells unfiltered, normalised or in another format."""
    groups: dict[tuple[str, ...], list[Source]] = defaultdict(list)
    for source in sources:
        groups[naming.sample_words(source.shown)].append(source)
    for words in list(groups):  # the pooled raw matrix of `cellranger multi` stands above its samples' own
        inner = any(other != words and other[: len(words)] == words for other in groups)
        if inner and all("multi" in source.shown.parts and source.named_raw for source in groups[words]):
            notes.set_aside(f"the pooled unfiltered matrix {groups.pop(words)[0].shown.name}")
    common = os.path.commonprefix(list(groups))  # noqa: RUF071 - of tuples
    names = ["_".join(dict.fromkeys(words[len(common) :] or words[-1:])) or "data" for words in groups]
    notes.report.name = common[-1] if common else names[0]
    chosen = {}
    for name, versions in zip(distinct(pd.Index(names, dtype=object)), groups.values(), strict=True):
        versions.sort(key=_rank)
        chosen[name] = versions[0]
        if len(versions) > 1:
            root = len(os.path.commonprefix([version.shown.parent.parts for version in versions]))  # noqa: RUF071
            options = {"/".join(version.shown.parts[root:]): version for version in versions}
            why = "These look like versions of one sample. Filtered raw counts come first."
            about = notes.about(name if len(groups) > 1 else "")
            picked = about.choose("version", "Which version of the sample?", list(options), next(iter(options)), why)
            about.set_aside("other versions: " + some([option for option in options if option != picked], 6))
            chosen[name] = options[picked]
    return chosen


def _rank(source: Source) -> tuple[bool, ...]:
    tail = "/".join(source.shown.parts[-3:]).lower()
    near = "/".join(source.shown.parts[-2:]).lower()
    second_best = _SECOND_BEST.search(source.shown.name.lower()) or re.search("velocyto/|(^|/)sj/", tail)
    return bool(second_best), source.named_raw, "filtered" not in near, "genefull" in tail, source.shown.suffix != ".h5"


def named_progress(progress: Progress, name: str) -> Progress:
    """Progress that says which file is being read."""
    return lambda share, doing: progress(share, f"{doing} {name}")
