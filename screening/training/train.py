"""`screening train`: check the data, train each stage, calibrate, and write a model folder."""

import logging
import math
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from screening.assets import asset_folder
from screening.errors import UsageError
from screening.networks.device import choose_device
from screening.networks.metadata import METADATA_FILE, Calibration, Metadata, file_hash, read_metadata, weight_files
from screening.networks.shapes import PARTS, Part
from screening.networks.weights import build_networks
from screening.training.calibration import Finding, calibrate, findings_of
from screening.training.cases import run_cases
from screening.training.check import check_pictures, fingerprint
from screening.training.manifest import Row, read_manifests, with_splits
from screening.training.recipe import Recipe, load_recipe, recipe_path
from screening.training.stages import Stage, plan_stages, run_stage
from screening.training.transforms import build_chain

log = logging.getLogger(__name__)

LEFT_OUT_FOLDER = "left-out"
MAX_CALIBRATION_ROWS = 2000


def train(
    recipe_name: str,
    manifests: Sequence[Path],
    out: Path,
    minutes: float | None = None,
    model: Path | None = None,
    device_name: str = "auto",
    only: Sequence[str] = (),
) -> bool:
    """Train what `out` does not hold yet, and say whether it is now a model. `only` names stages to train alone."""
    deadline = time.monotonic() + (60 * minutes if minutes else math.inf)
    path = recipe_path(recipe_name)
    recipe, device = load_recipe(path), choose_device(device_name)
    for part in PARTS:
        build_chain(getattr(recipe, part).transforms)
    start = _starting_model(recipe, model, out)
    rows = [row for row in with_splits(read_manifests(manifests), recipe.seed) if row.split != "test"]
    if not any(row.split == "train" for row in rows):
        raise UsageError("No row is in the `train` split, and rows marked `val` or `test` are never trained on.")
    check_pictures(rows)

    data = fingerprint(rows)
    stages = plan_stages(
        recipe, weight_files(model) if start else {}, data + (start.hash if start else ""), out / "stages"
    )
    if unknown := set(only) - {stage.name for stage in stages}:
        raise UsageError(f"There is no stage {min(unknown)}. The recipe has {', '.join(s.name for s in stages)}.")
    (out / "stages").mkdir(parents=True, exist_ok=True)
    waiting = [stage for stage in stages if not stage.weights.exists() and (stage.name in only or not only)]
    for place, stage in enumerate(waiting):
        share = stage.schedule.steps / sum(later.schedule.steps for later in waiting[place:])
        run_stage(stage, recipe, rows, device, share * (deadline - time.monotonic()))
    if only:
        return False

    fallback = start.calibration if start else Calibration()
    final = _weights_after(stages, len(recipe.rounds))
    findings = _findings(recipe, final, [row for row in rows if row.split == "val"], device)
    if left_out := _left_out_round(recipe, stages, rows):
        weights, unseen = left_out
        # Its own folder is calibrated without the unseen sets, so that they stay a fair test of it.
        seen = [row for row in rows if row.split == "val" and row.data_set not in {r.data_set for r in unseen}]
        own = calibrate(_findings(recipe, weights, seen, device), fallback)
        _write_model(out / LEFT_OUT_FOLDER, f"{recipe.name}, left-out", recipe, weights, own, data)
        findings += _findings(recipe, weights, unseen, device)
    _write_model(out, recipe.name, recipe, final, calibrate(findings, fallback), data)
    (out / "recipe.toml").write_bytes(path.read_bytes())
    return True


def _starting_model(recipe: Recipe, model: Path | None, out: Path) -> Metadata | None:
    if out.resolve() in (asset_folder("models").resolve(), model and model.resolve()):
        raise UsageError("--out must not be the released model's folder, or the one that training starts from.")
    if not recipe.fine_tune:
        if model:
            raise UsageError("This recipe trains from scratch, so it takes no --model.")
        return None
    start = read_metadata(model)
    if start.shapes != recipe.shapes:
        raise UsageError(f"The recipe's networks differ in size from those of the model {start.name!r}.")
    return start


def _weights_after(stages: Sequence[Stage], number: int) -> dict[Part, Path]:
    return stages[0].before | {stage.part: stage.weights for stage in stages if stage.number <= number}


def _left_out_round(
    recipe: Recipe, stages: Sequence[Stage], rows: Sequence[Row]
) -> tuple[dict[Part, Path], list[Row]] | None:
    """The last complete model before the final one that has never seen some data sets, and the rows of those."""
    found, unseen = None, {row.data_set for row in rows}
    for number, plan in enumerate(recipe.rounds[:-1], 1):
        unseen &= set(plan.leave_out)
        if unseen and len(weights := _weights_after(stages, number)) == len(PARTS):
            found = weights, [row for row in rows if row.data_set in unseen]
    return found


def _findings(recipe: Recipe, weights: dict[Part, Path], rows: Sequence[Row], device: torch.device) -> list[Finding]:
    rows = [row for row in rows if row.glaucoma is not None or row.vcdr is not None or row.mask]
    rows = rows[:: len(rows) // MAX_CALIBRATION_ROWS + 1]
    networks = build_networks(recipe.shapes, device, weights)
    return findings_of(run_cases(networks, rows, "Calibrating"), weights["level_set"].name)


def _write_model(
    folder: Path, name: str, recipe: Recipe, weights: dict[Part, Path], calibration: Calibration, data: str
) -> None:
    folder.mkdir(exist_ok=True)
    files = weight_files(folder)
    for part, file in files.items():
        shutil.copyfile(weights[part], file)
    hashes = {part: file_hash(file) for part, file in files.items()}
    metadata = Metadata(name=name, shapes=recipe.shapes, weights=hashes, calibration=calibration, data_fingerprint=data)
    (folder / METADATA_FILE).write_text(metadata.model_dump_json(indent=2) + "\n")
