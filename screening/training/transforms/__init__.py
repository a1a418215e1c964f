"""MONAI dictionary transforms for fundus pictures, and the chains that recipes build of them.

A chain starts with RandFieldd, RandDiscCropd or a paper's crop, which turn a held 8-bit picture into
channel-first floats.
"""

from collections.abc import Sequence

import monai.transforms
from monai.transforms.compose import Compose
from monai.transforms.transform import MapTransform

from screening.errors import UsageError
from screening.training.recipe import Step
from screening.training.transforms.camera import RandCamerad, RandOpticsd
from screening.training.transforms.disc import RandDiscCropd, SignedDistanced
from screening.training.transforms.field import RandFieldd, RandNotFundusd
from screening.training.transforms.papers import GuideChanneld, RandBoxCropd, RandMultiSizeCropd
from screening.training.transforms.polar import Polard
from screening.training.transforms.spoil import RandSpoild

_OWN = (RandCamerad, RandDiscCropd, RandFieldd, RandNotFundusd, RandOpticsd, RandSpoild, SignedDistanced)
_PAPERS = (GuideChanneld, Polard, RandBoxCropd, RandMultiSizeCropd)


def build_chain(steps: Sequence[Step]) -> Compose:
    """Compose a recipe's transforms. Names are looked up here and in MONAI, and nothing is evaluated."""
    own = {kind.__name__: kind for kind in (*_OWN, *_PAPERS)}
    chain = []
    for step in steps:
        kind = own.get(step.name) or getattr(monai.transforms, step.name, None)
        if not (isinstance(kind, type) and issubclass(kind, MapTransform)):
            raise UsageError(f"The recipe names {step.name!r}, which is no dictionary transform.")
        try:
            chain.append(kind(**{"keys": "image", **(step.model_extra or {})}))
        except (TypeError, ValueError) as error:
            raise UsageError(f"The recipe's {step.name} has wrong arguments: {error}") from error
    return Compose(chain)
