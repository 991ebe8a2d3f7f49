"""The HTML report: one file that loads nothing and runs nothing."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from dra_core.export.methods import Methods
from dra_core.plots import Plot
from dra_core.progress import Progress, silent
from dra_core.resources import ASSETS


@dataclass(frozen=True)
class Section:
    """A heading and a sentence over figures and a table."""

    title: str
    text: str = ""
    figures: Sequence[Plot] = ()
    table: pd.DataFrame | None = None


def write_report(
    title: str, summary: str, sections: Sequence[Section], methods: Methods, path: Path, progress: Progress = silent
) -> None:
    """Writes the report. All text is escaped, and figures are images, in which a browser runs no script."""
    from dra_core.plots.figure import render

    images = []
    for number, section in enumerate(sections):
        progress(number / len(sections), "Drawing the figures")
        images.append([base64.b64encode(render(plot, "svg", dpi=150)).decode() for plot in section.figures])
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["cell"] = _cell
    template = environment.from_string((ASSETS / "report.html").read_text(encoding="utf-8"))
    page = template.render(title=title, summary=summary, sections=zip(sections, images, strict=True), methods=methods)
    path.write_text(page, encoding="utf-8")


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)
