"""`screening train`: check the data, train each stage, calibrate, write a model folder, and compare."""

import json
import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path

from screening.analysis.analyzer import Analyzer
from screening.assets import asset_folder
from screening.errors import UsageError
from screening.networks.device import choose_device
from screening.networks.metadata import METADATA_FILE, PAPER_FILE, Metadata, read_metadata, weight_files
from screening.training.check import checked_rows, fingerprint
from screening.training.comparison import compare
from screening.training.findings import carried_over_calibration, fitted_calibration
from screening.training.manifest import with_splits
from screening.training.model_card import summary, write_card
from screening.training.model_writing import write_model, write_model_file
from screening.training.papers.reproduction import write_reproduction
from screening.training.plots import plot_curves
from screening.training.ranks import joined, rank, wait_for_all
from screening.training.recipe import Recipe, load_recipe, recipe_path
from screening.training.stages import Stage, plan_stages, run_stage, weights_after
from screening.training.transforms import build_chain
from screening.training.tuning import tuning_recipe

logger = logging.getLogger(__name__)

LEFT_OUT_FOLDER = "left-out"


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
    path, device = recipe_path(recipe_name), choose_device(device_name)
    recipe = checked_recipe(recipe_name)
    start = starting_model(recipe, model, out)
    rows = checked_rows(manifests)
    data, rows = fingerprint(rows), with_splits(rows, recipe.seed)
    if not any(row.split == "train" for row in rows):
        raise UsageError("No row is in the `train` split, and rows marked `val` or `test` are never trained on.")
    purpose = ""
    if start:
        recipe, purpose = tuning_recipe(recipe, start, rows)
    stages = plan_stages(
        recipe, weight_files(model) if start else {}, data + (start.hash if start else ""), out / "stages"
    )
    waiting = _waiting(stages, only, out)

    with joined(device) as device:
        if purpose and rank() == 0:
            logger.info(purpose)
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

    write_model_file(out / "recipe.toml", path.read_bytes())
    curves = {stage.name: json.loads(stage.weights.with_suffix(".json").read_bytes()) for stage in stages}
    plot_curves({name: curve for name, curve in curves.items() if curve}, out / "curves.png")
    if recipe.paper:
        write_reproduction(out, recipe, stages[-1].weights, data)
        return f"The paper's network is in {out}. Score it with `screening evaluate --model`; it cannot screen."

    if start:
        calibration = carried_over_calibration(start.calibration, recipe, stages, rows, device)
    else:
        calibration = fitted_calibration(recipe, stages, rows, device, out / LEFT_OUT_FOLDER, data)
    write_model(out, recipe.name, recipe.shapes, weights_after(stages), calibration, data)

    comparison = None
    if held_out := [row for row in rows if row.split == "val"]:
        comparison = compare(Analyzer(model, str(device)) if start else None, Analyzer(out, str(device)), held_out)
    write_card(out, start, purpose, rows, comparison)
    result = summary(comparison) if comparison else "Verdict: unclear. There are too few patients to hold any out."
    return f"{result}\n\nThe model is in {out}. It is not in use until `[model] dir` names it."


def checked_recipe(name: str) -> Recipe:
    """Load a recipe, and refuse it now if its transforms cannot be built."""
    recipe = load_recipe(recipe_path(name))
    for part in recipe.shapes.parts:
        build_chain(getattr(recipe, part).transforms)
    return recipe


def starting_model(recipe: Recipe, model: Path | None, out: Path) -> Metadata | None:
    """The model that a recipe fine-tunes, or None if it trains from scratch. `out` must not overwrite it."""
    if out.resolve() in (asset_folder("models").resolve(), model and model.resolve()):
        raise UsageError("--out must not be the released model's folder, or the one that training starts from.")
    if not recipe.fine_tune:
        if model:
            raise UsageError("This recipe trains from scratch, so it takes no --model.")
        return None
    return read_metadata(model)


def _waiting(stages: Sequence[Stage], only: Sequence[str], out: Path) -> list[Stage]:
    if unknown := set(only) - {stage.name for stage in stages}:
        raise UsageError(f"There is no stage {min(unknown)}. The recipe has {', '.join(s.name for s in stages)}.")
    waiting = [stage for stage in stages if not stage.weights.exists()]
    if waiting and any((out / name).exists() for name in (METADATA_FILE, PAPER_FILE)):
        raise UsageError(
            f"{out} holds a finished model of other data or settings, which may be in use. Give a new --out."
        )
    return [stage for stage in waiting if stage.name in only or not only]
