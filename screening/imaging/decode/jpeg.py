"""Decoding JPEG in all its processes, and JPEG-LS."""

from io import BytesIO
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile

from screening.imaging.decode import limits
from screening.imaging.decode.colour import as_rgb, check_channels, frame_of, stated_bits
from screening.imaging.decode.geometry import Frame, shrink_factor
from screening.imaging.decode.jpeg_markers import JPEG_LS, LOSSLESS, JpegStream, parse_jpeg

_FILLER = b"".join(bytes(range(1, 255)) + bytes([0xFF, restart]) for restart in range(0xD0, 0xD8)) + b"\xff\xd9"


def decode_jpeg(data: bytes, ybr: bool = True, bits: int = 0) -> Frame:
    """Decode one stream. `ybr` and `bits` are a DICOM header's claims, which count where the stream is silent."""
    with limits.decoding("JPEG stream"):
        stream = parse_jpeg(data)
        limits.check_size(stream.size)
        check_channels(stream.components)
        samples = _samples(data, stream)
        if stream.process != JPEG_LS and _ends_early(data, stream, samples):
            raise limits.truncated("JPEG stream")
    if stream.process in (LOSSLESS, JPEG_LS):
        # These coders convert no colours, whatever markers a library wrote along with them.
        return frame_of(samples, stated_bits(samples, stream.bits, bits), ybr)
    ybr = (ybr or stream.subsampled) if stream.ybr is None else stream.ybr
    if not _scales(stream):
        return frame_of(samples, stream.bits, ybr)
    factor = shrink_factor(stream.size)
    samples = samples[: stream.size[1] // factor, : stream.size[0] // factor]
    return Frame(samples if _surely_ybr(stream) else as_rgb(samples, ybr), stream.size)


def _scales(stream: JpegStream) -> bool:
    return stream.bits == 8 and stream.process not in (LOSSLESS, JPEG_LS)


def _surely_ybr(stream: JpegStream) -> bool:
    """Only chroma is ever subsampled."""
    return stream.subsampled and stream.ybr is not False


def _samples(data: bytes, stream: JpegStream) -> NDArray[Any]:
    """The components as coded, except that libjpeg shrinks what it can, and then converts what is surely YCbCr."""
    if stream.process == JPEG_LS:
        return imagecodecs.jpegls_decode(data)
    if not _scales(stream):
        return imagecodecs.jpeg8_decode(data, colorspace="RGB", outcolorspace="RGB")
    factor = shrink_factor(stream.size)
    with JpegImageFile(BytesIO(data)) as image:
        # Asking for the colour space that libjpeg takes the stream to be in switches its conversion off.
        mode = "RGB" if _surely_ybr(stream) or stream.ybr is False else "YCbCr"
        image.draft(mode, (stream.size[0] // factor, stream.size[1] // factor))
        return np.asarray(image)


def _ends_early(data: bytes, stream: JpegStream, samples: NDArray[Any]) -> bool:
    """Whether the coded data stops before the picture does, which libjpeg hides if an end marker follows.

    It paints what is missing mid-grey, so one pixel clears nearly every stream of one scan. The others are decoded
    again with filler before the end marker: a whole stream never reaches it, and a cut one comes out different.
    """
    if stream.scans == 1 and np.any(samples[-1, -1] != 1 << (stream.bits - 1)):
        return False
    return not np.array_equal(samples, _samples(data[: stream.end] + _FILLER, stream))
