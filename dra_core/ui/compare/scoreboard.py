"""The results table as HTML: methods down, and the measures of each K across."""

from collections.abc import Mapping
from html import escape

import pandas as pd

from dra_core.comparison import table
from dra_core.comparison.table import MEASURES
from dra_core.ui import text

_RANKS = {"best": "Best, by more than the spread over seeds", "tied": "Tied for best, within the spread over seeds"}


def scoreboard(summary: pd.DataFrame, left: Mapping[tuple[str, int], float], seeds: int, labelled: bool) -> str:
    """`left` has the seconds of work that each method still needs at each K, for all of its `seeds`."""
    names = table.measures(summary) or [
        *(["nmi", "ari", "recall"] if labelled else ["preservation", "silhouette"]),
        "seconds",
    ]
    ks = summary["k"].unique()
    groups = "".join(f'<th colspan="{len(names)}" class="first">K = {k}</th>' for k in ks)
    titles = "".join(
        f'<th class="{"" if place else "first"}" title="{escape(MEASURES[name].meaning)}">{MEASURES[name].title}</th>'
        for place, name in enumerate(names)
    )
    rows = "".join(
        f'<tr><th scope="row">{escape(str(method))}</th>'
        + "".join(_cells(line, names, left[line["method"], line["k"]], seeds) for _, line in lines.iterrows())
        + "</tr>"
        for method, lines in summary.groupby("method", sort=False)
    )
    legend = '<p><span class="best">Best</span> <span class="tied">Tied for best</span></p>'
    ranked = summary.filter(like="_rank").isin(list(_RANKS)).any(axis=None)
    return (
        f'<div class="scoreboard"><table><thead><tr><td></td>{groups}</tr><tr><td></td>{titles * len(ks)}</tr></thead>'
        f"<tbody>{rows}</tbody></table>{legend if ranked else ''}</div>"
    )


def _cells(line: pd.Series, names: list[str], left: float, seeds: int) -> str:
    if not line["seeds"]:
        wait = "" if line["state"] in ("failed", "not applicable") else f", about {text.duration(left)}"
        words = line["state"].capitalize() + wait
        return f'<td colspan="{len(names)}" class="first empty" title="{escape(line["note"])}">{words}</td>'
    partial = line["seeds"] < seeds
    cells = []
    for place, name in enumerate(names):
        mean, sign, spread = table.figure(line, name).partition(" ± ")
        rank = line.get(f"{name}_rank", "")
        classes = f"{'' if place else 'first'} {rank} {'partial' if partial else ''}"
        hint = f"{line['seeds']} of {seeds} seeds" if partial else _RANKS.get(rank, "")
        small = f" <small>±{spread}</small>" if sign else ""
        cells.append(f'<td class="{classes}" title="{hint}">{mean or "–"}{small}</td>')
    return "".join(cells)
