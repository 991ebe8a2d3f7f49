import pytest
import torch

from dra_core.model.adam import Adam
from dra_core.model.distances import Bhattacharyya, Wasserstein
from dra_core.model.networks import discriminator
from dra_core.settings import Settings


def learnt_distance(game, shift, spread):
    """Between two Gaussians of one `spread` whose means lie `shift` apart, on 10,000 fresh draws."""
    torch.manual_seed(0)

    def draws(n):
        return spread * torch.randn(n, 2), spread * torch.randn(n, 2) + torch.tensor([shift, 0])

    net = discriminator(2, Settings())
    adam = Adam(net.parameters())
    for step in range(300):
        adam.descend(game.discriminator_loss(net, *draws(512))[0], 0.01 * (1 - step / 300))
    return game.distance(*game.discriminator_loss(net, *draws(10_000))[1].tolist())


@pytest.mark.parametrize(("shift", "spread"), [(1.0, 1.0), (2.0, 1.0), (3.0, 2.0)])
def test_bhattacharyya_estimate_matches_the_closed_form(shift, spread):
    exact = shift**2 / (8 * spread**2)
    assert learnt_distance(Bhattacharyya(penalty=0), shift, spread) == pytest.approx(exact, rel=0.1)


def test_equal_distributions_are_at_no_distance():
    assert learnt_distance(Bhattacharyya(penalty=0), 0.0, 1.0) == pytest.approx(0, abs=0.005)


def test_wasserstein_estimate_matches_the_closed_form():
    # The penalty is soft: the best slope s maximises s * shift - 10 (s - 1)², so s = 1 + shift / 20.
    assert learnt_distance(Wasserstein(), 2.0, 1.0) == pytest.approx(2.0 * 1.1, rel=0.1)


@pytest.mark.parametrize("game", [Bhattacharyya(), Wasserstein()])
@pytest.mark.parametrize("score", [-200.0, 0.0, 200.0])
def test_the_generator_is_pushed_toward_real_however_sure_the_discriminator_is(game, score):
    f = torch.full((8,), score, requires_grad=True)
    game.generator_loss(f).backward()
    assert (f.grad < -1e-4).all()


def test_adam_matches_pytorch():
    torch.manual_seed(0)
    ours = torch.nn.Parameter(torch.randn(5))
    theirs = torch.nn.Parameter(ours.detach().clone())
    adam, reference = Adam([ours]), torch.optim.Adam([theirs], lr=0.1, betas=(0.9, 0.99))
    for _ in range(10):
        adam.descend(ours.pow(4).sum(), torch.tensor(0.1))
        reference.zero_grad()
        theirs.pow(4).sum().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs)
