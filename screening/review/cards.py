"""A study's photographs as the page shows them."""

import base64
from dataclasses import dataclass

from screening.imaging.pictures import Picture, Pictures
from screening.outcome.signing import Draft
from screening.report.eye import EYE_NAMES
from screening.report.trend import Trend
from screening.results import Eye, Outcome, PhotographResult, Thresholds

STRUCTURES = ("disc", "cup")
Points = list[list[float]]


@dataclass(frozen=True)
class Card:
    """Points are on the disc's enlargement. A missing eye has nothing but a title."""

    title: str
    """A key of the wording."""
    place: int | None = None
    result: PhotographResult | None = None
    pictures: Pictures | None = None
    thresholds: Thresholds | None = None
    outlines: tuple[Points, ...] = ()
    clicks: tuple[Points | None, ...] = (None, None)
    automatic_vcdr: float | None = None
    trend: Trend | None = None
    further: bool = False
    """Another photograph stands for its eye."""


def cards_of(draft: Draft) -> list[Card]:
    """Right and left as on the report, then every other image. Corrections change no card's place on the page."""
    study, count = draft.standing.study, len(draft.standing.images)
    if draft.standing.mixed:
        return []
    first = {Eye.RIGHT: study.right, Eye.LEFT: study.left}
    cards = [Card(EYE_NAMES[eye]) if place is None else _card(draft, place, False) for eye, place in first.items()]
    return cards + [_card(draft, place, True) for place in range(count) if place not in first.values()]


def data_url(picture: Picture) -> str:
    """Inside the page, so that no picture has an address of its own to be cached or fetched unaudited."""
    return f"data:image/jpeg;base64,{base64.b64encode(picture.jpeg).decode()}"


def _card(draft: Draft, place: int, further: bool) -> Card:
    image = draft.by_rules.images[place]
    result, judge = image.finding.result, image.finding.provenance or draft.by_rules.provenance
    pictures = Pictures.from_bytes(image.finding.pictures) if image.finding.pictures else None
    outlines: tuple[Points, ...] = ()
    clicks: tuple[Points | None, ...] = (None, None)
    if pictures and (disc := pictures.disc) and result.measures:
        outlines = tuple(disc.points(each).round(2).tolist() for each in (result.measures.disc, result.measures.cup))
        if correction := draft.corrections.get(image.subject):
            clicks = tuple(disc.points(each).round(2).tolist() if each else None for each in correction.clicks)
    trend = next((trend for trend in draft.by_rules.trends if trend.eye == result.eye and not further), None)
    further &= result.eye is not None and result.outcome not in (Outcome.SKIPPED, Outcome.ERROR)
    title = EYE_NAMES[result.eye]
    return Card(
        title, place, result, pictures, judge.thresholds, outlines, clicks, image.automatic_vcdr, trend, further
    )
