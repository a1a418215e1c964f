import numpy as np
import pytest
import torch

from screening.analysis.analyzer import Analyzer
from screening.analysis.pipeline import run_pipeline, uncalibrated_pipeline
from screening.imaging.photograph import Photograph
from screening.networks import device
from screening.networks.metadata import read_metadata, weight_files
from screening.networks.weights import build_networks
from screening.results import Eye, Outcome, View

DISC = (218, 643, 200)


def test_a_healthy_left_eye_is_measured(analyze, retina):
    result = analyze(retina)
    assert (result.outcome, result.eye, result.eye_inferred) == (Outcome.NO_REFERRAL, None, Eye.LEFT)
    assert result.disc_centre == pytest.approx(DISC[:2], abs=25)
    low, high = result.measures.vcdr_interval
    assert 0.1 < low < result.measures.vcdr < high < 0.7


def test_mirroring_changes_the_eye_and_not_the_ratio(analyze, retina):
    mirrored = analyze(retina[:, ::-1])
    assert mirrored.eye_inferred == Eye.RIGHT
    assert mirrored.measures.vcdr == pytest.approx(analyze(retina).measures.vcdr, abs=0.015)


@pytest.mark.parametrize("half", [125, 200, 320])
def test_a_crop_gives_the_photographs_ratio(analyze, retina, half):
    x, y, _ = DISC
    crop = retina[y - half : y + half, max(0, x - half) : x + half]
    assert analyze(crop, "crop").measures.vcdr == pytest.approx(analyze(retina).measures.vcdr, abs=0.04)


def test_a_photographs_result_does_not_depend_on_its_batch(analyze, retina):
    pictures = [retina // 2, np.zeros((50, 60, 3), np.uint8), retina, retina[:, ::-1].copy(), retina[200:]]
    together = Analyzer(device="cpu").analyze([Photograph.from_array(picture) for picture in pictures])
    for picture, result in zip(pictures, together, strict=True):
        alone = analyze(picture)
        assert result.outcome == alone.outcome
        assert not result.measures or result.measures.vcdr == pytest.approx(alone.measures.vcdr, abs=0.005)


def test_bfloat16_agrees_with_float32(retina, monkeypatch):
    """A processor without bfloat16 emulates it, slowly."""
    measures = []
    for enabled in (False, True):
        monkeypatch.setattr(device, "has_bfloat16", lambda _, enabled=enabled: enabled)
        measures.append(Analyzer(device="cpu").analyze([Photograph.from_array(retina)])[0].measures)
    assert measures[0].cup != measures[1].cup
    assert measures[0].vcdr == pytest.approx(measures[1].vcdr, abs=0.005)


def test_folded_networks_see_what_the_trained_ones_do(retina, monkeypatch):
    monkeypatch.setattr(device, "has_bfloat16", lambda _: False)
    plain = build_networks(read_metadata().shapes, torch.device("cpu"), weight_files(None))
    one, other = (
        run_pipeline(uncalibrated_pipeline(networks), [Photograph.from_array(retina)], View.PHOTOGRAPH)[0]
        for networks in (plain, Analyzer(device="cpu").networks)
    )
    assert one.drawn.outlines == pytest.approx(other.drawn.outlines, abs=0.2)
    assert one.appearance == pytest.approx(other.appearance, abs=0.02)


@pytest.mark.parametrize("part", read_metadata().shapes.parts)
def test_a_network_that_gives_nan_never_clears_an_eye(retina, part):
    analyzer = Analyzer(device="cpu")
    next(getattr(analyzer.networks, part).parameters()).data.fill_(torch.nan)
    assert analyzer.analyze([Photograph.from_array(retina)])[0].outcome == Outcome.UNGRADABLE
