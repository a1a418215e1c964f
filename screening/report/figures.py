"""An eye's three pictures. Outlines are vectors, light with a black edge, so that any printer shows them."""

import numpy as np

from screening.imaging import outlines
from screening.imaging.photograph import Floats
from screening.imaging.pictures import DISC_WINDOW, Picture, Pictures
from screening.report.layout import Align, Box, Colour, Text
from screening.report.page import Page
from screening.results import Measures

CAPTION_HEIGHT = 13
_SMOOTH = 64
"""With this many corners, a printed outline is within a tenth of a point of its curve."""


def draw_photograph(page: Page, box: Box, pictures: Pictures | None) -> None:
    if pictures is None:
        _draw_absent(page, box, "no_picture")
    else:
        _draw_frame(page, box, "photograph")
        page.jpeg(pictures.overview.jpeg, box)


def draw_disc(
    page: Page, box: Box, pictures: Pictures | None, measures: Measures | None = None, outlined: bool = False
) -> None:
    """Draw the disc enlarged; if `outlined`, with its outlines and both vertical diameters."""
    if pictures is None or not (pictures.disc or measures):
        _draw_absent(page, box, "no_disc" if pictures else "no_picture")
        return
    _draw_frame(page, box, "disc_outlined" if outlined else "disc_plain")
    picture, place = _enlargement(box, pictures, measures)
    with page.clipped(box):
        place = page.jpeg(picture.jpeg, place)
        if measures and outlined:
            _draw_outlines(
                page, box, *(_on_page(picture, place, np.array(each)) for each in (measures.disc, measures.cup))
            )


def _enlargement(box: Box, pictures: Pictures, measures: Measures | None) -> tuple[Picture, Box]:
    """Return the picture that shows the disc, and where it must lie for the disc to fill `box`.

    Where a reader has outlined a disc that the model did not find, only the overview shows it.
    """
    picture = pictures.disc or pictures.overview
    if measures is None or (pictures.disc and picture.shows(measures.disc)):
        return picture, box
    disc = pictures.overview.points(measures.disc)
    scale = box.width / (DISC_WINDOW * max(outlines.extent(disc).max(), 1))
    (x, y), (width, height) = (outlines.centre(disc) + 0.5) * scale, np.multiply(pictures.overview.size, scale)
    return pictures.overview, Box(box.x + box.width / 2 - x, box.y + box.height / 2 - y, width, height)


def _on_page(picture: Picture, place: Box, stored: Floats) -> Floats:
    """Map points from the stored photograph to a picture that is drawn at `place`."""
    return (picture.points(stored) + 0.5) * place.width / picture.size[0] + (place.x, place.y)


def _draw_outlines(page: Page, box: Box, disc: Floats, cup: Floats) -> None:
    """Draw both outlines, with their diameters beside the disc, one on each side, where they hide nothing."""
    weight = min(0.5 + box.width / 250, 1.3)
    for outline, colour, dash, x in (
        (disc, Colour.DISC, (), disc[:, 0].min() - 0.09 * box.width),
        (cup, Colour.CUP, (3, 2), disc[:, 0].max() + 0.09 * box.width),
    ):
        top, bottom = outline[outline[:, 1].argmin()], outline[outline[:, 1].argmax()]
        page.lines([[end, (x, end[1])] for end in (top, bottom)], colour, 0.4, dash=(0.8, 1.2))
        corners = outline[:: max(len(outline) // _SMOOTH, 1)].tolist()
        page.lines([[*corners, corners[0]]], colour, weight, dash, cased=True)
        bracket = [(x - 3, top[1]), (x + 3, top[1]), (x, top[1]), (x, bottom[1]), (x - 3, bottom[1])]
        page.lines([[*bracket, (x + 3, bottom[1])]], colour, weight, cased=True)


def _draw_frame(page: Page, box: Box, caption: str) -> None:
    page.rectangle(box, fill=Colour.BLACK)
    page.write(Text(page.style.say(caption), 7, colour=Colour.MUTED), box.x, box.bottom + 8.5, box.width)


def _draw_absent(page: Page, box: Box, why: str) -> None:
    page.rectangle(box, fill=Colour.WASH)
    note = Text(page.style.say(why), 8, colour=Colour.MUTED)
    page.write(note, box.x + box.width / 2, box.y + box.height / 2 + 3, box.width - 8, Align.CENTRE)
