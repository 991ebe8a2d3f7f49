"""The model as its users see it: fit, transform, decode, save and load."""

from __future__ import annotations

import json
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import safetensors.torch
import torch

from dra_core.atomic import appearing
from dra_core.errors import DraError
from dra_core.model import plan, scouting
from dra_core.model.avae import Avae
from dra_core.model.devices import choose_device, describe, seeded, threads_for
from dra_core.model.frame import Frame
from dra_core.model.inputs import SPARSE_CELLS, Cells, Vocabulary, blocks, dense_blocks
from dra_core.model.monitor import Monitor
from dra_core.model.trainer import Distances, Trainer
from dra_core.model.zinb import Zinb
from dra_core.prepare.values import depths
from dra_core.progress import Progress, silent
from dra_core.settings import Settings

if TYPE_CHECKING:
    from anndata import AnnData
    from numpy.typing import ArrayLike

Watch = Callable[[Frame], bool | None]
Read = tuple[torch.Tensor, torch.Tensor]
"""What the encoder reads of some cells, and their batches."""

FORMAT = 3
FILE = "model.safetensors"
_START, _PARTNERS, _ROUNDS, _FRAME = range(4)


def _checksum(weights: dict[str, torch.Tensor], about: str) -> str:
    return str(zlib.crc32(safetensors.torch.save(weights), zlib.crc32(about.encode())))


def pack(weights: dict[str, torch.Tensor], about: str) -> bytes:
    """The content of a model file."""
    return safetensors.torch.save(weights, {"dra": about, "crc32": _checksum(weights, about)})


@torch.no_grad()
def components(data: AnnData, positions: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """These cells before any training: their weighted components, and their directions with the batches aligned."""
    vocabulary, device = Vocabulary.learn(data, positions, settings), torch.device("cpu")
    cells = Cells(data, positions, vocabulary, settings, device)
    with seeded(device, settings.seed, _START):
        net = Avae(vocabulary, settings)
        net.start_from(cells)
    points = net.projected(cells)
    return (points * net.likeness()).numpy(), net.directions(net.aligned(points, cells)).numpy()


class DRA:
    """An adversarial variational autoencoder with dual matching (Lin, Mukherjee and Kannan 2020).

    Its data is an AnnData as `dra_core.read` gives it. Of `obs` it reads the batch column and nothing else.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.device = choose_device(self.settings.device)
        self.step = self.total_steps = 0
        self.seconds = 0.0
        self._built: tuple[Vocabulary, Avae] | None = None
        self.stopped_because: str | None = None
        """Why the last fit broke off and kept its last good state, if it did."""

    def _fitted(self) -> tuple[Vocabulary, Avae]:
        if self._built is None:
            raise DraError("This model has not been fitted yet. Call fit first, or load a saved model.")
        return self._built

    @property
    def vocabulary(self) -> Vocabulary:
        return self._fitted()[0]

    @property
    def net(self) -> Avae:
        return self._fitted()[1]

    @property
    def genes(self) -> list[str]:
        """The genes that the model reads and reconstructs."""
        return self.vocabulary.genes

    @property
    def device_name(self) -> str:
        return describe(self.device)

    def fit(
        self, data: AnnData, watch: Watch | None = None, train: np.ndarray | None = None, progress: Progress = silent
    ) -> Self:
        """Trains on `data`, or goes on where an earlier fit to the same data stopped.

        `watch` is shown a frame now and then, and stops the fit by returning True; watching never changes the
        result. `train` marks the only cells that may be learnt from, in the choice of genes and partners too.
        """
        self._fit(data, watch, train, progress)
        return self

    def fit_transform(
        self, data: AnnData, watch: Watch | None = None, train: np.ndarray | None = None, progress: Progress = silent
    ) -> np.ndarray:
        """`fit` and then `transform`, reading a large set once."""
        read = self._fit(data, watch, train, progress)
        return self._encoded(read) if read and self.settings.components else self.transform(data)

    def _fit(self, data: AnnData, watch: Watch | None, train: np.ndarray | None, progress: Progress) -> list[Read]:
        """Gives the components of all cells, if it needed them."""
        settings, seed = self.settings, self.settings.seed
        started = time.perf_counter() - self.seconds
        # numba can leave OpenMP and MKL with different numbers of threads, on which the last digits depend.
        torch.set_num_threads(torch.get_num_threads())
        progress(0, "Choosing genes")
        split = plan.split(data.n_obs, train, settings)
        training = split.training
        fresh = not self.total_steps
        if fresh:
            self._build(Vocabulary.learn(data, training[: plan.SAMPLE], settings))
            self.total_steps = plan.length(len(training), settings)
        elif self.step >= self.total_steps:
            if Vocabulary.learn(data, training[: plan.SAMPLE], settings) != self.vocabulary:
                raise DraError(
                    "This model has already been fitted to other data. Make a new DRA to learn from these cells, "
                    "or call transform to place them with this one."
                )
            return []
        cells = self._cells(data, training)
        if fresh:
            with seeded(self.device, seed, _START):
                self.net.start_from(cells)
        shown = np.random.default_rng(seed).permutation(data.n_obs)
        monitor = Monitor(self.net, partial(self._cells, data), training, depths(cells.counts), split.held_out, shown)

        def stop_asked(distances: Distances) -> bool:
            self.seconds = time.perf_counter() - started
            progress(self.step / self.total_steps, "Training")
            if watch is None:
                return False
            with seeded(self.device, seed, _FRAME, self.step):
                seen = *monitor.losses(), *distances, monitor.shown, *monitor.picture()
            return bool(watch(Frame(self.step, self.total_steps, self.seconds, *seen)))

        self.stopped_because = None
        if fresh and stop_asked((None, None)):
            return []
        read = []
        if scouting.worthwhile(split, settings):
            for block in blocks(np.arange(data.n_obs), SPARSE_CELLS):
                progress(self.step / self.total_steps, "Looking for rare cells")
                part = self._cells(data, block)
                read.append((self.net.components(part), self.net.one_hot[part.batches]))
            directions = torch.cat([self.net.directions(components).cpu() for components, _ in read])
            cells = self._cells(data, scouting.with_odd_cells(split, directions))
        with seeded(self.device, seed, _PARTNERS):
            trainer = Trainer(self.net, settings, cells, self.total_steps)
        with threads_for(trainer.products):
            self._train(trainer, monitor, stop_asked)
        return read

    def _train(self, trainer: Trainer, monitor: Monitor, stop_asked: Callable[[Distances], bool]) -> None:
        state = list(self.net.state_dict().values())
        good = [tensor.clone() for tensor in state]
        while self.step < self.total_steps:
            rounds = min(plan.rounds_per_frame(self.total_steps), (self.total_steps - self.step) // 2)
            with seeded(self.device, self.settings.seed, _ROUNDS, self.step):
                distances = trainer.run(self.step, rounds)
            if not monitor.sound():
                torch._foreach_copy_(state, good)
                self.stopped_because = (
                    f"Training broke down after step {self.step:,}: its numbers grew without bound, which a learning "
                    f"rate of {self.settings.learning_rate:g} can cause. The last good state is kept. "
                    "Try a tenth of that rate."
                )
                return
            torch._foreach_copy_(good, state)
            self.step += 2 * rounds
            if stop_asked(distances):
                return

    def extend(self, steps: int | None = None) -> Self:
        """Lets the next `fit` train `steps` further, or as long again."""
        more = steps or self.total_steps
        self.total_steps += more + more % 2
        return self

    def transform(self, data: AnnData) -> np.ndarray:
        """Each cell's code, cells by K. Genes are matched by name; one that `data` lacks is taken as average."""
        small = dense_blocks(data.n_obs, len(self.genes))
        wanted = blocks(np.arange(data.n_obs), SPARSE_CELLS) if self.settings.components else small
        return self._encoded(self.net.read(self._cells(data, block)) for block in wanted)

    @torch.no_grad()
    def _encoded(self, read: Iterable[Read]) -> np.ndarray:
        return torch.cat([self.net.encode(*block)[0] for block in read]).cpu().numpy()

    @torch.no_grad()
    def directions(self, data: AnnData, positions: np.ndarray) -> np.ndarray:
        """The aligned components of these cells, as the unit vectors by which training judged them alike."""
        parts = (self.net.components(self._cells(data, block)) for block in blocks(positions, SPARSE_CELLS))
        return self.net.directions(torch.cat(list(parts))).cpu().numpy()

    @torch.no_grad()
    def decode(self, z: np.ndarray, genes: str | Sequence[str] | None = None) -> np.ndarray:
        """The counts expected of a cell of median depth at each code, for all the model's genes or those named."""
        z, genes = self._codes(z), [genes] if isinstance(genes, str) else genes
        columns = np.arange(len(self.genes)) if genes is None else pd.Index(self.genes).get_indexer(genes)
        if genes is not None and (columns < 0).any():
            raise DraError(f"The model was not trained on the gene {genes[int(columns.argmin())]}.")
        parts = dense_blocks(len(z), len(self.genes))
        return self._counts(torch.cat([self._decoded(z[block]).expected()[:, columns] for block in parts]))

    def draw(self, z: np.ndarray, seed: int = 0) -> np.ndarray:
        """Counts drawn at random for a cell of median depth at each code."""
        with torch.no_grad(), seeded(self.device, seed):
            decoded = self._decoded(self._codes(z))
            return self._counts(decoded.mean() if self.net.scaling.paper else decoded.draw())

    def draw_prior(self, n: int, seed: int = 0) -> np.ndarray:
        """Codes drawn from the prior that D1 compares with."""
        with seeded(self.device, seed):
            return self.net.prior.draw(n).cpu().numpy()

    def save(self, folder: str | Path) -> None:
        """Writes the model, with all that is needed to train on, as one safetensors file that appears whole."""
        weights = self.net.state_dict()
        about = {
            "format": FORMAT,
            "settings": self.settings.model_dump(),
            "vocabulary": asdict(self.vocabulary),
            "state": {name: getattr(self, name) for name in ("step", "total_steps", "seconds", "stopped_because")},
        }
        path = Path(folder, FILE)
        path.parent.mkdir(parents=True, exist_ok=True)
        with appearing(path, durable=False) as unfinished:
            unfinished.write_bytes(pack(weights, json.dumps(about)))

    @classmethod
    def load(cls, folder: str | Path, device: str = "auto") -> Self:
        """Reads what `save` wrote. Nothing in the file is executed."""
        try:
            with safetensors.safe_open(Path(folder, FILE), "pt") as file:
                metadata = file.metadata()
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            if metadata["crc32"] != _checksum(weights, metadata["dra"]):
                raise ValueError("its checksum does not match")
            about = json.loads(metadata["dra"])
            if about["format"] > FORMAT:
                raise DraError("This model was saved by a newer DR-A Studio. Update to open it.")
            model = cls(Settings().changed(**about["settings"] | {"device": device}))
            model._build(Vocabulary(**about["vocabulary"]))
            if about["format"] == 1:  # it subtracted nothing for depth, as a new table of zeros does
                weights["scaling.by_depth"] = model.net.scaling.by_depth
            if about["format"] < 3:  # the paper's target was on the scale of the input
                weights["scaling.unit"] = weights["scaling.weight"][0]
            model.net.alignment.keep_rounds(len(weights["alignment.centres"]))
            model.net.load_state_dict(weights)
            for name in ("step", "total_steps", "seconds", "stopped_because"):
                setattr(model, name, about["state"][name])
        except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise DraError(f"The saved model is missing or damaged: {error}") from None
        return model

    def _build(self, vocabulary: Vocabulary) -> None:
        with seeded(self.device, self.settings.seed, _START):
            self._built = vocabulary, Avae(vocabulary, self.settings).to(self.device).eval()

    def _cells(self, data: AnnData, positions: np.ndarray) -> Cells:
        return Cells(data, positions, self.vocabulary, self.settings, self.device)

    def _codes(self, z: ArrayLike) -> np.ndarray:
        """One code or many, as rows."""
        k = self.settings.k
        try:
            codes = np.array(z, np.float32, ndmin=2)
        except (TypeError, ValueError):
            raise DraError(f"A code is {k} numbers, as a row of what transform gives.") from None
        if codes.shape[1:] != (k,):
            raise DraError(f"A code is {k} numbers, as a row of what transform gives. These have shape {np.shape(z)}.")
        return codes

    def _decoded(self, z: np.ndarray) -> Zinb:
        codes = torch.tensor(z, dtype=torch.float32, device=self.device)
        blend = self.net.one_hot[-1].expand(len(z), -1)
        return self.net.decoder(codes, blend, self.net.scaling.log_library.expand(len(z), 1))

    def _counts(self, target: torch.Tensor) -> np.ndarray:
        scaling = self.net.scaling
        return ((target / scaling.unit).expm1() if scaling.paper else target).cpu().numpy()
