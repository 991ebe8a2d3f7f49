"""Named starting points: ours, and each row of Table 3 of Lin, Mukherjee and Kannan (2020)."""

from typing import Any

from dra_core.errors import DraError
from dra_core.settings.fields import Settings

# Data set -> K -> generator layers, discriminator layers, learning rate.
TABLE_3: dict[str, dict[int, tuple[tuple[int, ...], tuple[int, ...], float]]] = {
    "zeisel": {
        2: ((512, 512, 512, 512), (32, 32, 32, 32), 8e-4),
        10: ((512,), (512,), 7e-4),
        20: ((512,), (512,), 7e-4),
    },
    "macosko": {
        2: ((256, 128, 64), (64, 64, 64), 1e-4),
        10: ((512, 256, 256, 128), (256, 128, 128, 64), 7e-5),
        20: ((256,), (256,), 7e-5),
    },
    "zheng68k": {
        2: ((256, 256, 256, 256), (32, 32, 16, 16), 1e-4),
        10: ((256, 256, 256, 256), (32, 32, 16, 16), 7e-5),
        20: ((256,), (256,), 2e-5),
    },
    "zheng73k": {
        2: ((512, 512, 512), (32, 32, 32), 6e-5),
        10: ((1024, 512, 512, 256), (32, 32, 32, 32), 2e-5),
        20: ((1024, 512, 512, 256), (64, 32, 32, 16), 1e-5),
    },
    "rosenberg": {
        2: ((1024, 512, 512, 256), (32, 16, 16, 8), 7e-5),
        10: ((512, 256, 128, 64), (256, 128, 64, 32), 6e-5),
        20: ((1024, 1024, 1024, 1024), (64, 64, 64, 64), 6e-5),
    },
}
PAPER_SETS = tuple(TABLE_3)
PRESETS = ("recommended", "paper", *(f"paper:{name}" for name in PAPER_SETS))

# The paper's text where it speaks. It leaves open the dropout, the length and the weights: see docs/model.md.
_PAPER: dict[str, Any] = {
    "genes": 720,
    "preprocessing": "paper",
    "held_out": 0.2,
    "dropout": 0.02,
    "zero_inflation": "cell",
    "library": "learnt",
    "epochs": 32,
    "batch_size": 128,
    "components": 0,
    "input_noise": 0.0,
    "rare_boost": 0.0,
    "prior": "normal",
    "d1_weight": 2.0,
    "d2_weight": 0.1,
    "neighbour_weight": 0.0,
}
# In a plane, types get equal room only if D1 pulls hard. In more dimensions that makes noise as wide as signal.
_PAPER_PLANE: dict[str, Any] = {"d1_weight": 35.0}
# Two dimensions are a narrow passage: they need a deeper network and more help from the neighbours.
_PLANE: dict[str, Any] = {"generator_layers": (96, 96, 96), "neighbour_weight": 250.0, "learning_rate": 3e-3}


def preset(name: str = "recommended", k: int = 10, **changes: Any) -> Settings:
    """The settings of a preset at `k` dimensions, with `changes` on top.

    `paper:SET` is that data set's row of Table 3 at the nearest K; bare `paper` is Zeisel's.
    """
    if name not in PRESETS:
        raise DraError(f"There is no preset {name!r}. Choose one of: {', '.join(PRESETS)}.")
    base = Settings().changed(preset=name, k=k)
    if name == "recommended":
        values = _PLANE if base.k <= 3 else {}
    else:
        rows = TABLE_3[name.partition(":")[2] or "zeisel"]
        generator, discriminator, rate = rows[min(rows, key=lambda row: abs(row - base.k))]
        values = _PAPER | {"generator_layers": generator, "discriminator_layers": discriminator, "learning_rate": rate}
        values |= _PAPER_PLANE if base.k <= 3 else {}
    return base.changed(**values | changes)


def as_released(settings: Settings) -> Settings:
    """These settings with release 0.1's values wherever the user has not changed their preset's."""
    if settings.preset == "recommended":
        then: dict[str, Any] = {"generator_layers": (128,) * (3 if settings.k <= 3 else 2), "learning_rate": 5e-3}
    else:
        then = {"dropout": 0.1, "epochs": 200, "schedule": "constant", "d1_weight": 0.1}
    now = preset(settings.preset, settings.k)
    return settings.changed(**{name: then[name] for name in then if getattr(settings, name) == getattr(now, name)})
