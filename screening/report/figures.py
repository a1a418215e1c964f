"""An eye's three pictures. Outlines are vectors, light with a black edge, so that any printer shows them."""

import numpy as np

from screening.imaging.photograph import Floats
from screening.imaging.pictures import Picture, Pictures
from screening.report.layout import Align, Box, Colour, Text
from screening.report.page import Page
from screening.results import Measures

CAPTION_HEIGHT = 13


def draw_photograph(page: Page, box: Box, pictures: Pictures | None) -> None:
    _draw(page, box, pictures.overview if pictures else None, "photograph", "no_picture")


def draw_disc(page: Page, box: Box, pictures: Pictures | None, measures: Measures | None = None) -> None:
    """Draw the disc enlarged; with `measures`, outlined and with both vertical diameters."""
    picture = pictures.disc if pictures else None
    caption = "disc_outlined" if measures else "disc_plain"
    place = _draw(page, box, picture, caption, "no_disc" if pictures else "no_picture")
    if not (picture and measures):
        return
    disc, cup = (on_page(picture, place, np.array(outline)) for outline in (measures.disc, measures.cup))
    weight = min(0.5 + box.width / 250, 1.3)
    with page.clipped(place):
        # The diameters stand beside the disc, one on each side, where they hide nothing.
        for outline, colour, dash, x in (
            (disc, Colour.DISC, (), disc[:, 0].min() - 0.09 * place.width),
            (cup, Colour.CUP, (3, 2), disc[:, 0].max() + 0.09 * place.width),
        ):
            top, bottom = outline[outline[:, 1].argmin()], outline[outline[:, 1].argmax()]
            page.lines([[end, (x, end[1])] for end in (top, bottom)], colour, 0.4, dash=(0.8, 1.2))
            page.lines([[*outline.tolist(), outline[0]]], colour, weight, dash, cased=True)
            bracket = [(x - 3, top[1]), (x + 3, top[1]), (x, top[1]), (x, bottom[1]), (x - 3, bottom[1])]
            page.lines([[*bracket, (x + 3, bottom[1])]], colour, weight, cased=True)


def on_page(picture: Picture, place: Box, stored: Floats) -> Floats:
    """Map points from the stored photograph to a picture that is drawn at `place`."""
    return (picture.points(stored) + 0.5) * place.width / picture.size[0] + (place.x, place.y)


def _draw(page: Page, box: Box, picture: Picture | None, caption: str, absent: str) -> Box:
    say = page.style.say
    if picture is None:
        page.rectangle(box, fill=Colour.WASH)
        note = Text(say(absent), 8, colour=Colour.MUTED)
        page.write(note, box.x + box.width / 2, box.y + box.height / 2 + 3, box.width - 8, align=Align.CENTRE)
        return box
    page.rectangle(box, fill=Colour.BLACK)
    page.write(Text(say(caption), 7, colour=Colour.MUTED), box.x, box.bottom + 8.5, box.width)
    return page.jpeg(picture.jpeg, box)
