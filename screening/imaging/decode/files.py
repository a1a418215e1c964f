"""The frames of ordinary picture files, each with the turn that its EXIF orientation asks for."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from screening.errors import SkippedImageError, UnreadableImageError
from screening.imaging.decode import jpeg_markers, limits
from screening.imaging.decode.colour import Hints, frame_of
from screening.imaging.decode.geometry import Frame, Turn
from screening.imaging.decode.jpeg import decode_jpeg
from screening.imaging.decode.kinds import Kind

_PNG = b"\x89PNG\r\n\x1a\n"
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def frames_in_file(data: bytes) -> Iterator[tuple[Frame, Turn]]:
    if data.startswith(jpeg_markers.START):
        yield decode_jpeg(data, Hints(ybr=True)), _jpeg_turn(data)
    elif data.startswith(_PNG):
        yield _png_frame(data)
    elif data.startswith(_TIFF):
        yield from _tiff_frames(data)
    else:
        raise UnreadableImageError("The file is not DICOM, JPEG, PNG or TIFF." if data else "The file is empty.")


def _turn(image: Image.Image) -> Turn:
    return Turn.from_exif(image.getexif().get(ExifTags.Base.Orientation))


def _is_grey(image: Image.Image) -> bool:
    return Image.getmodebase(image.mode) == "L"


def _jpeg_turn(data: bytes) -> Turn:
    """Read the EXIF orientation. Like a viewer, ignore a block that is damaged."""
    exif = Image.Exif()
    with suppress(UnreadableImageError), limits.decoding("EXIF block"):
        exif.load(jpeg_markers.exif_block(data))
        return Turn.from_exif(exif.get(ExifTags.Base.Orientation))
    return Turn()


def _png_frame(data: bytes) -> tuple[Frame, Turn]:
    with limits.decoding("PNG file"), PngImageFile(BytesIO(data)) as image:
        limits.check_size(image.size)
        if _is_grey(image):
            raise SkippedImageError(Kind.GREY)
        # libpng keeps 16 bits and refuses short data, and Pillow does neither.
        samples = imagecodecs.png_decode(data)
        turn = _turn(image) if b"eXIf" in data else Turn()
        return frame_of(samples[..., :3], 8 * samples.itemsize, Hints()), turn


def _tiff_frames(data: bytes) -> Iterator[tuple[Frame, Turn]]:
    with limits.decoding("TIFF file"), TiffImageFile(BytesIO(data)) as image:
        found = False
        for page in range(image.n_frames):
            image.seek(page)
            is_thumbnail = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1
            if (page == 0 or not is_thumbnail) and not _is_grey(image):
                found = True
                yield _tiff_page(data, image, page)
        if not found:
            raise SkippedImageError(Kind.GREY)


def _tiff_page(data: bytes, image: TiffImageFile, page: int) -> tuple[Frame, Turn]:
    limits.check_size(image.size)
    if image.mode.startswith("RGB") and 16 in image.tag_v2.get(ExifTags.Base.BitsPerSample, ()):
        samples = imagecodecs.tiff_decode(data, index=page)
        planar = image.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2
        return frame_of(np.dstack(tuple(samples[:3])) if planar else samples[..., :3], 16, Hints()), _turn(image)
    # Pillow turns a TIFF upright as it loads it.
    return frame_of(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), 8, Hints()), Turn()
