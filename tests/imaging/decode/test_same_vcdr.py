"""How a photograph was stored must not change what is measured in it."""

import cv2
import numpy as np
import pytest

from screening.analysis.analyzer import Analyzer
from screening.imaging.decode import read_photographs
from screening.imaging.photograph import Photograph
from tests.imaging.decode.encodings import CLOSE, EXACT, baseline, dataset, file_of, jpeg, retina

# The other lossless encodings are shown elsewhere to give the very same pixels; here each family has one.
LOSSLESS = ["big endian", "deflated", "planar", "12 bit", "16 bit", "JPEG lossless", "JPEG-LS by line", "HTJ2K", "RLE"]


def enlarged(pixels):
    """Large enough to be halved again."""
    return cv2.resize(pixels, None, fx=1.5, fy=1.5, interpolation=cv2.INTER_CUBIC)


def squeezed(pixels):
    narrow = cv2.resize(pixels, None, fx=0.75, fy=1, interpolation=cv2.INTER_AREA)
    return dataset(narrow, PixelAspectRatio=[3, 4])


WAYS = {
    **CLOSE,
    **{name: EXACT[name] for name in LOSSLESS},
    "halved by averaging": lambda p: dataset(enlarged(p)),
    "halved by the JPEG decoder": lambda p: baseline(enlarged(p), jpeg(enlarged(p))),
    "halved by the JPEG 2000 decoder": lambda p: EXACT["JPEG 2000 reversible"](enlarged(p)),
    "oblong pixels": squeezed,
    "stored on its side": lambda p: dataset(np.rot90(p), PatientOrientation="F\\R"),
}


@pytest.fixture(scope="module")
def vcdr_of():
    analyzer = Analyzer()
    return lambda photographs: analyzer.analyze(photographs)[0].measures.vcdr


@pytest.fixture(scope="module")
def original(vcdr_of):
    return vcdr_of([Photograph.from_array(retina())])


@pytest.mark.parametrize("name", WAYS)
def test_the_same_vcdr_in_every_encoding(name, vcdr_of, original):
    assert vcdr_of(read_photographs(file_of(WAYS[name](retina())))) == pytest.approx(original, abs=0.015)
