"""Where the shipped `models`, `train` and `reports` folders are."""

from pathlib import Path
from typing import Literal


def asset_folder(name: Literal["models", "train", "reports"]) -> Path:
    """The folder inside an installed wheel, or beside the package in a checkout."""
    package = Path(__file__).parent
    packed = package / "_assets" / name
    return packed if packed.is_dir() else package.parent / name
