import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from pydicom import uid

from screening.imaging.decode import geometry, photographs_of, read_photographs
from screening.imaging.decode.geometry import Frame, Turn, shrink, shrink_factor, upright
from tests.imaging.decode.encodings import baseline, compressed, dataset, deep, file_of, jpeg, saved, small

# How a device with each Patient Orientation stores an upright picture.
STORED_AS = {
    "L\\F": lambda p: p,
    "R\\F": lambda p: p[:, ::-1],
    "L\\H": lambda p: p[::-1],
    "R\\H": lambda p: p[::-1, ::-1],
    "F\\L": lambda p: p.transpose(1, 0, 2),
    "F\\R": lambda p: np.rot90(p),
    "H\\L": lambda p: np.rot90(p, -1),
    "H\\R": lambda p: p[::-1, ::-1].transpose(1, 0, 2),
}


def exif(orientation):
    block = Image.Exif()
    block[274] = orientation
    return block


def with_cup(width, height, centre, axes):
    pixels = np.full((height, width, 3), (180, 40, 20), np.uint8)
    return cv2.ellipse(pixels, centre, axes, 0, 0, 360, (250, 240, 150), -1)


def cup_in(pixels):
    """Its centre, and its height over its width."""
    moments = cv2.moments(np.clip((pixels[..., 1].astype(np.float32) - 60) / 160, 0, 1))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"], (moments["mu02"] / moments["mu20"]) ** 0.5


def assert_each_pixel_maps_to_its_source(photograph, stored):
    points = np.indices(photograph.pixels.shape[:2])[::-1].transpose(1, 2, 0)
    mapped = photograph.stored_points(points)
    assert np.array_equal(mapped, mapped.round())
    assert np.array_equal(stored[mapped[..., 1].astype(int), mapped[..., 0].astype(int)], photograph.pixels)
    assert photograph.stored_size == (stored.shape[1], stored.shape[0])


@pytest.mark.parametrize("orientation", STORED_AS)
def test_patient_orientation_is_undone(orientation):
    stored = STORED_AS[orientation](small())
    (photograph,) = read_photographs(file_of(dataset(stored, PatientOrientation=orientation)))
    assert np.array_equal(photograph.pixels, small())
    assert_each_pixel_maps_to_its_source(photograph, stored)


@pytest.mark.parametrize("orientation", ["", "R", "A\\H", "R\\L", "R\\", "R\\H\\A", "LP\\FA"])
def test_an_orientation_that_says_nothing_else_leaves_the_picture_alone(orientation):
    assert np.array_equal(photographs_of(dataset(small(), PatientOrientation=orientation))[0].pixels, small())


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(10))
def test_an_ordinary_file_is_read_as_a_viewer_shows_it(kind, orientation, tmp_path):
    (tmp_path / "picture").write_bytes(saved(small(), kind, exif=exif(orientation)))
    with (tmp_path / "picture").open("rb") as file:
        shown = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    (photograph,) = read_photographs(tmp_path / "picture")
    assert shown.shape[0] == (168 if 5 <= orientation <= 8 else 144)
    assert np.array_equal(photograph.pixels, shown)
    assert_each_pixel_maps_to_its_source(photograph, shown)


@pytest.mark.parametrize("planar", [False, True])
def test_a_deep_tiff_is_turned_once(planar, tmp_path):
    samples = deep(small(), 16)
    options = {"planarconfig": "separate"} if planar else {}
    stored = samples.transpose(2, 0, 1) if planar else samples
    tifffile.imwrite(tmp_path / "deep", stored, photometric="rgb", extratags=[(274, "H", 1, 6)], **options)
    assert np.array_equal(read_photographs(tmp_path / "deep")[0].pixels, np.rot90(small(), -1))


def test_exif_inside_dicom_is_ignored():
    (photograph,) = photographs_of(baseline(small(), jpeg(small(), exif=exif(6))))
    assert photograph.pixels.shape == small().shape


@pytest.mark.parametrize(("size", "shape"), [((1599, 1700), (1700, 1599)), ((1803, 1601), (800, 901))])
def test_both_routes_shrink_alike_and_map_back_exactly(size, shape):
    pixels = with_cup(*size, (411, 1202), (40, 60))
    by_dct, by_area = read_photographs(jpeg(pixels))[0], photographs_of(dataset(pixels))[0]
    assert np.array_equal(by_dct.to_stored, by_area.to_stored)
    for photograph in (by_dct, by_area):
        centre, ratio = cup_in(photograph.pixels)
        assert photograph.pixels.shape[:2] == shape
        assert photograph.stored_points(centre) == pytest.approx(cup_in(pixels)[0], abs=0.05)
        assert ratio == pytest.approx(1.5, abs=0.02)


@pytest.mark.parametrize("short_side", [100, 50])
@pytest.mark.parametrize(
    "options",
    [{}, {"irreversible": True}, {"tile_size": (75, 75)}, {"num_resolutions": 1}, {"mct": 1}],
    ids=str,
)
def test_jpeg_2000_that_is_halved_by_its_decoder_maps_back(short_side, options, monkeypatch):
    monkeypatch.setattr(geometry, "SHORT_SIDE", short_side)
    pixels = with_cup(311, 207, (101, 120), (44, 60))
    stream = saved(pixels, "JPEG2000", no_jp2=True, **options)
    (photograph,) = photographs_of(compressed(pixels, uid.JPEG2000, stream))
    (averaged,) = photographs_of(dataset(pixels))
    assert (photograph.pixels.shape, photograph.stored_size) == (averaged.pixels.shape, (311, 207))
    assert photograph.pixels.mean((0, 1)) == pytest.approx(averaged.pixels.mean((0, 1)), abs=1)
    assert photograph.stored_points(cup_in(photograph.pixels)[0]) == pytest.approx(cup_in(pixels)[0], abs=0.2)


@pytest.mark.parametrize("short_side", [100, 50, 25])
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_shrunk_and_turned_file_maps_to_what_a_viewer_shows(short_side, orientation, monkeypatch):
    monkeypatch.setattr(geometry, "SHORT_SIDE", short_side)
    pixels = with_cup(311, 207, (101, 120), (44, 60))
    shown = np.rot90(pixels, {1: 0, 3: 2, 6: -1}[orientation])
    for kind, options in (("JPEG", {"quality": 98}), ("PNG", {})):
        (photograph,) = read_photographs(saved(pixels, kind, exif=exif(orientation), **options))
        assert min(photograph.pixels.shape[:2]) == 207 // (200 // short_side)
        assert photograph.stored_points(cup_in(photograph.pixels)[0]) == pytest.approx(cup_in(shown)[0], abs=0.25)


@pytest.mark.parametrize("orientation", ["L\\F", "H\\L"])
@pytest.mark.parametrize(
    ("attributes", "axes"),
    [
        ({"PixelSpacing": [0.02, 0.01]}, (40, 20)),
        ({"PixelSpacing": [0.01, 0.02]}, (20, 40)),
        ({"PixelAspectRatio": [4, 3]}, (40, 30)),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [2, 1]}, (40, 20)),
        ({"PixelSpacing": [0.01]}, (30, 30)),
    ],
)
def test_a_round_cup_in_oblong_pixels_comes_out_round(attributes, axes, orientation):
    stored = with_cup(201, 150, (120, 60), axes)
    (photograph,) = photographs_of(dataset(stored, PatientOrientation=orientation, **attributes))
    centre, ratio = cup_in(photograph.pixels)
    assert ratio == pytest.approx(1, abs=0.02)
    assert photograph.stored_points(centre) == pytest.approx(cup_in(stored)[0], abs=0.05)


@given(st.integers(1, 20_000), st.integers(1, 20_000))
def test_halving_stops_just_above_800(width, height):
    factor = shrink_factor((width, height))
    assert factor.bit_count() == 1
    assert factor == 1 or min(width, height) // factor >= 800
    assert min(width, height) // (2 * factor) < 800


@given(st.integers(24, 120), st.integers(24, 120), st.floats(0.4, 2.5), st.integers(1, 8))
def test_the_map_says_where_every_pixel_came_from(width, height, aspect, orientation):
    """Each pixel holds twice its own coordinates, which averaging and interpolation preserve."""
    rows, columns = np.indices((height, width))
    ramp = np.dstack([2 * columns, 2 * rows, 0 * rows]).astype(np.uint8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(geometry, "SHORT_SIDE", 24)
        factor = shrink_factor((width, height))
        pixels, to_frame = upright(
            Frame(shrink(ramp, factor), (width, height), factor), Turn.from_exif(orientation), aspect
        )
    y, x = np.indices(pixels.shape[:2])
    expected = np.dstack([x, y, np.ones_like(x)]) @ to_frame[:2].T
    assert (pixels[..., :2] / 2 - expected)[4:-4, 4:-4].mean(axis=(0, 1)) == pytest.approx([0, 0], abs=0.3)
    assert 24 <= min(pixels.shape[:2]) < 48
