"""Which font prints each character, and what stands in for one that none can."""

import threading
import unicodedata
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont

from screening.assets import asset_folder
from screening.errors import UsageError


@dataclass(frozen=True)
class Typeface:
    """One weight, and the fonts to try for it in order."""

    fonts: tuple[TTFont, ...]
    _advances: dict[str, float] = field(default_factory=dict, compare=False)

    def printable(self, text: str) -> str:
        """One line in which each character that would be lost or misprinted is replaced by its number."""
        line = " ".join(unicodedata.normalize("NFC", text).split())
        if line.isascii() and line.isprintable():
            return line
        return "".join(char if self._font(char) else f"[U+{ord(char):04X}]" for char in line)

    def runs(self, line: str) -> list[tuple[TTFont, str]]:
        """Split a printable line by font."""
        if line.isascii():
            return [(self.fonts[0], line)]
        return [(font or self.fonts[0], "".join(chars)) for font, chars in groupby(line, self._font)]

    def width(self, line: str) -> float:
        """Of a printable line at size 1."""
        return sum(self.advances(line))

    def advances(self, line: str) -> list[float]:
        for char in set(line).difference(self._advances):
            self._advances[char] = (self._font(char) or self.fonts[0]).stringWidth(char, 1)
        return [*map(self._advances.__getitem__, line)]

    def _font(self, char: str) -> TTFont | None:
        if " " <= char <= "~":
            return self.fonts[0]
        if _needs_shaping(char):
            return None
        return next((font for font in self.fonts if font.face.charToGlyph.get(ord(char))), None)


def _needs_shaping(char: str) -> bool:
    """Set glyph by glyph, right-to-left scripts come out backwards and Indic vowel signs out of place.

    Controls and other invisible characters would vanish.
    """
    is_accent = "\u0300" <= char <= "\u036f"
    category = unicodedata.category(char)[0]
    return (
        unicodedata.bidirectional(char) in ("R", "AL", "AN") or category == "C" or (category == "M" and not is_accent)
    )


def load_typeface(weight: str, fallback: Path | None) -> Typeface:
    own = asset_folder("reports") / "fonts" / f"ScreeningSans-{weight}.ttf"
    return Typeface(tuple(_register(path) for path in (own, fallback) if path))


@cache
def _register(path: Path) -> TTFont:
    try:
        with path.open("rb") as file:
            font = TTFont(str(path), file, asciiReadable=True)
    except Exception as error:  # noqa: BLE001 (ReportLab raises whatever its parser trips over)
        raise UsageError(
            f"The font {path} cannot be used ({error}). `[report] fallback_font` takes a .ttf or .ttc file with "
            "TrueType outlines."
        ) from None
    _keep_subsets(font)
    registerFont(font)
    return font


def _keep_subsets(font: TTFont) -> None:
    """Most reports embed the same subset: ASCII and a few signs. ReportLab cuts it anew, and not safely in threads."""
    cut, lock = font.face.makeSubset, threading.Lock()

    @lru_cache(maxsize=64)
    def subset(codes: tuple[int, ...]) -> bytes:
        with lock:
            return cut(codes)

    font.face.makeSubset = lambda codes: subset(tuple(codes))
