"""Running a training's models over its rows, to calibrate the model that it writes."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import torch

from screening.analysis.pipeline import uncalibrated_pipeline
from screening.networks.metadata import Calibration
from screening.networks.shapes import OUTLINING_PARTS, Part
from screening.networks.weights import build_networks
from screening.training.calibration import Finding, calibrate, carry_over, findings_of
from screening.training.cases import run_cases
from screening.training.manifest import Row
from screening.training.model_writing import write_model
from screening.training.recipe import Recipe
from screening.training.stages import Stage, weights_after

MAX_CALIBRATION_ROWS = 2000
MAX_MATCHED_ROWS = 200


def carried_over_calibration(
    old: Calibration, recipe: Recipe, stages: Sequence[Stage], rows: list[Row], device: torch.device
) -> Calibration:
    """The calibration of a fine-tuned model, matched to the one that it started from on the same pictures."""
    held_out = [row for row in rows if row.split == "val"]
    some = list(dict.fromkeys(_thinned(rows, MAX_MATCHED_ROWS) + _thinned(held_out, MAX_MATCHED_ROWS)))
    before = _findings(recipe, stages[0].before, some, device)
    after = _findings(recipe, weights_after(stages), some, device)
    pairs = [(before[row], after[row]) for row in some if row in before and row in after]
    return carry_over(old, pairs, [finding for row, finding in after.items() if row.split == "val"])


def fitted_calibration(
    recipe: Recipe, stages: Sequence[Stage], rows: list[Row], device: torch.device, left_out_folder: Path, data: str
) -> Calibration:
    """The calibration of a new model, from its validation rows and from data sets that earlier rounds never saw.

    The last complete model that never saw a set is written to `left_out_folder`.
    """

    def findings(weights: dict[Part, Path], chosen: Sequence[Row]) -> dict[Row, Finding]:
        labelled = [row for row in chosen if row.glaucoma is not None or row.vcdr is not None or row.mask]
        return _findings(recipe, weights, _thinned(labelled, MAX_CALIBRATION_ROWS), device)

    def fitted(found: dict[Row, Finding], unseen: Collection[Finding] = ()) -> Calibration:
        screened = [finding for row, finding in found.items() if row.data_set in recipe.thresholds.data_sets]
        return calibrate([*found.values(), *unseen], screened, recipe.thresholds)

    held_out = [row for row in rows if row.split == "val"]
    unseen: list[Finding] = []
    for weights, sets in left_out_models(recipe, stages, rows):
        theirs = [row for row in rows if row.data_set in sets]
        if set(weights) == set(recipe.shapes.parts):
            # Its own folder is calibrated without the unseen sets, so that they stay a fair test of it.
            own = fitted(findings(weights, [row for row in held_out if row.data_set not in sets]))
            write_model(left_out_folder, f"{recipe.name}, left-out", recipe.shapes, weights, own, data)
        else:
            # Without the score network, it can show only how far the vCDR is off with other graders.
            theirs = [row.model_copy(update={"glaucoma": None}) for row in theirs]
        unseen += findings(weights, theirs).values()
    return fitted(findings(weights_after(stages), held_out), unseen)


def left_out_models(
    recipe: Recipe, stages: Sequence[Stage], rows: Sequence[Row]
) -> Iterator[tuple[dict[Part, Path], set[str]]]:
    """Each model that was the last not to have seen some data sets, with their names."""
    unseen = {row.data_set for row in rows}
    for finished, plan in enumerate(recipe.rounds):
        weights, first_seen = weights_after(stages, finished), unseen - set(plan.leave_out)
        if first_seen and set(weights) >= set(OUTLINING_PARTS):
            yield weights, first_seen
        unseen -= first_seen


def _thinned(rows: list[Row], limit: int) -> list[Row]:
    return rows[:: len(rows) // limit + 1]


def _findings(recipe: Recipe, weights: dict[Part, Path], rows: list[Row], device: torch.device) -> dict[Row, Finding]:
    networks = build_networks(recipe.shapes.having(weights), device, weights)
    cases = run_cases(uncalibrated_pipeline(networks), rows, "Calibrating")
    return findings_of(cases, " ".join(path.name for path in weights.values()))
