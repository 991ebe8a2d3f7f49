"""The one results table: means and spreads over seeds, and which differences count."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from dra_core.comparison.plan import Entry

State = Literal["done", "running", "waiting", "failed", "not run", "not applicable"]


@dataclass(frozen=True)
class Measure:
    """A column of the table, and what it can and cannot tell."""

    title: str
    meaning: str


MEASURES = {
    "nmi": Measure(
        "NMI", "How well k-means clusters, as many as there are types, agree with the labels. 1 is perfect."
    ),
    "ari": Measure("ARI", "The same agreement, counted over pairs of cells. 0 is chance. Large types weigh most."),
    "recall": Measure(
        "Recall", "How often a cell's 15 neighbours vote for its own type. Rare types weigh as much as common ones."
    ),
    "preservation": Measure(
        "Neighbours kept",
        "The share of a cell's 15 neighbours in 50 principal components that stay its neighbours. It shows what a "
        "method loses, but it favours PCA and counts the removal of noise as a loss.",
    ),
    "silhouette": Measure(
        "Silhouette",
        "How tight and separate ten k-means clusters are. It cannot tell whether they are real: a method that tears "
        "a continuum into islands scores well.",
    ),
    "mixing": Measure(
        "Mixing",
        "How well batches or samples are interleaved. 1 is fully mixed. It cannot tell a removed artefact from an "
        "erased biological difference, and random points score 1.",
    ),
    "seconds": Measure("Seconds", "The time of preprocessing and fitting, on the machine that ran it."),
}

SPREAD = (
    "± is the standard deviation over seeds. A method is marked as best only when its lead over every other is more "
    "than their two spreads together; otherwise the leaders are marked as tied. With one seed nothing is marked."
)


@dataclass(frozen=True)
class Result:
    """Where one entry stands."""

    entry: Entry
    state: State
    note: str = ""
    """Why it failed or cannot run, or what it is doing."""
    scores: dict[str, float] = field(default_factory=dict)

    @property
    def active(self) -> bool:
        return self.state in ("running", "waiting")


def by_seed(results: list[Result]) -> pd.DataFrame:
    """One line per method, K and seed."""
    return pd.DataFrame(
        {"method": r.entry.row, "k": r.entry.k, "seed": r.entry.seed, "state": r.state, **r.scores, "note": r.note}
        for r in results
    )


def summary(results: list[Result]) -> pd.DataFrame:
    """One line per method and K. Each measure has its mean, its standard deviation `_sd` and its `_rank`.

    `state` is that of the seed that is furthest behind, and `seeds` counts those that are done.
    """
    lines = by_seed(results)
    behind = {state: rank for rank, state in enumerate(["running", "waiting", "failed", "not run"])}
    groups = lines.groupby(["method", "k"], sort=False)
    worst = lines["state"].map(behind).fillna(len(behind)).groupby([lines["method"], lines["k"]], sort=False).idxmin()
    table = lines.loc[worst, ["method", "k", "state", "note"]].set_index(["method", "k"])
    table["seeds"] = groups["state"].agg(lambda states: (states == "done").sum())
    for name in MEASURES:
        if name in lines:
            table[name], table[f"{name}_sd"] = groups[name].mean(), groups[name].std()
            if name != "seconds":
                table[f"{name}_rank"] = pd.concat([_ranks(part, name) for _, part in table.groupby("k")])
    return table.reset_index()


def _ranks(part: pd.DataFrame, name: str) -> pd.Series:
    """Within one K: "best" for a leader clear of each other method by more than their two spreads, or else "tied"
    from the leader down to the last that it is not clear of. Nothing is ranked while a result or spread is unknown."""
    ranks = pd.Series("", part.index)
    scored = part[part[name].notna()]
    means, spreads = scored[name], scored[f"{name}_sd"]
    if len(scored) > 1 and spreads.notna().all() and not part["state"].isin(["running", "waiting"]).any():
        leader = means.idxmax()
        # A difference too small to show in the table is no win either.
        within = means[leader] - means <= (spreads[leader] + spreads).clip(lower=0.001)
        close = means.index[means >= means[within].min()]
        ranks[close] = "best" if len(close) == 1 else "tied"
    return ranks


def measures(table: pd.DataFrame) -> list[str]:
    """The measures that a summary has."""
    return [name for name in MEASURES if name in table]


def as_text(table: pd.DataFrame) -> str:
    """A summary for a terminal, K by K."""
    marks = {"best": " *", "tied": " ="}
    lines = table.sort_values("k", kind="stable")
    shown = pd.DataFrame({"K": lines["k"], "Method": lines["method"]})
    for name in measures(table):
        shown[MEASURES[name].title] = [
            figure(line, name) + marks.get(line.get(f"{name}_rank"), "  ") for _, line in lines.iterrows()
        ]
    shown[""] = (lines["state"].str.capitalize() + ". " + lines["note"]).where(lines["state"] != "done", "")
    return aligned(shown)


def aligned(table: pd.DataFrame) -> str:
    """A table as columns of text, each flush left."""
    cells = [list(map(str, table.columns)), *table.fillna("").astype(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)


def figure(line: pd.Series, name: str) -> str:
    """A measure of one line of a summary as text, such as `0.781 ± 0.012`. Empty if it is not known."""
    mean, spread = line[name], line[f"{name}_sd"]
    digits = 3 if name != "seconds" else int(mean < 10)
    if pd.isna(mean):
        return ""
    return f"{mean:.{digits}f}" + ("" if pd.isna(spread) else f" ± {spread:.{digits}f}")
