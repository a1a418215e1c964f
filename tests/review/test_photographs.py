"""The viewer's photographs: from the archive, and in register with the last visit."""

import json
from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image

from screening.demo.cases import sample_photograph
from screening.imaging.photograph import Photograph
from screening.imaging.pictures import make_pictures
from screening.results import Eye, Outcome, PhotographResult
from screening.review.registration import register
from screening.store import tables
from tests.support.site import on_sqlite, photograph


@on_sqlite
def test_the_archives_photograph_is_shown_only_while_it_is_the_one_that_was_screened(site, visitor):
    study = site.add(right=None, left=None)
    screened, other = photograph(study, Eye.RIGHT), photograph(study, Eye.RIGHT, "blurred")
    site.pacs.add(screened)
    site.run()
    reader = visitor()
    reader.open(study)
    address = f"{reader.path}/photographs/{reader.view['order'][0]}"
    answer = reader.get(address)
    assert Image.open(BytesIO(answer.data)).size == (128, 96) and answer.cache_control.no_store
    assert json.loads(answer.headers["Picture-Placement"])["matrix"] == [1, 0, 0, 1, 0, 0]
    assert site.table(tables.audit)[-1].action == "photograph_viewed"

    screened.PixelData = other.PixelData
    site.pacs.add(screened)
    assert "different image" in reader.get(address).text
    site.pacs.remove(screened)
    assert reader.get(address).status_code == 503 and reader.get(f"{reader.path}/photographs/R").status_code == 404


@pytest.mark.parametrize("seed", range(4))
def test_two_visits_are_laid_over_each_other_by_their_vessels(seed):
    random, later, disc = np.random.default_rng(seed), sample_photograph(), np.array([218.0, 643.0])
    moved = cv2.getRotationMatrix2D(disc, random.uniform(-4, 4), random.uniform(0.9, 1.1))
    moved[:, 2] += random.uniform(0, 80, 2)
    earlier = cv2.warpAffine(later // 4 * 3, moved, later.shape[1::-1])

    def pictures(pixels, centre):
        found = PhotographResult(Outcome.UNGRADABLE, (), disc_centre=tuple(centre), disc_diameter=224)
        return make_pictures(Photograph.from_array(pixels), found)

    before, after = pictures(earlier, moved @ (*disc, 1) + random.normal(0, 6, 2)), pictures(later, disc)
    rim = disc + np.array([[112, 0], [0, 112], [-112, 0], [0, -112]])
    laid = np.c_[before.overview.points(np.c_[rim, np.ones(4)] @ moved.T), np.ones(4)] @ register(before, after)[:2].T
    assert np.abs(laid - after.overview.points(rim)).max() < 0.01 * 224 * after.overview.from_stored[0]
