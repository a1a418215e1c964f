"""The `[model]` and `[referral]` tables."""

from pathlib import Path

from pydantic import Field

from screening.settings.section import Section


class ModelSettings(Section):
    """Which model is used, and where it runs."""

    dir: Path | None = None
    """A site model's folder; the released model by default."""
    device: str = "auto"


class ReferralSettings(Section):
    """The geometric rules. The score's threshold belongs to the model."""

    vcdr: float = Field(0.7, gt=0, le=1)
    asymmetry: float = Field(0.2, gt=0, le=1)
    rim: float = Field(0.1, ge=0, lt=0.5)
    """In vertical disc diameters, at 11 to 1 and 5 to 7 o'clock."""
    accept_one_eye: bool = False
