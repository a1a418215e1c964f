"""Model folders made from the released one, in the forms that a site may hold."""

import json
import shutil

import torch

from screening.assets import asset_folder
from screening.networks.metadata import read_metadata, weight_file, weight_files
from screening.networks.scorer import Scorer
from screening.networks.shapes import OUTLINING_PARTS, ScoreShape
from screening.networks.weights import weights_as_bytes
from screening.training.model_writing import write_model

SMALL_SCORER = ScoreShape(blocks=1, width=8, heads=1)
FORMAT_1_SCORE = {"intercept": -1.276, "vcdr": 2.619, "appearance": 0.524, "threshold": 0.25}


def format_1_model(folder):
    """A folder as the first release wrote it: three networks and one threshold."""
    folder.mkdir()
    for part in OUTLINING_PARTS:
        shutil.copyfile(weight_file(None, part), weight_file(folder, part))
    released = json.loads((asset_folder("models") / "model.json").read_text())
    content = {
        "format": 1,
        "name": "released",
        "shapes": {part: released["shapes"][part] for part in OUTLINING_PARTS},
        "weights": {part: released["weights"][part] for part in OUTLINING_PARTS},
        "calibration": {"score": FORMAT_1_SCORE, "interval": 3.376},
        "data_fingerprint": "6632c32d0cdf5f63e1e5afe095adf3c2737341ef7758a4b5776efa45075c5f10",
    }
    (folder / "model.json").write_text(json.dumps(content))
    return folder


def small_scorer_model(folder):
    """The released outlines with a tiny, untrained score network."""
    folder.mkdir()
    torch.manual_seed(0)
    (folder / "small").write_bytes(weights_as_bytes(Scorer(SMALL_SCORER)))
    released = read_metadata()
    shapes = released.shapes.model_copy(update={"score": SMALL_SCORER})
    write_model(folder, "small", shapes, weight_files(None) | {"score": folder / "small"}, released.calibration, "")
    return folder
