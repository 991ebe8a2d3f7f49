"""A search over the paper's grid of networks, by Optuna. It chooses on validation cells and reports on test cells."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd
from pydantic import BaseModel, ConfigDict

from dra_core import methods
from dra_core.comparison.table import MEASURES
from dra_core.errors import DraError
from dra_core.progress import Progress, silent, within
from dra_core.settings import Settings

if TYPE_CHECKING:
    import optuna
    from anndata import AnnData

UNITS = (8, 16, 32, 64, 128, 256, 512, 1024)
MOST_LAYERS = 4
LEARNING_RATES = (1e-5, 1e-2)
MOST_TRIES = 500
SHARES = (0.2, 0.2)
"""Of the test cells and of the validation cells. The rest are learnt from."""


class Search(BaseModel):
    """What to search, and the budget: it ends after `tries`, or starts no further try after `minutes`."""

    model_config = ConfigDict(frozen=True)

    start: Settings
    """The first try. The others differ from it only in layers and learning rate."""
    labels: str | None = None
    tries: int = 20
    minutes: float = 20

    @property
    def measure(self) -> str:
        """The score that decides."""
        return "preservation" if self.labels is None else "nmi"

    def estimate_seconds(self, cells: int) -> float:
        """A rough time on one core, taking a network of the grid as three times as slow as the first."""
        return min(60 * self.minutes, 3 * self.tries * methods.find("dra").estimate_seconds(cells, self.start))


class Try(BaseModel):
    """One network that was tried. The scores are None if it could not be trained."""

    settings: Settings
    validation: float | None = None
    test: float | None = None
    seconds: float = 0
    note: str = ""


def winner(tries: Sequence[Try]) -> Try | None:
    """The first of the tries with the best validation score."""
    return max((one for one in tries if one.validation is not None), key=lambda one: one.validation or 0, default=None)


def table(tries: Sequence[Try]) -> pd.DataFrame:
    """A line for each try. Test scores are left out, so that nobody is tempted to choose by them."""
    return pd.DataFrame(
        {
            "Try": number,
            "Generator": ",".join(map(str, one.settings.generator_layers)),
            "Discriminators": ",".join(map(str, one.settings.discriminator_layers)),
            "Learning rate": f"{one.settings.learning_rate:g}",
            "Validation": None if one.validation is None else round(one.validation, 3),
            "Seconds": round(one.seconds, 1),
            "Note": one.note,
        }
        for number, one in enumerate(tries, 1)
    )


def verdict(search: Search, tries: Sequence[Try]) -> str:
    """The winner's score on the test cells, beside that of the settings that the search began with."""
    best, first, name = winner(tries), tries[0], MEASURES[search.measure].title
    if best is None or best is first:
        return f"No try beat the starting settings on the validation cells. {name} on the test cells: {first.test:.3f}."
    return (
        f"Try {tries.index(best) + 1} won on the validation cells. {name} on the test cells, which had no say: "
        f"{best.test:.3f}, against {first.test:.3f} for the starting settings. This is one seed, and seeds alone "
        "often differ by 0.02."
    )


def run(data: AnnData, search: Search, progress: Progress = silent, known: Sequence[Try] = ()) -> Iterator[Try]:
    """Each try as it finishes. The sequence depends only on the seed, and tries in `known` are not trained again."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=search.start.seed, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    seen = {one.settings: one for one in known}
    deadline = time.monotonic() + 60 * search.minutes
    for number in range(search.tries):
        trial = study.ask() if number else None
        settings = search.start if trial is None else _suggest(trial, search.start)
        if settings not in seen:
            if number and time.monotonic() > deadline:
                return
            span = within(progress, number / search.tries, (number + 1) / search.tries)
            seen[settings] = _try(data, search, settings, _named(span, f"Try {number + 1} of {search.tries}"))
        if trial is not None:
            study.tell(trial, seen[settings].validation or 0.0)
        yield seen[settings]


def _named(progress: Progress, doing: str) -> Progress:
    return lambda share, _: progress(share, doing)


def _suggest(trial: optuna.Trial, start: Settings) -> Settings:
    def layers(network: str) -> tuple[int, ...]:
        depth = trial.suggest_int(f"{network} layers", 1, MOST_LAYERS)
        return tuple(UNITS[trial.suggest_int(f"{network} width {i}", 0, len(UNITS) - 1)] for i in range(depth))

    return start.changed(
        generator_layers=layers("generator"),
        discriminator_layers=layers("discriminator"),
        learning_rate=float(f"{trial.suggest_float('learning rate', *LEARNING_RATES, log=True):.0e}"),
    )


def _try(data: AnnData, search: Search, settings: Settings, progress: Progress) -> Try:
    from dra_core.comparison.trial import measure, parts

    test, validation = parts(data.n_obs, settings.seed, SHARES)
    start = time.perf_counter()
    try:
        codes = methods.embed("dra", data, settings, progress, ~test & ~validation)
    except DraError as error:
        if settings == search.start:
            raise
        return Try(settings=settings, note=str(error))
    seconds = time.perf_counter() - start
    chosen_on, reported = (measure(data, codes, cells, search.labels, settings) for cells in (validation, test))
    return Try(settings=settings, validation=chosen_on[search.measure], test=reported[search.measure], seconds=seconds)
