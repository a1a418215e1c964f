"""Decoding JPEG 2000 and its high-throughput form (ITU-T T.800 annex A)."""

import math
import struct
from dataclasses import replace
from io import BytesIO

import imagecodecs
import numpy as np
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from screening.errors import UnreadableImageError
from screening.imaging.decode import limits
from screening.imaging.decode.colour import check_channels, frame_of, stated_bits
from screening.imaging.decode.geometry import Frame, Size, shrink_factor

_CODESTREAM = b"\xff\x4f\xff\x51"
STARTS = (_CODESTREAM, b"\x00\x00\x00\x0cjP  ")
"""DICOM allows only the bare codestream, but some writers leave the JP2 boxes around it."""
_CODING_STYLE, _COMPONENT_STYLE, _TILE, _END = b"\xff\x52", b"\xff\x53", b"\xff\x90", b"\xff\xd9"


def decode_jpeg2000(data: bytes, ybr: bool, bits: int) -> Frame:
    """Decode one stream. `ybr` and `bits` are the DICOM header's claims, which count where the stream is silent."""
    with limits.decoding("JPEG 2000 stream"):
        data = data[data.index(_CODESTREAM) :]
        limits.check_size(size := jpeg2000_size(data))
        components, depth = struct.unpack_from(">HB", data, 40)
        check_channels(components)
        if depth >= 16 or data[42:51] != bytes([depth, 1, 1]) * 3:
            raise UnreadableImageError("The JPEG 2000 stream has signed, subsampled or over 16-bit components.")
        transformed, levels, position = _main_header(data)
        _check_tiles(data, position)
        # The decoder undoes the stream's own colour transform, and converting again would be wrong.
        claim = None if transformed else ybr
        at_origin = not any(data[16:24])
        if shrink_factor(size) > 1 and depth == 7 and levels and at_origin:
            return _halved(data, size, claim)
        samples = imagecodecs.jpeg2k_decode(data)
    return frame_of(samples, stated_bits(samples, depth + 1, bits), claim)


def _halved(data: bytes, size: Size, ybr: bool | None) -> Frame:
    """Leave out the finest wavelet level, which is most of the work. Pillow can, for 8 bits; imagecodecs cannot."""
    with Jpeg2KImageFile(BytesIO(data)) as image:
        image.reduce = 1
        samples = np.asarray(image)[: size[1] // 2, : size[0] // 2]
    # What is left lies on the even rows and columns, not between them and the odd ones.
    return replace(frame_of(samples, 8, ybr), size=size, shift=-0.5)


def jpeg2000_size(data: bytes) -> Size:
    right, bottom, left, top = struct.unpack_from(">4I", data, data.index(_CODESTREAM) + 8)
    return right - left, bottom - top


def _main_header(data: bytes) -> tuple[bool, int, int]:
    """Whether the stream has a colour transform, its fewest wavelet levels, and where its first tile starts."""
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


def _check_tiles(data: bytes, position: int) -> None:
    """OpenJPEG returns a picture although whole tiles or tile-parts are absent."""
    right, bottom, _, _, width, height, left, top = struct.unpack_from(">8I", data, 8)
    parts_left: dict[int, int] = {}
    while data[position : position + 2] == _TILE:
        tile, length, part, parts = struct.unpack_from(">HIBB", data, position + 4)
        parts_left[tile] = parts - part - 1 if parts else parts_left.get(tile, 0) - 1
        # A length of zero means that the part runs to the end marker.
        position = position + length if length else max(data.rfind(_END), position + 1)
    tiles = math.ceil((right - left) / width) * math.ceil((bottom - top) / height)
    if data[position : position + 2] != _END or len(parts_left) < tiles or max(parts_left.values()) > 0:
        raise limits.truncated("JPEG 2000 stream")
