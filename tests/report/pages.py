"""Reading a PDF's page back."""

from itertools import combinations

import numpy as np
import pypdfium2 as pdfium


def text_of(page, half=None):
    """All of the page's text, or that of its left (0) or right (1) half."""
    width = page.get_width()
    bounds = {} if half is None else {"left": half * width / 2, "right": (half + 1) * width / 2}
    return " ".join(page.get_textpage().get_text_bounded(**bounds).split())


def assert_tidy(page):
    """No text leaves the margins, or lies on other text or on a picture."""
    texts, images = (
        [part.get_bounds() for part in page.get_objects([kind])]
        for kind in (pdfium.raw.FPDF_PAGEOBJ_TEXT, pdfium.raw.FPDF_PAGEOBJ_IMAGE)
    )
    # An enlarged overview is far wider than any frame, and is clipped to its own.
    boxes = texts + [box for box in images if box[2] - box[0] < 400]
    low, high = np.min(boxes, axis=0), np.max(boxes, axis=0)
    assert min(low[:2]) > 28
    assert high[2] < page.get_width() - 28
    assert high[3] < page.get_height() - 28
    for a, b in combinations(boxes, 2):
        assert min(a[2], b[2]) - max(a[0], b[0]) < 0.5 or min(a[3], b[3]) - max(a[1], b[1]) < 0.5, (a, b)
