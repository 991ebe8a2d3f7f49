"""Each setting, declared once with its range and help. Widgets, flags and docs are made from these."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from dra_core.errors import DraError

Layers = Annotated[tuple[Annotated[int, Field(ge=8, le=1024)], ...], Field(min_length=1, max_length=4)]
Group = Literal["main", "data", "network", "training", "loss"]
AUTO = "auto"
"""As `batch` of a whole analysis: those factors of the study's design whose effect the cell types share."""


def _setting(default: Any, group: Group, title: str, description: str, **limits: Any) -> Any:
    return Field(default, title=title, description=description, json_schema_extra={"group": group}, **limits)


def _listed(names: Any) -> Any:
    """One spelling of a list that was typed, pasted or given in Python."""
    text = " ".join(map(str, names)) if isinstance(names, Iterable) and not isinstance(names, str) else names
    return ", ".join(dict.fromkeys(re.findall(r"[^\s,;\"']+", text))) or None if isinstance(text, str) else text


class Settings(BaseModel):
    """The settings of one embedding. The defaults are the `recommended` preset at K = 10."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: str = _setting("recommended", "main", "Preset", "The named set of values that these settings started from.")
    k: int = _setting(
        10,
        "main",
        "Dimensions (K)",
        "How many numbers describe each cell. 2 gives a map directly; 10 or 20 keep finer differences.",
        ge=1,
        le=256,
    )
    seed: int = _setting(
        0, "main", "Seed", "The same seed gives the same result. Another shows what is chance.", ge=0, le=2**31 - 1
    )
    batch: str | tuple[str, ...] | None = _setting(
        None,
        "main",
        "Batch correction",
        "The cell columns whose groups should be mixed, such as samples, donors or lanes, or none. A whole analysis "
        "takes them from the study's design unless told.",
    )
    device: Literal["auto", "cpu", "cuda", "mps"] = _setting(
        "auto", "main", "Device", "Where training runs. Auto takes an NVIDIA card that passes a trial, or else the CPU."
    )

    genes: int = _setting(
        2000, "data", "Genes", "How many of the most variable genes are used. More is slower.", ge=10, le=20_000
    )
    leave_out: Annotated[str | None, BeforeValidator(_listed)] = _setting(
        None,
        "data",
        "Leave out",
        "Genes that may not shape the map: cycle, mitochondrial, ribosomal, sex, receptors (of B and T cells), or "
        "genes by name. They stay in the data.",
    )
    preprocessing: Literal["usual", "paper"] = _setting(
        "usual",
        "data",
        "Preprocessing",
        "Usual corrects for sequencing depth. Paper takes log2(1 + counts) of the genes of highest relative variance.",
    )
    components: int = _setting(
        60,
        "data",
        "Components",
        "How many principal components of the genes the encoder reads. 0 gives it the genes, which is slower.",
        ge=0,
        le=500,
    )
    held_out: float = _setting(
        0.03,
        "data",
        "Held-out share",
        "The share of cells kept out of training to check for overfitting. They are still placed on the map.",
        ge=0,
        le=0.5,
    )

    generator_layers: Layers = _setting(
        (96, 96), "network", "Generator layers", "Units in each layer of the encoder; the decoder mirrors them."
    )
    discriminator_layers: Layers = _setting(
        (32, 32), "network", "Discriminator layers", "Units in each layer of both discriminators."
    )
    dropout: float = _setting(
        0.0, "network", "Dropout", "The share of hidden units silenced at each step, against overfitting.", ge=0, le=0.9
    )
    zero_inflation: Literal["gene", "cell"] = _setting(
        "gene", "network", "Zero inflation", "Whether the chance of an extra zero is learnt per gene, or per cell too."
    )
    library: Literal["observed", "learnt"] = _setting(
        "observed", "network", "Library size", "Whether a cell's total is taken as measured, or learnt by the encoder."
    )

    steps: int | None = _setting(
        None, "training", "Training steps", "How long to train. Empty follows the size of the data.", ge=1, le=1_000_000
    )
    epochs: int | None = _setting(
        None, "training", "Epochs", "The length in passes over the cells, used when steps is empty.", ge=1, le=10_000
    )
    learning_rate: float = _setting(
        4e-3, "training", "Learning rate", "How far each step moves. Too high and training breaks down.", gt=0, le=1
    )
    schedule: Literal["cosine", "constant"] = _setting(
        "cosine", "training", "Schedule", "Cosine lowers the learning rate toward the end, so that the map settles."
    )
    batch_size: int = _setting(
        256, "training", "Cells per step", "More cells give steadier but slower steps.", ge=8, le=4096
    )
    input_noise: float = _setting(
        0.4,
        "training",
        "Input noise",
        "Noise added to each cell in training, as a share of the data's own, so that chance does not place it.",
        ge=0,
        le=3,
    )

    distance: Literal["bhattacharyya", "wasserstein"] = _setting(
        "bhattacharyya", "loss", "Distance", "What the discriminators measure. Wasserstein adds a gradient penalty."
    )
    prior: Literal["mixture", "normal"] = _setting(
        "mixture",
        "loss",
        "Prior",
        "The shape that D1 pulls the map toward: many small clouds fitted to it, or one round cloud.",
    )
    reconstruction_weight: float = _setting(
        1.0, "loss", "Reconstruction weight", "How hard the map is made to explain the counts.", gt=0, le=1000
    )
    d1_weight: float = _setting(
        3.0, "loss", "D1 weight", "How hard the map is pulled toward the prior. 0 switches D1 off.", ge=0, le=1000
    )
    d2_weight: float = _setting(
        3.0,
        "loss",
        "D2 weight",
        "How hard reconstructed cells are made to look real. 0 switches D2 off, which is the paper's AVAE.",
        ge=0,
        le=1000,
    )
    kl_weight: float = _setting(
        0.0, "loss", "KL weight", "A direct pull toward one round cloud, as in a plain VAE.", ge=0, le=1000
    )
    neighbour_weight: float = _setting(
        80.0,
        "loss",
        "Neighbour weight",
        "How hard similar cells are drawn together, which makes clusters tighter. 0 switches it off.",
        ge=0,
        le=1000,
    )

    rare_boost: float = _setting(
        1.15,
        "loss",
        "Rare-cell boost",
        "How much more often unusual cells are trained on. At 1, rare and common kinds get about equal time.",
        ge=0,
        le=2,
    )

    @field_validator("batch")
    @classmethod
    def _one_spelling(cls, batch: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        """One column is always text, and none is always None."""
        named = dict.fromkeys(batch if isinstance(batch, tuple) else [batch])
        columns = tuple(column for column in named if column and column != "none")
        return columns if len(columns) > 1 else next(iter(columns), None)

    @property
    def factors(self) -> tuple[str, ...]:
        """The columns of `batch`, however many."""
        return self.batch if isinstance(self.batch, tuple) else (self.batch,) if self.batch else ()

    def changed(self, **changes: Any) -> Self:
        """A checked copy with these values. A value out of range raises a `DraError` that names it."""
        try:
            return self.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            faults = (f"Setting {fault['loc'][0]} = {fault['input']!r}: {fault['msg']}." for fault in error.errors())
            raise DraError(" ".join(faults)) from None
