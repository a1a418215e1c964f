"""What is refused before decoding, and how a decoder's failure is told."""

from collections.abc import Iterator
from contextlib import contextmanager

from screening.errors import ScreeningError, UnreadableImageError

MAX_BYTES = 400_000_000
MAX_PIXELS = 64_000_000
MAX_FRAMES = 8


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise UnreadableImageError(f"The file holds more than the limit of {MAX_BYTES // 10**6} MB.")


def check_size(size: tuple[int, int]) -> None:
    width, height = size
    if width < 1 or height < 1:
        raise UnreadableImageError("The picture's width or height is missing or zero.")
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(
            f"The picture has {width} by {height} pixels, over the limit of {MAX_PIXELS // 10**6} megapixels."
        )


def truncated(what: str) -> UnreadableImageError:
    return UnreadableImageError(f"The {what} is truncated: part of the picture is missing.")


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Turn whatever a library raises on bad bytes into our error. Its text may quote the file, so it is dropped."""
    try:
        yield
    except (ScreeningError, MemoryError):
        raise
    except Exception as error:  # noqa: BLE001
        raise UnreadableImageError(f"The {what} is damaged or truncated ({type(error).__name__}).") from None
