"""t-SNE of a neighbour graph, quick enough to follow training at once.

The graph's weights are the affinities. The repulsion between all cells is a convolution of their density on a grid,
so a step costs three small Fourier transforms.
"""

from functools import lru_cache

import numpy as np
import scipy.sparse as sp
from scipy import fft

from dra_core.progress import Progress, silent

EARLY_STEPS, STEPS = 80, 350
EXAGGERATION = 12.0
LONGEST_MOVE = 5.0
EXACT_CELLS = 400
SPACING = 0.5
GRID_STEP = 32
LINKS_AT_ONCE, MOST_PARTS = 120_000, 2


class _Springs:
    """Some of the links between cells."""

    def __init__(self, pairs: sp.coo_matrix, part: slice) -> None:
        self.affinity = pairs.data[part].astype(np.float32)
        count, ends = len(self.affinity), np.column_stack([pairs.row[part], pairs.col[part]]).ravel()
        signs = np.tile(np.array([1, -1], np.float32), count)
        self.difference = sp.csr_matrix((signs, ends, np.arange(count + 1) * 2), shape=(count, pairs.shape[0]))
        self.gather = self.difference.T.tocsr()

    def pull(self, points: np.ndarray) -> np.ndarray:
        """Their share of the attractive part of t-SNE's gradient."""
        dx, dy = self.difference @ points[0], self.difference @ points[1]
        taut = self.affinity / (1 + dx * dx + dy * dy)
        return np.stack([self.gather @ (taut * dx), self.gather @ (taut * dy)])


def tsne(links: sp.csr_matrix, start: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """Coordinates for the cells of the symmetric matrix `links`, descending from the points `start`."""
    cells, pairs = links.shape[0], sp.triu(links / links.sum(), 1, format="coo")
    # In a large graph each step pulls along a part of the links, which momentum evens out.
    parts = min(-(-pairs.nnz // LINKS_AT_ONCE), MOST_PARTS) or 1
    springs = [_Springs(pairs, slice(part, None, parts)) for part in range(parts)]
    repulsion = exact_repulsion if cells <= EXACT_CELLS else grid_repulsion

    points = np.ascontiguousarray(start.T, np.float32)
    move, gains = np.zeros_like(points), np.ones_like(points)
    for step in range(STEPS):
        if step % 25 == 0:
            progress(step / STEPS, "Drawing the map")
        exaggeration = EXAGGERATION if step < EARLY_STEPS else 1.0
        gradient = parts * exaggeration * springs[step % parts].pull(points) - repulsion(points)
        gains = np.where(move * gradient < 0, gains + 0.2, gains * 0.8 + 0.01)
        move = 0.8 * move - cells / exaggeration * gains * gradient
        move *= LONGEST_MOVE / np.maximum(np.hypot(*move), LONGEST_MOVE)
        points += move
    return np.ascontiguousarray((points - points.mean(axis=1, keepdims=True)).T)


def exact_repulsion(points: np.ndarray) -> np.ndarray:
    """The repulsive part of t-SNE's gradient at `points` (2, cells), from every pair."""
    apart = points[:, :, None] - points[:, None, :]
    closeness = 1 / (1 + apart[0] ** 2 + apart[1] ** 2)
    np.fill_diagonal(closeness, 0)
    return (apart * closeness**2).sum(axis=2) / closeness.sum()


def grid_repulsion(points: np.ndarray) -> np.ndarray:
    """`exact_repulsion`, approximated by spreading each cell over the four grid nodes around it."""
    place = (points - points.min(axis=1, keepdims=True)) / SPACING
    corner = place.astype(np.intp)
    rows, columns = (int(last + 1) // GRID_STEP * GRID_STEP + GRID_STEP for last in corner.max(axis=1))
    x, y = place - corner.astype(np.float32)
    weights = np.stack([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y])
    nodes = corner[0] * columns + corner[1] + np.array([[0], [1], [columns], [columns + 1]])
    density = np.bincount(nodes.ravel(), weights.ravel(), rows * columns).astype(np.float32).reshape(rows, columns)

    (height, width), push, closeness = _kernels(rows, columns)
    # One axis at a time, so that the rows of padding are never transformed.
    spectrum = fft.fft(fft.rfft(density, width), height, axis=0)
    field = fft.irfft(fft.ifft(spectrum * push, axis=1, overwrite_x=True)[:, :rows], width)[:, :, :columns]
    total = (np.abs(spectrum) ** 2 * closeness).sum() - points.shape[1]
    return (field.reshape(2, -1).take(nodes, axis=1) * weights).sum(axis=1) / total


@lru_cache(maxsize=2)
def _kernels(rows: int, columns: int) -> tuple[tuple[int, int], np.ndarray, np.ndarray]:
    """The padded shape, the force's spectrum, and the weights that turn a power spectrum into the sum over pairs."""
    height, width = (2 * fft.next_fast_len(side, real=True) for side in (rows, columns))
    x, y = np.meshgrid(*(fft.fftfreq(side, 1 / (side * SPACING)) for side in (height, width)), indexing="ij")
    closeness = 1 / (1 + x * x + y * y)
    blur = np.outer(np.sinc(fft.fftfreq(height)), np.sinc(fft.rfftfreq(width))) ** 4
    spectra = fft.rfft2(np.stack([x * closeness**2, y * closeness**2, closeness]).astype(np.float32)) / blur
    parseval = spectra[2].real / (height * width)
    parseval[:, 1:-1] *= 2
    return (height, width), spectra[:2].astype(np.complex64), parseval.astype(np.float32)
