"""The frames in a DICOM object's Pixel Data. Compressed ones are told by content, since labels can be wrong."""

from collections.abc import Iterator

from pydicom import Dataset
from pydicom.encaps import generate_fragments
from pydicom.uid import RLELossless, UncompressedTransferSyntaxes

from screening.errors import UnreadableImageError
from screening.imaging.decode import jpeg2000, jpeg_markers, limits
from screening.imaging.decode.colour import Hints, check_channels
from screening.imaging.decode.geometry import Frame, Size
from screening.imaging.decode.header import integer
from screening.imaging.decode.jpeg import decode_jpeg
from screening.imaging.decode.kinds import transfer_syntax
from screening.imaging.decode.uncompressed import decode_rle, header_size, photometric, uncompressed_frames

_ITEM = b"\xfe\xff\x00\xe0"
_STARTS = (jpeg_markers.START, *jpeg2000.STARTS)
_BLOCK = 16
"""Some writers round a picture's size to whole JPEG blocks."""


def frames_of(dataset: Dataset, full_size: bool = False) -> Iterator[Frame]:
    """Decode the frames one at a time."""
    if not dataset.get("PixelData"):
        raise UnreadableImageError("The object has no pixel data: it is truncated, or was stored without its picture.")
    # YBR_ICT and YBR_RCT name a transform inside JPEG 2000; once decoded, such samples are RGB.
    ybr = photometric(dataset).startswith(("YBR_FULL", "YBR_PARTIAL"))
    hints = Hints(ybr, integer(dataset, "BitsStored"), full_size)
    if (streams := _streams(dataset)) is None:
        yield from uncompressed_frames(dataset, dataset.PixelData, integer(dataset, "NumberOfFrames"), hints)
        return
    if len(streams) < max(integer(dataset, "NumberOfFrames"), 1):
        raise limits.truncated("pixel data")
    for stream in streams:
        frame = _decode_stream(dataset, stream, hints)
        if not _is_whole(frame.size, header_size(dataset)):
            raise UnreadableImageError("The size of the compressed picture is less than its header gives.")
        yield frame


def stored_size_of(dataset: Dataset) -> Size:
    """Return the width and height without decoding: the compressed stream's own if there is one, else the header's."""
    with limits.decoding("pixel data"):
        streams = _streams(dataset) if dataset.get("PixelData") else None
        if streams and streams[0].startswith(jpeg_markers.START):
            return jpeg_markers.parse_jpeg(streams[0]).size
        if streams and streams[0].startswith(jpeg2000.STARTS):
            return jpeg2000.jpeg2000_size(streams[0])
    return header_size(dataset)


def _is_whole(size: Size, stated: Size) -> bool:
    """Whether a stream can be all of the picture that its header means, though turned, rounded or resized."""
    (short, long), (stated_short, stated_long) = sorted(size), sorted(stated)
    covers = short > stated_short - _BLOCK and long > stated_long - _BLOCK
    return covers or abs(short * stated_long - long * stated_short) <= stated_long


def _streams(dataset: Dataset) -> list[bytes] | None:
    """Join fragments into frames by their start markers, which needs no offset table. None if there are none."""
    data = dataset.PixelData
    if not data.startswith(_ITEM):
        # A few writers leave out the items around a single compressed picture.
        return (
            [data]
            if data.startswith(_STARTS) and transfer_syntax(dataset) not in UncompressedTransferSyntaxes
            else None
        )
    offsets, *fragments = generate_fragments(data)
    if offsets.startswith(_STARTS):
        fragments.insert(0, offsets)
    stated = integer(dataset, "NumberOfFrames")
    frames: list[list[bytes]] = []
    for fragment in filter(None, fragments):
        # A thumbnail inside a frame begins as a frame does.
        starts = (
            frames and fragment.startswith(_STARTS) and (len(frames) < stated or jpeg_markers.END in frames[-1][-1])
        )
        if not frames or starts or not frames[0][0].startswith(_STARTS):
            frames.append([])
        frames[-1].append(fragment)
    return [b"".join(parts) for parts in frames]


def _decode_stream(dataset: Dataset, data: bytes, hints: Hints) -> Frame:
    if data.startswith(jpeg_markers.START):
        return decode_jpeg(data, hints)
    if data.startswith(jpeg2000.STARTS):
        return jpeg2000.decode_jpeg2000(data, hints)
    syntax = transfer_syntax(dataset)
    if syntax == RLELossless:
        return decode_rle(dataset, data, hints)
    if syntax.keyword == "EncapsulatedUncompressedExplicitVRLittleEndian":
        return next(uncompressed_frames(dataset, data, 1, hints))
    if photometric(dataset).startswith("MONOCHROME"):
        check_channels(integer(dataset, "SamplesPerPixel", 1))
    name = syntax.name if syntax.keyword else "a private transfer syntax"
    raise UnreadableImageError(f"The pixel data is scrambled, or its compression is not supported ({name}).")
