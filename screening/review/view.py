"""What the study's page is given: a panel for each photograph, and all that a correction or a signature changes."""

from dataclasses import dataclass
from typing import Any

from flask import url_for

from screening.imaging.pictures import Pictures
from screening.outcome.record import StudyImage
from screening.outcome.trend import Trend
from screening.report.eye import EYE_NAMES
from screening.results import Eye
from screening.review.edits import edits_of, is_editable, key_of
from screening.review.opening import OpenStudy
from screening.review.scene import outlines_of, pictures_of, scene_of
from screening.review.station import render_part


@dataclass(frozen=True)
class Panel:
    """One image's place on the page, or that of an eye without a photograph."""

    key: str
    side: Eye | None
    image: StudyImage | None = None
    pictures: Pictures | None = None
    stands: bool = True
    """False if another photograph stands for its eye."""
    trend: Trend | None = None

    @property
    def title(self) -> str:
        """A key of the wording."""
        return EYE_NAMES[self.side]

    @property
    def editable(self) -> bool:
        return self.image is not None and is_editable(self.image)


def panels_of(study: OpenStudy) -> list[Panel]:
    """Right and left as on the report, then every other image. Only a change of side moves a panel."""
    shown, panels = study.shown, []
    if study.standing.mixed or shown.mixed:
        return []
    for place, image in enumerate(shown.images):
        side, pictures = image.result.side, pictures_of(image)
        stands = place in (shown.study.right, shown.study.left, shown.study.unknown)
        trend = next((trend for trend in shown.trends if stands and trend.eye == side), None)
        panels.append(Panel(key_of(image) if pictures else f"image{place}", side, image, pictures, stands, trend))
    leading = {key_of(image) for image in map(study.standing.image_of, Eye) if image}
    ranked = sorted((panel for panel in panels if panel.editable), key=lambda panel: panel.key not in leading)
    first = [next((panel for panel in ranked if panel.side == eye), Panel(eye, eye)) for eye in Eye]
    return first + [panel for panel in panels if not any(panel is each for each in first)]


def spare_panels(panels: list[Panel]) -> list[Panel]:
    """A panel for each eye that a change of sides could leave without a photograph."""
    return [Panel(eye, eye) for eye in Eye if panels and all(panel.key != eye for panel in panels)]


def scene_for(study: OpenStudy, panel: Panel) -> dict[str, Any] | None:
    if not (panel.image and panel.pictures):
        return None
    original = url_for("photographs.original", study_id=study.id, key=panel.key)
    return {**scene_of(panel.image, panel.pictures), "original": original}


def view_of(study: OpenStudy, panels: list[Panel]) -> dict[str, Any]:
    """The state that the page's script works from."""
    rules = None if study.blind else study.shown.study.outcome
    labelled = {key_of(image): image.result.side for image in study.draft.record.images if is_editable(image)}
    photographs = {
        panel.key: {
            "outlines": None if study.blind else outlines_of(panel.image, panel.pictures),
            "labelled": labelled.get(panel.key),
        }
        for panel in panels
        if panel.image and panel.pictures
    }
    return {
        "version": study.draft.record.version,
        "blind": study.blind,
        "signed": study.standing.review is not None,
        "rules": rules,
        # One key agrees with the rules only where nobody has said anything else.
        "proposal": None if study.draft.record.review or study.line.notice else rules,
        "prompt": render_part("study/decision.html", "prompt", study).unescape(),
        "order": [panel.key for panel in panels],
        "photographs": photographs,
        "edits": {key: edit.model_dump() for key, edit in edits_of(study.draft).items()},
    }


def view_with_parts(study: OpenStudy) -> dict[str, Any]:
    """The state, with the HTML of every part of the page that depends on the draft."""
    panels = panels_of(study)
    parts = {"assessment": render_part("study/assessment.html", "assessment", study)}
    for panel in panels:
        for part in ("head", "facts"):
            parts[f"{part}-{panel.key}"] = render_part("study/photograph.html", part, study, panel)
    return {**view_of(study, panels), "parts": parts}
