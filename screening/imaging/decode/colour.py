"""From decoded samples to 8-bit RGB, and whether the result has any colour."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from screening.errors import SkippedImageError, UnreadableImageError
from screening.imaging.decode.geometry import Frame, shrink, size_of
from screening.imaging.decode.kinds import GREY
from screening.imaging.photograph import Floats, Pixels

# PS3.3 C.7.6.3.1.2, inverted; the last column takes the offset of 128 off both chroma samples.
_YBR_TO_RGB = np.array([[1, 0, 1.402, -179.456], [1, -0.344136, -0.714136, 135.459], [1, 1.772, 0, -226.816]])


def check_channels(count: int) -> None:
    if count == 1:
        raise SkippedImageError(GREY)
    if count != 3:
        raise UnreadableImageError(f"The picture has {count} samples a pixel; colour photographs have 3.")


def frame_of(samples: NDArray[Any], bits: int, ybr: bool | None = None) -> Frame:
    """Shrink and scale full-size samples. `ybr` is what a label claims of them; None means RGB beyond doubt."""
    pixels: Any = shrink(samples)
    if samples.dtype != np.uint8 or bits != 8:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / (2 ** _bits_in_use(pixels, bits) - 1))
    return Frame(pixels if ybr is None else as_rgb(pixels, ybr), size_of(samples))


def stated_bits(samples: NDArray[Any], coded: int, stated: int) -> int:
    """Some encoders code 12-bit samples with a precision of 16, so a header's smaller depth counts if they fit it."""
    return stated if 8 <= stated < coded and samples.max() < 2**stated else coded


def _bits_in_use(samples: NDArray[Any], bits: int) -> int:
    """The 16-bit class must declare 16 bits even for a 12-bit sensor, whose picture would come out nearly black."""
    if bits != 16:
        return bits
    needed = int(samples.max()).bit_length()
    return max(8, needed + needed % 2)


def as_rgb(samples: Pixels, ybr: bool) -> Pixels:
    """Convert samples that are YCbCr. `ybr` is what the label claims, which stands unless the samples refute it.

    Real YCbCr always converts to colours that exist, and the RGB of a fundus (or of its black surround) does not.
    """
    probe = _probe(samples)
    converted = probe @ _YBR_TO_RGB[:, :3].T + _YBR_TO_RGB[:, 3]
    impossible = np.mean(np.abs(converted - 127.5).max(axis=1) > 127.5 + 32)
    # As RGB, a fundus has more green than blue, and green rises with red. As YCbCr, the third sample is the larger
    # and the second hardly follows the first.
    first, second, _ = (probe - probe.mean(axis=0)).T
    reddish = np.mean(probe[:, 2] - probe[:, 1]) > -1
    follows = first @ second >= 0.3 * (first @ first)
    could_be_ybr = impossible < 0.1 and (reddish or not follows)
    must_be_ybr = impossible < 0.005 and reddish and not follows
    convert = could_be_ybr if ybr else must_be_ybr
    return np.asarray(cv2.transform(samples, _YBR_TO_RGB)) if convert else samples


def is_grey(pixels: Pixels) -> bool:
    """A picture with content but one colour only: grey, or nothing but green or blue.

    A blank, black or burnt-out picture is not grey. It is a failed photograph, which the analysis asks to retake.
    """
    probe = _probe(pixels)
    brightest = probe.max(axis=1)
    lit = probe[(brightest > 24) & (probe.min(axis=1) < 245)]
    if len(lit) < 0.05 * len(probe) or brightest.std() < 2:
        return False
    return bool(np.percentile(np.ptp(lit, axis=1), 95) <= 4 or np.percentile(lit[:, 0], 95) <= 4)


def _probe(pixels: Pixels) -> Floats:
    """One to a few thousand evenly spread pixels."""
    rows, columns = (max(length // 40, 1) for length in pixels.shape[:2])
    return pixels[rows // 2 :: rows, columns // 2 :: columns].reshape(-1, 3).astype(np.float32)
