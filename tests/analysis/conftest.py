import pytest
import skimage.data

from screening.analysis.analyzer import Analyzer
from screening.imaging.photograph import Photograph


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(device="cpu")


@pytest.fixture(scope="module")
def analyze(analyzer):
    return lambda pixels, view="photograph": analyzer.analyze([Photograph.from_array(pixels.copy())], view)[0]


@pytest.fixture(scope="module")
def retina():
    """A healthy left eye, CC0."""
    return skimage.data.retina()
