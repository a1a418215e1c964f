"""The top of every page: the site's logo and name, and the title."""

from screening.report.layout import Align, Box, Colour, Text
from screening.report.page import Page

MARGINS = 36, 30


def draw_letterhead(page: Page, box: Box, heading: str) -> float:
    """Draw the letterhead at the top of `box`, and return its bottom."""
    style = page.style
    height = 28 if style.logo else 18
    baseline = box.y + height / 2 + 4
    x = page.jpeg(style.logo, Box(box.x, box.y, 112, height), Align.LEFT).right + 8 if style.logo else box.x
    title = Text(heading, 11, True, Colour.MUTED)
    if style.logo or style.site_name:
        taken = page.write(title, box.right, baseline, box.width * 0.4, align=Align.RIGHT)
        site = page.set([Text(style.site_name, 11, True)], box.right - taken - 12 - x, height + 2)
        page.put(site, x, box.y + (height - site.height) / 2)
    else:
        page.write(title, box.x, baseline, box.width)
    page.rule(box, box.y + height + 4, Colour.INK, 0.8)
    return box.y + height + 4
