"""Which pictures are measured, and which are refused."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data
from sklearn.datasets import load_sample_images

from screening.analysis.pipeline import build_pipeline, run_pipeline
from screening.analysis.quality import find_flaws
from screening.analysis.surround import fill_beyond_field
from screening.imaging.photograph import Photograph
from screening.results import Outcome, View
from tests.support.spoiled import EDGES, cut_off, spoiled

X, Y, DIAMETER = 109, 321, 100


@pytest.fixture(scope="module")
def eye(retina):
    return cv2.resize(retina, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def whole(analyzer, eye):
    return analyzer.analyze([Photograph.from_array(eye)])[0].measures


def codes(result):
    return [reason.code for reason in result.reasons]


def veiled(pixels, share):
    lit = pixels.max(axis=2, keepdims=True) > 20
    return (pixels + share * lit * (np.array([200, 120, 90]) - pixels)).astype(np.uint8)


def cupped(pixels):
    rows, columns = np.indices(pixels.shape[:2], dtype=np.float32)
    scale = np.minimum(0.25 + 0.75 * (np.hypot(columns - X, rows - Y) / (0.56 * DIAMETER)) ** 10, 1)
    return cv2.remap(pixels, X + (columns - X) * scale, Y + (rows - Y) * scale, cv2.INTER_CUBIC)


def test_every_spoiled_picture_is_ungradable_and_says_what_to_do(analyze, eye):
    results = {name: analyze(picture) for name, picture in spoiled(eye, X, Y, DIAMETER).items()}
    assert [name for name, result in results.items() if result.outcome != Outcome.UNGRADABLE] == []
    assert all("retake" in result.reasons[0].text.lower() for result in results.values())
    for name, code in (("blurred", "blur"), ("dark", "dark"), ("macula only", "no_disc")):
        assert code in codes(results[name])


@pytest.mark.parametrize("view", ["photograph", "crop"])
def test_other_subjects_are_ungradable(analyze, view):
    """None of these is among the pictures that training uses as negatives."""
    noise = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    flat = [np.full(shape, value, np.uint8) for shape in ((300, 400, 3), (1, 1, 3)) for value in (0, (200, 90, 30))]
    pictures = [skimage.data.chelsea(), skimage.data.rocket(), *load_sample_images().images, noise, *flat]
    assert {analyze(picture, view).outcome for picture in pictures} == {Outcome.UNGRADABLE}


def test_a_hazy_disc_is_not_cleared(analyze, eye):
    result = analyze(veiled(eye, 0.7))
    assert (result.outcome, codes(result), result.measures) == (Outcome.UNGRADABLE, ["hazy"], None)


@pytest.mark.parametrize("haze", [0, 0.7])
def test_a_fully_cupped_disc_is_referred_and_not_ungradable(analyze, eye, haze):
    result = analyze(cupped(veiled(eye, haze)))
    assert result.outcome == Outcome.REFER
    assert result.measures.vcdr > 0.7


def test_thresholds_do_not_change_which_eyes_are_gradable(analyzer, eye):
    photographs = [Photograph.from_array(each) for each in (eye, veiled(eye, 0.7), cupped(veiled(eye, 0.8)))]
    outcomes = []
    for score in (0, 2):
        limits = replace(analyzer.thresholds, score=score, likely=2, vcdr=2, rim=-1)
        pipeline = build_pipeline(analyzer.runner, analyzer.calibration, lambda _, limits=limits: limits)
        outcomes.append([seen.result.outcome for seen in run_pipeline(pipeline, photographs, View.PHOTOGRAPH)])
    assert outcomes == [["refer", "ungradable", "refer"], ["no_referral", "ungradable", "refer"]]


@pytest.mark.parametrize("spoil", [lambda eye: veiled(eye, 0.5), lambda eye: eye // 3], ids=["hazy", "dim"])
def test_haze_and_dimness_lower_the_quality_and_do_not_raise_the_score(analyze, eye, spoil):
    good, poor = analyze(eye), analyze(spoil(eye))
    assert poor.quality < good.quality - 0.1
    assert poor.measures.glaucoma_score < good.measures.glaucoma_score + 0.02


def test_a_vague_cup_is_not_measured(analyzer, eye):
    (seen,) = run_pipeline(analyzer.pipeline, [Photograph.from_array(eye)], View.PHOTOGRAPH)
    (flaw,) = find_flaws(eye, seen.detection, replace(seen.drawn, softness=0.14), View.PHOTOGRAPH)
    assert flaw.code == "uncertain"


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize(("side", "gap"), [("right", 0.01), ("left", 0.04)])
def test_a_whole_disc_at_the_edge_is_measured(analyze, eye, whole, edge, side, gap):
    result = analyze(cut_off(eye, whole.disc, side, -gap, edge))
    assert result.measures.vcdr == pytest.approx(whole.vcdr, abs=0.04)


@pytest.mark.parametrize("edge", ["black", "noisy"])
def test_the_edge_of_the_field_does_not_lower_the_score(analyze, eye, whole, edge):
    large_cup = cupped(eye)
    near_edge = analyze(cut_off(large_cup, whole.disc, "right", -0.15, edge))
    assert near_edge.measures.glaucoma_score > analyze(large_cup).measures.glaucoma_score - 0.05


def test_only_what_lies_beyond_the_field_is_filled(eye):
    crop = eye[Y - 80 : Y + 80, X - 60 : X + 100]
    assert np.array_equal(fill_beyond_field(crop, 2.24), crop)
    filled = fill_beyond_field(crop * (np.arange(160) >= 30)[:, None], 2.24)
    assert np.array_equal(filled[:, 35:], crop[:, 35:])
    assert filled[:, :30].mean(axis=(0, 1)) == pytest.approx(crop[:, :30].mean(axis=(0, 1)), abs=20)


@pytest.mark.xfail(strict=True, reason="This disc's left side is flat, so it cannot be told from a cut one.")
def test_a_flat_side_may_touch_the_edge(analyze, eye, whole):
    assert analyze(cut_off(eye, whole.disc, "left", -0.01, "black")).measures


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize(("side", "lost"), [("left", 0.1), ("right", 0.15), ("top", 0.07), ("bottom", 0.15)])
def test_a_disc_that_has_lost_a_part_is_not_measured(analyze, eye, whole, edge, side, lost):
    assert "disc_cut" in codes(analyze(cut_off(eye, whole.disc, side, lost, edge)))


@pytest.mark.parametrize(("cover", "code"), [("lid", "covered"), ("shadow", "disc_cut")])
@pytest.mark.parametrize("side", ["top", "bottom"])
def test_a_disc_with_a_hidden_pole_is_not_measured(analyze, eye, whole, cover, code, side):
    assert code in codes(analyze(cut_off(eye, whole.disc, side, 0.2, cover)))


def test_noise_does_not_pass_for_detail(analyzer, eye):
    (seen,) = run_pipeline(analyzer.pipeline, [Photograph.from_array(eye)], View.PHOTOGRAPH)
    noise = np.random.default_rng(0).normal(0, 14, seen.drawn.crop.shape)
    grainy = (cv2.GaussianBlur(seen.drawn.crop, (0, 0), 10) + noise).clip(0, 255).astype(np.uint8)
    (flaw,) = find_flaws(eye, seen.detection, replace(seen.drawn, crop=grainy), View.PHOTOGRAPH)
    assert flaw.code == "blur"


@pytest.mark.parametrize("mean", [(150, 105, 65), (110, 115, 60), (190, 155, 130), (130, 115, 110), (170, 45, 15)])
def test_other_white_balances_are_measured(analyze, eye, whole, mean):
    gamma = np.log(np.array(mean) / 255) / np.log(eye[eye.max(axis=2) > 30].mean(axis=0) / 255)
    assert analyze((255 * (eye / 255) ** gamma).astype(np.uint8)).measures.vcdr == pytest.approx(whole.vcdr, abs=0.03)


@pytest.mark.parametrize("channels", [(2, 1, 0), (1, 0, 2), (1, 2, 0), (2, 0, 1), (1, 1, 1)])
def test_swapped_colours_are_not_measured(analyze, eye, channels):
    assert analyze(eye[..., channels]).outcome == Outcome.UNGRADABLE


@pytest.mark.parametrize("turns", [1, 3])
def test_a_picture_on_its_side_is_not_measured(analyze, eye, turns):
    assert analyze(np.rot90(eye, turns)).outcome == Outcome.UNGRADABLE
    assert codes(analyze(np.rot90(eye[Y - 100 : Y + 100, X - 100 : X + 100], turns), "crop")) == ["sideways"]


def test_several_pictures_in_one_are_not_measured(analyze, eye):
    pair, square = np.hstack([eye, eye[:, ::-1]]), eye[120:580, 40:520]
    gap = np.full((len(eye), 30, 3), 255, np.uint8)
    montages = [
        pair,
        np.vstack([eye, eye]),
        np.vstack([pair, pair]),
        np.hstack([eye, gap, eye]),
        np.hstack([square] * 2),
    ]
    assert [codes(analyze(montage)) for montage in montages] == [["several_pictures"]] * len(montages)


@pytest.mark.parametrize("colour", [(255, 255, 255), (128, 128, 128), (20, 40, 160)])
def test_bars_and_surrounds_change_nothing(analyze, eye, colour):
    wide = np.pad(eye, ((0, 200), (0, 500), (0, 0)))
    beside, below, around = wide.copy(), wide.copy(), wide.copy()
    beside[100:700, -80:-40] = below[-190:] = around[wide.max(axis=2) < 20] = colour
    for picture in (beside, below, around):
        assert analyze(picture).measures.vcdr == pytest.approx(analyze(eye).measures.vcdr, abs=0.015)
