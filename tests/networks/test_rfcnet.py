import pytest
import torch

from screening.networks.rfcnet import RFCNet
from screening.networks.shapes import PolarShape

PAPER_COUNTS = {
    "basic": 11_016_684,
    "recurrent": 11_019_628,
    "stack_recurrent": 18_883_436,
    "recurrent_basic": 18_877_548,
    "stack_recurrent_basic": 34_599_276,
}


@pytest.mark.parametrize(("unit", "count"), PAPER_COUNTS.items())
def test_parameter_counts_at_the_papers_size(unit, count):
    with torch.device("meta"):
        network = RFCNet(PolarShape(unit=unit, width=32))
    assert sum(parameter.numel() for parameter in network.parameters()) == count


@pytest.mark.parametrize("enlarge_first", [False, True])
@pytest.mark.parametrize("unit", PAPER_COUNTS)
def test_four_side_outputs_and_their_mean(unit, enlarge_first):
    logits = RFCNet(PolarShape(unit=unit, width=2, enlarge_first=enlarge_first))(torch.rand(2, 3, 32, 48))
    assert logits.shape == (5, 2, 2, 32, 48)
    assert torch.allclose(logits[:4].mean(0), logits[4])


def test_the_first_angle_sees_the_last():
    torch.manual_seed(0)
    polar = torch.rand(1, 3, 32, 512, requires_grad=True)
    RFCNet(PolarShape(width=2)).eval()(polar)[-1, ..., 0].sum().backward()
    assert polar.grad[..., -1].abs().sum() > 0
    assert polar.grad[..., 300].abs().sum() == 0
