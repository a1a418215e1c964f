"""A photograph as the viewer is given it. Every picture, outline and point is placed in its overview's pixels."""

import base64
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from screening.imaging.outlines import centre, extent
from screening.imaging.photograph import Floats, Pixels
from screening.imaging.pictures import Picture, Pictures
from screening.outcome.record import StudyImage
from screening.results import Outline, Point

Points = tuple[Point, ...]


def pictures_of(image: StudyImage) -> Pictures | None:
    return Pictures.from_bytes(image.finding.pictures) if image.finding.pictures else None


def pixels_of(picture: Picture) -> Pixels:
    return np.array(Image.open(BytesIO(picture.jpeg)).convert("RGB"))


def data_url(picture: Picture) -> str:
    """A picture inside its page, where it has no address of its own to be cached or fetched unaudited."""
    return f"data:image/jpeg;base64,{base64.b64encode(picture.jpeg).decode()}"


def between(to_stored: Floats, picture: Picture) -> Floats:
    """The 3 by 3 map to a picture from another of the same photograph, whose map to the stored pixels is given."""
    return np.vstack([np.reshape(picture.from_stored, (2, 3)), (0, 0, 1)]) @ np.vstack([to_stored, (0, 0, 1)])


def svg_matrix(affine: Floats) -> list[float]:
    return affine[:2].T.ravel().round(7).tolist()


def placement(picture: Picture, overview: Picture) -> dict[str, Any]:
    return {"size": picture.size, "matrix": svg_matrix(between(picture.to_stored, overview))}


def layers(pictures: Pictures) -> list[dict[str, Any]]:
    """The stored pictures, the coarser first."""
    stored = filter(None, (pictures.overview, pictures.disc))
    return [{"source": data_url(each), **placement(each, pictures.overview)} for each in stored]


def on_overview(stored: Outline | Floats, pictures: Pictures) -> Points:
    return tuple((x, y) for x, y in pictures.overview.points(stored).round(2).tolist())


def outlines_of(image: StudyImage, pictures: Pictures) -> list[Points] | None:
    """The outlines of disc and cup, if the photograph is measured."""
    measures = image.result.measures
    return [on_overview(outline, pictures) for outline in (measures.disc, measures.cup)] if measures else None


def scene_of(image: StudyImage, pictures: Pictures) -> dict[str, Any]:
    """The pictures, and the squares around the whole photograph and around the disc, each as centre and side."""
    (width, height), disc = pictures.overview.size, None
    if measures := image.result.measures:
        outline = pictures.overview.points(measures.disc)
        # Whole numbers are enough to frame it, and tell a blind reader nothing of the outline.
        disc = [round(value) for value in (*centre(outline), max(extent(outline)))]
    return {
        "pictures": layers(pictures),
        "whole": [(width - 1) / 2, (height - 1) / 2, max(width, height)],
        "disc": disc,
    }
