"""From DICOM, JPEG, PNG and TIFF bytes to upright photographs. See docs/images.md."""

from screening.imaging.decode.dataset import read_dataset
from screening.imaging.decode.header import camera_of, eye_of, identity_of
from screening.imaging.decode.photographs import IMAGE_SUFFIXES, photographs_of, read_photographs

__all__ = ["IMAGE_SUFFIXES", "camera_of", "eye_of", "identity_of", "photographs_of", "read_dataset", "read_photographs"]
