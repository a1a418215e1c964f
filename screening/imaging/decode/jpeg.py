"""Decoding JPEG in all its processes, and JPEG-LS."""

from dataclasses import replace
from io import BytesIO
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile

from screening.imaging.decode import limits
from screening.imaging.decode.colour import Hints, as_rgb, check_channels, frame_of, stated_bits
from screening.imaging.decode.geometry import Frame, shrink_factor
from screening.imaging.decode.jpeg_markers import END, JPEG_LS, LOSSLESS, JpegStream, parse_jpeg

_FILLER = b"".join(bytes(range(1, 255)) + bytes([0xFF, restart]) for restart in range(0xD0, 0xD8))
_OWN_REPEATS = 3
"""How many bytes of the run at a stream's end are surely its own, and no padding."""
_SLACK = 24
"""How many bytes before its end a stream is surely still needed."""


def decode_jpeg(data: bytes, hints: Hints) -> Frame:
    """Decode one stream. It may be padded or lack its end marker, but must hold the whole picture."""
    with limits.decoding("JPEG stream"):
        stream = parse_jpeg(data)
        limits.check_size(stream.size)
        check_channels(stream.components)
        factor = shrink_factor(stream.size, hints.full_size)
        samples = _jpeg_ls_samples(stream) if stream.process == JPEG_LS else _whole_samples(stream, factor)
    if stream.process in (LOSSLESS, JPEG_LS):
        # These coders convert no colours, whatever markers a library wrote along with them.
        return frame_of(samples, stated_bits(samples, stream.bits, hints.bits), hints)
    ybr = bool(hints.ybr or stream.subsampled) if stream.ybr is None else stream.ybr
    if not _scales(stream):
        return frame_of(samples, stream.bits, replace(hints, ybr=ybr))
    samples = samples[: stream.size[1] // factor, : stream.size[0] // factor]
    return Frame(samples if _surely_ybr(stream) else as_rgb(samples, ybr), stream.size, factor)


def _scales(stream: JpegStream) -> bool:
    """Whether libjpeg can shrink the stream as it decodes it."""
    return stream.bits == 8 and stream.process != LOSSLESS


def _surely_ybr(stream: JpegStream) -> bool:
    """Whether the stream is YCbCr beyond doubt: only chroma is ever subsampled."""
    return stream.subsampled and stream.ybr is not False and not stream.named_rgb


def _unpadded(coded: bytes) -> int:
    """Return the length of coded data without the run of equal bytes at its end, and DICOM's even-length byte."""
    coded = coded.removesuffix(b"\0")
    return len(coded.rstrip(coded[-1:]))


def _jpeg_ls_samples(stream: JpegStream) -> NDArray[Any]:
    """Decode JPEG-LS. Its decoder refuses too little data, and also too much."""
    try:
        return imagecodecs.jpegls_decode(stream.coded + END)
    except imagecodecs.JpeglsError:
        return imagecodecs.jpegls_decode(stream.coded[: _unpadded(stream.coded) + 1] + END)


def _whole_samples(stream: JpegStream, factor: int) -> NDArray[Any]:
    """Decode a stream, and refuse it if the coded data stops before the picture does.

    libjpeg hides that: it paints what is missing mid-grey, and takes padding for coded data.
    """
    samples = _samples(stream.coded, stream, factor)
    padded = _unpadded(stream.coded) + _OWN_REPEATS < len(stream.coded) - 1
    grey_corner = np.all(samples[-1, -1] == 1 << (stream.bits - 1))
    if stream.ended and stream.scans == 1 and not padded and not grey_corner:
        return samples
    # The last of several scans holds detail that only shows at full size.
    exact = factor > 1 and stream.scans > 1 and not stream.ended
    if _is_whole(stream, _samples(stream.coded, stream, 1), 1) if exact else _is_whole(stream, samples, factor):
        return samples
    raise limits.truncated("JPEG stream")


def _is_whole(stream: JpegStream, samples: NDArray[Any], factor: int) -> bool:
    """Decode again with filler after the data. A whole stream never reaches it, and a cut one comes out different."""

    def suffices(length: int) -> bool:
        return np.array_equal(samples, _samples(stream.coded[:length] + _FILLER, stream, factor))

    def ends_at(length: int) -> bool:
        """Whether the picture takes up the data to about there. Other bytes after a cut would be left over."""
        return suffices(length) and not suffices(length - _SLACK)

    own = min(_unpadded(stream.coded) + _OWN_REPEATS, len(stream.coded))
    if suffices(own) if stream.ended else ends_at(own):
        return True
    # A black margin can be coded as a long run of equal bytes too.
    return own < len(stream.coded) and ends_at(len(stream.coded))


def _samples(coded: bytes, stream: JpegStream, factor: int) -> NDArray[Any]:
    """Return the components as coded, except that libjpeg shrinks what it can, and converts what is surely YCbCr."""
    if not _scales(stream):
        return imagecodecs.jpeg8_decode(coded + END, colorspace="RGB", outcolorspace="RGB")
    with JpegImageFile(BytesIO(coded + END)) as image:
        # Asking for the colour space that libjpeg takes the stream to be in switches its conversion off.
        mode = "RGB" if _surely_ybr(stream) or stream.named_rgb else "YCbCr"
        image.draft(mode, (stream.size[0] // factor, stream.size[1] // factor))
        return np.asarray(image)
