"""From decoded samples to 8-bit RGB."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from screening.errors import SkippedImageError, UnreadableImageError
from screening.imaging.decode.appearance import probe
from screening.imaging.decode.geometry import Frame, shrink, shrink_factor, size_of
from screening.imaging.decode.kinds import Kind
from screening.imaging.photograph import Pixels

# PS3.3 C.7.6.3.1.2, inverted; the last column takes the offset of 128 off both chroma samples.
_YBR_TO_RGB = np.array([[1, 0, 1.402, -179.456], [1, -0.344136, -0.714136, 135.459], [1, 1.772, 0, -226.816]])


@dataclass(frozen=True)
class Hints:
    """What a decoder is told beside the coded picture. A header's claims count only where the picture is silent."""

    ybr: bool | None = None
    """Whether the samples are said to be YCbCr. None means RGB beyond doubt."""
    bits: int = 0
    """The depth that a header states."""
    full_size: bool = False


def check_channels(count: int) -> None:
    if count == 1:
        raise SkippedImageError(Kind.GREY)
    if count != 3:
        raise UnreadableImageError(f"The picture has {count} samples a pixel; colour photographs have 3.")


def frame_of(samples: NDArray[Any], bits: int, hints: Hints) -> Frame:
    """Shrink samples of this depth, and turn them into 8-bit RGB."""
    factor = shrink_factor(size_of(samples), hints.full_size)
    pixels: Any = shrink(samples, factor)
    if samples.dtype != np.uint8 or bits != 8:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / (2 ** _bits_in_use(pixels, bits) - 1))
    return Frame(pixels if hints.ybr is None else as_rgb(pixels, hints.ybr), size_of(samples), factor)


def stated_bits(samples: NDArray[Any], coded: int, stated: int) -> int:
    """Return the header's depth if the samples fit it, since some encoders code 12-bit samples as 16."""
    return stated if 8 <= stated < coded and samples.max() < 2**stated else coded


def _bits_in_use(samples: NDArray[Any], bits: int) -> int:
    """Return the real depth: the 16-bit class must declare 16 bits even for a 12-bit sensor."""
    if bits != 16:
        return bits
    needed = int(samples.max()).bit_length()
    return max(8, needed + needed % 2)


def as_rgb(samples: Pixels, ybr: bool) -> Pixels:
    """Convert samples that are YCbCr. `ybr` is what the label claims, which stands unless the samples refute it.

    Real YCbCr always converts to colours that exist, and the RGB of a fundus (or of its black surround) does not.
    """
    colours = probe(samples)
    converted = colours @ _YBR_TO_RGB[:, :3].T + _YBR_TO_RGB[:, 3]
    impossible = np.mean(np.abs(converted - 127.5).max(axis=1) > 127.5 + 32)
    # As RGB, a fundus has more green than blue, and green rises with red. As YCbCr, the third sample is the larger
    # and the second hardly follows the first.
    first, second, _ = (colours - colours.mean(axis=0)).T
    reddish = np.mean(colours[:, 2] - colours[:, 1]) > -1
    follows = first @ second >= 0.3 * (first @ first)
    could_be_ybr = impossible < 0.1 and (reddish or not follows)
    must_be_ybr = impossible < 0.005 and reddish and not follows
    convert = could_be_ybr if ybr else must_be_ybr
    return np.asarray(cv2.transform(samples, _YBR_TO_RGB)) if convert else samples
