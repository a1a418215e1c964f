import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from screening.networks.winograd import WinogradConvolution, use_winograd


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 6), st.integers(1, 37), st.integers(1, 37), st.sampled_from([(64, 80), (136, 64)]))
@torch.inference_mode()
def test_it_gives_what_the_direct_convolution_does(count, height, width, channels):
    torch.manual_seed(0)
    direct, features = nn.Conv2d(*channels, 3, padding=1), torch.randn(count, channels[0], height, width)
    torch.testing.assert_close(WinogradConvolution(direct)(features), direct(features), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("options", "replaced"),
    [({}, True), ({"stride": 2}, False), ({"dilation": 2}, False), ({"dtype": torch.bfloat16}, False)],
)
def test_only_plain_float32_convolutions_are_replaced(options, replaced):
    network = nn.Sequential(nn.Conv2d(64, 64, 3, padding=1, **options))
    use_winograd(network)
    assert isinstance(network[0], WinogradConvolution) == replaced
