"""`screening train`: check the data, train each stage, calibrate, write a model folder, and compare."""

import json
import math
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from screening.analysis.analyzer import Analyzer
from screening.assets import asset_folder
from screening.errors import UsageError
from screening.networks.device import choose_device
from screening.networks.metadata import METADATA_FILE, PAPER_FILE, Calibration, Metadata, read_metadata, weight_files
from screening.networks.shapes import Part
from screening.networks.weights import build_networks
from screening.training.calibration import Finding, calibrate, carry_over, findings_of
from screening.training.cases import run_cases
from screening.training.check import checked_rows, fingerprint
from screening.training.comparison import compare
from screening.training.manifest import Row, with_splits
from screening.training.model_writing import summary, write_card, write_model
from screening.training.papers.reproduction import write_reproduction
from screening.training.plots import plot_curves
from screening.training.ranks import joined, rank, wait_for_all
from screening.training.recipe import Recipe, load_recipe, recipe_path
from screening.training.stages import Stage, plan_stages, run_stage
from screening.training.transforms import build_chain

LEFT_OUT_FOLDER = "left-out"
MAX_CALIBRATION_ROWS = 2000
MAX_MATCHED_ROWS = 200


def train(
    recipe_name: str,
    manifests: Sequence[Path],
    out: Path,
    minutes: float | None = None,
    model: Path | None = None,
    device_name: str = "auto",
    only: Sequence[str] = (),
) -> str:
    """Train what `out` does not hold yet, and return what to tell the user. `only` names stages to train alone."""
    deadline = time.monotonic() + (60 * minutes if minutes else math.inf)
    path = recipe_path(recipe_name)
    recipe, device = load_recipe(path), choose_device(device_name)
    for part in recipe.shapes.parts:
        build_chain(getattr(recipe, part).transforms)
    start = _starting_model(recipe, model, out)
    rows = checked_rows(manifests)
    data, rows = fingerprint(rows), with_splits(rows, recipe.seed)
    if not any(row.split == "train" for row in rows):
        raise UsageError("No row is in the `train` split, and rows marked `val` or `test` are never trained on.")
    stages = plan_stages(
        recipe, weight_files(model) if start else {}, data + (start.hash if start else ""), out / "stages"
    )
    waiting = _waiting(stages, only, out)

    with joined(device) as device:
        wait_for_all()
        (out / "stages").mkdir(parents=True, exist_ok=True)
        for place, stage in enumerate(waiting):
            share = stage.schedule.steps / sum(later.schedule.steps for later in waiting[place:])
            run_stage(stage, recipe, rows, device, share * (deadline - time.monotonic()))
            wait_for_all()
        if rank() > 0:
            return ""
    if only:
        return "Those stages are trained. Run the command without --stage to finish the model."

    (out / "recipe.toml").write_bytes(path.read_bytes())
    curves = {stage.name: json.loads(stage.weights.with_suffix(".json").read_bytes()) for stage in stages}
    plot_curves({name: curve for name, curve in curves.items() if curve}, out / "curves.png")
    if recipe.paper:
        write_reproduction(out, recipe, stages[-1].weights, data)
        return f"The paper's network is in {out}. Score it with `screening evaluate --model`; it cannot screen."

    if start:
        calibration = _carried_over(start, model, recipe, stages, rows, device)
    else:
        calibration = _calibrated(recipe, stages, rows, device, out / LEFT_OUT_FOLDER, data)
    write_model(out, recipe.name, recipe.shapes, _weights_after(stages, len(recipe.rounds)), calibration, data)

    comparison = None
    if held_out := [row for row in rows if row.split == "val"]:
        comparison = compare(Analyzer(model, str(device)) if start else None, Analyzer(out, str(device)), held_out)
    write_card(out, start, rows, comparison)
    result = summary(comparison) if comparison else "Verdict: unclear. There are too few patients to hold any out."
    return f"{result}\n\nThe model is in {out}. It is not in use until `[model] dir` names it."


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


def _waiting(stages: Sequence[Stage], only: Sequence[str], out: Path) -> list[Stage]:
    if unknown := set(only) - {stage.name for stage in stages}:
        raise UsageError(f"There is no stage {min(unknown)}. The recipe has {', '.join(s.name for s in stages)}.")
    waiting = [stage for stage in stages if not stage.weights.exists()]
    if waiting and any((out / name).exists() for name in (METADATA_FILE, PAPER_FILE)):
        raise UsageError(
            f"{out} holds a finished model of other data or settings, which may be in use. Give a new --out."
        )
    return [stage for stage in waiting if stage.name in only or not only]


def _weights_after(stages: Sequence[Stage], number: int) -> dict[Part, Path]:
    return stages[0].before | {stage.part: stage.weights for stage in stages if stage.number <= number}


def _carried_over(
    start: Metadata, model: Path | None, recipe: Recipe, stages: Sequence[Stage], rows: list[Row], device: torch.device
) -> Calibration:
    held_out = [row for row in rows if row.split == "val"]
    some = list(dict.fromkeys(_thinned(rows, MAX_MATCHED_ROWS) + _thinned(held_out, MAX_MATCHED_ROWS)))
    old = _findings(recipe, weight_files(model), some, device)
    new = _findings(recipe, _weights_after(stages, len(recipe.rounds)), some, device)
    pairs = [(old[row], new[row]) for row in some if row in old and row in new]
    return carry_over(start.calibration, pairs, [finding for row, finding in new.items() if row.split == "val"])


def _calibrated(
    recipe: Recipe, stages: Sequence[Stage], rows: list[Row], device: torch.device, left_out_folder: Path, data: str
) -> Calibration:
    """Fitted on the final model's validation rows, and on whole data sets under a model that has never seen them."""

    def findings(weights: dict[Part, Path], chosen: Sequence[Row]) -> list[Finding]:
        labelled = [row for row in chosen if row.glaucoma is not None or row.vcdr is not None or row.mask]
        return list(_findings(recipe, weights, _thinned(labelled, MAX_CALIBRATION_ROWS), device).values())

    held_out = [row for row in rows if row.split == "val"]
    found = findings(_weights_after(stages, len(recipe.rounds)), held_out)
    if left_out := _left_out_round(recipe, stages, rows):
        weights, unseen = left_out
        # Its own folder is calibrated without the unseen sets, so that they stay a fair test of it.
        own = calibrate(findings(weights, [row for row in held_out if row.data_set not in unseen]), Calibration())
        write_model(left_out_folder, f"{recipe.name}, left-out", recipe.shapes, weights, own, data)
        found += findings(weights, [row for row in rows if row.data_set in unseen])
    return calibrate(found, Calibration())


def _left_out_round(
    recipe: Recipe, stages: Sequence[Stage], rows: Sequence[Row]
) -> tuple[dict[Part, Path], set[str]] | None:
    """The last complete model before the final one that has never seen some data sets, and their names."""
    found, unseen = None, {row.data_set for row in rows}
    for number, plan in enumerate(recipe.rounds[:-1], 1):
        unseen = unseen & set(plan.leave_out)
        if unseen and len(weights := _weights_after(stages, number)) == len(recipe.shapes.parts):
            found = weights, unseen
    return found


def _thinned(rows: list[Row], limit: int) -> list[Row]:
    return rows[:: len(rows) // limit + 1]


def _findings(recipe: Recipe, weights: dict[Part, Path], rows: list[Row], device: torch.device) -> dict[Row, Finding]:
    networks = build_networks(recipe.shapes, device, weights)
    return findings_of(run_cases(networks, rows, "Calibrating"), weights["level_set"].name)
