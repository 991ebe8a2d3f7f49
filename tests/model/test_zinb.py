import numpy as np
import pytest
import torch
from scipy import stats
from scipy.special import expit, softmax

from dra_core.model.zinb import Zinb

CELLS, GENES = 6, 9


def random_case(seed, zero_rows):
    rng = np.random.default_rng(seed)
    parts = [
        rng.normal(0, 2, (CELLS, GENES)),
        rng.normal(4, 2, (CELLS, 1)),
        rng.normal(0, 1.5, GENES),
        rng.normal(-1, 2, (zero_rows, GENES)),
    ]
    return parts, rng.poisson(rng.lognormal(1, 2, (CELLS, GENES))) * (rng.random((CELLS, GENES)) < 0.6)


def scipy_loss(parts, counts):
    logits, log_library, log_theta, zero_logit = parts
    mean, theta, extra = softmax(logits, axis=1) * np.exp(log_library), np.exp(log_theta), expit(zero_logit)
    counted = np.log1p(-extra) + stats.nbinom.logpmf(counts, theta, theta / (theta + mean))
    return -np.where(counts == 0, np.logaddexp(np.log(extra), counted), counted).sum(axis=1)


cases = pytest.mark.parametrize(("seed", "zero_rows"), [(seed, rows) for seed in range(4) for rows in (1, CELLS)])


@cases
def test_loss_matches_scipy(seed, zero_rows):
    parts, counts = random_case(seed, zero_rows)
    loss = Zinb(*map(torch.tensor, parts)).loss(torch.tensor(counts).double())
    np.testing.assert_allclose(loss, scipy_loss(parts, counts), rtol=1e-8)


@cases
def test_training_gradient_matches_differences_of_scipy(seed, zero_rows):
    parts, counts = random_case(seed, zero_rows)
    tensors = [torch.tensor(part, requires_grad=True) for part in parts]
    Zinb(*tensors).training_loss(torch.tensor(counts).double(), 0.7, theta_cells=CELLS).backward()
    for part, tensor in zip(parts, tensors, strict=True):
        expected = np.zeros_like(part)
        for index in np.ndindex(part.shape):
            for sign in (1, -1):
                part[index] += sign * 1e-5
                expected[index] += sign * 0.7 * scipy_loss(parts, counts).mean() / 2e-5
                part[index] -= sign * 1e-5
        np.testing.assert_allclose(tensor.grad, expected, rtol=1e-4, atol=1e-5)


def test_draws_follow_the_distribution():
    torch.manual_seed(0)
    n, means, thetas, extra = 40_000, np.array([0.5, 3.0, 12.0]), np.array([0.4, 2.0, 9.0]), 0.25
    logs = [np.tile(np.log(means), (n, 1)), np.full((n, 1), np.log(means.sum())), np.log(thetas)]
    zinb = Zinb(*map(torch.tensor, logs), torch.full((1, 3), extra).logit())
    draws = zinb.draw().numpy()
    for count in range(6):
        chance = (1 - extra) * stats.nbinom.pmf(count, thetas, thetas / (thetas + means)) + extra * (count == 0)
        np.testing.assert_allclose((draws == count).mean(axis=0), chance, atol=0.008)
    np.testing.assert_allclose(draws.mean(axis=0), zinb.expected()[0], rtol=0.03)
