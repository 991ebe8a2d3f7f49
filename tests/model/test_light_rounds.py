"""What makes training quick: gradients by hand, the decoder's closed form, and the search for rare cells."""

import numpy as np
import pytest
import torch

from dra_core.model import DRA, partners, plan, pools, scouting
from dra_core.model.networks import backpropagated, perceptron
from dra_core.settings import Settings, preset
from tests.support import simulated


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)), dtype=torch.float64)


def gradient(loss, codes):
    return torch.autograd.grad(loss(codes := codes.clone().requires_grad_()), codes)[0]


@pytest.mark.parametrize("slack", [0, 0.3])
def test_the_neighbour_slope_is_that_of_the_documented_loss(slack):
    def loss(codes):
        squared = torch.cdist(*codes.chunk(2)).square()
        apart = squared.diagonal().square() / (squared.diagonal() + slack)
        return (0.6 * (apart / 0.6).log1p() + 0.7 * (squared + 0.5).rsqrt().mean(1).log()).mean()

    codes = random(40, 3)
    torch.testing.assert_close(partners.neighbour_slope(codes, 0.7, slack), gradient(loss, codes))


def test_the_slopes_of_the_wall_and_the_read_out_are_autograds():
    codes, targets = 5 * random(60, 3) + 2, random(60, 7) + 1

    def wall(codes):
        return ((codes - codes.mean(0)).norm(dim=1) / partners._RADIUS).pow(4).mean()

    def unexplained(codes):
        design = torch.cat([codes, torch.ones(len(codes), 1)], dim=1)
        return (design @ torch.linalg.pinv(design) @ targets - targets).square().sum(1).mean() / 2

    torch.testing.assert_close(partners.wall_slope(codes), gradient(wall, codes))
    torch.testing.assert_close(partners.read_out_slope(codes, targets), gradient(unexplained, codes), atol=2e-5, rtol=0)


@pytest.mark.parametrize("hidden", [[8], [9, 5, 7]])
def test_backpropagation_by_hand_is_autograds(hidden):
    layers, inputs = perceptron(6, hidden, 4).double(), random(20, 6)
    expected = torch.autograd.grad(layers(inputs).sin().sum(), list(layers.parameters()))
    torch.testing.assert_close(backpropagated(layers, inputs, torch.cos), list(expected))


def test_rounds_are_light_only_where_partners_shape_the_codes():
    assert [plan.rounds_per_full_round(steps, Settings()) for steps in (40, 600, 10**5)] == [1, 12, 18]
    others = preset("paper"), Settings(neighbour_weight=0), Settings(prior="normal"), Settings(kl_weight=1)
    assert {plan.rounds_per_full_round(600, settings) for settings in (*others, Settings(dropout=0.1))} == {1}


def test_the_pools_teach_the_decoder_what_its_few_updates_cannot(monkeypatch):
    data = simulated(300, 150)
    members = data.obs["cell_type"] == "type 0"

    def error():
        model = DRA(Settings(steps=40, learning_rate=1e-3)).fit(data)
        decoded, measured = (
            model.decode(model.transform(data)[members]).mean(0),
            data[members, model.genes].X.mean(0).A1,
        )
        return np.abs(decoded / decoded.sum() - measured / measured.sum()).sum()

    refitted = error()
    monkeypatch.setattr(pools.Pools, "refit", lambda *_: None)
    assert refitted < error() / 2


def test_a_type_that_the_sample_lacks_is_trained_on():
    directions = torch.nn.functional.normalize(random(20_000, 8).float() + 6 * torch.eye(8)[np.arange(20_000) % 3])
    directions[-20:] = torch.nn.functional.normalize(random(20, 8).float() + 6 * torch.eye(8)[5])
    split = plan.Split(np.arange(2000), np.arange(2000, 2100), np.arange(2100, 20_000))
    chosen = set(scouting.with_odd_cells(split, directions))
    assert len(chosen) == 2000 and chosen >= set(range(19_980, 20_000)) and not chosen & set(split.held_out)


def test_a_searched_set_gives_the_same_codes_in_one_pass_or_two_and_after_a_stop(monkeypatch):
    monkeypatch.setattr(plan, "SAMPLE", 100)
    data, settings, said = simulated(900, 60, batches=2), Settings(steps=24, batch_size=32, batch="batch"), set()
    whole = DRA(settings).fit_transform(data, progress=lambda _, doing: said.add(doing))
    stopped = DRA(settings).fit(data, lambda frame: frame.step >= 10)
    assert "Looking for rare cells" in said and stopped.step < 24
    np.testing.assert_array_equal(stopped.fit(data).transform(data), whole)
