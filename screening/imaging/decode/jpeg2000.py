"""Decoding JPEG 2000 and its high-throughput form (ITU-T T.800 annex A)."""

import math
import struct
from dataclasses import replace
from io import BytesIO
from typing import Any

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from screening.errors import UnreadableImageError
from screening.imaging.decode import limits
from screening.imaging.decode.appearance import roughness
from screening.imaging.decode.colour import Hints, check_channels, frame_of, stated_bits
from screening.imaging.decode.geometry import Frame, Size, shrink_factor
from screening.imaging.photograph import Pixels

_CODESTREAM = b"\xff\x4f\xff\x51"
STARTS = (_CODESTREAM, b"\x00\x00\x00\x0cjP  ")
"""DICOM allows only the bare codestream, but some writers leave the JP2 boxes around it."""
_CODING_STYLE, _COMPONENT_STYLE, _TILE, _END = b"\xff\x52", b"\xff\x53", b"\xff\x90", b"\xff\xd9"


def decode_jpeg2000(data: bytes, hints: Hints) -> Frame:
    """Decode one stream. It may be padded or lack its end marker, but must hold the whole picture."""
    with limits.decoding("JPEG 2000 stream"):
        data = data[data.index(_CODESTREAM) :]
        limits.check_size(size := jpeg2000_size(data))
        components, depth = struct.unpack_from(">HB", data, 40)
        # A fourth component is transparency.
        check_channels(3 if components == 4 else components)
        bits, signed, subsampled = (depth & 0x7F) + 1, depth > 0x7F, data[42:51] != bytes([depth, 1, 1]) * 3
        if bits > 16 or (subsampled and depth != 7):
            raise UnreadableImageError("The JPEG 2000 stream has over 16 bits, or over 8 with unequal components.")
        transformed, levels, position = _main_header(data)
        data = data[: _end_of_tiles(data, position)] + _END
        if transformed or subsampled:
            # The decoder converts these to RGB, and converting again would be wrong.
            hints = replace(hints, ybr=None)
        at_origin = not any(data[16:24])
        halve = shrink_factor(size, hints.full_size) > 1 and depth == 7 and levels > 0 and at_origin
        if halve and not subsampled:
            return _halved(data, size, hints)
        samples = _upsampled(data) if subsampled else imagecodecs.jpeg2k_decode(data, numthreads=cv2.getNumThreads())
    samples = _unsigned(samples[..., :3], bits) if signed else samples[..., :3]
    return frame_of(np.ascontiguousarray(samples), stated_bits(samples, bits, hints.bits), hints)


def _halved(data: bytes, size: Size, hints: Hints) -> Frame:
    """Leave out the finest wavelet level, which is most of the work. Pillow can, for 8 bits; imagecodecs cannot."""
    with Jpeg2KImageFile(BytesIO(data)) as image:
        image.reduce = 1
        samples = np.asarray(image)[: size[1] // 2, : size[0] // 2, :3]
    frame = frame_of(np.ascontiguousarray(samples), 8, hints)
    # What is left lies on the even rows and columns, not between them and the odd ones.
    return replace(frame, size=size, factor=2 * frame.factor, shift=-0.5)


def _upsampled(data: bytes) -> Pixels:
    """Decode subsampled YCbCr, which only Pillow can."""
    with Jpeg2KImageFile(BytesIO(data)) as image:
        return np.asarray(image)


def _unsigned(samples: NDArray[Any], bits: int) -> NDArray[Any]:
    """Undo a wrong sign flag. Its writer has either centred the samples on zero or let the bright ones wrap around."""
    wide, kind = samples.astype(np.int32), f"u{samples.itemsize}"
    readings = (wide + 2 ** (bits - 1)).astype(kind), (wide % 2**bits).astype(kind)
    return min(readings, key=lambda reading: roughness(reading.ravel(), 3))


def jpeg2000_size(data: bytes) -> Size:
    right, bottom, left, top = struct.unpack_from(">4I", data, data.index(_CODESTREAM) + 8)
    return right - left, bottom - top


def _main_header(data: bytes) -> tuple[bool, int, int]:
    """Return whether the stream has a colour transform, its fewest wavelet levels, and where its first tile starts."""
    position, transformed, levels = 2, False, []
    while data[position : position + 2] != _TILE:
        marker, length = struct.unpack_from(">2sH", data, position)
        if marker == _CODING_STYLE:
            transformed = bool(data[position + 8])
            levels.append(data[position + 9])
        elif marker == _COMPONENT_STYLE:
            levels.append(data[position + 6])
        position += 2 + length
    return transformed, min(levels), position


def _end_of_tiles(data: bytes, position: int) -> int:
    """Return where the last tile ends. OpenJPEG would return a picture although tiles or tile-parts are absent."""
    right, bottom, _, _, width, height, left, top = struct.unpack_from(">8I", data, 8)
    parts_left: dict[int, int] = {}
    counted = True
    while data[position : position + 2] == _TILE:
        tile, length, part, parts = struct.unpack_from(">HIBB", data, position + 4)
        parts_left[tile] = parts - part - 1 if parts else parts_left.get(tile, 0) - 1
        counted &= bool(length and parts)
        # A length of zero means that the part runs to the end marker.
        position = position + length if length else max(data.rfind(_END), position + 1)
    tiles = math.ceil((right - left) / width) * math.ceil((bottom - top) / height)
    # Without its end marker, a stream must state how long it is, and must not have been filled up to that length.
    filled = len(set(data[position - 16 : position - 1])) == 1 or data[position:].strip(b"\0 " + _END)
    ended = data.startswith(_END, position) or (counted and position <= len(data) and not filled)
    if not ended or len(parts_left) < tiles or max(parts_left.values()) > 0:
        raise limits.truncated("JPEG 2000 stream")
    return position
