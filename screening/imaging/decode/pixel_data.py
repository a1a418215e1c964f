"""The frames in a DICOM object's Pixel Data. Compressed ones are told by content, since labels can be wrong."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.encaps import generate_fragments, parse_basic_offsets
from pydicom.pixels import apply_color_lut
from pydicom.uid import RLELossless

from screening.errors import UnreadableImageError
from screening.imaging.decode import jpeg2000, jpeg_markers, limits
from screening.imaging.decode.colour import check_channels, frame_of
from screening.imaging.decode.geometry import Frame, Size
from screening.imaging.decode.header import integer, text
from screening.imaging.decode.jpeg import decode_jpeg
from screening.imaging.decode.kinds import transfer_syntax

_ITEM = b"\xfe\xff\x00\xe0"


def frames_of(dataset: Dataset) -> Iterator[Frame]:
    """Decode the frames one at a time."""
    if not dataset.get("PixelData"):
        raise UnreadableImageError("The object has no pixel data: it is truncated, or was stored without its picture.")
    if _photometric(dataset).startswith("MONOCHROME"):
        check_channels(integer(dataset, "SamplesPerPixel", 1))
    stated, size = integer(dataset, "NumberOfFrames", 1), _header_size(dataset)
    limits.check_frames(stated)
    if all(size):
        limits.check_size(size)

    encapsulated = dataset.PixelData.startswith(_ITEM)
    chunks = _streams(dataset) if encapsulated else _native_chunks(dataset)
    limits.check_frames(len(chunks))
    if len(chunks) < max(stated, 1):
        raise limits.truncated("pixel data")
    for chunk in chunks:
        frame = _decode_stream(dataset, bytes(chunk)) if encapsulated else _decode_native(dataset, chunk)
        # Some writers swap Rows and Columns. The stream knows its own shape, and viewers show that.
        if all(size) and frame.size not in (size, size[::-1]):
            raise UnreadableImageError("The size of the compressed picture is not the one that its header gives.")
        yield frame


def stored_size_of(dataset: Dataset) -> Size:
    """Width and height without decoding: the compressed stream's own if there is one, else the header's."""
    with limits.decoding("pixel data"):
        streams = _streams(dataset) if (dataset.get("PixelData") or b"").startswith(_ITEM) else []
        if streams and streams[0].startswith(jpeg_markers.START):
            return jpeg_markers.parse_jpeg(streams[0]).size
        if streams and streams[0].startswith(jpeg2000.STARTS):
            return jpeg2000.jpeg2000_size(streams[0])
    return _header_size(dataset)


def _header_size(dataset: Dataset) -> Size:
    return integer(dataset, "Columns"), integer(dataset, "Rows")


def _photometric(dataset: Dataset) -> str:
    return text(dataset, "PhotometricInterpretation").upper()


def _claims_ybr(dataset: Dataset) -> bool:
    """YBR_ICT and YBR_RCT name a transform inside JPEG 2000; once decoded, such samples are RGB."""
    return _photometric(dataset).startswith(("YBR_FULL", "YBR_PARTIAL"))


def _streams(dataset: Dataset) -> list[bytes]:
    """Join fragments into frames by their start markers, which needs neither an offset table nor NumberOfFrames."""
    buffer = BytesIO(dataset.PixelData)
    parse_basic_offsets(buffer)
    frames: list[list[bytes]] = []
    for fragment in generate_fragments(buffer):
        starts = fragment.startswith((jpeg_markers.START, *jpeg2000.STARTS))
        if not frames or (starts and b"\xff\xd9" in frames[-1][-1]) or _is_rle(dataset, frames[0][0]):
            frames.append([])
        frames[-1].append(fragment)
    return [b"".join(fragments) for fragments in frames]


def _is_rle(dataset: Dataset, data: bytes) -> bool:
    return transfer_syntax(dataset) == RLELossless and not data.startswith((jpeg_markers.START, *jpeg2000.STARTS))


def _decode_stream(dataset: Dataset, data: bytes) -> Frame:
    if _is_rle(dataset, data):
        return _decode_rle(dataset, data)
    claims = _claims_ybr(dataset), integer(dataset, "BitsStored")
    if data.startswith(jpeg_markers.START):
        return decode_jpeg(data, *claims)
    if data.startswith(jpeg2000.STARTS):
        return jpeg2000.decode_jpeg2000(data, *claims)
    syntax = transfer_syntax(dataset)
    name = syntax.name if syntax.keyword else "a private transfer syntax"
    raise UnreadableImageError(f"The pixel data is scrambled, or its compression is not supported ({name}).")


def _layout(dataset: Dataset) -> tuple[int, int, int, int]:
    """Rows, columns, samples a pixel and bytes a sample, for pixel data that does not describe itself."""
    width, height = _header_size(dataset)
    limits.check_size((width, height))
    palette = _photometric(dataset) == "PALETTE COLOR"
    if not palette:
        check_channels(integer(dataset, "SamplesPerPixel", 3))
    allocated = integer(dataset, "BitsAllocated", 16 if integer(dataset, "BitsStored") > 8 else 8)
    if allocated not in (8, 16) or integer(dataset, "PixelRepresentation"):
        raise UnreadableImageError("The samples are not the unsigned 8 or 16-bit ones of a colour photograph.")
    return height, width, 1 if palette else 3, allocated // 8


def _native_chunks(dataset: Dataset) -> list[memoryview]:
    height, width, channels, depth = _layout(dataset)
    data, row = dataset.PixelData, width * channels * depth
    if depth == 1 and dataset.original_encoding[1] is False and dataset["PixelData"].VR == "OW":
        data = np.frombuffer(data, np.uint16).byteswap().tobytes()
    # A picture that was decompressed often keeps its 4:2:2 label, so the length decides.
    if _photometric(dataset).endswith("_422") and len(data) < max(integer(dataset, "NumberOfFrames"), 1) * row * height:
        row = row * 2 // 3
    count, spare = divmod(len(data), row * height)
    limits.check_frames(count)
    if count >= max(integer(dataset, "NumberOfFrames"), 1) and spare >= max(min(row, height), 2):
        raise UnreadableImageError("The pixel data is longer than its header says, so its rows cannot be trusted.")
    return [memoryview(data)[i * row * height : (i + 1) * row * height] for i in range(count)]


def _decode_native(dataset: Dataset, data: bytes | memoryview) -> Frame:
    height, width, channels, depth = _layout(dataset)
    samples = np.frombuffer(data, f"{'>' if dataset.original_encoding[1] is False else '<'}u{depth}")
    samples = samples.astype(f"u{depth}", copy=False)
    if samples.size < height * width * channels:
        # Two pixels share their chroma, stored as Y1 Y2 Cb Cr.
        return _frame(dataset, samples.reshape(-1, 4)[:, [0, 2, 3, 1, 2, 3]].reshape(height, width, 3))
    if integer(dataset, "PlanarConfiguration") == 1:
        return _frame(dataset, np.dstack(tuple(samples.reshape(channels, height, width))))
    return _frame(dataset, samples.reshape(height, width, channels))


def _decode_rle(dataset: Dataset, data: bytes) -> Frame:
    """PS3.5 annex G: a PackBits segment for each byte of each sample, the most significant first."""
    height, width, channels, depth = _layout(dataset)
    count, *offsets = np.frombuffer(data, "<u4", 16).tolist()
    if count != channels * depth:
        raise UnreadableImageError("The RLE stream does not have the segments that its header calls for.")
    planes = []
    for start, end in zip(offsets[:count], [*offsets[1:count], len(data)], strict=True):
        # The fixed output bounds what a damaged stream can unpack to; a row's slack allows for padding.
        with limits.decoding("RLE stream"):
            plane = imagecodecs.packbits_decode(data[start:end], out=bytearray((height + 1) * width))
        if len(plane) < height * width:
            raise limits.truncated("RLE stream")
        planes.append(np.frombuffer(plane, np.uint8, height * width).reshape(height, width))
    return _frame(dataset, np.dstack(planes).view(f">u{depth}").astype(f"u{depth}", copy=False))


def _frame(dataset: Dataset, samples: NDArray[Any]) -> Frame:
    if samples.shape[2] == 1:
        colours = apply_color_lut(samples[..., 0], dataset)
        return frame_of(np.ascontiguousarray(colours[..., :3]), 8 * colours.itemsize)
    allocated = 8 * samples.itemsize
    bits = min(integer(dataset, "BitsStored") or allocated, allocated)
    if bits < allocated:
        below = min(max(integer(dataset, "HighBit") + 1 - bits, 0), allocated - bits)
        samples = (samples >> below) & (2**bits - 1)
    return frame_of(samples, bits, _claims_ybr(dataset))
