import pytest
import torch

from screening.networks.scorer import Scorer
from screening.networks.shapes import PATCH, ScoreShape, Shapes
from screening.networks.weights import build_network, weights_as_bytes

SHAPE = ScoreShape(blocks=2, width=32, heads=2)


@pytest.fixture
def scorer():
    torch.manual_seed(0)
    network = Scorer(SHAPE).eval()
    torch.nn.init.normal_(network.head.weight, std=0.3)
    return network


@pytest.fixture
def crops():
    return torch.randn(4, 3, SHAPE.size, SHAPE.size, generator=torch.Generator().manual_seed(1))


def test_a_crops_score_is_the_same_each_time_and_in_any_batch(scorer, crops):
    alone = torch.cat([scorer(crop[None]).glaucoma for crop in crops])
    torch.testing.assert_close(scorer(crops).glaucoma, alone, atol=1e-4, rtol=0)


def test_it_reads_every_pixel_of_the_disc_and_none_in_the_corners(scorer, crops):
    scorer(crops.requires_grad_()).glaucoma.sum().backward()
    read = crops.grad.abs().sum((0, 1)) > 0
    axis = ((torch.arange(SHAPE.size) + 0.5) / SHAPE.size - 0.5) * SHAPE.span
    assert read[torch.hypot(axis[:, None], axis) <= 0.52].all()
    assert not read[:PATCH, :PATCH].any()
    assert torch.equal(read, read.flip(1))


@pytest.mark.parametrize(("compact", "tolerance"), [(False, 0.005), (True, 0.05)])
def test_its_file_gives_the_same_scores(scorer, crops, tmp_path, compact, tolerance):
    (tmp_path / "weights").write_bytes(weights_as_bytes(scorer, compact))
    loaded = build_network("score", Shapes(score=SHAPE), torch.device("cpu"), tmp_path / "weights")
    torch.testing.assert_close(loaded(crops).glaucoma, scorer(crops).glaucoma, atol=tolerance, rtol=0)


def test_a_compact_file_is_little_more_than_half_the_size(scorer):
    assert len(weights_as_bytes(scorer, compact=True)) < 0.6 * len(weights_as_bytes(scorer))
