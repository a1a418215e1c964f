from io import BytesIO

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from screening.imaging.decode import photographs_of
from screening.imaging.photograph import Photograph
from screening.imaging.pictures import MAX_JPEG_BYTES, Pictures, make_pictures
from screening.results import Outcome, PhotographResult
from tests.imaging.decode.encodings import dataset


def found_at(centre, diameter):
    return PhotographResult(Outcome.UNGRADABLE, (), disc_centre=centre, disc_diameter=diameter)


def spot_in(picture):
    pixels = np.asarray(Image.open(BytesIO(picture.jpeg)))
    assert pixels.shape[1::-1] == picture.size
    moments = cv2.moments(np.clip((pixels[..., 1].astype(np.float32) - 70) / 140, 0, 1))
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


@pytest.mark.parametrize(
    "attributes", [{}, {"PatientOrientation": "H\\L"}, {"PatientOrientation": "R\\F", "PixelAspectRatio": [5, 4]}]
)
@pytest.mark.parametrize(("width", "height", "radius"), [(2003, 1601, 250), (601, 450, 30)])
def test_the_maps_put_a_stored_point_where_the_pictures_show_it(attributes, width, height, radius):
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[:, width // 8 : -width // 8] = (180, 40, 20)
    centre = width // 3, height // 2 + 21
    cv2.circle(pixels, centre, radius, (250, 240, 150), -1)
    (photograph,) = photographs_of(dataset(pixels, **attributes))
    pictures = make_pictures(photograph, found_at((centre[0] + 4.3, centre[1] - 2.1), 2 * radius))
    for picture in (pictures.overview, pictures.disc):
        assert picture.points([centre])[0] == pytest.approx(spot_in(picture), abs=0.25)


def test_the_overview_drops_black_margins_but_not_a_dark_field():
    pixels = np.zeros((400, 560, 3), np.uint8)
    pixels[:, 80:480] = 100
    result = PhotographResult(Outcome.UNGRADABLE, ())
    pictures = make_pictures(Photograph.from_array(pixels), result)
    assert pictures.disc is None
    assert 400 <= pictures.overview.size[0] < 425
    pixels[:, 150:] = 0
    assert make_pictures(Photograph.from_array(pixels), result).overview.size == (480, 343)


def test_noise_stays_within_the_budget():
    noise = np.random.default_rng(0).integers(0, 256, (560, 560, 3), np.uint8)
    pictures = make_pictures(Photograph.from_array(noise), found_at((280, 280), 210))
    assert max(len(pictures.overview.jpeg), len(pictures.disc.jpeg)) <= MAX_JPEG_BYTES


@given(st.integers(1, 1300), st.integers(1, 40), st.floats(-50, 1400), st.sampled_from([None, 0.5, 30, 1e6]))
def test_any_shape_gives_pictures_that_survive_storage(width, height, x, diameter):
    photograph = Photograph.from_array(np.full((height, width, 3), 90, np.uint8))
    pictures = make_pictures(photograph, found_at((x, 3), diameter))
    assert (pictures.disc is None) == (diameter is None)
    assert Pictures.from_bytes(pictures.to_bytes()) == pictures
