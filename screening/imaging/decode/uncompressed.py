"""Pixel data that does not describe itself: uncompressed and RLE. Its header counts unless the samples refute it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from screening.errors import UnreadableImageError
from screening.imaging.decode import limits
from screening.imaging.decode.appearance import roughness
from screening.imaging.decode.colour import Hints, check_channels, frame_of
from screening.imaging.decode.geometry import Frame, Size
from screening.imaging.decode.header import integer, text

_ENOUGH_SAMPLES = 3000
"""Fewer cannot show how they are arranged."""


def header_size(dataset: Dataset) -> Size:
    return integer(dataset, "Columns"), integer(dataset, "Rows")


def photometric(dataset: Dataset) -> str:
    return text(dataset, "PhotometricInterpretation").upper()


def uncompressed_frames(dataset: Dataset, data: bytes, stated: int, hints: Hints) -> Iterator[Frame]:
    """Decode data that holds at least `stated` frames, and perhaps padding."""
    height, width, channels, depth = _layout(dataset)
    stated, big_endian = max(stated, 1), dataset.original_encoding[1] is False
    if depth == 1 and big_endian and dataset["PixelData"].VR == "OW":
        data = np.frombuffer(data, np.uint16).byteswap().tobytes()
    samples = np.frombuffer(data, f"{'>' if big_endian else '<'}u{depth}", len(data) // depth)
    row = width * channels
    # A picture that was decompressed often keeps its 4:2:2 label, so the length decides.
    if shares_chroma := photometric(dataset).endswith("_422") and len(samples) < stated * row * height:
        row = row * 2 // 3
    length = row * height
    for start in range(0, _count_frames(samples, row, height, stated) * length, length):
        frame = samples[start : start + length].astype(f"u{depth}", copy=False)
        if shares_chroma:
            # Two pixels are stored as Y1 Y2 Cb Cr.
            frame = frame.reshape(-1, 4)[:, [0, 2, 3, 1, 2, 3]]
        elif channels == 3 and _is_planar(frame, integer(dataset, "PlanarConfiguration") == 1):
            frame = np.stack(tuple(frame.reshape(3, -1)), axis=-1)
        yield _frame(dataset, frame.reshape(height, width, channels), hints)


def decode_rle(dataset: Dataset, data: bytes, hints: Hints) -> Frame:
    """Decode PS3.5 annex G: a PackBits segment for each byte of each sample, the most significant first."""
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
    return _frame(dataset, np.dstack(planes).view(f">u{depth}").astype(f"u{depth}", copy=False), hints)


def _layout(dataset: Dataset) -> tuple[int, int, int, int]:
    """Return the rows, columns, samples a pixel and bytes a sample."""
    width, height = header_size(dataset)
    limits.check_size((width, height))
    label = photometric(dataset)
    if label != "PALETTE COLOR":
        channels = integer(dataset, "SamplesPerPixel", 1 if label.startswith("MONOCHROME") else 3)
        # Grey takes both values: one alone is a slip.
        check_channels(3 if channels == 1 and label.startswith(("RGB", "YBR")) else channels)
    allocated = integer(dataset, "BitsAllocated", 16 if integer(dataset, "BitsStored") > 8 else 8)
    # Some writers count a pixel's bits, not a sample's.
    if not (depth := {8: 1, 24: 1, 16: 2, 48: 2}.get(allocated)):
        raise UnreadableImageError("The samples are not the 8 or 16-bit ones of a colour photograph.")
    return height, width, 1 if label == "PALETTE COLOR" else 3, depth


def _count_frames(samples: NDArray[Any], row: int, height: int, stated: int) -> int:
    """Return the number of frames. What follows them is padding, unless the picture is wider or taller than stated."""
    length = row * height
    if len(samples) < stated * length:
        raise limits.truncated("pixel data")
    rest = samples[stated * length :]
    count = len(samples) // length if len(rest) and rest.min() < rest.max() else stated
    rest, longer_row = samples[count * length :], len(samples) // (count * height)
    wider = longer_row > row and roughness(samples, longer_row) < 0.9 * roughness(samples, row)
    taller = len(rest) >= row and len(rest) % row <= 1 and rest.min() < rest.max()
    if wider or taller:
        raise UnreadableImageError("The pixel data is longer than its header says, so its rows cannot be trusted.")
    return count


def _is_planar(samples: NDArray[Any], stated: bool) -> bool:
    """Whether all the red comes before all the green. The header stands unless the samples refute it.

    In planes, each sample is most like the next. Interleaved, it is most like the third after it, or is grey.
    """
    if len(samples) < _ENOUGH_SAMPLES:
        return stated
    following, third = roughness(samples, 1), roughness(samples, 3)
    if following > 2 * third:
        return False
    within_pixel = np.abs(np.diff(samples.reshape(-1, 3)[:: len(samples) // _ENOUGH_SAMPLES].astype(np.int32))).mean()
    return stated or bool(0.8 * following < within_pixel and following < 0.85 * third)


def _frame(dataset: Dataset, samples: NDArray[Any], hints: Hints) -> Frame:
    if samples.shape[2] == 1:
        colours = apply_color_lut(samples[..., 0], dataset)
        return frame_of(np.ascontiguousarray(colours[..., :3]), 8 * colours.itemsize, replace(hints, ybr=None))
    allocated = 8 * samples.itemsize
    bits = min(max(hints.bits or allocated, 8), allocated)
    if bits < allocated:
        below = min(max(integer(dataset, "HighBit") + 1 - bits, 0), allocated - bits)
        samples = (samples >> below) & (2**bits - 1)
    return frame_of(samples, bits, hints)
