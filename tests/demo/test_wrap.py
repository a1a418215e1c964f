import subprocess

import numpy as np
import pytest
from pydicom.encaps import generate_frames

from screening.demo.wrap import wrap_photograph
from screening.imaging.decode import eye_of, identity_of
from screening.results import Eye, Identity
from tests.pacs.studies import DAY, JPEG, PIXELS, picture_file
from tests.support.needs import program
from tests.support.servers import file_bytes

IDENTITY = Identity("7", "CLINIC", "Łęcki^山田", DAY.replace(1950), "M", "2.25.7", DAY, "A7")


@pytest.mark.parametrize(
    ("picture", "identity", "eye"),
    [(JPEG, IDENTITY, Eye.RIGHT), (PIXELS, IDENTITY, None), (PIXELS.astype("uint16"), Identity("7"), Eye.LEFT)],
    ids=["jpeg", "8 bit", "16 bit"],
)
def test_passes_dciodvfy(picture, identity, eye, tmp_path):
    (tmp_path / "a.dcm").write_bytes(file_bytes(wrap_photograph(picture, identity, eye)))
    said = subprocess.run([program("dciodvfy"), tmp_path / "a.dcm"], capture_output=True, text=True, errors="replace")
    assert "OphthalmicPhotography" in said.stderr
    assert "Error" not in said.stderr


@pytest.mark.parametrize("eye", [*Eye, None])
def test_keeps_the_jpeg_the_identity_and_the_eye(eye):
    dataset = wrap_photograph(JPEG, IDENTITY, eye)
    assert next(generate_frames(dataset.PixelData)).rstrip(b"\0") == JPEG
    assert (dataset.Rows, dataset.Columns) == PIXELS.shape[:2]
    assert (identity_of(dataset), eye_of(dataset)) == (IDENTITY, eye)


def test_files_that_dicom_cannot_hold_are_stored_uncompressed():
    assert np.array_equal(wrap_photograph(picture_file("PNG"), IDENTITY, None).pixel_array, PIXELS)
    assert not wrap_photograph(picture_file(progressive=True), IDENTITY, None).file_meta.TransferSyntaxUID.is_compressed


def test_grey_pixels_are_refused():
    with pytest.raises(ValueError, match="RGB"):
        wrap_photograph(PIXELS[..., 0], IDENTITY, None)
