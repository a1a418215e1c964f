"""What a JPEG or JPEG-LS stream says of itself (ITU-T T.81 annex B, T.87 annex C)."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from screening.errors import UnreadableImageError
from screening.imaging.decode.geometry import Size
from screening.imaging.decode.limits import truncated

START = b"\xff\xd8\xff"
BASELINE, EXTENDED, PROGRESSIVE, LOSSLESS, JPEG_LS = 0xC0, 0xC1, 0xC2, 0xC3, 0xF7
_FRAME_HEADERS = {*range(0xC0, 0xD0), JPEG_LS} - {0xC4, 0xC8, 0xCC}
_RESTARTS = range(0xD0, 0xD8)
_END, _SCAN, _APP0, _APP14 = 0xD9, 0xDA, 0xE0, 0xEE
# In coded data JPEG follows 0xFF with zero, and JPEG-LS with a byte below 0x80.
_MARKER = re.compile(rb"\xff[\xc0-\xfe]")


@dataclass(frozen=True)
class JpegStream:
    process: int
    """The frame header's marker."""
    size: Size
    bits: int
    components: int
    subsampled: bool
    ybr: bool | None
    """What the markers say of the colour space, in libjpeg's order of precedence; None if they say nothing."""
    scans: int
    end: int
    """Where the end marker is."""


def parse_jpeg(data: bytes) -> JpegStream:
    """Walk the markers, and refuse a stream that lacks its end, a scan or a restart interval."""
    segments = list(_segments(data))
    headers = [(marker, body) for marker, body, _ in segments if marker in _FRAME_HEADERS]
    if len(headers) != 1 or headers[0][0] not in (BASELINE, EXTENDED, PROGRESSIVE, LOSSLESS, JPEG_LS):
        raise UnreadableImageError("The JPEG stream is damaged, or is arithmetic or hierarchical, which is not read.")
    process, header = headers[0]
    bits, height, width, components = struct.unpack_from(">BHHB", header)
    names, sampling = header[6::3], header[7::3]
    scans = [body for marker, body, _ in segments if marker == _SCAN]
    if not _covered(scans, names, process == PROGRESSIVE):
        raise truncated("JPEG stream")

    adobe = [body[11] for marker, body, _ in segments if marker == _APP14 and body[:5] == b"Adobe" and body[11:]]
    ybr: bool | None = None
    if any(marker == _APP0 and body[:5] == b"JFIF\0" for marker, body, _ in segments):
        ybr = True
    elif adobe:
        ybr = adobe[-1] != 0
    elif names == b"RGB":
        ybr = False
    return JpegStream(
        process, (width, height), bits, components, len(set(sampling)) > 1, ybr, len(scans), segments[-1][2]
    )


def _segments(data: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Each marker with its body and position, up to the end marker."""
    position, restarts = 2, 0
    while found := _MARKER.search(data, position):
        marker, position = data[found.start() + 1], found.end()
        if marker == _END:
            yield marker, b"", found.start()
            return
        if marker in _RESTARTS:
            if marker != _RESTARTS[restarts % 8]:
                raise UnreadableImageError("The JPEG stream is damaged: part of the picture is missing.")
            restarts += 1
            continue
        length = int.from_bytes(data[position : position + 2])
        yield marker, data[position + 2 : position + length], found.start()
        position, restarts = position + length, 0
    raise truncated("JPEG stream")


def _covered(scans: list[bytes], names: bytes, progressive: bool) -> bool:
    """Whether the scans reach every component; if progressive, every coefficient of it down to the last bit."""
    reached: set[tuple[int, int]] = set()
    for scan in scans:
        first, last, approximation = scan[-3:] if progressive else (0, 63, 0)
        if approximation & 0x0F == 0:
            reached.update((name, k) for name in scan[1 : 1 + 2 * scan[0] : 2] for k in range(first, last + 1))
    return len(reached) >= 64 * len(set(names))
