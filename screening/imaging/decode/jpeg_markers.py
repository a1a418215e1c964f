"""What a JPEG or JPEG-LS stream says of itself (ITU-T T.81 annex B, T.87 annex C)."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from screening.errors import UnreadableImageError
from screening.imaging.decode.geometry import Size
from screening.imaging.decode.limits import truncated

START, END = b"\xff\xd8\xff", b"\xff\xd9"
BASELINE, EXTENDED, PROGRESSIVE, LOSSLESS, JPEG_LS = 0xC0, 0xC1, 0xC2, 0xC3, 0xF7
_FRAME_HEADERS = {*range(0xC0, 0xD0), JPEG_LS} - {0xC4, 0xC8, 0xCC}
_RESTARTS = range(0xD0, 0xD8)
_SCAN, _LINES, _APP0, _APP1, _APP14, _COMMENT = 0xDA, 0xDC, 0xE0, 0xE1, 0xEE, 0xFE
_METADATA = {*range(_APP0, _APP0 + 16), _COMMENT}
_COLOUR_TRANSFORM = b"mrfx"
"""Begins the one application segment that changes what JPEG-LS decodes to."""
# In coded data JPEG follows 0xFF with zero, and JPEG-LS with a byte below 0x80.
_MARKER = re.compile(rb"\xff[\xc0-\xfe]")


@dataclass(frozen=True)
class JpegStream:
    """What a JPEG's markers say of its picture."""

    process: int
    """The frame header's marker."""
    size: Size
    bits: int
    components: int
    subsampled: bool
    named_rgb: bool
    """Whether the components are called R, G and B."""
    ybr: bool | None
    """What the markers say of the colour space, in libjpeg's order of precedence; None if they say nothing."""
    scans: int
    coded: bytes
    """The stream up to the end of its last scan, without the metadata that decoders trip over."""
    ended: bool
    """Whether the stream has its end marker."""


class _Segment(NamedTuple):
    marker: int
    body: bytes
    start: int


def parse_jpeg(data: bytes) -> JpegStream:
    """Walk the markers, and refuse a stream that lacks a scan or a restart interval."""
    segments = list(_segments(data))
    headers = [each for each in segments if each.marker in _FRAME_HEADERS]
    scans = [each for each in segments if each.marker == _SCAN]
    if not scans:
        raise truncated("JPEG stream")
    if len(headers) != 1 or headers[0].marker not in (BASELINE, EXTENDED, PROGRESSIVE, LOSSLESS, JPEG_LS):
        raise UnreadableImageError("The JPEG stream is damaged, or is arithmetic or hierarchical, which is not read.")
    process, header, _ = headers[0]
    bits, height, width, components = struct.unpack_from(">BHHB", header)
    names, sampling = header[6::3], header[7::3]
    if not _covered([scan.body for scan in scans], names, process == PROGRESSIVE):
        raise truncated("JPEG stream")

    # A writer that does not know the height beforehand gives it after the first scan.
    height = height or next((int.from_bytes(each.body) for each in segments if each.marker == _LINES), 0)
    header = struct.pack(">BH", bits, height) + header[3:]
    tables = [
        struct.pack(">BBH", 0xFF, marker, len(body) + 2) + (header if marker == process else body)
        for marker, body, start in segments
        if start < scans[0].start and (marker not in _METADATA or body.startswith(_COLOUR_TRANSFORM))
    ]
    end = next((each.start for each in segments if each.start > scans[-1].start), len(data))
    return JpegStream(
        process=process,
        size=(width, height),
        bits=bits,
        components=components,
        subsampled=len(set(sampling)) > 1,
        named_rgb=names == b"RGB",
        ybr=_says_ybr(segments, names),
        scans=len(scans),
        coded=b"".join([START[:2], *tables, memoryview(data)[scans[0].start : end]]),
        ended=segments[-1].marker == END[1],
    )


def exif_block(data: bytes) -> bytes:
    """Return the stream's EXIF block, or nothing."""
    before_scan = takewhile(lambda each: each.marker != _SCAN, _segments(data))
    return next((body for marker, body, _ in before_scan if marker == _APP1 and body.startswith(b"Exif")), b"")


def _segments(data: bytes) -> Iterator[_Segment]:
    """Yield each marker but the restarts, up to the end marker or the end of the data."""
    position, restarts = 2, 0
    while found := _MARKER.search(data, position):
        marker, position = data[found.start() + 1], found.end()
        if marker == END[1]:
            yield _Segment(marker, b"", found.start())
            return
        if marker in _RESTARTS:
            if marker != _RESTARTS[restarts % 8]:
                raise UnreadableImageError("The JPEG stream is damaged: part of the picture is missing.")
            restarts += 1
        elif marker != START[1]:
            length = int.from_bytes(data[position : position + 2])
            yield _Segment(marker, data[position + 2 : position + length], found.start())
            position, restarts = position + length, 0


def _says_ybr(segments: list[_Segment], names: bytes) -> bool | None:
    if any(marker == _APP0 and body[:5] == b"JFIF\0" for marker, body, _ in segments):
        return True
    if adobe := [body[11] for marker, body, _ in segments if marker == _APP14 and body[:5] == b"Adobe" and body[11:]]:
        return adobe[-1] != 0
    return False if names == b"RGB" else None


def _covered(scans: list[bytes], names: bytes, progressive: bool) -> bool:
    """Whether the scans reach every component; if progressive, every coefficient of it down to the last bit."""
    reached: set[tuple[int, int]] = set()
    for scan in scans:
        first, last, approximation = scan[-3:] if progressive else (0, 63, 0)
        if approximation & 0x0F == 0:
            reached.update((name, k) for name in scan[1 : 1 + 2 * scan[0] : 2] for k in range(first, last + 1))
    return len(reached) >= 64 * len(set(names))
