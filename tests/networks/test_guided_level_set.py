import pytest
import torch

from screening.networks.attention import Attention
from screening.networks.level_set import DeepLevelSet
from screening.networks.resnet import Trunk
from screening.training.recipe import load_recipe, recipe_path

FULL = load_recipe(recipe_path("deep-level-set")).level_set.network
REDUCED = load_recipe(recipe_path("deep-level-set-reduced")).level_set.network


@pytest.mark.parametrize(("attention", "count"), [(False, 48_584_710), (True, 53_365_689)])
def test_parameter_counts_at_the_papers_size(attention, count):
    with torch.device("meta"):
        network = DeepLevelSet(FULL.model_copy(update={"attention": attention}))
    assert sum(parameter.numel() for parameter in network.parameters()) == count


def test_the_dilated_trunk_stays_at_an_eighth():
    with torch.device("meta"):
        taps = Trunk(FULL, inputs=4)(torch.empty(2, 4, 256, 256))
    assert [tap.shape[1:3] for tap in taps] == [(64, 128), (256, 64), (512, 32), (1024, 32), (2048, 32)]


def test_the_evolved_contour_teaches_the_trunk_and_three_heads_and_sees_the_guide():
    torch.manual_seed(0)
    network, crops = DeepLevelSet(REDUCED), torch.rand(2, 4, 64, 64, requires_grad=True)
    phi, velocity, smoothing, inside = network.predict(crops)
    assert phi.shape == velocity[1].shape == smoothing.shape == inside.shape == (2, 1, 64, 64)
    network.evolve(phi, velocity, smoothing).square().mean().backward()
    untaught = {name[:7] for name, parameter in network.named_parameters() if parameter.grad is None}
    assert untaught == {"heads.3"}
    assert crops.grad[:, 3].abs().sum() > 0


def test_attention_only_dims():
    features = torch.rand(2, 32, 8, 8) + 0.1
    ratio = Attention(32)(features) / features
    assert 0 < ratio.min() < ratio.max() < 1
