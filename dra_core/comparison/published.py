"""Table 2 of Lin, Mukherjee and Kannan (2020): NMI on the test cells. None where the paper has N/A."""

_SETS = ("rosenberg", "zheng73k", "zheng68k", "macosko", "zeisel")
_TABLE_2: dict[int, dict[str, tuple[float | None, ...]]] = {
    2: {
        "dra": (0.5573, 0.8457, 0.5931, 0.4936, 0.7263),
        "pca": (0.2523, 0.3396, 0.2538, 0.2984, 0.4721),
        "zifa": (0.3049, 0.3794, 0.2810, 0.3120, 0.4250),
        "scvi": (0.5199, 0.8261, 0.5417, 0.4599, 0.7006),
        "saucie": (0.4046, 0.4304, 0.2749, 0.2707, 0.4622),
        "tsne": (0.4343, 0.6562, 0.4081, 0.4091, 0.7103),
        "umap": (0.5591, 0.6507, 0.4377, 0.4184, 0.7214),
    },
    10: {
        "dra": (0.5850, 0.8503, 0.5756, 0.5156, 0.7893),
        "pca": (0.3276, 0.5612, 0.3877, 0.4243, 0.5559),
        "zifa": (0.5074, 0.8354, 0.5152, 0.4785, 0.7807),
        "scvi": (0.5821, 0.8060, 0.5571, 0.5155, 0.7606),
        "saucie": (0.4773, 0.4209, 0.3147, 0.2874, 0.5110),
        "umap": (0.5735, 0.6911, 0.4393, 0.4129, 0.7413),
    },
    20: {
        "dra": (0.5842, 0.8002, 0.5888, 0.5176, 0.7639),
        "pca": (0.3761, 0.5623, 0.3874, 0.4306, 0.5561),
        "zifa": (None, None, None, None, 0.7114),
        "scvi": (0.5831, 0.7976, 0.5691, 0.5105, 0.7419),
        "saucie": (0.4740, 0.4254, 0.2952, 0.2775, 0.4808),
        "umap": (0.5656, 0.6906, 0.4413, 0.4177, 0.7419),
    },
}

METHODS = tuple(_TABLE_2[2])


def nmi(data_set: str, method: str, k: int) -> float | None:
    """The published score. For scVI and SAUCIE it is the better of the two sizes."""
    row = _TABLE_2.get(k, {}).get(method)
    return row[_SETS.index(data_set)] if row else None
