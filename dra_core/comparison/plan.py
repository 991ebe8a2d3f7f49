"""What a comparison consists of. No heavy library is loaded here."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from dra_core.methods import METHODS, find
from dra_core.settings import Settings, preset
from dra_core.settings.presets import as_released

Protocol = Literal["usual", "paper"]
Study = Literal["methods", "ablations", "batch-sizes"]

PROTOCOLS: dict[Protocol, str] = {
    "usual": "Each method gets its best usual preprocessing, learns from every cell and is scored on every cell.",
    "paper": "As in the paper: log2(1 + counts) of the 720 genes of highest variance for their mean. Methods learn "
    "from 80% of the cells and are scored on the other 20%.",
}
STUDIES: dict[Study, str] = {"methods": "Methods", "ablations": "Ablations", "batch-sizes": "Batch sizes"}
MAIN_METHODS = tuple(name for name, method in METHODS.items() if method.variant_of is None)
KS = (2, 10, 20)
MOST = 20
"""Of seeds, and of values of K."""

ABLATIONS: dict[str, dict[str, Any]] = {
    "AVAE (no D2)": {"d2_weight": 0.0},
    "AVAE-DM, Wasserstein": {"distance": "wasserstein"},
    "DR-A": {},
}
BATCH_SIZES = (32, 64, 128, 256, 512)
_DRA = ("dra", "dra-tsne")
_BASELINE_SETTINGS = {"k", "seed", "batch", "genes", "leave_out", "preprocessing", "steps", "epochs"}


class Fit(BaseModel):
    """One embedding. Fits of the same cells with the same key give the same result, so each is made once."""

    model_config = ConfigDict(frozen=True)

    method: str
    settings: Settings
    split: bool = False
    """Whether a fifth of the cells, drawn with the seed, is kept from the method and is the only part scored."""

    @property
    def key(self) -> tuple:
        """What decides the result: the device does not, and a baseline reads only a few of the settings."""
        read = None if self.method in _DRA else _BASELINE_SETTINGS
        return self.method, self.split, *self.settings.model_dump(include=read, exclude={"device"}).items()

    @property
    def editions(self) -> list["Fit"]:
        """Itself, and for DR-A what the same choices meant in release 0.1, whose stored fits are still shown."""
        return (
            [self, self.model_copy(update={"settings": as_released(self.settings)})] if self.method in _DRA else [self]
        )

    def estimate_seconds(self, cells: int) -> float:
        """A rough time on one core."""
        return find(self.method).estimate_seconds(round(cells * 0.8) if self.split else cells, self.settings)


@dataclass(frozen=True)
class Entry:
    """A fit and its place in the table."""

    row: str
    fit: Fit

    @property
    def k(self) -> int:
        return self.fit.settings.k

    @property
    def seed(self) -> int:
        return self.fit.settings.seed

    @property
    def why_not(self) -> str | None:
        """The reason why it cannot run, if there is one."""
        return find(self.fit.method).why_not(self.k)


class Plan(BaseModel):
    """A whole comparison."""

    model_config = ConfigDict(frozen=True)

    study: Study = "methods"
    methods: tuple[str, ...] = MAIN_METHODS
    ks: tuple[int, ...] = Field(default=KS, max_length=MOST)
    seeds: int = Field(default=3, ge=1, le=MOST)
    protocol: Protocol = "usual"
    preset: str | None = None
    """DR-A's preset. None takes `recommended`, or `paper` under the paper's protocol."""
    labels: str | None = None
    batch: str | None = None
    changes: dict[str, Any] = {}
    """Settings that are changed for every method that has them."""

    @property
    def dra_preset(self) -> str:
        return self.preset or ("paper" if self.protocol == "paper" else "recommended")

    def entries(self) -> list[Entry]:
        """Every row at every K and seed, in the table's order, with those that cannot run."""
        return [
            Entry(row, self._fit(method, k, seed, changes))
            for row, (method, changes) in self._rows().items()
            for k in sorted(set(self.ks))
            for seed in range(self.seeds)
        ]

    def in_order(self, cells: int) -> list[Entry]:
        """The entries that can run, quickest first. A further seed counts as slower, so the table fills early."""
        runnable = [entry for entry in self.entries() if not entry.why_not]
        return sorted(runnable, key=lambda entry: entry.fit.estimate_seconds(cells) * (1 + 4 * entry.seed))

    def notes(self) -> list[str]:
        """What a reader must know to judge the table."""
        notes = [PROTOCOLS[self.protocol]]
        methods = [find(method) for method, _ in self._rows().values()]
        if self.protocol == "paper":
            if seen := [method.title for method in methods if not method.holds_out]:
                notes.append(f"{' and '.join(seen)} cannot hold cells out: the t-SNE step sees the test cells too.")
            if self.dra_preset == "recommended":
                notes.append("DR-A's recommended preset keeps its own genes and preprocessing.")
        if self.batch and self.study == "methods":
            notes.append("Only DR-A and scVI correct for batches. The others use them just to choose genes.")
        if changed := [f"{name} = {value}" for name, value in self.changes.items()]:
            notes.append(f"Changed from the methods' defaults: {', '.join(changed)}.")
        return notes

    def _rows(self) -> dict[str, tuple[str, dict[str, Any]]]:
        if self.study == "ablations":
            return {row: ("dra", changes) for row, changes in ABLATIONS.items()}
        if self.study == "batch-sizes":
            return {f"{size} cells per step": ("dra", {"batch_size": size}) for size in BATCH_SIZES}
        chosen = {find(name) for name in self.methods}
        second_sizes = self.methods if self.protocol == "paper" else ()
        names = [name for name, method in METHODS.items() if method in chosen or method.variant_of in second_sizes]
        names.sort(key=lambda name: MAIN_METHODS.index(METHODS[name].variant_of or name))
        return {METHODS[name].title: (name, {}) for name in names}

    def _fit(self, method: str, k: int, seed: int, changes: dict[str, Any]) -> Fit:
        split = self.protocol == "paper"
        if method in _DRA:
            base = preset(self.dra_preset, k)
        else:
            base = Settings(preprocessing="paper", genes=preset("paper").genes) if split else Settings()
        settings = base.changed(**self.changes | changes | {"k": k, "seed": seed, "batch": self.batch})
        return Fit(method=method, settings=settings, split=split)
