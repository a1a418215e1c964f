import cv2
import numpy as np
import pytest
import skimage.data
import torch
from sklearn.datasets import load_sample_images

from screening.analysis.analyzer import Analyzer
from screening.analysis.pipeline import run_pipeline, uncalibrated_pipeline
from screening.imaging.photograph import Photograph
from screening.networks import device
from screening.networks.metadata import read_metadata, weight_files
from screening.networks.weights import build_networks
from screening.results import Eye, Outcome, View
from tests.support.spoiled import spoiled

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


def test_every_spoiled_picture_is_ungradable_and_says_what_to_do(analyze, retina):
    half = cv2.resize(retina, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    results = {name: analyze(picture) for name, picture in spoiled(half, *np.divide(DISC, 2)).items()}
    assert [name for name, result in results.items() if result.outcome != Outcome.UNGRADABLE] == []
    assert all("retake" in result.reasons[0].text.lower() for result in results.values())
    for name, code in (("blurred", "blur"), ("dark", "dark"), ("macula only", "no_disc")):
        assert code in [reason.code for reason in results[name].reasons]


@pytest.mark.parametrize("view", ["photograph", "crop"])
def test_other_subjects_are_ungradable(analyze, view):
    """None of these is among the pictures that training uses as negatives."""
    noise = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    flat = [np.full(shape, value, np.uint8) for shape in ((300, 400, 3), (1, 1, 3)) for value in (0, (200, 90, 30))]
    pictures = [skimage.data.chelsea(), skimage.data.rocket(), *load_sample_images().images, noise, *flat]
    assert {analyze(picture, view).outcome for picture in pictures} == {Outcome.UNGRADABLE}


def veiled(pixels, share):
    return (pixels + share * (pixels.max(axis=2, keepdims=True) > 20) * (np.array([200, 120, 90]) - pixels)).astype(
        "u1"
    )


def test_a_hazy_disc_is_not_cleared(analyze, retina):
    result = analyze(veiled(retina, 0.7))
    assert (result.outcome, result.reasons[0].code, result.measures) == (Outcome.UNGRADABLE, "hazy", None)


@pytest.mark.parametrize("haze", [0, 0.7])
def test_a_fully_cupped_disc_is_referred_and_not_ungradable(analyze, retina, haze):
    retina = veiled(retina, haze)
    rows, columns = np.indices(retina.shape[:2], dtype=np.float32)
    x, y, diameter = DISC
    scale = np.minimum(0.25 + 0.75 * (np.hypot(columns - x, rows - y) / (0.56 * diameter)) ** 10, 1)
    result = analyze(cv2.remap(retina, x + (columns - x) * scale, y + (rows - y) * scale, cv2.INTER_CUBIC))
    assert result.outcome == Outcome.REFER
    assert result.measures.vcdr > 0.7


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
