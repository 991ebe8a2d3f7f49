"""A run's clusters, of the kind and coarseness that the user has chosen."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from dra_core.analysis import clusters
from dra_core.analysis.graph import Graph, neighbour_graph
from dra_core.analysis.support import SUPPORTED, support
from dra_core.errors import DraError
from dra_core.jobs.queries import Ask
from dra_core.prepare.values import as_counts
from dra_core.store import Run
from dra_core.store.fingerprints import fingerprint
from dra_core.study import splits
from dra_core.study.cells import stored

METHODS = {"leiden": "Leiden", "kmeans": "k-means"}


@dataclass(frozen=True)
class Clustering:
    run: Run
    ask: Ask
    method: str = "leiden"
    coarseness: int = 0
    count: int | None = None
    """The number of k-means clusters; None is as many as the run's own Leiden clusters."""
    splits: tuple[tuple[str, int], ...] = ()
    """The clusters that the user has split, in order, each after the `name` of the clustering that it is one of."""

    @classmethod
    def chosen(cls, run: Run, ask: Ask) -> Self:
        """As it was last chosen for this run."""
        choice = run.dataset.info.get(f"clusters-{run.id}", {})
        splits = tuple((name, cluster) for name, cluster in choice.get("splits", ()))
        return cls(run, ask, choice.get("method", "leiden"), choice.get("coarseness", 0), choice.get("count"), splits)

    def choose(self, **changes: Any) -> None:
        """Stores another `method`, `coarseness` or `count` for this run."""
        choice = {"method": self.method, "coarseness": self.coarseness, "count": self.count, "splits": self.splits}
        self.run.dataset.update(**{f"clusters-{self.run.id}": choice | changes})

    def using(self, method: str) -> Self:
        return replace(self, method=method)

    @property
    def _level(self) -> int | None:
        return self.coarseness if self.method == "leiden" else self.count

    @property
    def name(self) -> str:
        """That of its stored array, before any split."""
        return f"{self.method}={self._level}" if self._level else self.method

    @property
    def split_clusters(self) -> list[int]:
        return [cluster for name, cluster in self.splits if name == self.name]

    def split(self, cluster: int) -> None:
        """Stores a split of one cluster, once it has worked."""
        if cluster not in range(self.numbers.max() + 1):
            raise DraError(f"There is no cluster {cluster!r}. They are numbered from 0 to {self.numbers.max()}.")
        after = replace(self, splits=(*self.splits, (self.name, int(cluster))))
        _ = after.numbers
        after.choose()

    def unsplit(self) -> Self:
        """As it was before its latest split."""
        latest = max(place for place, (name, _) in enumerate(self.splits) if name == self.name)
        return replace(self, splits=self.splits[:latest] + self.splits[latest + 1 :])

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each cell's cluster."""
        name = self.name
        if split := self.split_clusters:
            name += f"+{fingerprint(split)[:12]}"
            if not self.run.has(name):
                self.run.save(name, self.ask(splits.split, self.run, self.unsplit().numbers, split[-1]))
        elif self._level and not self.run.has(name):
            self.run.save(name, self.ask(recluster, self.run, self.method, self._level))
        return stored(self.run, name)

    @cached_property
    def support(self) -> np.ndarray:
        """For each of the `numbers`, how well the counts bear out its boundary, as `analysis.support` judges it."""
        name = f"support-{fingerprint(self.numbers)[:16]}"
        if not self.run.has(name):
            self.run.save(name, self.ask(judge, self.run, self.numbers))
        return stored(self.run, name)

    @property
    def unsupported(self) -> np.ndarray:
        """A mask of the clusters that the counts do not tell from the one most like them."""
        return self.support < SUPPORTED


def recluster(run: Run, method: str, level: int) -> np.ndarray:
    """A query: Leiden clusters at a coarseness, or a number of k-means clusters."""
    if method == "leiden":
        return clusters.stepped(run.array("leiden"), graph(run), level, run.settings.seed)
    if level == run.array("leiden").max() + 1:
        return run.array("kmeans")
    return clusters.kmeans(run.array("codes"), level, run.settings.seed)


def judge(run: Run, numbers: np.ndarray) -> np.ndarray:
    """A query: the support of each cluster."""
    return support(run.array("codes"), numbers, lambda cells: as_counts(run.dataset.load(run.cells[cells])))


@lru_cache(maxsize=2)
def graph(run: Run) -> Graph:
    """The neighbour graph of a run's codes, which a query worker keeps at hand."""
    return neighbour_graph(run.array("codes"), run.settings.seed)
